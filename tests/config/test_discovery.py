import json

import pytest
import tomli_w

from mcp_audit.config.discovery import discover
from mcp_audit.sources import read_source
from support import posix_only, tool
from tests.config.reading import by_name, commands, found, machine_of, nested, servers

APP = {"linux": "~/.config", "darwin": "~/Library/Application Support", "win32": "~/AppData/Roaming"}
STORAGE = "<app>/Code/User/globalStorage"
# Client: the keys of its server map, its user file and its project file.
PLACES = {
    "cursor": ("mcpServers", "~/.cursor/mcp.json", ".cursor/mcp.json"),
    "claude-desktop": ("mcpServers", "<app>/Claude/claude_desktop_config.json", None),
    "claude-code": ("mcpServers", "~/.claude.json", ".mcp.json"),
    "vscode": ("servers", "<app>/Code/User/mcp.json", ".vscode/mcp.json"),
    "copilot-cli": ("mcpServers", "~/.copilot/mcp-config.json", ".github/mcp.json"),
    "codex": ("mcp_servers", "~/.codex/config.toml", ".codex/config.toml"),
    "gemini-cli": ("mcpServers", "~/.gemini/settings.json", ".gemini/settings.json"),
    "windsurf": ("mcpServers", "~/.codeium/windsurf/mcp_config.json", None),
    "devin": ("mcpServers", "~/.config/devin/mcp_config.json", ".devin/mcp_config.json"),
    "zed": ("context_servers", "~/.config/zed/settings.json", ".zed/settings.json"),
    "cline": ("mcpServers", "~/.cline/data/settings/cline_mcp_settings.json", None),
    "roo": ("mcpServers", f"{STORAGE}/rooveterinaryinc.roo-cline/settings/mcp_settings.json", ".roo/mcp.json"),
    "continue": ("mcpServers", "~/.continue/config.yaml", ".continue/mcpServers/a.yml"),
    "goose": ("extensions", "~/.config/goose/config.yaml", ".agents/plugins/a/.mcp.json"),
    "opencode": ("mcp", "~/.config/opencode/opencode.json", "opencode.jsonc"),
    "kiro": ("mcpServers", "~/.kiro/settings/mcp.json", ".kiro/settings/mcp.json"),
    "amp": ("amp.mcpServers", "~/.config/amp/settings.json", ".amp/settings.jsonc"),
    "junie": ("mcpServers", "~/.junie/mcp/mcp.json", ".junie/mcp/mcp.json"),
    "jetbrains": ("mcpServers", "~/.ai/mcp/mcp.json", ".ai/mcp/mcp.json"),
    "lm-studio": ("mcpServers", "~/.lmstudio/mcp.json", None),
}
STORE = "~/AppData/Local/Packages/Claude_pzs8sxrjxfjjc"
ON_WINDOWS = {
    "zed": "<app>/Zed/settings.json",
    "goose": "<app>/Block/goose/config/config.yaml",
    "devin": "<app>/devin/mcp_config.json",
    "amp": "<app>/amp/settings.json",
    "claude-desktop": f"{STORE}/LocalCache/Roaming/Claude/claude_desktop_config.json",
}


def write_config(box, name, key, **commands):
    document = nested([key], servers(**commands)["mcpServers"])
    return box.write(name, tomli_w.dumps(document) if name.endswith(".toml") else document)


@pytest.mark.parametrize("platform", APP)
@pytest.mark.parametrize("client", PLACES)
def test_each_client_is_found_and_its_project_wins(box, client, platform):
    key, user, project = PLACES[client]
    user = ON_WINDOWS.get(client, user) if platform == "win32" else user
    paths = [write_config(box, user.replace("<app>", APP[platform]), key, mine="user", both="user")]
    if project:
        paths.append(write_config(box, project, "mcpServers" if client == "goose" else key, both="project"))
    machine = machine_of(box, platform=platform)
    (source,) = discover(machine, None)
    specs = by_name([source])
    assert source.client == client
    assert commands(specs) == {"mine": "user", "both": "project" if project else "user"}
    assert [specs[name].needs_consent for name in ("mine", "both")] == [False, bool(project)]
    assert {read_source(path, machine)[0].client for path in paths} == {client}


@pytest.mark.parametrize(
    ("client", "variable", "value", "file"),
    [
        ("claude-code", "CLAUDE_CONFIG_DIR", "", ".claude.json"),
        ("codex", "CODEX_HOME", "", "config.toml"),
        ("copilot-cli", "COPILOT_HOME", "", "mcp-config.json"),
        ("gemini-cli", "GEMINI_CLI_HOME", "", ".gemini/settings.json"),
        ("vscode", "XDG_CONFIG_HOME", "", "Code/User/mcp.json"),
        ("cline", "CLINE_DATA_DIR", "", "settings/cline_mcp_settings.json"),
        ("cline", "CLINE_MCP_SETTINGS_PATH", "own.json", "own.json"),
        ("opencode", "OPENCODE_CONFIG", "own.json", "own.json"),
    ],
)
def test_a_variable_moves_the_users_file(box, client, variable, value, file):
    write_config(box, f"~/moved/{file}", PLACES[client][0], a="moved")
    assert commands(found(box, client, env={variable: str(box.home / "moved" / value)})) == {"a": "moved"}


