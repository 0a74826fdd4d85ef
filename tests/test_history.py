import json
import os
import sqlite3
import tracemalloc
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest
import zstandard

from benchmarks.history import TOOLS as TRACKER_TOOLS
from benchmarks.history import write_history
from mcp_audit import limits
from mcp_audit.config.machine import Machine
from mcp_audit.usage import READERS, Evidence, KnownTool, ToolUse, read_history

SAMPLES = Path(__file__).resolve().parents[2] / "shared" / "data" / "history"
NAMES = {"claude-code": "mcp__{}__{}", "codex": "mcp__{}__{}", "gemini-cli": "mcp_{}_{}", "opencode": "{}_{}"}
FIND, PLAN = ("notes", "find"), ("trips", "plan")
CLAUDE = ".claude/projects/-demo"
GEMINI = ".gemini/tmp/demo/chats"
OPENCODE = ".local/share/opencode"


def day(number):
    return datetime(2026, 10, number, tzinfo=UTC)


def millis(number):
    return int(day(number).timestamp() * 1000)


def read(home, client, tools=(FIND, PLAN), projects=None, since=None):
    known = [KnownTool(*tool, NAMES[client].format(*tool)) for tool in tools]
    return read_history(client, Machine(home=home, cwd=home, env={}), known, projects or {}, since)


def read_with_peak_memory(home, client):
    tracemalloc.start()
    try:
        return read(home, client), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def write(path, *records):
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = (each if isinstance(each, bytes) else json.dumps(each).encode() for each in records)
    path.write_bytes(b"\n".join(lines))
    return path


def age(path, number):
    os.utime(path, (day(number).timestamp(),) * 2)


def calls(history):
    return {tool: use.calls for tool, use in history.uses.items()}


def available(history):
    return {server: evidence.conversations for server, evidence in history.by_server.items()}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def claude(role, block=None, on=1, cwd="/demo", **fields):
    message = {"content": [block] if block else "hello"}
    return {"type": role, "cwd": cwd, "timestamp": day(on).isoformat(), "message": message, **fields}


def claude_call(call_id, name="mcp__notes__find", arguments=None, **fields):
    return claude("assistant", {"type": "tool_use", "id": call_id, "name": name, "input": arguments}, **fields)


def claude_result(call_id, content, **fields):
    return claude("user", {"type": "tool_result", "tool_use_id": call_id, "content": content}, **fields)


def claude_offer(*names):
    return {"type": "attachment", "attachment": {"type": "deferred_tools_delta", "addedNames": list(names)}}


def codex(kind, on=1, **payload):
    return {"timestamp": day(on).isoformat(), "type": kind, "payload": payload}


def codex_call(call_id, name="find", **fields):
    return codex("response_item", type="function_call", call_id=call_id, name=name, **fields)


def codex_output(call_id, output, kind="function_call_output"):
    return codex("response_item", type=kind, call_id=call_id, output=output)


def codex_item(call_id, tool=FIND, text="raw", on=1):
    result = {"content": [{"type": "text", "text": text}]}
    item = {"type": "McpToolCall", "id": call_id, "server": tool[0], "tool": tool[1], "result": result}
    return codex("event_msg", on, type="item_completed", item=item)


def codex_end(call_id, result):
    invocation = {"server": "notes", "tool": "find"}
    return codex("event_msg", type="mcp_tool_call_end", call_id=call_id, invocation=invocation, result=result)


def rollout(home, thread, *records, on=1, **meta):
    path = home / f".codex/sessions/2026/10/{on:02}/rollout-2026-10-{on:02}-{thread}.jsonl"
    return write(path, codex("session_meta", on, id=thread, cwd="/demo", **meta), *records)


def gemini(call_id, output=None, name="mcp_notes_find", **fields):
    result = output and [{"functionResponse": {"id": call_id, "response": {"output": output}}}]
    call = {"id": call_id, "name": name, "result": result, **fields}
    return {"id": "m1", "type": "gemini", "timestamp": day(1).isoformat(), "toolCalls": [call]}


