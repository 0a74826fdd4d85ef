"""The servers alone: start them all, take each list, and do nothing with it."""

import json
import os
import subprocess
import sys
from pathlib import Path

HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "floor", "version": "1"}}


def send(process, **message):
    process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
    process.stdin.flush()


def reply(process):
    return next(line for line in process.stdout if b'"result"' in line)


entries = json.loads(Path(sys.argv[1]).read_text())["mcpServers"].values()
pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
servers = [
    subprocess.Popen([each["command"], *each["args"]], env=os.environ | each.get("env", {}), **pipes)
    for each in entries
]
for server in servers:
    send(server, id=1, method="initialize", params=HELLO)
for server in servers:
    reply(server)
    send(server, method="notifications/initialized")
    send(server, id=2, method="tools/list")
for server in servers:
    reply(server)
    server.kill()
