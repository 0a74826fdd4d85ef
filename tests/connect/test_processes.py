"""No process outlives a run, however it ends."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil
import pytest

from servers.connecting import awkward, cursor_config, names
from servers.loopback import serving
from support import COMMAND, posix_only

pytestmark = posix_only

# The server, a child in its group, a child in a new session, and a daemon.
FAMILY = 4


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def survivors(ids):
    found = []
    for pid in map(int, ids.read_text().split()):
        with suppress(psutil.NoSuchProcess):
            found += [pid] if psutil.Process(pid).status() != psutil.STATUS_ZOMBIE else []
    return found


@pytest.fixture
def ids(box):
    """The file in which the mock's processes note their ids."""
    path = box.write("ids", "")
    yield path
    for pid in survivors(path):
        os.kill(pid, signal.SIGKILL)


def wrapped(entry):
    return {"command": "sh", "args": ["-c", '"$@"; true', "wrapper", entry["command"], *entry["args"]]}


@contextmanager
def scanning(box, config, stderr=subprocess.PIPE, **env):
    command = [*COMMAND, "scan", config, "--timeout", "100"]
    with subprocess.Popen(command, env=box.env | env, cwd=box.project, stdout=subprocess.PIPE, stderr=stderr) as scan:
        try:
            yield scan
        finally:
            scan.terminate()


def test_after_success(box, ids):
    servers = {"family": wrapped(awkward("family", ids))}
    assert box.scan(cursor_config(box, servers)).code == 0
    assert len(ids.read_text().split()) == FAMILY
    wait_until(lambda: not survivors(ids))


def test_after_a_time_out(box, ids):
    assert box.scan(cursor_config(box, {"s": wrapped(awkward("family-hang", ids))}), "--timeout", 1).code == 3
    assert ids.read_text()
    wait_until(lambda: not survivors(ids))


def test_a_child_started_on_the_way_out_is_ended(box, ids):
    assert box.scan(cursor_config(box, {"s": awkward("last-child", ids)})).code == 0
    wait_until(lambda: not survivors(ids))


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"])
@pytest.mark.parametrize("stage", ["starting", "waiting"])
def test_after_a_signal(box, ids, name, stage):
    log = box.write("log", "")
    servers = {"s": wrapped(awkward("family-hang", ids)), "quick": box.server("quick", [], log=str(log))}
    with scanning(box, cursor_config(box, servers)) as scan:
        wait_until(lambda: len(ids.read_text().split()) == FAMILY)
        wait_until(lambda: stage == "starting" or "tools/list" in log.read_text())
        scan.send_signal(getattr(signal, name))
        _, err = scan.communicate(timeout=60)
    assert (scan.returncode, err.strip()) == (-9 if name == "SIGKILL" else 130, b"")
    wait_until(lambda: not survivors(ids))


def test_after_an_interrupt_with_remote_servers_and_a_headers_helper_pending(box, ids):
    with serving() as web:
        entry = {"type": "http", "url": f"{web.url}/hang"}
        servers = {"remote": entry, "helped": entry | {"headersHelper": f"echo $$ >> {ids}; exec sleep 600"}}
        with scanning(box, box.write(".mcp.json", {"mcpServers": servers})) as scan:
            wait_until(lambda: web.requests and ids.read_text())
            scan.send_signal(signal.SIGINT)
            _, err = scan.communicate(timeout=60)
    assert (scan.returncode, err.strip()) == (130, b"")
    wait_until(lambda: not survivors(ids))


def test_after_interrupts_that_go_on_while_it_stops(box, ids):
    with scanning(box, cursor_config(box, {"s": awkward("family-hang", ids)})) as scan:
        wait_until(lambda: len(ids.read_text().split()) == FAMILY)
        wait_until(lambda: scan.send_signal(signal.SIGINT) or scan.poll() is not None)
        assert b"Traceback" not in scan.stderr.read()
    wait_until(lambda: not survivors(ids))


@pytest.mark.skipif(sys.platform != "linux", reason="pins the run to one core")
def test_heavy_servers_do_not_time_out_because_they_share_a_core(box):
    """Together they need 6 s of the core, and each is allowed 3."""
    config = cursor_config(box, {f"s{number}": awkward("busy", 0.4, number) for number in range(15)})
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        result = box.scan(config, "--timeout", 3)
    finally:
        os.sched_setaffinity(0, cores)
    assert [names(server) for server in result.servers.values()] == [["a"]] * 15


def test_a_terminal_shows_which_servers_are_awaited(box):
    ours, theirs = os.openpty()
    config = cursor_config(box, {"[red]slow": awkward("hang"), "quick": awkward("plain")})
    shown = b""
    with os.fdopen(ours, "rb", 0) as terminal, scanning(box, config, theirs, TERM="xterm") as scan:
        os.close(theirs)
        while b"Waiting for 1 server: [red]slow" not in shown:
            shown += terminal.read(4096)
        scan.send_signal(signal.SIGINT)
        with suppress(OSError):
            while chunk := terminal.read(4096):
                shown += chunk
    assert b"Waiting for 2 servers" in shown
    assert shown.rindex(b"\x1b[?25h") > shown.rindex(b"\x1b[?25l"), "the cursor is left hidden"
