import json
import re
import stat
import subprocess
import tomllib
from pathlib import Path

import pytest

from client_configs import CLIENTS, two_servers, write_config
from support import posix_only


def promised(result):
    return int(re.search(r"up front \(\S+\) [\d,]+ ([\d,]+)", result.words)[1].replace(",", ""))


@pytest.mark.parametrize("client", CLIENTS)
def test_install_keeps_its_promise_and_uninstall_restores_every_byte(box, client):
    config = write_config(box, client, two_servers(box))
    before = config.read_bytes()
    assert box.run("proxy", config, "--install", "--dry-run").code == 0
    assert config.read_bytes() == before

    install = box.run("proxy", config, "--install", "--pin", "notes/read_note")
    scan = box.scan(config)
    (proxy,) = scan.servers.values()
    assert scan.audit["modes"][scan.audit["mode"]]["tokens"] == promised(install)
    assert {"search_tools", "execute_tool", "notes__read_note"} <= {each["name"] for each in proxy["tools"]}
    assert {each["name"]: each["tools"] for each in proxy["behind"]} == {"tracker": 4, "notes": 1}
    assert "will not wrap itself" in box.run("proxy", config, "--install").err

    assert box.run("proxy", config, "--uninstall").code == 0
    assert config.read_bytes() == before
    assert not list(config.parent.glob("*.proxied"))


@pytest.mark.parametrize(
    ("path", "template"),
    [
        (".continue/mcpServers/mine.yaml", "mcpServers:\n  - name: notes\n    command: %s\n    args: %s\n"),
        ("~/.config/goose/config.yaml", "extensions:\n  notes:\n    type: stdio\n    cmd: %s\n    args: %s\n"),
        (".zed/settings.json", '{"context_servers": {"notes": {"command": %s, "args": %s}}}'),
        (".vscode/mcp.json", '{"servers": {"notes": {"command": %s, "args": %s}}}'),
    ],
)
def test_documented_clients_get_an_entry_in_their_own_shape(box, path, template):
    config = box.write(path, template % tuple(map(json.dumps, two_servers(box)["notes"].values())))
    assert box.run("proxy", config, "--install").code == 0
    (proxy,) = box.scan(config).servers.values()
    assert (proxy["status"], proxy["behind"][0]["tools"]) == ("ok", 1)


def test_uninstall_keeps_changes_made_since(box):
    servers = two_servers(box)
    config = write_config(box, "claude-code", servers)
    box.run("proxy", config, "--install")
    config.write_text(json.dumps(json.loads(config.read_text()) | {"theme": "dark"}))
    assert box.run("proxy", config, "--uninstall").code == 0
    assert json.loads(config.read_text()) == {"mcpServers": servers, "theme": "dark"}


def test_servers_that_cannot_move_stay_with_the_reason(box):
    servers = two_servers(box)
    servers["notes"]["env"] = {"KEY": "${input:key}"}
    servers["wiki"] = {"type": "http", "url": "http://127.0.0.1:9/mcp", "oauth": {"clientId": "mine"}}
    config = box.write(".vscode/mcp.json", {"servers": servers})
    result = box.run("proxy", config, "--install")
    assert (
        "notes stays: it needs an input" in result.words
        and "wiki stays: it uses the client's own sign-in" in result.words
    )
    assert set(json.loads(config.read_text())["servers"]) == {"notes", "wiki", "mcp-audit-project"}


def test_clients_that_filter_the_environment_still_pass_each_variable(box):
    servers = two_servers(box)
    codex = write_config(box, "codex", {"notes": servers["notes"] | {"env_vars": ["NOTES_TOKEN"]}})
    gemini = write_config(box, "gemini-cli", {"notes": servers["notes"] | {"env": {"KEY": "$NOTES_TOKEN"}}})
    for config in (codex, gemini):
        assert "CANARY" not in box.run("proxy", config, "--install", env={"NOTES_TOKEN": "CANARY123456"}).words
    assert tomllib.loads(codex.read_text())["mcp_servers"]["mcp-audit"]["env_vars"] == ["NOTES_TOKEN"]
    assert json.loads(gemini.read_text())["mcpServers"]["mcp-audit"]["env"] == {"NOTES_TOKEN": "${NOTES_TOKEN}"}
    assert not [path for path in box.home.rglob("*") if path.is_file() and b"CANARY" in path.read_bytes()]


