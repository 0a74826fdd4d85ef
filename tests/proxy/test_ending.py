"""Nothing outlives the proxy, however it ends."""

import json
import signal
import subprocess

import psutil
import pytest

from proxy.rig import ENVELOPE, PATIENCE, eventually, is_gone
from support import COMMAND, posix_only

pytestmark = posix_only


@pytest.mark.parametrize(
    ("ending", "code", "is_modern"),
    [("EOF", 0, False), ("EOF", 0, True), ("SIGTERM", 130, False), ("SIGINT", 130, True), ("SIGKILL", -9, False)],
)
def test_stubborn_servers_and_their_children_end_with_calls_in_flight(rig, ending, code, is_modern):
    local, remote = rig.mock("local", stubborn=True), rig.mock("remote", http=True)
    remote.site.hangs_on_farewell = True
    client = rig.start(
        {"local": local, "remote": remote, "mute": {"command": "sleep", "args": ["120"]}}, modern=is_modern
    )
    for name in ("local", "remote", "mute"):
        client.begin(f"{name}/wait")
    eventually(lambda: local.calls and remote.calls)
    family = [each.pid for each in psutil.Process(client.process.pid).children(recursive=True)]
    assert {*local.pids, local.log[0]["child"]} < set(family)
    if ending != "EOF":
        client.process.send_signal(getattr(signal, ending))
        client.process.wait(PATIENCE)
    assert client.close() == code
    eventually(lambda: all(map(is_gone, family)))


def test_no_input_at_all_is_a_clean_exit(rig):
    mock = rig.mock("s")
    result = rig.box.run("proxy", rig.config({"s": mock}))
    assert (result.code, result.out, result.err, mock.pids) == (0, "", "", [])


def test_a_client_that_has_stopped_reading_cannot_hold_the_proxy(rig):
    mock = rig.mock("s")
    arguments = {"name": "s/echo", "arguments": {"text": "x" * 1_000_000}}
    params = {"name": "execute_tool", "arguments": arguments, "_meta": ENVELOPE}
    command = [*COMMAND, "proxy", rig.config({"s": mock})]
    with subprocess.Popen(command, env=rig.box.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).encode())
        process.stdin.write(b"\n")
        process.stdin.flush()
        assert process.stdout.read(1) == b"{"
        process.stdin.close()
        assert process.wait(PATIENCE) == 0
    assert is_gone(mock.pids[-1])