def opencode_part(call_id, **fields):
    state = {"output": "2 notes", "time": {"start": millis(1)}}
    return {"type": "tool", "tool": "notes_find", "callID": call_id, "state": state, **fields}


def opencode_database(home):
    (home / OPENCODE).mkdir(parents=True, exist_ok=True)
    database = sqlite3.connect(home / OPENCODE / "opencode.db", isolation_level=None)
    database.execute("PRAGMA journal_mode=WAL")
    return closing(database)


def fill(database, tables, session_id, data, parent=None):
    sessions, rows = tables
    columns = "id, parent_id, directory, time_created, time_updated"
    database.execute(f"CREATE TABLE IF NOT EXISTS {sessions} ({columns})")
    database.execute(f"CREATE TABLE IF NOT EXISTS {rows} (session_id, time_created, data)")
    session = (session_id, parent, "/demo", millis(1), millis(2))
    database.execute(f"INSERT INTO {sessions} VALUES (?, ?, ?, ?, ?)", session)
    database.execute(f"INSERT INTO {rows} VALUES (?, ?, ?)", (session_id, millis(2), json.dumps(data)))


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="the sample logs in ../shared/data/history are absent")
@pytest.mark.parametrize("client", READERS)
def test_logs_of_the_real_clients(client):
    expected = json.loads((SAMPLES / client / "expected.json").read_text())
    wanted = {tuple(path.split("/")): count for path, count in expected["calls"].items()}
    idle = "github_legacy" if client == "codex" else "github-legacy"
    history = read(SAMPLES / client / "home", client, [*wanted, (idle, "list_issues")])
    assert calls(history) == wanted
    assert history.overall.conversations == expected["conversations"]
    assert set(available(history).values()) == {expected["conversations"]}
    assert history.saw_calls and not history.unreadable_files
    snapshots = 2 if client == "codex" else 1  # a script printed only the length of a third
    assert 1 <= history.uses["playwright", "browser_snapshot"].result_characters / snapshots / 20_000 < 1.1


@pytest.mark.parametrize("client", READERS)
def test_no_history(tmp_path, client):
    history = read(tmp_path, client)
    assert (history.uses, history.saw_calls, history.files) == ({}, False, 0)
    assert history.by_server == dict.fromkeys(("notes", "trips"), Evidence(0, None, None))


def test_only_a_parsed_call_makes_usage_known(tmp_path):
    for number in range(1, 7):
        write(tmp_path / CLAUDE / f"{number}.jsonl", claude("user", on=number))
    write(tmp_path / CLAUDE / "title-only.jsonl", {"type": "summary"})
    history = read(tmp_path, "claude-code")
    assert (history.overall, history.saw_calls) == (Evidence(6, day(1), day(6)), False)
    write(tmp_path / CLAUDE / "7.jsonl", claude("user"), claude_call("c1", "Bash"))
    rollout(tmp_path, "t1", codex_call("c1", "shell"))
    assert read(tmp_path, "claude-code").saw_calls and read(tmp_path, "codex").saw_calls


def test_claude_forks_and_subagents(tmp_path):
    blocks = [{"type": "text", "text": "2 notes"}, {"type": "image", "source": {"data": "A" * 99}}]
    write(tmp_path / CLAUDE / "a.jsonl", claude_call("c1"))
    write(tmp_path / CLAUDE / "fork.jsonl", claude_call("c1"), claude_result("c1", blocks))
    write(tmp_path / CLAUDE / "a/subagents/deep/agent-1.jsonl", claude_call("c2", on=3))
    write(tmp_path / CLAUDE / "agent-2.jsonl", claude_call("c3", isSidechain=True, sessionId="a"))
    history = read(tmp_path, "claude-code")
    assert history.uses == {FIND: ToolUse(3, day(3), 7)}
    assert history.overall == Evidence(2, day(1), day(3))