def test_codex_and_opencode_merge_key_by_key_and_gemini_replaces(box):
    box.write("~/.codex/config.toml", '[mcp_servers.a]\ncommand = "x"\nenv = {A = "1", B = "1"}')
    box.write(".codex/config.toml", '[mcp_servers.a.env]\nB = "2"')
    box.write("~/.config/opencode/opencode.json", {"mcp": {"a": {"type": "local", "command": ["x"]}}})
    box.write("opencode.json", {"mcp": {"a": {"enabled": False}}})
    box.write("~/.gemini/settings.json", {"mcpServers": {"a": {"command": "x", "args": ["old"]}}})
    box.write(".gemini/settings.json", servers(a="y"))
    codex = found(box, "codex")["a"]
    assert (codex.target.command, codex.target.env, codex.needs_consent) == ("x", {"A": "1", "B": "2"}, True)
    assert found(box, "opencode")["a"].server.status == "disabled"
    assert found(box, "gemini-cli")["a"].target.args == ()


def test_geminis_system_file_beats_the_project_and_extensions_are_read(box):
    manifest = box.write("~/.gemini/extensions/e/gemini-extension.json", servers(e="${extensionPath}/run"))
    box.write(".gemini/settings.json", servers(a="project"))
    drafts = {machine_of(box).path("{gemini_system}/settings.json"): json.dumps(servers(a="system")).encode()}
    assert commands(found(box, "gemini-cli", drafts=drafts)) == {"e": f"{manifest.parent}/run", "a": "system"}


def test_a_project_is_found_from_a_subfolder_and_its_servers_start_at_its_root(box):
    box.write(".git/HEAD", "")
    box.write(".cursor/mcp.json", servers(a="x"))
    assert found(box, "cursor", cwd=box.write("src/deep/file", "").parent)["a"].target.cwd == box.project


def test_mcp_json_counts_for_other_clients_only_where_they_are_in_use(box):
    box.write(".mcp.json", servers(shared="x"))
    assert [source.client for source in discover(machine_of(box), None)] == ["claude-code"]
    box.write("~/.copilot/mcp-config.json", servers(copilots="x"))
    box.write(".github/mcp.json", servers(shadowed="x"))
    box.write(".vscode/mcp.json", {"servers": {"own": {"command": "x"}}})
    assert {source.client: set(by_name([source])) for source in discover(machine_of(box), None)} == {
        "claude-code": {"shared"},
        "copilot-cli": {"shared", "copilots"},
        "vscode": {"shared", "copilots", "own"},
    }


@posix_only
def test_the_users_files_are_no_projects_in_the_home_folder_even_through_a_link(box):
    box.write("~/.cursor/mcp.json", servers(a="x"))
    box.write("~/.continue/mcpServers/a.json", servers(a="x"))
    box.write("~/.claude.json", servers(a="x"))
    box.write("~/.claude/settings.json", {"env": {"A": "1"}})
    link = box.home.with_name("link")
    link.symlink_to(box.home)
    for home in (box.home, link):
        sources = discover(machine_of(box, home=home, cwd=box.home), None)
        assert [spec.needs_consent for source in sources for spec in source.specs] == [False] * 3


def test_each_client_gets_its_own_audit_and_client_narrows_them(box):
    box.write("~/.cursor/mcp.json", {"mcpServers": {"a": box.server("a", [tool("t")])}})
    box.write("~/.gemini/settings.json", {"mcpServers": {"b": box.server("b", [tool("t")])}})
    everything = box.scan()
    assert (everything.code, [audit["client"] for audit in everything.json["audits"]]) == (0, ["cursor", "gemini-cli"])
    assert list(box.scan("--client", "gemini-cli").servers) == ["b"]
    assert box.scan("--client", "zed").code == 3


def test_a_broken_config_is_bad_input_alone_and_a_failed_row_beside_others(box):
    box.write("~/.kiro/settings/mcp.json", '{"mcpServers":\n  nope}')
    box.write(".env", b"\xe9 is for another program")
    alone = box.scan()
    assert (alone.code, "line 2, column 3" in alone.words) == (2, True)
    box.write("~/.cursor/mcp.json", {"mcpServers": {"a": box.server("a", [tool("t")])}})
    result = box.scan()
    statuses = {audit["client"]: audit["servers"][0]["status"] for audit in result.json["audits"]}
    assert (result.code, statuses) == (3, {"cursor": "ok", "kiro": "failed"})
    assert "line 2, column 3" in result.out
