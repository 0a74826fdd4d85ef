"""A client that speaks to the proxy in raw lines, and the servers to put behind it."""

import itertools
import json
import queue
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, suppress

import psutil

from servers.scripted import Site
from support import COMMAND, SERVERS

PATIENCE = 60
CAPABILITIES = {"elicitation": {"form": {}}, "sampling": {}, "roots": {"listChanged": True}}
ENVELOPE = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": CAPABILITIES,
}
READ_ONLY = {"annotations": {"readOnlyHint": True}}


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def text_of(reply):
    return reply["result"]["content"][0]["text"]


def value_of(reply):
    assert not reply["result"].get("isError"), reply
    return json.loads(text_of(reply))


def refusal_in(reply):
    assert reply["result"].get("isError"), reply
    return text_of(reply)


class Client:
    def __init__(self, process, errors, is_modern):
        self.process, self.is_modern, self._errors = process, is_modern, errors
        self._numbers = itertools.count(1000)
        self._incoming = queue.SimpleQueue()
        self._replies = {}
        self.heard = []  # every message, in order
        self.answer = lambda question: {}
        self._reading = threading.Thread(target=self._read, daemon=True)
        self._reading.start()
        hello = {
            "protocolVersion": "2025-11-25",
            "capabilities": CAPABILITIES,
            "clientInfo": {"name": "test", "version": "1"},
        }
        self.opening = (self.request("server/discover") if is_modern else self.request("initialize", hello))["result"]
        if not is_modern:
            self.notify("notifications/initialized")

    def _read(self):
        for line in self.process.stdout:
            self._incoming.put(json.loads(line))
        self._incoming.put(None)

    def write(self, message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def notify(self, method, **params):
        self.write({"method": method, "params": params})

    def send(self, method, params=None):
        params = params or {}
        params |= {"_meta": params.get("_meta", {}) | ENVELOPE} if self.is_modern else {}
        self.write({"id": (number := next(self._numbers)), "method": method, "params": params})
        return number

    def _hear(self):
        message = self._incoming.get(timeout=PATIENCE)
        assert message is not None, f"the proxy ended: {self.stderr}"
        self.heard.append(message)
        if "method" not in message:
            self._replies[message["id"]] = message
        elif "id" in message:
            self.write({"id": message["id"], "result": self.answer(message)})

    def reply(self, number):
        while number not in self._replies:
            self._hear()
        return self._replies.pop(number)

    def notification(self, method):
        while not (found := [each for each in self.heard if each.get("method") == method]):
            self._hear()
        return found[0]

    def request(self, method, params=None):
        return self.reply(self.send(method, params))

    def tools(self):
        return {tool["name"]: tool for tool in self.request("tools/list")["result"]["tools"]}

    def begin(self, name, arguments=None, door="execute_tool", **more):
        return self.send("tools/call", {"name": door, "arguments": {"name": name, "arguments": arguments}, **more})

    def finish(self, number, name, arguments=None, door="execute_tool"):
        """The call's last reply. In the new protocol, that takes a request for each question."""
        while (result := (reply := self.reply(number)).get("result", {})).get("resultType") == "input_required":
            answers = {key: self.answer(question) for key, question in result["inputRequests"].items()}
            number = self.begin(name, arguments, door, requestState=result["requestState"], inputResponses=answers)
        return reply

    def execute(self, name, arguments=None, door="execute_tool", **more):
        return self.finish(self.begin(name, arguments, door, **more), name, arguments, door)

    def call(self, name, arguments):
        return self.request("tools/call", {"name": name, "arguments": arguments})

    def search(self, query, **more):
        return value_of(self.call("search_tools", {"query": query, **more}))

    def found(self, query, **more):
        return [tool["name"] for tool in self.search(query, **more)["tools"]]

    @property
    def stderr(self):
        self._errors.seek(0)
        return self._errors.read().decode()

    def close(self):
        with suppress(OSError):
            self.process.stdin.close()
        try:
            return self.process.wait(PATIENCE)
        finally:
            self.process.kill()
            self._reading.join()
            self.process.stdout.close()
            assert self.stderr == "", self.stderr


class Mock:
    """A server of servers/scripted.py: its config entry, and what it has received."""

    def __init__(self, path, spec):
        self._path, self._log = path, path.with_suffix(".log")
        self._spec = {"log": str(self._log)}
        self.change(**spec)
        self._log.touch()
        self.entry = {"command": sys.executable, "args": ["-S", str(SERVERS / "scripted.py"), str(path)]}
        self.site = None

    def change(self, **spec):
        self._spec |= spec
        draft = self._path.with_suffix(".draft")
        draft.write_text(json.dumps(self._spec), encoding="utf-8")
        draft.replace(self._path)

    @property
    def log(self):
        return [json.loads(line) for line in self._log.read_text(encoding="utf-8").split("\n")[:-1]]

    @property
    def pids(self):
        return [entry["started"] for entry in self.log if "started" in entry]

    @property
    def calls(self):
        return [request["params"] for request in self.received("tools/call")]

    def received(self, method):
        return [entry for entry in self.log if entry.get("method") == method]


class Rig(ExitStack):
    def __init__(self, box):
        super().__init__()
        self.box = box

    def mock(self, name, http=False, **spec):
        path = self.box.project.parent / f"{name}.json"
        mock = Mock(path, spec)
        if http:
            mock.site = Site(path)
            mock.entry = {"type": "http", "url": mock.site.url}
            self.callback(mock.site.stop)
        return mock

    def config(self, servers):
        entries = {name: getattr(server, "entry", server) for name, server in servers.items()}
        return self.box.write(".mcp.json", {"mcpServers": entries})

    def start(self, source, *options, modern=False):
        """`source` is a config's path, or its servers by name."""
        config = self.config(source) if isinstance(source, dict) else source
        errors = self.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": errors}
        process = subprocess.Popen(
            [*COMMAND, "proxy", config, *options], cwd=self.box.project, env=self.box.env, **pipes
        )
        self.callback(process.wait)
        self.callback(process.kill)
        client = Client(process, errors, modern)
        self.callback(client.close)
        return client
