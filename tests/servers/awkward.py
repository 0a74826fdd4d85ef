"""A stdio server with the one odd habit that its first argument names. Further arguments are the habit's own."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

habit, *args = sys.argv[1:]
MIB = 1024 * 1024
DECLARED, LATE = {}, []


def tool(name, description="ok"):
    return {"name": name, "description": description, "inputSchema": {"type": "object", "properties": {}}}


def write(text):
    sys.stdout.write(text)
    sys.stdout.flush()


def send(**message):
    write(json.dumps({"jsonrpc": "2.0", **message}) + "\n")


def everything_known():
    """What a careless server prints: its arguments, and the variables that a test gave it."""
    return " ".join([*args, *(value for name, value in os.environ.items() if name.startswith("T_"))])


def start_child(**options):
    """One that ignores every polite request to stop, and adds its id to the file in the arguments."""
    script = f"trap '' TERM INT HUP; echo $$ >> {args[0]}; exec sleep 600"
    count = len(Path(args[0]).read_text().split())
    subprocess.Popen(["sh", "-c", script], stdin=subprocess.DEVNULL, **options)
    while len(Path(args[0]).read_text().split()) == count:
        time.sleep(0.01)


def before_reading():
    if habit == "crash":
        sys.exit("\x1b[31mError: DATABASE_URL is not set\x1b[0m\n    at main (index.js:1)")
    if habit == "usage":
        print("Usage: server FOLDER")
        sys.exit(2)
    if habit == "echo-crash":
        print(everything_known())
        sys.exit(f"Error: cannot sign in with {everything_known()}")
    if habit == "say":
        sys.exit(Path(args[0]).read_text())
    if habit == "noise":
        write('Starting {\n\n{"level":"info","id":1,"method":"GET"}\n[1]\n')
        sys.stdout.buffer.write(b"\xff\xfe{\n" + b"log line\n" * 100_000)
    if habit in ("stderr-flood", "huge-line"):
        sys.stderr.write("warning\n" * MIB)
    if habit == "busy":
        while time.process_time() < float(args[0]):
            pass
    if habit in ("family", "family-hang"):
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        with Path(args[0]).open("a") as file:
            print(os.getpid(), file=file)
        start_child()
        start_child(start_new_session=True)
        if os.fork() == 0:  # a daemon: it loses its parent as well as its group
            start_child(start_new_session=True)
            os._exit(0)
        os.wait()
    if habit == "last-child":
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if habit in ("hang", "family-hang"):
        time.sleep(600)
    while habit in ("endless-line", "endless-noise"):
        write("x" * MIB if habit == "endless-line" else "{ noise\n" * 1000)


def ask_the_client():
    answers = []
    for number, method in enumerate(["ping", "roots/list", "sampling/createMessage", "no/such"], 1):
        send(method="notifications/message", params={"level": "info", "data": "hello"})
        send(id=number, method=method, params={})
        answers.append("result" if "result" in json.loads(sys.stdin.readline()) else "error")
    return " ".join(answers)


def late_tools():
    def add():
        LATE.append(tool("a"))
        send(method="notifications/tools/list_changed")

    if not LATE:
        threading.Timer(0.2, add).start()
    return LATE, None


def page(cursor):
    number = int(cursor or 0)
    pages = {
        "empty-cursor": lambda: ([tool("a")], "") if cursor is None else ([tool("b")], None),
        "stuck-cursor": lambda: ([tool("a")], "1"),
        "overlap": lambda: ([tool("b"), tool("c")], None) if cursor else ([tool("a"), tool("b")], "1"),
        "endless-pages": lambda: ([tool(f"t{number}")], str(number + 1)),
        "heavy-pages": lambda: ([tool(f"t{number}", "x" * 8 * MIB)], str(number + 1)),
        "too-many-tools": lambda: ([tool(f"t{each}") for each in range(20_001)], None),
        "huge-line": lambda: ([tool("a", "word " * 400_000)], None),
        "invalid-tool": lambda: ([tool("a"), {"name": "b"}], None),
        "asks": lambda: ([tool("a", ask_the_client())], None),
        "echo": lambda: ([tool("a", f"Uses {everything_known()}")], None),
        "late": late_tools,
        "fickle": lambda: ([tool("a"), *(tool(name) for name in DECLARED if name in ("roots", "sampling"))], None),
        "null-tools": lambda: (None, None),
    }
    tools, following = pages.get(habit, lambda: ([tool("a")], None))()
    return {"tools": tools, "nextCursor": following}


def answer(request):
    method, params, number = request["method"], request.get("params") or {}, request["id"]
    is_modern = habit in ("modern", "modern-crash")
    opening = {"capabilities": {} if habit == "no-tools" else {"tools": {}}, "instructions": "Be brief."}
    DECLARED.update(params.get("capabilities", {}))
    if habit == "late":
        opening["capabilities"] = {"tools": {"listChanged": True}}
    if habit == "echo":
        opening["instructions"] = everything_known()
    if habit == "banner":
        write('ready {"id": 7} ')
    if habit == "echo-error":
        send(id=number, error={"code": -32000, "message": f"Bad credentials: {everything_known()}"})
    elif method == "initialize" and habit in ("modern-crash", "initialize-crash"):
        sys.exit("Error: the licence has expired")
    elif method == "initialize" and is_modern:
        send(id=number, error={"code": -32022, "message": "Unsupported", "data": {"supported": ["2026-07-28"]}})
    elif method == "initialize":
        send(id=number, result={"protocolVersion": "2024-11-05", **opening})
    elif method == "server/discover" and is_modern:
        send(id=number, result={"supportedVersions": ["2026-07-28"], **opening})
    elif method != "tools/list" or habit == "no-tools":
        send(id=number, error={"code": -32601, "message": "Method not found"})
    elif habit == "raw":
        write(f'{{"jsonrpc":"2.0","id":{json.dumps(number)},"result":{Path(args[0]).read_text()}}}\n')
    elif habit == "list-crash":
        os.kill(os.getpid(), signal.SIGKILL)
    else:
        assert not is_modern or params["_meta"]["io.modelcontextprotocol/protocolVersion"] == "2026-07-28"
        send(id=number, result=page(params.get("cursor")))


before_reading()
for line in sys.stdin:
    if "id" in (message := json.loads(line)):
        answer(message)
if habit == "last-child":
    start_child(start_new_session=True)
if habit == "family":
    time.sleep(600)
