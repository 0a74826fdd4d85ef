"""What the tests share: a sandboxed way to run the CLI, and builders for tools and servers."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
DATA = ROOT.parent / "shared" / "data"
SERVERS = ROOT / "tests" / "servers"
COMMAND = [sys.executable, "-m", "mcp_audit"]

needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the real data in ../shared/data is absent")
needs_ctok = pytest.mark.skipif(find_spec("ctok") is None, reason="exact Claude counts need Python 3.12")
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX processes or file modes")


def tool(name, description="ok", schema=None, **extra):
    schema = {"type": "object", "properties": {}} if schema is None else schema
    return {"name": name, "description": description, "inputSchema": schema, **extra}


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def audit(self):
        (audit,) = self.json["audits"]
        return audit

    @property
    def servers(self):
        return {server["name"]: server for server in self.audit["servers"]}

    @property
    def words(self):
        """All the output on one line, so that a phrase is found wherever it wrapped."""
        return " ".join((self.out + self.err).split())

    def findings(self, rule):
        return [finding for finding in self.audit["findings"] if finding["rule"] == rule]


class Sandbox:
    """A home, a project folder and an environment that share nothing with the developer's."""

    def __init__(self, folder):
        self.home, self.project = folder / "home", folder / "project"
        self.home.mkdir()
        self.project.mkdir()
        self.env = {name: os.environ[name] for name in ("SYSTEMROOT", "PATHEXT", "TMPDIR") if name in os.environ}
        self.env |= {"HOME": str(self.home), "USERPROFILE": str(self.home), "COLUMNS": "80", "LANG": "C.UTF-8"}
        self.env["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])

    def run(self, *arguments, env=None, cwd=None):
        done = subprocess.run(
            [*COMMAND, *map(str, arguments)],
            cwd=cwd or self.project,
            env=self.env | (env or {}),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=180,
            check=False,
        )
        assert "Traceback" not in done.stderr, done.stderr
        return Result(done.returncode, done.stdout, done.stderr)

    def scan(self, *arguments, **options):
        return self.run("scan", *arguments, "--format", "json", **options)

    def write(self, name, content):
        """A file in the project, or under `~/`. Anything but text or bytes is written as JSON."""
        name = str(name)
        path = self.home / name[2:] if name.startswith("~/") else self.project / name
        path.parent.mkdir(parents=True, exist_ok=True)
        content = content if isinstance(content, str | bytes) else json.dumps(content, indent=2)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def server(self, name, tools, **spec):
        """A config entry for servers/replay.py. Calling it again with the name changes the server."""
        path = self.write(self.project.parent / "servers" / f"{name}.json", {"tools": tools, **spec})
        return {"command": sys.executable, "args": ["-S", str(SERVERS / "replay.py"), str(path)]}
