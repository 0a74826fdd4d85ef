"""Ten real servers from npm, and a way to run them with no network."""

import os
import shutil
import sys
from pathlib import Path

import pytest

FOLDER = Path(__file__).resolve().parent / "npm"
_PROGRAMS = FOLDER / "node_modules" / ".bin"
_TOOLS_PATH = os.pathsep.join([os.environ["PATH"], "/usr/sbin", "/sbin"])
_IP = shutil.which("ip", path=_TOOLS_PATH)

# Put before a command: it runs in a network namespace of its own, where only loopback is up.
OFFLINE = [
    "unshare",
    "-n" if sys.platform == "linux" and os.geteuid() == 0 else "-rn",
    *("sh", "-c", f'{_IP} link set lo up && exec "$@"', "offline"),
]

needs_npm = pytest.mark.skipif(
    not (_PROGRAMS.is_dir() and _IP and shutil.which("node") and shutil.which("unshare")),
    reason="the real servers need `npm install` in tests/npm, and Linux with node, unshare and ip",
)


def _entry(program: str, *args: str, **env: str) -> dict:
    return {"command": shutil.which("node"), "args": [str(_PROGRAMS / program), *args], "env": env}


def entries() -> dict:
    """Config entries by server name. The tokens are dummies."""
    return {
        "everything": _entry("mcp-server-everything"),
        "filesystem": _entry("mcp-server-filesystem", str(FOLDER)),
        "memory": _entry("mcp-server-memory"),
        "sequential-thinking": _entry("mcp-server-sequential-thinking"),
        "github-legacy": _entry("mcp-server-github", GITHUB_PERSONAL_ACCESS_TOKEN="dummy-token-1"),
        "slack": _entry("mcp-server-slack", SLACK_BOT_TOKEN="dummy-token-2", SLACK_TEAM_ID="T0000"),
        "playwright": _entry("playwright-mcp", "--headless"),
        "chrome-devtools": _entry("chrome-devtools-mcp", "--no-usage-statistics"),
        "notion": _entry("notion-mcp-server", NOTION_TOKEN="dummy-token-3"),
        "context7": _entry("context7-mcp"),
    }
