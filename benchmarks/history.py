"""Measure how fast history is read, and in how much memory, on seeded synthetic logs.

Run: python benchmarks/history.py [--megabytes 1000]
"""

import argparse
import json
import random
import resource
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime, timedelta
from itertools import product
from pathlib import Path
from typing import Any

from mcp_audit.config.machine import Machine
from mcp_audit.usage import KnownTool, read_history

MEGABYTE = 1_000_000
FILE_BYTES = 4 * MEGABYTE
FOLDER = "/home/demo/project"
TOOLS = [KnownTool("tracker", name, f"mcp__tracker__{name}") for name in ("search_issues", "get_issue")]
WORDS = ["retry", "the", "parser", '"quoted"', "build", "fails", "when", "café", "return", "value\n", "{}"]

Record = dict[str, Any]


class Script:
    """Invents turns. A dense script is nothing but MCP calls with one-line results."""

    def __init__(self, is_dense: bool) -> None:
        self.is_dense = is_dense
        self.random = random.Random(0)
        self.clock = datetime(2026, 10, 1, tzinfo=UTC)
        self.prose = " ".join(self.random.choices(WORDS, k=50_000))

    def id(self, prefix: str = "") -> str:
        return f"{prefix}{self.random.getrandbits(128):032x}"

    def timestamp(self) -> str:
        self.clock += timedelta(milliseconds=500)
        return self.clock.isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def text(self, typical_length: int) -> str:
        start = self.random.randrange(len(self.prose) // 2)
        length = 40 if self.is_dense else int(typical_length * self.random.lognormvariate(0, 1))
        return self.prose[start : start + length]

    def tool(self) -> KnownTool | None:
        """None for a built-in tool."""
        return self.random.choice(TOOLS) if self.is_dense or self.random.random() < 0.15 else None


def claude_code_turn(script: Script, session: str) -> Iterator[Record]:
    def line(role: str, block: Record, **message: Any) -> Record:
        return {
            "parentUuid": script.id(),
            "isSidechain": False,
            "message": {"role": role, "content": [block], **message},
            "type": role,
            "uuid": script.id(),
            "timestamp": script.timestamp(),
            "cwd": FOLDER,
            "sessionId": session,
        }

    tool, call_id, result = script.tool(), script.id("toolu_"), script.text(2000)
    usage = {"input_tokens": 4, "cache_read_input_tokens": 15_000, "output_tokens": 40}
    reply = {"id": script.id("msg_"), "model": "demo-model", "stop_reason": "tool_use", "usage": usage}
    if not script.is_dense:
        yield line("assistant", {"type": "text", "text": script.text(300)}, **reply)
    call = {"id": call_id, "name": tool.logged_name if tool else "Bash", "input": {"query": script.text(60)}}
    yield line("assistant", {"type": "tool_use", **call}, **reply)
    content = [{"type": "text", "text": result}]
    answer = {"type": "tool_result", "tool_use_id": call_id, "content": content}
    yield line("user", answer) | {"toolUseResult": content}


def codex_turn(script: Script, session: str) -> Iterator[Record]:
    def line(kind: str, **payload: Any) -> Record:
        return {"timestamp": script.timestamp(), "type": kind, "payload": payload}

    tool, call_id, result = script.tool(), script.id("call_"), script.text(2000)
    arguments = {"query": script.text(60)}
    if not script.is_dense:
        yield line("response_item", type="reasoning", encrypted_content=script.id() * 40)
        usage = {"input_tokens": 9000, "cached_input_tokens": 8000, "output_tokens": 50}
        yield line("event_msg", type="token_count", info={"last_token_usage": usage})
    name = {"name": tool.name, "namespace": "mcp__tracker"} if tool else {"name": "exec_command"}
    yield line("response_item", type="function_call", **name, arguments=json.dumps(arguments), call_id=call_id)
    if tool:
        item = {"type": "McpToolCall", "id": call_id, "server": tool.server, "tool": tool.name}
        item |= {"arguments": arguments, "result": {"content": [{"type": "text", "text": result}]}}
        yield line("event_msg", type="item_completed", thread_id=session, turn_id=script.id(), item=item)
    yield line("response_item", type="function_call_output", call_id=call_id, output=result)


CLIENTS = {
    "claude-code": (".claude/projects/-home-demo-project/{session}.jsonl", claude_code_turn),
    "codex": (".codex/sessions/2026/10/01/rollout-2026-10-01T00-00-00-{session}.jsonl", codex_turn),
}


def session_records(script: Script, client: str, session: str) -> Iterator[Record]:
    if client == "codex":
        meta = {"id": session, "cwd": FOLDER}
        yield {"timestamp": script.timestamp(), "type": "session_meta", "payload": meta}
    while True:
        yield from CLIENTS[client][1](script, session)


def write_history(home: Path, client: str, megabytes: int, *, is_dense: bool = False, is_spaced: bool = False) -> None:
    script = Script(is_dense)
    encode = json.JSONEncoder(ensure_ascii=is_spaced, separators=None if is_spaced else (",", ":")).encode
    for offset in range(0, megabytes * MEGABYTE, FILE_BYTES):
        session = script.id()
        path = home / CLIENTS[client][0].format(session=session)
        path.parent.mkdir(parents=True, exist_ok=True)
        records = session_records(script, client, session)
        remaining = min(FILE_BYTES, megabytes * MEGABYTE - offset)
        with path.open("wb") as file:
            while remaining > 0:
                remaining -= file.write(f"{encode(next(records))}\n".encode())


def measure(home: Path, client: str, megabytes: int) -> str:
    start = time.perf_counter()
    history = read_history(client, Machine(home=home, cwd=home, env={}), TOOLS, {}, None)
    speed = megabytes / (time.perf_counter() - start)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    calls = sum(use.calls for use in history.uses.values())
    return f"{speed:5.0f} MB/s {peak / MEGABYTE:4.0f} MB peak {calls:>10,} calls"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1000)
    megabytes = parser.parse_args().megabytes
    for client, mix, spacing in product(CLIENTS, ("realistic", "dense"), ("compact", "spaced")):
        # A process for each case, so that each peak is its own.
        with tempfile.TemporaryDirectory() as home, ProcessPoolExecutor(1) as pool:
            write_history(Path(home), client, megabytes, is_dense=mix == "dense", is_spaced=spacing == "spaced")
            result = pool.submit(measure, Path(home), client, megabytes).result()
        print(f"{client:12} {mix:10} {spacing:8} {result}", flush=True)


if __name__ == "__main__":
    main()
