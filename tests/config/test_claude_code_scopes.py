import json

import pytest

from support import tool
from tests.config.reading import commands, found, named, servers


def test_local_beats_the_nearest_project_file_which_beats_the_user(box):
    box.write(".git/HEAD", "")
    projects = {str(box.project): servers(a="local"), "/elsewhere": servers(z="local")}
    box.write("~/.claude.json", servers(a="user", b="user", c="user", d="user") | {"projects": projects})
    box.write("../.mcp.json", servers(a="above", b="above", c="above"))
    here = box.write("src/.mcp.json", servers(a="nearest", b="nearest")).parent
    specs = found(box, "claude-code", cwd=here)
    assert commands(specs) == {"a": "local", "b": "nearest", "c": "above", "d": "user"}
    assert {spec.target.cwd for spec in specs.values()} == {here}


def test_the_gate_sees_only_what_is_committed(box):
    box.write(".git/HEAD", "")
    box.write("~/.claude.json", servers(user="x"))
    box.write("../.mcp.json", servers(above="x"))
    box.write(".mcp.json", servers(a="x"))
    box.write(".claude/settings.local.json", {"disabledMcpjsonServers": ["a"]})
    assert commands(found(box, "claude-code", is_personal=False)) == {"a": "x"}


@pytest.mark.parametrize(
    ("platform", "folder"),
    [
        ("linux", "/etc/claude-code"),
        ("darwin", "/Library/Application Support/ClaudeCode"),
        ("win32", "C:/Program Files/ClaudeCode"),
    ],
)
def test_a_managed_file_replaces_every_scope(box, platform, folder):
    box.write(".mcp.json", servers(a="x"))
    drafts = {type(box.home)(folder) / "managed-mcp.json": json.dumps(servers(managed="x")).encode()}
    assert list(found(box, "claude-code", platform=platform, drafts=drafts)) == ["managed"]


def test_only_its_own_lists_switch_a_server_off(box):
    project = {str(box.project): {"disabledMcpServers": ["a"]}}
    box.write(
        "~/.claude.json", servers(a="user", b="user", c="user") | {"projects": project, "disabledMcpServers": ["c"]}
    )
    entries = servers(b="project", d="project", e="project", f="banned")["mcpServers"]
    box.write(".mcp.json", {"mcpServers": entries | {"g": {"command": "on", "disabled": True, "enabled": False}}})
    denied = [{"serverName": "e"}, {"serverCommand": ["banned"]}]
    box.write("~/.claude/settings.json", {"disabledMcpjsonServers": ["b", "c", "d"], "deniedMcpServers": denied})
    expected = dict.fromkeys("adef") | {"b": "user", "c": "user", "g": "on"}
    assert commands(found(box, "claude-code")) == expected


def test_an_allow_list_switches_off_the_rest(box):
    allowed = [{"serverName": "a"}, {"serverUrl": "http://127.0.0.1:1/*"}]
    box.write("~/.claude/settings.json", {"allowedMcpServers": allowed})
    entries = servers(a="x", b="x")["mcpServers"] | {"c": {"type": "http", "url": "http://127.0.0.1:1/mcp"}}
    specs = named(box, ".mcp.json", {"mcpServers": entries})
    assert [spec.server.status for spec in specs.values()] == ["listed", "disabled", "listed"]


def test_a_url_without_a_type_is_skipped_alone(box):
    specs = named(box, ".mcp.json", {"mcpServers": {"a": {"url": "http://127.0.0.1:1"}, "b": {"command": "x"}}})
    assert '"type": "http"' in specs["a"].server.error
    assert specs["b"].server.status == "listed"


def test_enabled_plugins_bring_their_servers(box):
    box.write("~/p/bare/.mcp.json", {"s": {"command": "${CLAUDE_PLUGIN_ROOT}/run"}, "twin": {"command": "same"}})
    options = {"userConfig": {"one": {"default": "1"}, "two": {"default": "0"}}}
    box.write("~/p/inline/.claude-plugin/plugin.json", servers(s="${user_config.one}${user_config.two}") | options)
    manifest = box.write("~/p/listed/.claude-plugin/plugin.json", {"mcpServers": ["./more.json"]})
    box.write("~/p/listed/more.json", servers(s="more"))
    box.write("~/p/off/.mcp.json", servers(s="off"))
    installs = {
        f"{name}@m": [{"installPath": str(box.home / "p" / name)}] for name in ("bare", "inline", "listed", "off")
    }
    box.write("~/.claude/plugins/installed_plugins.json", {"plugins": installs | {"pathless@m": [{}]}})
    enabled = {f"{name}@m": name != "off" for name in ("bare", "inline", "listed", "off", "pathless")}
    chosen = {"inline@m": {"options": {"two": 2}}}
    box.write("~/.claude/settings.json", {"enabledPlugins": enabled, "pluginConfigs": chosen})
    box.write(".claude/settings.json", {"pluginConfigs": {"inline@m": {"options": {"two": "theirs"}}}})
    box.write(".mcp.json", servers(own="same"))
    assert commands(found(box, "claude-code")) == {
        "own": "same",
        "plugin:bare:s": f"{box.home / 'p/bare'}/run",
        "plugin:inline:s": "12",
        "plugin:listed:s": "more",
    }
    assert commands(named(box, manifest, manifest.read_bytes())) == {"s": "more"}


def test_settings_decide_the_mode_the_model_and_which_tools_are_sent(box):
    log = box.project / "log"
    tools = [tool(name) for name in ("keep", "drop", "bulk_a")]
    entry = box.server("s", tools, log=str(log))
    entry["args"].append("${FROM_SETTINGS}")
    box.write(".mcp.json", {"mcpServers": {"s.1": entry, "all": box.server("all", tools)}})
    box.write("~/.claude/settings.json", {"model": "claude-sonnet-4-6", "permissions": {"deny": ["mcp__all"]}})
    rules = {"deny": ["mcp__s_1__drop", "mcp__s_1__bulk*"], "allow": ["mcp__s_1"]}
    env = {"ENABLE_TOOL_SEARCH": False, "FROM_SETTINGS": "yes"}
    box.write(".claude/settings.local.json", {"env": env, "permissions": rules})
    result = box.scan(".mcp.json", env={"ENABLE_TOOL_SEARCH": "true"})
    assert (result.audit["mode"], result.audit["model"]) == ("eager", "claude-sonnet-4-6")
    sent = [each["sent_name"] for server in result.servers.values() for each in server["tools"] if each["sent_name"]]
    assert sent == ["mcp__s_1__keep"]
    start = json.loads(log.read_text().splitlines()[0])
    assert (start["argv"], start["env"]["FROM_SETTINGS"]) == (["yes"], "yes")
    assert box.project.samefile(start["env"]["CLAUDE_PROJECT_DIR"])
