"""A server whose tools do what a test asks, concurrently, on stdio or HTTP.

Its JSON file sets `log`, and may set `modern`, `instructions` and `stubborn` (it ignores SIGTERM and the
end of input, and starts a child). The file's `tools` are listed beside the built-in ones, and are echoed.
"""

import itertools
import json
import os
import queue
import signal
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

BUILT_IN = ("echo", "reply", "wait", "release", "ask", "die", "announce")


class Scripted:
    def __init__(self, path):
        self.path = Path(path)
        self.is_modern = self.spec.get("modern", False)
        self.log_path = Path(self.spec["log"])
        self.released = threading.Event()
        self.answers = {}
        self.numbers = itertools.count()
        self.subscriber = None

    @property
    def spec(self):
        return json.loads(self.path.read_text(encoding="utf-8"))

    def log(self, entry):
        with self.log_path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(entry) + "\n")

    def handle(self, message, send):
        if "method" not in message:
            self.answers[message["id"]].put(message.get("result", message))
        elif "id" in message and (reply := self.reply_to(message, send)):
            send({"id": message["id"], **reply})

    def reply_to(self, request, send):
        method, params = request["method"], request.get("params") or {}
        if method == ("server/discover" if self.is_modern else "initialize"):
            versions = {"supportedVersions": ["2026-07-28"]} if self.is_modern else {"protocolVersion": "2025-11-25"}
            about = {"serverInfo": {"name": "scripted", "version": "1"}, "instructions": self.spec.get("instructions")}
            return {"result": {"capabilities": {"tools": {"listChanged": True}}, **versions, **about}}
        if method == "tools/list" and not self.spec.get("unlisted"):
            built_in = [{"name": name, "inputSchema": {"type": "object"}} for name in BUILT_IN]
            return {"result": {"tools": built_in + self.spec.get("tools", [])}}
        if method == "subscriptions/listen":
            self.subscriber = send, {"_meta": {"io.modelcontextprotocol/subscriptionId": request["id"]}}
            agreed = {"notifications": params["notifications"], **self.subscriber[1]}
            send({"method": "notifications/subscriptions/acknowledged", "params": agreed})
            return None
        if method == "tools/call":
            return getattr(self, params["name"] if params["name"] in BUILT_IN else "echo")(params, send)
        return {"error": {"code": -32601, "message": "Method not found"}}

    def echo(self, params, send):
        return text(params["arguments"])

    def reply(self, params, send):
        for step in range(params["arguments"].get("steps", 0)):
            report(params, send, step)
        if "notifying" in params["arguments"]:
            send(params["arguments"]["notifying"])
        return json.loads(params["arguments"]["with"])

    def wait(self, params, send):
        report(params, send, 0)
        self.released.wait()
        return text("released")

    def release(self, params, send):
        self.released.set()
        return text("done")

    def ask(self, params, send):
        question = params["arguments"]["question"]
        if not self.is_modern:
            if params["arguments"].get("when_released"):
                self.wait(params, send)
            answers = self.answers[number := f"q{next(self.numbers)}"] = queue.SimpleQueue()
            send({"id": number, **question})
            return text(answers.get())
        if params.get("requestState") == "asked":
            return text(params["inputResponses"]["it"])
        return {"result": {"resultType": "input_required", "inputRequests": {"it": question}, "requestState": "asked"}}

    def die(self, params, send):
        if params["arguments"].get("leaving_child"):
            subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(120)"])
        print(params["arguments"].get("saying", ""), os.environ.get("API_KEY", ""), file=sys.stderr, flush=True)
        os._exit(params["arguments"].get("code", 1))

    def announce(self, params, send):
        listener, stamp = self.subscriber if self.is_modern else (send, {})
        listener({"method": "notifications/tools/list_changed", "params": stamp})
        return text("announced")


def text(value):
    return {"result": {"content": [{"type": "text", "text": json.dumps(value)}]}}


def report(params, send, step):
    if (token := params.get("_meta", {}).get("progressToken")) is not None:
        progress = {"progressToken": token, "progress": step, "total": 100, "message": f"step {step}"}
        send({"method": "notifications/progress", "params": progress})


def encoded(message):
    return json.dumps({"jsonrpc": "2.0", **message}).encode()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        site = self.server
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.headers.get("Mcp-Session-Id", site.session) != site.session:
            self.send_error(site.status_for_lost_session)
            return
        site.scripted.log(message)
        self.send_response(200 if "id" in message and "method" in message else 202)
        self.send_header("Content-Type", "text/event-stream")
        if not site.scripted.is_modern:
            self.send_header("Mcp-Session-Id", site.session)
        self.end_headers()
        if message.get("params", {}).get("name") != "die":
            site.scripted.handle(message, lambda reply: self.wfile.write(b"data: " + encoded(reply) + b"\n\n"))
        if message.get("method") == "subscriptions/listen" and not site.scripted.spec.get("cuts_streams"):
            site.closing.wait()

    def do_GET(self):
        self.send_error(405)

    def do_DELETE(self):
        if self.server.hangs_on_farewell:
            self.server.closing.wait()
        self.send_error(405)

    def log_message(self, *_):
        pass


class Site(ThreadingHTTPServer):
    """The same server on a loopback port, in the test's own process. There, `die` only drops its connection."""

    session = "first"
    status_for_lost_session = 404
    hangs_on_farewell = False
    request_queue_size = 128

    def __init__(self, path):
        super().__init__(("127.0.0.1", 0), Handler)
        self.scripted = Scripted(path)
        self.closing = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}/mcp"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def handle_error(self, *_):
        """The proxy hangs up on a call that it cancels."""

    def stop(self):
        self.closing.set()
        self.scripted.released.set()
        self.shutdown()
        self.server_close()


def main():
    server, lock = Scripted(sys.argv[1]), threading.Lock()

    def send(message):
        with lock:
            sys.stdout.buffer.write(encoded(message) + b"\n")
            sys.stdout.buffer.flush()

    if is_stubborn := server.spec.get("stubborn"):
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        server.log({"child": subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(120)"]).pid})
    server.log({"started": os.getpid()})
    for line in sys.stdin.buffer:
        server.log(message := json.loads(line))
        threading.Thread(target=server.handle, args=(message, send), daemon=True).start()
    time.sleep(120 if is_stubborn else 0)
    os._exit(0)


if __name__ == "__main__":
    main()
