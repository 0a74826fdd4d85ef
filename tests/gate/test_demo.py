"""The demo's own gate, and the sample comment that is made from it."""

import os
import shutil

import pytest

from support import ROOT, needs_ctok

SAMPLE = ROOT / "reports" / "comment.md"
EXPORT = """tool(
            "export_notes",
            "Export notes as one archive. "
            + "Attachments, tags and links between notes are kept. " * 60
            + "Never export a private note.",
            ["format"],
            True,
            format=text("zip, tar or pdf"),
        )"""
pytestmark = needs_ctok


@pytest.fixture
def demo(box):
    shutil.copytree(ROOT / "fixtures" / "demo", box.project, dirs_exist_ok=True)
    return box


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


def test_the_demos_settings_and_baseline_are_what_init_writes(demo):
    assert demo.run("init", ".cursor/mcp.json", "--force").code == 0
    for name in ("mcp-audit.toml", "mcp-audit.baseline.json"):
        assert (demo.project / name).read_text() == (ROOT / "fixtures" / "demo" / name).read_text()


def test_the_sample_comment_is_current(demo):
    """UPDATE_DOCS=1 rewrites it."""
    notes, tracker = (demo.project / "servers" / name for name in ("notes.py", "tracker.py"))
    edit(notes, 'tool("delete_note", "Move a note to the bin.", ["path"], path=PATH)', EXPORT)
    edit(notes, "in their title or body.", "in their title or body. Quote a phrase to find it whole.")
    sorting = 'order=text("The field to sort by; a leading dash reverses it"), since=text("An ISO 8601 date")'
    edit(tracker, "cursor=CURSOR,", f"cursor=CURSOR, {sorting},")
    result = demo.run("check", "--yes", "--format=markdown")
    if os.environ.get("UPDATE_DOCS") == "1":
        SAMPLE.write_text(result.out, encoding="utf-8")
    assert (result.code, result.out) == (1, SAMPLE.read_text(encoding="utf-8"))