def test_calls_through_the_proxy(tmp_path):
    proxy, target = ("audit", "execute_tool"), {"name": "notes/find"}
    write(
        tmp_path / CLAUDE / "a.jsonl",
        claude_call("c1", "mcp__audit__execute_tool", target),
        claude_call("c2", "mcp__other__execute_read_only_tool", target),
        claude_call("c3", "mcp__audit__describe_tool", target),
    )
    assert calls(read(tmp_path, "claude-code", [FIND, proxy])) == {FIND: 2, proxy: 1}
    rollout(tmp_path, "t1", codex_call("c1", "mcp__audit__execute_tool", arguments=json.dumps(target)))
    assert calls(read(tmp_path, "codex")) == {FIND: 1}


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        ([claude("user", cwd="/trips/src")], {"notes": 1, "trips": 1}),
        ([claude("user", cwd="/trips-old")], {"notes": 1, "trips": 0}),
        ([claude("user", cwd=None)], {"notes": 1, "trips": 1}),
        ([claude_call("c1", cwd="/worktree")], {"notes": 1, "trips": 1}),
        ([claude("user"), claude_offer("mcp__trips__plan")], {"notes": 0, "trips": 1}),
        ([claude_call("c1"), claude_offer("WebFetch")], {"notes": 1, "trips": 0}),
    ],
)
def test_where_a_server_was_available(tmp_path, records, expected):
    write(tmp_path / CLAUDE / "a.jsonl", *records)
    assert available(read(tmp_path, "claude-code", projects={"trips": Path("/trips")})) == expected


def test_since(tmp_path):
    age(write(tmp_path / CLAUDE / "untouched.jsonl", claude_call("c0")), 1)
    age(write(tmp_path / CLAUDE / "ended.jsonl", claude_call("c1")), 9)
    records = claude_call("c2"), claude_call("c3", on=6), claude_call("c4", timestamp=None)
    age(write(tmp_path / CLAUDE / "resumed.jsonl", *records, claude("user", on=8), {"type": "mode"}), 9)
    history = read(tmp_path, "claude-code", since=day(5))
    assert history.uses == {FIND: ToolUse(2, day(6), 0)}
    assert (history.overall, history.files) == (Evidence(1, day(5), day(8)), 2)


def test_damaged_files(tmp_path):
    noise = b'["mcp__"]', b"\xff\xfe", b'{"mcp__":' * 5000
    cut = claude_result("c1", "cut \ud83d")
    write(tmp_path / CLAUDE / "a.jsonl", *noise, claude_call("c1"), cut, b'{"name": "mcp__no')
    write(tmp_path / CLAUDE / "binary.jsonl", b"\x00\x01")
    write(tmp_path / CLAUDE / "empty.jsonl")
    (tmp_path / CLAUDE / "dangling.jsonl").symlink_to(tmp_path / "gone")
    history = read(tmp_path, "claude-code")
    assert history.uses == {FIND: ToolUse(1, day(1), 5)}
    assert (history.files, history.unreadable_files, history.overall.conversations) == (4, 2, 1)


def with_wrong_types(value):
    """Every copy of the value in which one node is replaced."""
    yield from (None, True, 1e300, "text", [[]], {"a": {}})
    if isinstance(value, dict):
        for key, child in value.items():
            yield from (value | {key: each} for each in with_wrong_types(child))
    elif isinstance(value, list) and value:
        yield from ([each] for each in with_wrong_types(value[0]))


@pytest.mark.parametrize("client", READERS)
def test_wrong_types(tmp_path, client):
    records = [
        *(claude_call("c1"), claude_result("c1", [{"text": "a"}]), claude_offer("a")),
        *(codex_call("c1", namespace="mcp__notes"), codex_item("c1"), codex_end("c1", {"Err": "a"})),
        *(codex_output("c1", "a"), codex("world_state", state={"tools": {"a": ""}})),
        *(gemini("c1", "a", displayName="a"), opencode_part("c1")),
    ]
    broken = [each for record in records for each in with_wrong_types(record)]
    write(tmp_path / CLAUDE / "a.jsonl", *broken)
    write(tmp_path / GEMINI / "session-1.jsonl", *broken)
    rollout(tmp_path, "t1", *broken)
    with opencode_database(tmp_path) as database:
        for each in with_wrong_types(opencode_part("c1")):
            fill(database, ("session", "part"), "s1", each)
    assert set(read(tmp_path, client).uses) == {FIND}


