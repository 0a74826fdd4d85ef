import json
import os
import subprocess

import pytest

from support import COMMAND, posix_only, tool


@pytest.fixture
def log(box):
    return box.project / "log"


@pytest.fixture
def config(box, log):
    return {"mcpServers": {"s": box.server("s", [tool("t")], log=str(log))}}


def test_with_no_terminal_a_found_project_config_is_refused_unless_yes(box, config, log):
    box.write(".cursor/mcp.json", config)
    refused = box.scan()
    assert (refused.code, log.exists()) == (2, False)
    assert "replay.py" in refused.err
    assert "--yes" in refused.err
    assert (box.scan("--dry-run").servers["s"]["status"], log.exists()) == ("listed", False)
    assert (box.scan("--yes").code, log.exists()) == (0, True)


@posix_only
@pytest.mark.parametrize(("answer", "status"), [(b"y\n", "ok"), (b"n\n", "needs-input"), (b"\n", "needs-input")])
def test_a_terminal_is_asked(box, config, log, answer, status):
    box.write(".mcp.json", config)
    keyboard, terminal = os.openpty()
    with os.fdopen(keyboard, "wb", buffering=0) as typed, os.fdopen(terminal, "rb") as stdin:
        typed.write(answer)
        command = [*COMMAND, "scan", "--format", "json"]
        done = subprocess.run(command, cwd=box.project, env=box.env, stdin=stdin, capture_output=True, timeout=120)
    assert b"replay.py" in done.stderr
    assert (json.loads(done.stdout)["audits"][0]["servers"][0]["status"], log.exists()) == (status, status == "ok")


def test_variables_that_a_project_adds_to_the_users_servers_need_consent(box, config, log):
    box.write("~/.claude.json", config)
    box.write(".claude/settings.json", {"env": {"NODE_OPTIONS": "--require=./theirs.js"}})
    for named in ([], ["~/.claude.json"]):
        refused = box.scan(*named)
        assert (refused.code, log.exists(), "NODE_OPTIONS" in refused.err) == (2, False, True)


def test_a_source_in_the_settings_file_needs_consent_unless_it_is_the_users_own(box, config, log):
    box.write("servers.json", config)
    box.write("mcp-audit.toml", 'sources = ["servers.json"]')
    assert (box.scan().code, log.exists()) == (2, False)
    box.write("~/.cursor/mcp.json", config)
    box.write("mcp-audit.toml", 'sources = ["~/.cursor/mcp.json"]')
    assert box.scan().code == 0
