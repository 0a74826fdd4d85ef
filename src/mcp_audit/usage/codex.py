"""Codex: `rollout-<time>-<thread>.jsonl`, compressed once it is idle.

A call is logged as a `function_call`, as an event in one of two shapes, or as both under one id.
The event names the server and the tool apart; the function's output is what the model saw.
"""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from mcp_audit.config.machine import Machine
from mcp_audit.model import Json, dig, mapping, string
from mcp_audit.usage import logs
from mcp_audit.usage.conversations import Session
from mcp_audit.usage.ledger import Call, Ledger
from mcp_audit.usage.transcript import Transcript
from mcp_audit.usage.values import moment, text_length

_MCP_CALL_OR_OFFER = re.compile(rb'"(?:mcp_|McpToolCall"|world_state")')
# Such a record repeats the whole history, which takes many times its size in memory once parsed.
_COMPACTED = re.compile(rb'\{[^{]*"type": ?"compacted"')
_LONG_LINE_BYTES = 64 * 1024
_SCRIPT_CALL_PREFIX = "exec-"


def read(machine: Machine, ledger: Ledger) -> None:
    paths = _rollouts(machine, ledger)
    recent = {path for path in paths if not logs.is_stale(path, ledger.since)}
    # A fork may replay its parent under new times. Only the parent shows that those calls are old.
    parents = tuple({_replayed_thread(path) for path in recent} - {""}) if len(recent) < len(paths) else ()
    for path in paths:
        if path in recent or _stem(path).endswith(parents):
            _CodexTranscript(path, ledger).read()


def _rollouts(machine: Machine, ledger: Ledger) -> list[Path]:
    """Oldest first, so that a call is met before its replays."""
    found = {
        path
        for folder in ("{codex}/sessions", "{codex}/archived_sessions")
        for path in logs.find(machine.path(folder), (".jsonl", ".jsonl.zst"), ledger)
        if path.name.startswith("rollout-")
    }
    # While both copies exist, the compressed one may be unfinished.
    whole = (path for path in found if path.with_suffix("") not in found)
    return sorted(whole, key=lambda path: (path.name, path))


def _stem(path: Path) -> str:
    return path.name.partition(".jsonl")[0]


def _replayed_thread(path: Path) -> str:
    with suppress(OSError, logs.UnreadableError):
        for record in logs.records(path, Session(), bytes.strip):
            return string(dig(record, "payload", "forked_from_id")) or _spawning_thread(record.get("payload"))
    return ""


def _spawning_thread(meta: Any) -> str:
    return string(dig(meta, "source", "subagent", "thread_spawn", "parent_thread_id"))


def _name_prefix(namespace: Any) -> str:
    return namespace.rstrip("_") + "__" if namespace and isinstance(namespace, str) else ""


class _CodexTranscript(Transcript):
    def __init__(self, path: Path, ledger: Ledger) -> None:
        super().__init__(path, ledger)
        self._script_calls: list[Call] = []

    def read(self) -> None:
        super().read()
        self._share_script_output(0)

    def is_wanted(self, line: bytes) -> bool:
        if len(line) > _LONG_LINE_BYTES and _COMPACTED.match(line):
            return False
        return bool(
            _MCP_CALL_OR_OFFER.search(line)
            or ((self.waiting or self._script_calls) and b'_call_output"' in line)
            or not self.session.ids
            or (not self.ledger.saw_calls and b'_call"' in line)
        )

    def take(self, record: Json) -> None:
        payload = mapping(record.get("payload"))
        if payload and not self.session.ids:  # a later `session_meta` is a replay of the parent's
            self._identify(payload if record.get("type") == "session_meta" else {})
        match payload.get("type"):
            case "function_call" | "custom_tool_call" | "local_shell_call":
                self._take_function_call(payload, record.get("timestamp"))
            case "function_call_output":
                self.take_result(payload.get("call_id"), payload.get("output"))
            case "item_completed" if (item := mapping(payload.get("item"))).get("type") == "McpToolCall":
                result = mapping(item.get("result")).get("content") or dig(item, "error", "message")
                self._take_event(item.get("id"), item, result, record.get("timestamp"))
            case "mcp_tool_call_end":
                result = dig(payload, "result", "Ok", "content") or dig(payload, "result", "Err")
                invocation = mapping(payload.get("invocation"))
                self._take_event(payload.get("call_id"), invocation, result, record.get("timestamp"))
            case "custom_tool_call_output":
                self.take_result(payload.get("call_id"), payload.get("output"))
                self._share_script_output(text_length(payload.get("output")))
            case None if record.get("type") == "world_state":
                if namespaces := list(filter(None, mapping(dig(payload, "state", "tools")))):
                    self.session.note_offer(self.catalog.within(map(_name_prefix, namespaces)))

    def _identify(self, meta: Json) -> None:
        self.session.ids.add(string(meta.get("id")) or _stem(self.path))
        if parent := _spawning_thread(meta):
            self.session.ids.add(parent)
        self.session.is_main = dig(meta, "source", "subagent") is None
        self.session.folder = string(meta.get("cwd"))

    def _take_function_call(self, payload: Json, timestamp: Any) -> None:
        name = _name_prefix(payload.get("namespace")) + string(payload.get("name"))
        tools = self.catalog.by_logged_name(name, payload.get("arguments"))
        self.await_result(Call(string(payload.get("call_id")), tools, moment(timestamp)))

    def _take_event(self, call_id: Any, invocation: Json, result: Any, timestamp: Any) -> None:
        tools = self.catalog.by_server_and_name(
            invocation.get("server"), invocation.get("tool"), invocation.get("arguments")
        )
        call = Call(string(call_id), tools, moment(timestamp), text_length(result))
        if call.id in self.waiting:
            self.waiting[call.id] = call
        elif call.id.startswith(_SCRIPT_CALL_PREFIX):
            self._script_calls.append(call)
        else:
            self.ledger.add(self.session, call)

    def _share_script_output(self, printed: int) -> None:
        """In code mode the model sees only what a script prints. Its calls share that by result size."""
        returned = sum(call.result_characters for call in self._script_calls)
        for call in self._script_calls:
            share = call.result_characters / returned if returned else 1 / len(self._script_calls)
            call.result_characters = round(printed * share)
            self.ledger.add(self.session, call)
        self._script_calls.clear()