def test_a_line_over_the_limit_is_not_held(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "HISTORY_LINE_BYTES", limits.MIB)
    huge = claude_call("c1", arguments="x" * 20 * limits.MIB)
    write(tmp_path / CLAUDE / "a.jsonl", huge, claude_call("c2"), claude_result("c2", "x" * 900_000), huge)
    history, peak = read_with_peak_memory(tmp_path, "claude-code")
    assert history.uses == {FIND: ToolUse(1, day(1), 900_000)}
    assert peak < 10 * limits.MIB


@pytest.mark.parametrize(
    ("records", "characters"),
    [
        ([codex_item("c1")], 3),
        ([codex_end("c1", {"Ok": {"content": [{"text": "raw"}]}})], 3),
        ([codex_end("c1", {"Err": "failed"})], 6),
        ([codex_call("c1", "mcp__notes__find"), codex_output("c1", "seen")], 4),
        ([codex_call("c1", namespace="mcp__notes__")], 0),
        ([codex_call("c1", namespace="mcp__notes"), codex_item("c1"), codex_output("c1", "seen")], 4),
        ([codex_call("c1", "mcp__trips__plan"), codex_item("c1")], 3),
        ([codex_call("c1", "mcp__no_1a2b"), codex_item("c1"), codex_output("c1", "seen")], 4),
        ([codex_item("exec-1")], 0),
        ([codex_item("c1"), codex("compacted", replacement_history=[codex_item("c2")])], 3),
    ],
)
def test_codex_call_shapes(tmp_path, records, characters):
    rollout(tmp_path, "t1", *records)
    assert read(tmp_path, "codex").uses == {FIND: ToolUse(1, day(1), characters)}


def test_codex_calls_share_what_their_script_printed(tmp_path):
    items = codex_item("exec-1", FIND, "x" * 300), codex_item("exec-2", PLAN, "x" * 100)
    rollout(tmp_path, "t1", *items, codex_output("c1", "x" * 8, "custom_tool_call_output"))
    assert read(tmp_path, "codex").uses == {FIND: ToolUse(1, day(1), 6), PLAN: ToolUse(1, day(1), 2)}


def test_codex_replays_keep_their_first_time(tmp_path):
    def child_of(thread):
        return {"subagent": {"thread_spawn": {"parent_thread_id": thread}}}

    replay = codex("session_meta", 7, id="t1"), codex_item("c1", on=7)
    age(rollout(tmp_path, "t1", codex_item("c1")), 1)
    age(rollout(tmp_path, "t2", *replay, on=7, forked_from_id="t1"), 7)
    age(rollout(tmp_path, "t3", on=8, source=child_of("t2")), 8)
    age(rollout(tmp_path, "t4", codex_item("c2", PLAN, on=9), on=9, source=child_of("t3")), 9)
    history = read(tmp_path, "codex")
    assert (history.uses[FIND], history.overall) == (ToolUse(1, day(1), 3), Evidence(2, day(1), day(9)))
    assert calls(read(tmp_path, "codex", since=day(5))) == {PLAN: 1}


def test_codex_compressed_logs_and_offers(tmp_path):
    plain = rollout(tmp_path, "t1", codex("world_state", state={"tools": {"mcp__notes": ""}}), codex_item("c1"))
    write(plain.with_suffix(".jsonl.zst"), zstandard.compress(plain.read_bytes()))
    write(tmp_path / ".codex/archived_sessions/rollout-damaged.jsonl.zst", b"not compressed")
    both = read(tmp_path, "codex")
    plain.unlink()
    assert read(tmp_path, "codex") == both
    assert (calls(both), available(both), both.unreadable_files) == ({FIND: 1}, {"notes": 1, "trips": 0}, 1)


