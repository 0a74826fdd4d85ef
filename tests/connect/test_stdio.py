"""Listing over stdio: odd servers are measured, and broken ones are named with a cause."""

import json
import shlex
import sys
from pathlib import Path

import pytest

from servers.connecting import awkward, cursor_config, names
from support import SERVERS, Sandbox, posix_only, tool

MEASURED = {
    "plain": ["a"],
    "modern": ["a"],
    "modern-crash": ["a"],
    "noise": ["a"],
    "banner": ["a"],
    "stderr-flood": ["a"],
    "huge-line": ["a"],
    "asks": ["a"],
    "no-tools": [],
    "invalid-tool": ["a", "b"],
    "empty-cursor": ["a", "b"],
    "stuck-cursor": ["a"],
    "overlap": ["a", "b", "c"],
}
BROKEN = {
    "crash": "it exited with code 1; stderr: Error: DATABASE_URL is not set",
    "initialize-crash": "it exited with code 1; stderr: Error: the licence has expired",
    "usage": "it exited with code 2; stdout: Usage: server FOLDER",
    "null-tools": 'its reply to tools/list has no "tools" array',
    "endless-pages": "its list goes on past the limit of 1,000 pages",
}


@pytest.fixture(scope="module")
def box_of_all(tmp_path_factory):
    return Sandbox(tmp_path_factory.mktemp("stdio"))


@pytest.fixture(scope="module")
def scanned(box_of_all):
    servers = {habit: awkward(habit) for habit in [*MEASURED, *BROKEN]} | {
        "sdk": {"command": sys.executable, "args": [str(SERVERS / "sdk_built.py"), "stdio"]},
        "cold": box_of_all.server("cold", [tool("a")], delay=15),
        "missing": {"command": "no-such-program"},
        "null-result": awkward("raw", box_of_all.write("null.json", "null")),
    }
    return box_of_all.scan(cursor_config(box_of_all, servers), "--save", "saved.json")


@pytest.mark.parametrize("habit", MEASURED)
def test_an_odd_server_is_measured(scanned, habit):
    assert names(scanned.servers[habit]) == MEASURED[habit]
    assert scanned.servers[habit]["instruction_tokens"] > 0


@pytest.mark.parametrize("habit", BROKEN)
def test_a_broken_server_is_named_with_its_cause(scanned, habit):
    server = scanned.servers[habit]
    assert (server["status"], server["tokens"], server["error"]) == ("failed", None, BROKEN[habit])


def test_the_report_is_written_and_marked_incomplete(scanned):
    assert (scanned.code, scanned.json["complete"], scanned.err) == (3, False, "")


def test_a_server_built_with_the_sdk_is_measured(scanned):
    assert names(scanned.servers["sdk"]) == ["add"]


def test_a_cold_start_is_waited_for(scanned):
    assert names(scanned.servers["cold"]) == ["a"]


def test_a_missing_program_is_named(scanned):
    assert "no-such-program was not found" in scanned.servers["missing"]["error"]


def test_a_malformed_reply_is_not_waited_out(scanned):
    assert scanned.servers["null-result"]["error"] == "its reply does not follow the protocol"


def test_a_cursor_that_never_advances_is_reported(scanned):
    assert [each["server"] for each in scanned.audit["findings"] if "cursor" in each["rule"]] == ["stuck-cursor"]


def test_every_request_from_a_server_is_answered(scanned, box_of_all):
    assert "result result error error" in (box_of_all.project / "saved.json").read_text()


@posix_only
def test_a_hang_times_out_and_costs_the_others_nothing(box):
    habits = ["hang", "endless-noise", "list-crash", "plain"]
    servers = box.scan(cursor_config(box, {habit: awkward(habit) for habit in habits}), "--timeout", 2).servers
    timed_out = "it timed out: no answer in 2 s; --timeout allows more"
    assert [servers[habit]["error"] for habit in habits[:2]] == [timed_out, f"{timed_out}; stdout: {{ noise"]
    assert servers["list-crash"]["error"] == "it was ended by signal 9"
    assert names(servers["plain"]) == ["a"]


def logged(path: Path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.parametrize(("client", "declared"), [("api", {}), ("opencode", {"roots": {}})])
def test_we_declare_what_the_client_declares_and_call_no_tool(box, client, declared):
    log = box.home / "log"
    config = cursor_config(box, {"s": box.server("s", [tool("a"), tool("b")], log=str(log), pageSize=1)})
    assert box.scan(config, "--client", client).code == 0
    _, *messages = logged(log)
    assert [each["method"] for each in messages] == ["initialize", "notifications/initialized", *["tools/list"] * 2]
    assert messages[0]["params"]["capabilities"] == declared


def test_a_server_that_clients_share_is_started_once(box):
    log = box.home / "log"
    servers = {"mcpServers": {"s": box.server("s", [tool("a")], log=str(log))}}
    configs = [box.write(name, servers) for name in ("~/.cursor/mcp.json", "~/.codeium/windsurf/mcp_config.json")]
    audits = box.scan(*configs).json["audits"]
    assert [names(audit["servers"][0]) for audit in audits] == [["a"], ["a"]]
    assert sum("started" in entry for entry in logged(log)) == 1


def test_tools_that_come_just_after_the_start_are_counted(box):
    assert names(box.scan(cursor_config(box, {"s": awkward("late")})).servers["s"]) == ["a"]


def test_across_clients_each_gets_the_list_for_its_own_capabilities(box):
    audits = box.scan(cursor_config(box, {"s": awkward("fickle")}), "--client", "all").json["audits"]
    listed = {audit["client"]: names(audit["servers"][0]) for audit in audits}
    assert [listed[client] for client in ("cursor", "codex", "copilot-cli")] == [
        ["a", "roots"],
        ["a"],
        ["a", "sampling"],
    ]


def test_a_command_may_name_the_home_folder(box):
    box.write("~/tools.json", {"tools": [tool("a")]})
    line = shlex.join([sys.executable, str(SERVERS / "replay.py")])
    assert names(box.scan("--stdio", f"{line} ~/tools.json").servers["server"]) == ["a"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--stdio", "DEBUG=1 node s.js"], "no shell"),
        (["--stdio", "cd app && node s.js"], "no shell"),
        (["--stdio=one", "--stdio", "two"], "names one server"),
        (["--stdio=one", "--save=same", "--output=./same"], "one file"),
    ],
)
def test_a_command_line_that_cannot_do_what_it_says_is_refused(box, arguments, cause):
    result = box.run("scan", *arguments)
    assert result.code == 2
    assert cause in result.words
