"""Take the README's two pictures of the demo. Needs Chromium on PATH."""

import os
import shutil
import subprocess
import sys
import tempfile
from io import StringIO
from pathlib import Path

from playwright.sync_api import sync_playwright
from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

DOCS = Path(__file__).resolve().parent
SCAN = ["scan", "fixtures/demo/.cursor/mcp.json"]
TERMINAL = (
    '<pre style="display:inline-block;margin:0;padding:20px;background:#12161d;color:#e8ecf2;'
    'font:14px/1.3 DejaVu Sans Mono,monospace">{code}</pre>'
)


def report(*arguments):
    with tempfile.TemporaryDirectory() as home:
        env = {"HOME": home, "PATH": os.environ["PATH"], "COLUMNS": "80", "FORCE_COLOR": "1", "TERM": "xterm-256color"}
        command = [sys.executable, "-m", "mcp_audit", *SCAN, *arguments]
        return subprocess.run(command, cwd=DOCS.parent, env=env, capture_output=True, text=True, check=True).stdout


console = Console(record=True, width=80, file=StringIO())
console.print(Text.from_ansi(f"$ mcp-audit {' '.join(SCAN)}\n\n{report()}".rstrip()))
with sync_playwright() as playwright:
    page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
    page.set_content(console.export_html(theme=MONOKAI, code_format=TERMINAL, inline_styles=True))
    page.locator("pre").screenshot(path=DOCS / "terminal.png")
    page.set_viewport_size({"width": 1148, "height": 1330})
    page.emulate_media(color_scheme="dark")
    page.set_content(report("--format", "html"))
    page.screenshot(path=DOCS / "html.png")