def test_gemini_resumes_rewinds_and_subagents(tmp_path):
    write(tmp_path / GEMINI / "session-1.json", {"sessionId": "s1", "messages": [gemini("c1", "one")]})
    write(
        tmp_path / GEMINI / "session-1.jsonl",
        {"sessionId": "s2"},
        *(gemini("c1", "one"), gemini("c2"), gemini("c2", "two"), {"$rewindTo": "m1"}),
        {"$set": {"messages": [gemini("c3")], "lastUpdated": day(4).isoformat()}},
    )
    write(tmp_path / GEMINI / "s2/s3.jsonl", {"sessionId": "s3"}, gemini("c4"))
    history = read(tmp_path, "gemini-cli")
    assert history.uses == {FIND: ToolUse(4, day(1), 6)}
    assert history.overall == Evidence(1, day(1), day(4))


def test_gemini_prefers_the_display_name(tmp_path):
    write(
        tmp_path / GEMINI / "session-1.jsonl",
        gemini("c1", name="mcp_a_b_c", displayName="c (a_b MCP Server)"),
    )
    assert calls(read(tmp_path, "gemini-cli", [("a", "b_c"), ("a_b", "c")])) == {("a_b", "c"): 1}


@pytest.mark.parametrize(
    ("path", "content"),
    [("tmp/demo/.project_root", b"/demo"), ("projects.json", {"projects": {"/demo": "demo"}})],
)
def test_gemini_project_folder(tmp_path, path, content):
    write(tmp_path / GEMINI / "session-1.jsonl", {"sessionId": "s1"})
    write(tmp_path / ".gemini" / path, content)
    history = read(tmp_path, "gemini-cli", projects={"notes": Path("/demo"), "trips": Path("/trips")})
    assert available(history) == {"notes": 1, "trips": 0}


def test_opencode_generations(tmp_path):
    storage = tmp_path / OPENCODE / "storage"
    write(storage / "session/p/s0.json", {"id": "s0", "time": {"created": millis(1)}})
    write(storage / "part/m1/p1.json", opencode_part("c0", sessionID="s0"))
    state = {"content": [{"type": "text", "text": "2 notes"}]}
    parts = [{"type": "tool", "id": each, "name": "notes_find", "state": state} for each in ("c1", "c3")]
    with opencode_database(tmp_path) as database:
        fill(database, ("session", "part"), "s1", opencode_part("c1"))
        fill(database, ("session", "part"), "s2", opencode_part("c2"), parent="s1")
        fill(database, ("session_v2", "session_message"), "s1", {"content": parts})
    write(tmp_path / OPENCODE / "opencode-damaged.db", b"not a database")
    before = contents(tmp_path)
    history = read(tmp_path, "opencode")
    assert history.uses == {FIND: ToolUse(4, day(2), 28)}
    assert (history.overall, history.unreadable_files) == (Evidence(2, day(1), day(2)), 1)
    assert contents(tmp_path) == before


def test_opencode_rows_that_are_only_in_the_write_ahead_log(tmp_path):
    live, crashed = tmp_path / "live", tmp_path / "crashed #1"
    with opencode_database(live) as database:
        fill(database, ("session", "part"), "s1", opencode_part("c1"))
        assert calls(read(live, "opencode")) == {FIND: 1}
        for path, content in contents(live).items():
            write(crashed / path.relative_to(live), content)
    before = contents(crashed)
    assert calls(read(crashed, "opencode")) == {FIND: 1}
    assert contents(crashed) == before


@pytest.mark.parametrize("client", ["claude-code", "codex"])
def test_benchmark_history_is_readable(tmp_path, client):
    write_history(tmp_path, client, 1)
    tools = [(tool.server, tool.name) for tool in TRACKER_TOOLS]
    assert set(read(tmp_path, client, tools).uses) == set(tools)


def test_codex_compacted_history_is_not_parsed(tmp_path):
    compacted = codex("compacted", replacement_history=[codex_item("c2")] * 20_000)
    path = rollout(tmp_path, "t1", compacted, codex_item("c1"))
    history, peak = read_with_peak_memory(tmp_path, "codex")
    assert calls(history) == {FIND: 1}
    assert peak < 3 * path.stat().st_size
