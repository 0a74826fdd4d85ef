"""Real servers from npm, scanned with no network."""

import json
import subprocess
import sys

from npm_servers import OFFLINE, entries, needs_npm
from servers.connecting import cursor_config, names
from support import COMMAND, Result

pytestmark = needs_npm

# Runs inside the namespace, where every port is free: starts two servers, then the scan.
WITH_SERVERS = """
import json, os, socket, subprocess, sys, time
command, scan = json.loads(sys.argv[1]), sys.argv[2:]
ports = {"streamableHttp": 3001, "sse": 3002}
servers = [
    subprocess.Popen([*command, kind], env=os.environ | {"PORT": str(port)}, stdout=sys.stderr)
    for kind, port in ports.items()
]
try:
    for server, port in zip(servers, ports.values()):
        while server.poll() is None and socket.socket().connect_ex(("127.0.0.1", port)):
            time.sleep(0.05)
    sys.exit(subprocess.call(scan))
finally:
    for server in servers:
        server.kill()
"""


def scan_offline(box, servers, *through):
    command = [*OFFLINE, *through, *COMMAND, "scan", cursor_config(box, servers), "--format", "json", "--timeout", "90"]
    done = subprocess.run(command, env=box.env, cwd=box.project, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr + done.stdout[:4000]
    return Result(done.returncode, done.stdout, done.stderr)


def test_ten_servers_from_a_cursor_config(box):
    result = scan_offline(box, entries())
    assert list(result.servers) == list(entries())
    assert all(names(server) and server["tokens"]["eager"] > 0 for server in result.servers.values())
    assert sum(len(server["tools"]) for server in result.servers.values()) >= 160
    assert "dummy-token" not in result.out


def test_one_server_lists_the_same_over_every_transport(box):
    local = entries()["everything"]
    servers = {
        "stdio": local,
        "http": {"url": "http://127.0.0.1:3001/mcp"},
        "sse": {"url": "http://127.0.0.1:3002/sse"},
    }
    command = json.dumps([local["command"], *local["args"]])
    found = scan_offline(box, servers, sys.executable, "-c", WITH_SERVERS, command).servers
    assert [server["transport"] for server in found.values()] == list(servers)
    assert "echo" in names(found["stdio"])
    assert names(found["stdio"]) == names(found["http"]) == names(found["sse"])
    assert len({server["instruction_tokens"] for server in found.values()}) == 1
