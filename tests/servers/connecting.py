"""Config entries and checks that the connection tests share."""

import subprocess
import sys
from contextlib import contextmanager

from support import SERVERS


def awkward(habit, *args, **extra):
    return {"command": sys.executable, "args": ["-S", str(SERVERS / "awkward.py"), habit, *map(str, args)], **extra}


def cursor_config(box, servers):
    return box.write("~/.cursor/mcp.json", {"mcpServers": servers})


def names(server):
    assert server["status"] == "ok", server["error"]
    return [tool["name"] for tool in server["tools"]]


@contextmanager
def sdk_server(kind):
    """Yields its address."""
    with subprocess.Popen(
        [sys.executable, SERVERS / "sdk_built.py", kind], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.kill()
