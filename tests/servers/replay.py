"""A stdio server that lists the tools of a JSON file, and echoes calls.

The file may set `instructions`, `capabilities`, `resources`, `pageSize`, `delay` (seconds before it
starts to read), and `log` (a file that gets a line when it starts, and one for each message).
"""

import json
import os
import sys
import time
from pathlib import Path

spec = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))


def log(entry):
    if "log" in spec:
        with Path(spec["log"]).open("a", encoding="utf-8") as file:
            file.write(json.dumps(entry) + "\n")


def result(method, params):
    if method == "initialize":
        offered = {"tools": {}, **({"resources": {}} if spec.get("resources") else {})}
        return {
            "protocolVersion": "2025-11-25",
            "capabilities": spec.get("capabilities") or offered,
            "serverInfo": {"name": "replay", "version": "1"},
            "instructions": spec.get("instructions"),
        }
    if method == "tools/list":
        start = int(params.get("cursor", 0))
        end = start + spec.get("pageSize", len(spec["tools"]))
        return {"tools": spec["tools"][start:end], **({"nextCursor": str(end)} if end < len(spec["tools"]) else {})}
    if method == "resources/list":
        return {"resources": spec.get("resources") or []}
    return {"content": [{"type": "text", "text": json.dumps(params)}]} if method == "tools/call" else None


log({"started": os.getpid(), "argv": sys.argv[2:], "env": dict(os.environ), "cwd": str(Path.cwd())})
time.sleep(spec.get("delay", 0))
for line in sys.stdin:
    request = json.loads(line)
    log(request)
    if "id" in request and "method" in request:
        found = result(request["method"], request.get("params") or {})
        reply = {"error": {"code": -32601, "message": "Method not found"}} if found is None else {"result": found}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
