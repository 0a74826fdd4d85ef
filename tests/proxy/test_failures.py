"""Servers that die, hang or never start."""

import shlex
import sys

import psutil
import pytest

from proxy.rig import eventually, is_gone, refusal_in, value_of
from support import COMMAND, posix_only

HUNG = {"command": sys.executable, "args": ["-S", "-c", "import time; time.sleep(120)"]}


def test_a_call_that_kills_its_server_is_not_sent_again_and_harms_no_other(rig):
    frail, sound = rig.mock("frail"), rig.mock("sound")
    client = rig.start({"frail": frail, "sound": sound})
    bystander = client.begin("sound/wait")
    for code in (0, 3):
        neighbour = client.begin("frail/wait")
        eventually(lambda: frail.calls and frail.calls[-1]["name"] == "wait")
        assert f"exited with code {code}" in refusal_in(client.execute("frail/die", {"code": code}))
        assert "was not sent again" in refusal_in(client.reply(neighbour))
    assert value_of(client.execute("frail/echo", {"a": 1})) == {"a": 1}
    assert [call["name"] for call in frail.calls] == ["wait", "die", "wait", "die", "echo"]
    client.execute("sound/release")
    assert value_of(client.reply(bystander)) == "released"


def test_a_server_killed_while_idle_is_restarted_for_the_next_call(rig):
    mock = rig.mock("s")
    client = rig.start({"s": mock})
    client.execute("s/echo")
    psutil.Process(mock.pids[-1]).kill()
    eventually(lambda: is_gone(mock.pids[-1]))
    assert value_of(client.execute("s/echo", {"a": 1})) == {"a": 1}
    assert len(mock.calls) == 2


def test_a_call_does_not_wait_for_another_server_that_hangs(rig):
    client = rig.start({"hung": HUNG, "s": rig.mock("s")})
    listing = client.send("tools/list")
    assert value_of(client.execute("s/echo", {"a": 1})) == {"a": 1}
    assert listing not in [message.get("id") for message in client.heard]


def test_servers_that_cannot_start_are_named_with_the_cause(rig):
    gone = rig.mock("gone", http=True)
    gone.site.stop()
    client = rig.start({"hung": HUNG, "missing": {"command": "no-such-program"}, "gone": gone}, "--timeout", "1")
    causes = {"hung": "no answer in 1 s", "missing": "no-such-program was not found", "gone": "could not be reached"}
    unavailable = client.search("anything")["unavailable"]
    for name, cause in causes.items():
        assert cause in unavailable[name]
        assert cause in refusal_in(client.execute(f"{name}/any"))


def test_searching_for_a_server_that_was_down_tries_it_again(rig):
    mock = rig.mock("late", unlisted=True)
    client = rig.start({"late": mock})
    assert "late" in client.search("echo")["unavailable"]
    mock.change(unlisted=False)
    assert "late/echo" in client.found("late", limit=25)


def test_a_broken_http_stream_fails_only_its_own_call(rig):
    mock = rig.mock("s", http=True)
    client = rig.start({"s": mock})
    neighbour = client.begin("s/wait")
    eventually(lambda: mock.calls)
    assert "was not sent again" in refusal_in(client.execute("s/die"))
    client.execute("s/release")
    assert value_of(client.reply(neighbour)) == "released"
    assert [call["name"] for call in mock.calls] == ["wait", "die", "release"]


@pytest.mark.parametrize(("status", "is_resent"), [(404, True), (400, False), (401, False)])
def test_a_lost_http_session_is_replaced(rig, status, is_resent):
    mock = rig.mock("s", http=True)
    client = rig.start({"s": mock})
    client.execute("s/echo", {"n": 1})
    mock.site.session, mock.site.status_for_lost_session = "second", status
    client.execute("s/echo", {"n": 2})
    assert value_of(client.execute("s/echo", {"n": 3})) == {"n": 3}
    assert [call["arguments"]["n"] for call in mock.calls] == ([1, 2, 3] if is_resent else [1, 3])


def test_the_proxy_refuses_to_wrap_itself(rig):
    config = rig.config({"again": {"command": COMMAND[0], "args": [*COMMAND[1:], "proxy", ".mcp.json"]}})
    result = rig.box.run("proxy", config)
    assert (result.code, result.out) == (2, "")
    assert "will not wrap itself" in result.words


@posix_only
def test_the_proxy_refuses_to_wrap_itself_through_a_script(rig):
    script = rig.box.write("wrapper.sh", f"exec {shlex.join(COMMAND)} proxy .mcp.json")
    client = rig.start({"again": {"command": "sh", "args": [str(script)]}, "s": rig.mock("s")})
    assert "will not wrap itself" in refusal_in(client.execute("again/search_tools"))
    assert value_of(client.execute("s/echo", {"a": 1})) == {"a": 1}


@posix_only
def test_a_server_that_exits_cleanly_while_its_child_holds_the_pipe_is_restarted(rig):
    client = rig.start({"s": rig.mock("s")})
    assert "exited with code 0" in refusal_in(client.execute("s/die", {"code": 0, "leaving_child": True}))
    assert value_of(client.execute("s/echo", {"a": 1})) == {"a": 1}
