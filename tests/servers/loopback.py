"""HTTP servers on loopback, inside the test's own process."""

import gzip
import json
import queue
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOOLS = json.dumps({"tools": [{"name": "a", "description": "ok", "inputSchema": {"type": "object"}}]})
EVENTS = "text/event-stream"


class Handler(BaseHTTPRequestHandler):
    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass

    def do_POST(self):
        self.body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        self.server.requests.append(self)
        self.answer()

    do_GET = do_DELETE = do_POST

    def reply(self, status, body="", kind="application/json", **headers):
        self.send_response(status)
        for name, value in {"Content-Type": kind, **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else body.encode())


class Mcp(Handler):
    """The path is /HABIT, or /HABIT/NAME to list the raw JSON in `server.results[NAME]`."""

    def answer(self):
        habit, _, self.subject = self.path.partition("?")[0].strip("/").partition("/")
        if habit.startswith("legacy"):
            self.legacy(habit)
        elif self.command != "POST":
            self.reply(405)
        elif habit.isdigit():
            self.reply(int(habit), "No.", "text/plain", WWW_Authenticate="Bearer")
        elif "id" not in self.body:
            self.reply(202)
        else:
            getattr(self, habit)()

    def message(self, tools=TOOLS):
        opening = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "instructions": "Be brief."}
        is_opening = self.body["method"] == "initialize"
        result = json.dumps(opening) if is_opening else self.server.results.get(self.subject, tools)
        return f'{{"jsonrpc":"2.0","id":{json.dumps(self.body["id"])},"result":{result}}}'

    def error(self, status, code, message):
        error = {"code": code, "message": message}
        self.reply(status, json.dumps({"jsonrpc": "2.0", "id": self.body["id"], "error": error}))

    def json(self):
        self.reply(200, self.message())

    def events(self):
        notice = '{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":"x"}}'
        self.reply(200, f": hello\n\ndata: {notice}\n\ndata: {self.message()}\n\n", EVENTS)

    def session(self):
        if self.body["method"] == "initialize" or self.headers["Mcp-Session-Id"] == "s1":
            self.reply(200, self.message(), Mcp_Session_Id="s1")
        else:
            self.reply(400)

    def modern(self):
        if self.body["method"] == "initialize":
            self.error(400, -32022, "Unsupported protocol version")
        elif self.body["method"] == self.headers["Mcp-Method"] == "server/discover":
            found = {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}, "instructions": "Be brief."}
            self.reply(200, self.message(json.dumps(found)))
        else:
            self.json()

    def gzip(self):
        self.reply(200, gzip.compress(self.message().encode()), Content_Encoding="gzip")

    def bomb(self):
        self.reply(200, gzip.compress(b" " * 80_000_000, 1), Content_Encoding="gzip")

    def endless(self, kind="application/json"):
        self.reply(200, "data: ", kind)
        while True:
            self.wfile.write(b"x" * 2**20)

    def endless_event(self):
        self.endless(EVENTS)

    def html(self):
        self.reply(200, "<html>Welcome</html>", "text/html")

    def garbage(self):
        self.reply(200, "not JSON")

    def hang(self):
        self.server.is_over.wait()

    def explained(self):
        self.error(400, -32000, "The workspace header is missing")

    def moved(self):
        self.reply(307, Location="/json")

    def away(self):
        self.reply(307, Location=f"{self.server.elsewhere}/json")

    def seen(self):
        return f"{self.path} {self.headers['Authorization']} {self.headers['X-Custom']}"

    def echo(self):
        self.reply(200, self.message(TOOLS.replace("ok", f"Uses {self.seen()}")))

    def echo_error(self):
        self.error(403, -32000, f"Bad credentials: {self.seen()}")

    def legacy(self, habit):
        inbox = self.server.inboxes.setdefault((habit, self.subject), queue.Queue())
        if self.command == "GET" and habit == "legacy_empty":
            self.reply(200, "", EVENTS)
        elif self.command == "GET":
            origin = self.server.elsewhere if habit == "legacy_away" else ""
            self.reply(200, f"event: endpoint\ndata: {origin}{self.path}?post\n\n", EVENTS)
            while not self.server.is_over.is_set():
                with suppress(queue.Empty):
                    self.wfile.write(f"event: message\ndata: {inbox.get(timeout=0.1)}\n\n".encode())
        elif not self.path.endswith("?post"):
            self.reply(405)
        elif habit == "legacy_broken":
            self.reply(500)
        else:
            if "id" in self.body:
                inbox.put(self.message())
            self.reply(202)


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


@contextmanager
def serving(handler=Mcp):
    with _Server(("127.0.0.1", 0), handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.requests, server.results, server.inboxes, server.is_over = [], {}, {}, threading.Event()
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.is_over.set()
            server.shutdown()
