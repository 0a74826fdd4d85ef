import json
import stat
from bisect import bisect

import pytest

from client_configs import CLIENTS, two_servers, write_config, write_history
from support import posix_only, tool


def sent(result):
    return {
        f"{name}/{each['name']}"
        for name, server in result.servers.items()
        for each in server["tools"]
        if each["sent_name"]
    }


def stored(box):
    return {path: path.read_bytes() for path in box.home.rglob("*") if path.is_file() and "mcp-audit" not in path.parts}


@pytest.mark.parametrize("client", CLIENTS)
def test_a_new_scan_gives_the_promised_total_and_undo_restores_every_byte(box, client):
    config = write_config(box, client, two_servers(box))
    before, choice = stored(box), ("--tool", "tracker/close_issue", "--server", "notes")

    preview = box.run("trim", config, *choice)
    assert (preview.code, stored(box)) == (0, before)
    assert "close_issue" in preview.out and "--write" in preview.err

    promise = box.run("trim", config, *choice, "--write", "--format", "json").json
    scan = box.scan(config)
    assert sent(scan) == {"tracker/search_issues", "tracker/get_issue", "tracker/create_issue"}
    assert scan.servers["notes"]["status"] == "disabled"
    for mode in ("eager", "deferred"):
        assert scan.audit["modes"][mode]["tokens"] == promise["after"][mode] < promise["before"][mode]
    assert (b"mine" in config.read_bytes()) == (b"mine" in before[config])

    assert box.run("trim", config, "--undo").code == 0
    assert stored(box) == before
    assert box.run("trim", config, "--undo").code == 2


@pytest.mark.parametrize(
    "path", ["~/.codeium/windsurf/mcp_config.json", ".roo/mcp.json", ".kiro/settings/mcp.json", ".mcp.json", "own.json"]
)
def test_other_clients_use_their_own_keys(box, path):
    config = box.write(path, {"mcpServers": two_servers(box)})
    assert box.run("trim", config, "--tool", "tracker/get_issue", "--server", "notes", "--write").code == 0
    assert sent(box.scan(config)) == {"tracker/search_issues", "tracker/create_issue", "tracker/close_issue"}


def test_an_allow_rule_does_not_outlive_the_trim_in_opencode(box):
    config = write_config(box, "opencode", two_servers(box))
    config.write_text(config.read_text().replace("{", '{"permission": {"tracker_*": "allow"},', 1))
    assert box.run("trim", config, "--tool", "tracker/get_issue", "--write").code == 0
    assert "tracker/get_issue" not in sent(box.scan(config))


def test_a_client_without_a_key_is_told_what_to_click(box):
    config = box.write(".cursor/mcp.json", {"mcpServers": two_servers(box)})
    before = config.read_bytes()
    result = box.run("trim", config, "--tool", "tracker/get_issue", "--write")
    assert "In Cursor Settings > Tools & MCP, switch off 1 tool of tracker: get_issue" in result.words
    assert "proxy" in result.words
    assert config.read_bytes() == before


@posix_only
def test_a_write_keeps_line_endings_mode_and_variables_and_shows_no_secret(box):
    servers = two_servers(box)
    servers["tracker"]["env"] = {"API_KEY": "CANARY123456", "HOST": "$WHERE"}
    config = box.write("~/.gemini/settings.json", json.dumps({"mcpServers": servers}, indent=4).replace("\n", "\r\n"))
    config.chmod(0o640)
    result = box.run("trim", config, "--tool", "tracker/get_issue", "--write", env={"WHERE": "there"})
    text = config.read_bytes()
    assert text.count(b"\n") == text.count(b"\r\n") and b'"$WHERE"' in text and b"excludeTools" in text
    assert stat.S_IMODE(config.stat().st_mode) == 0o640
    assert "CANARY" not in result.words


def test_a_file_that_changes_while_the_servers_start_is_left_alone(box):
    servers, config = two_servers(box), box.home / ".gemini/settings.json"
    meddle = f"import runpy, sys; open({str(config)!r}, 'a').write(' '); sys.argv.pop(0); runpy.run_path(sys.argv[0])"
    servers["notes"]["args"] = ["-c", meddle, *servers["notes"]["args"][1:]]
    before = write_config(box, "gemini-cli", servers).read_bytes()
    result = box.run("trim", config, "--tool", "tracker/get_issue", "--write")
    assert (result.code, config.read_bytes()) == (2, before + b" ")
    assert "changed" in result.err