def test_rules_follow_their_tools(box):
    config = write_config(box, "claude-code", two_servers(box))
    rules = {
        "allow": ["mcp__tracker__get_issue"],
        "ask": ["mcp__tracker__create_issue"],
        "deny": ["mcp__tracker__close_issue"],
    }
    settings = box.write("~/.claude/settings.json", {"permissions": rules})
    box.run("proxy", config, "--install")
    rules["allow"].append("mcp__mcp-audit__tracker__get_issue")
    rules["ask"].append("mcp__mcp-audit__tracker__create_issue")
    assert json.loads(settings.read_text()) == {"permissions": rules}
    assert "close_issue" not in box.run("search", config, "close_issue").out


def test_a_proxy_that_the_client_would_hide_is_not_installed(box):
    config = box.write("~/.gemini/settings.json", {"mcpServers": two_servers(box), "mcp": {"allowed": ["notes"]}})
    result = box.run("proxy", config, "--install")
    assert result.code == 2 and "would hide" in result.err


@posix_only
def test_secrets_keep_their_file_mode_and_stay_out_of_git(box):
    servers = two_servers(box)
    servers["notes"]["env"] = {"API_KEY": "CANARY123456"}
    config = box.write(".cursor/mcp.json", {"mcpServers": servers})
    config.chmod(0o600)
    box.write(".gitignore", ".cursor/mcp.json\n")

    def git(*arguments):
        return subprocess.run(
            ["git", *arguments], cwd=box.project, env=box.env, capture_output=True, text=True, check=True
        ).stdout

    git("init")
    assert "CANARY" not in box.run("proxy", config, "--install").words
    assert stat.S_IMODE(config.with_name("mcp.json.proxied").stat().st_mode) == 0o600
    assert git("status", "--porcelain", "--untracked-files=all") == "?? .gitignore\n"


def test_a_server_that_must_ask_still_asks_behind_the_executor(box):
    config = write_config(box, "opencode", two_servers(box))
    config.write_text(config.read_text().replace("{", '{"permission": {"tracker_*": "ask", "notes_*": "allow"},', 1))
    box.run("proxy", config, "--install")
    rules = json.loads(config.read_text().removeprefix("// mine"))["permission"]
    assert rules == {"tracker_*": "ask", "notes_*": "allow", "mcp-audit_execute_tool": "ask"}


def test_opencodes_short_form_of_permission_is_written_out(box):
    config = write_config(box, "opencode", two_servers(box))
    config.write_text(config.read_text().replace("{", '{"permission": "ask",', 1))
    box.run("proxy", config, "--install")
    rules = json.loads(config.read_text().removeprefix("// mine"))["permission"]
    assert rules == {"*": "ask", "mcp-audit_execute_tool": "ask"}


def test_codex_still_asks_and_still_waits(box):
    servers = two_servers(box)
    servers["notes"] |= {"default_tools_approval_mode": "prompt", "required": True, "env_vars": ["NOTES_TOKEN"]}
    config = write_config(box, "codex", servers)
    assert "NOTES_TOKEN" in box.run("proxy", config, "--install").out
    entry = tomllib.loads(config.read_text())["mcp_servers"]["mcp-audit"]
    assert (entry["required"], entry["tools"]) == (True, {"execute_tool": {"approval_mode": "prompt"}})


def test_uninstall_from_another_folder_takes_the_proxy_and_its_rules_away(box):
    before = {"projects": {str(box.project): {"mcpServers": two_servers(box)}}}
    config = box.write("~/.claude.json", before)
    rules = {"permissions": {"allow": ["mcp__tracker__get_issue"]}}
    settings = box.write("~/.claude/settings.json", rules)
    box.run("proxy", config, "--install")
    config.write_text(json.dumps(json.loads(config.read_text()) | {"theme": "dark"}))
    assert box.run("proxy", config, "--uninstall", cwd=box.home).code == 0
    assert json.loads(config.read_text()) == before | {"theme": "dark"}
    assert json.loads(settings.read_text()) == rules


def test_a_lost_file_of_servers_leads_to_the_backup(box):
    config = write_config(box, "gemini-cli", two_servers(box))
    before = config.read_bytes()
    box.run("proxy", config, "--install")
    config.with_name("settings.json.proxied").unlink()
    backup = re.search(r"before the install is (.+)\.$", box.run("proxy", config, "--uninstall").err)[1]
    assert Path(backup).read_bytes() == before


def test_a_mistyped_pin_changes_nothing(box):
    config = write_config(box, "gemini-cli", two_servers(box))
    before = config.read_bytes()
    result = box.run("proxy", config, "--install", "--pin", "notes/read_nots")
    assert (result.code, config.read_bytes()) == (2, before)
    assert "no tool notes/read_nots" in result.words
