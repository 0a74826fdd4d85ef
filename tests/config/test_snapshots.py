import json
import os
import stat
from pathlib import Path

import pytest

from mcp_audit import snapshot
from mcp_audit.errors import AuditError
from mcp_audit.files import write_atomically
from mcp_audit.model import Server, Snapshot
from mcp_audit.sources import read_source
from support import posix_only, tool
from tests.config.reading import by_name, machine_of, named

# Files as a release wrote them. Every later release must open them, so they are never edited.
RELEASED = Path(__file__).with_name("released")
TOOLS = [tool("b", "Second."), tool("a", "First."), tool("c", "Third.")]


def figures(result):
    return [
        (audit["client"], audit["mode"], audit["modes"], {each["name"]: each["tokens"] for each in audit["servers"]})
        for audit in sorted(result.json["audits"], key=lambda audit: audit["client"])
    ]


def test_a_snapshot_gives_the_same_figures_on_another_machine_and_holds_nothing_private(box):
    entry = box.server("s", TOOLS, instructions="Key CANARY123.") | {"env": {"API_KEY": "CANARY123"}}
    box.write("~/.claude.json", {"mcpServers": {"s": entry}})
    box.write("~/.gemini/settings.json", {"mcpServers": {"s": entry | {"excludeTools": ["a"]}}})
    env = {"ENABLE_TOOL_SEARCH": "false", "ANTHROPIC_BASE_URL": "http://127.0.0.1:1/CANARY123"}
    settings = box.write("~/.claude/settings.json", {"env": env, "permissions": {"deny": ["mcp__s__b"]}})
    live = box.scan("--save", "saved.json")
    settings.unlink()
    assert figures(box.scan("saved.json")) == figures(live)
    assert figures(box.scan("saved.json", "--client", "gemini-cli")) == figures(live)[1:]
    assert "claude-code, gemini-cli" in box.scan("saved.json", "--client", "zed").words
    text = (box.project / "saved.json").read_text()
    assert not [private for private in ("CANARY123", box.project.parent.name, "replay") if private in text]


def test_the_order_of_servers_tools_and_rules_does_not_change_the_bytes(box):
    for step in (1, -1):
        tools = [dict(list(each.items())[::step]) for each in TOOLS[::step]]
        box.write(".mcp.json", {"mcpServers": {name: box.server(name, tools) for name in "xy"[::step]}})
        box.write(".claude/settings.json", {"permissions": {"deny": ["mcp__x__a", "mcp__x__b"][::step]}})
        assert box.scan(".mcp.json", "--save", f"saved{step}.json").code == 0
    assert (box.project / "saved1.json").read_bytes() == (box.project / "saved-1.json").read_bytes()


def test_a_server_that_lists_nothing_and_has_no_name_survives_a_round_trip(box):
    path = box.project / "saved.json"
    snapshot.save([Snapshot("api", (Server(""),))], path)
    assert by_name(read_source(path, machine_of(box)))[""].server.status == "ok"


def test_a_format_1_snapshot_opens_whole(box):
    path, again = RELEASED / "snapshot-1.json", box.project / "again.json"
    document = json.loads(path.read_text())
    snapshot.save(snapshot.load(document, path), again)
    assert json.loads(again.read_text()) == document
    result = box.scan(path, "--client", "claude-code")
    assert result.audit["mode"] == "auto:5"
    assert {each["sent_name"] for each in result.servers["notes"]["tools"]} == {"mcp__notes__add", None}


def test_a_format_1_file_of_proxied_servers_opens_whole(box):
    sources = read_source(RELEASED / "format-1.json.proxied", machine_of(box, env={"NOTES": "mine"}))
    notes, tracker = (spec.target for spec in by_name(sources).values())
    assert (sources[0].client, notes.command, notes.args) == ("cursor", "notes-server", ("--dir", "mine"))
    assert (tracker.url, tracker.headers) == ("http://127.0.0.1:1/mcp", {"X-Team": "blue"})


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('snapshot": 1', 'snapshot": 2', "is in snapshot format 2"),
        ('"clients"', '"other"', "'clients' is missing"),
        ('"needs-auth"', '"fine"', "not a known value"),
        ('"name": "old"', '"name": "notes"', "two servers have one name"),
        ('["purge"]', '["purge", 1]', "found int where str belongs"),
        ('"alwaysLoad": true', '"keep": 1', "options are not valid"),
    ],
)
def test_a_newer_or_damaged_snapshot_is_refused(box, old, new, cause):
    with pytest.raises(AuditError, match=cause):
        named(box, "saved.json", (RELEASED / "snapshot-1.json").read_text().replace(old, new))


@posix_only
def test_saving_to_a_pipe_does_not_replace_it(box):
    pipe = box.project / "pipe"
    os.mkfifo(pipe)
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_atomically(pipe, b"saved")
        assert (reader.read(), stat.S_ISFIFO(pipe.stat().st_mode)) == (b"saved", True)