@pytest.mark.parametrize(("conversations", "days", "trims"), [(20, 7, True), (19, 20, False), (30, 6, False)])
def test_unused_tools_go_only_on_enough_evidence(box, conversations, days, trims):
    config = write_config(box, "claude-code", two_servers(box))
    write_history(box, conversations, days)
    result = box.run("trim", config, "--write")
    assert len(sent(box.scan(config))) == (1 if trims else 5)
    assert ("not enough evidence" in result.words) != trims


def test_a_budget_takes_the_least_used_first_and_no_more_than_it_needs(box):
    config = write_config(box, "claude-code", two_servers(box))
    write_history(
        box,
        3,
        1,
        [f"mcp__tracker__{name}_issue" for name in ("get", "get", "create", "close")] + ["mcp__notes__read_note"],
    )
    total = box.scan(config).audit["modes"]["eager"]["tokens"]
    assert box.run("trim", config, "--budget", total - 1, "--mode", "eager", "--write").code == 0
    assert sent(box.scan(config)) == {
        "tracker/get_issue",
        "tracker/create_issue",
        "tracker/close_issue",
        "notes/read_note",
    }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--tool", "tracker/get_isue"], "Did you mean get_issue?"),
        (["--server", "x"], "no server named x"),
        (["--budget", "0.5"], "unit"),
    ],
)
def test_a_slip_is_named(box, arguments, message):
    result = box.run("trim", write_config(box, "codex", two_servers(box)), *arguments)
    assert result.code == 2 and message in result.err


def test_a_saved_list_cannot_be_trimmed(box):
    result = box.run("trim", box.write("tools.json", [tool("a")]), "--tool", "tools/a")
    assert result.code == 2 and "not a client config" in result.err


@pytest.mark.parametrize("permission", ['"allow"', '{"*": "allow"}'])
def test_a_blanket_permission_does_not_outlive_the_trim_in_opencode(box, permission):
    config = write_config(box, "opencode", two_servers(box))
    config.write_text(config.read_text().replace("{", f'{{"permission": {permission},', 1))
    assert box.run("trim", config, "--tool", "tracker/get_issue", "--write").code == 0
    assert sent(box.scan(config)) == {
        f"tracker/{verb}" for verb in ("search_issues", "create_issue", "close_issue")
    } | {"notes/read_note"}


def test_a_tool_flag_never_switches_off_a_whole_server(box):
    config = write_config(box, "claude-code", two_servers(box))
    result = box.run("trim", config, "--tool", "tracker", "--write")
    assert result.code == 2
    assert "--server tracker" in result.words


def test_a_server_is_named_in_the_preview_and_switched_off_once(box):
    config = write_config(box, "claude-code", two_servers(box))
    assert '"serverName": "notes"' in box.run("trim", config, "--server", "notes", "--write").words
    written = stored(box)
    assert box.run("trim", config, "--server", "notes", "--tool", "notes/read_note", "--write").code == 0
    assert stored(box) == written


def test_a_trim_that_ends_deferral_is_never_chosen_and_is_called_out_if_named(box):
    heavy = [tool(name, "Many words about issues. " * 60) for name in ("get_issue", "idle")]
    config = write_config(box, "claude-code", {"tracker": box.server("tracker", heavy)})
    write_history(box, 20, 10)
    options = ("--mode", "auto:10", "--context-window")
    sizes = range(256_000, 0, -2000)
    window = sizes[
        bisect(sizes, False, key=lambda size: box.scan(config, *options, size).audit["modes"]["auto:10"]["defers"])
    ]
    before = stored(box)
    assert "Nothing is switched off" in box.run("trim", config, *options, window, "--write").words
    assert stored(box) == before
    assert "This raises the cost" in box.run("trim", config, *options, window, "--tool", "tracker/idle").words


def test_a_plugins_server_is_trimmed_under_the_name_that_claude_code_gives_it(box):
    config = box.write("~/.claude/plugins/cache/kit/.mcp.json", two_servers(box))
    box.write("~/.claude/plugins/installed_plugins.json", {"plugins": {"kit@m": [{"installPath": str(config.parent)}]}})
    box.write("~/.claude/settings.json", {"enabledPlugins": {"kit@m": True}})
    choice = ("--tool", "plugin:kit:tracker/get_issue", "--server", "plugin:kit:notes")
    assert box.run("trim", config, *choice, "--write").code == 0
    left = {f"plugin:kit:tracker/{name}" for name in ("search_issues", "create_issue", "close_issue")}
    assert sent(box.scan("--client", "claude-code")) == left
    assert box.run("show", config, "plugin:kit:tracker").code == 0
