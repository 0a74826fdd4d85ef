"""Just enough of GitHub's API, on loopback, for one pull request's comments."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

TOKEN = "stand-in-token-4711"
BOT = {"login": "github-actions[bot]", "type": "Bot"}
ISSUES = "/repos/team/project/issues"


class Api(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.comments, self.writes = [], []
        self.user, self.write_status = BOT, None

    def add(self, body, user):
        self.comments.append({"id": len(self.comments) + 1, "body": body, "user": user})
        return self.comments[-1]

    def answer(self, method, path, query, body):
        if (method, path) == ("GET", "/user"):
            return (403, {}) if self.user is BOT else (200, self.user)
        if (method, path) == ("GET", f"{ISSUES}/7/comments"):
            size, page = min(int(query.get("per_page", [30])[0]), 100), int(query.get("page", [1])[0])
            return 200, self.comments[(page - 1) * size : page * size]
        self.writes.append(method)
        if self.write_status or len(body["body"]) > 65_536:
            return self.write_status or 422, {}
        if (method, path) == ("POST", f"{ISSUES}/7/comments"):
            return 201, self.add(body["body"], self.user)
        comment = self.comments[int(path.removeprefix(f"{ISSUES}/comments/")) - 1]
        comment.update(body)
        return 200, comment


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        url, data = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, answer = 401, {}
        if self.headers["Authorization"] == f"Bearer {TOKEN}":
            status, answer = self.server.answer(self.command, url.path, parse_qs(url.query), json.loads(data or "{}"))
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    do_GET = do_POST = do_PATCH = respond

    def log_message(self, *_):
        pass


@contextmanager
def serving():
    with Api() as api:
        threading.Thread(target=api.serve_forever, args=(0.01,)).start()
        try:
            yield api
        finally:
            api.shutdown()


def environment(box, api):
    """What a runner sets for pull request 7."""
    event = box.write("~/event.json", {"pull_request": {"number": 7}})
    return {"GITHUB_API_URL": api.url, "GITHUB_REPOSITORY": "team/project", "GITHUB_EVENT_PATH": str(event)}
