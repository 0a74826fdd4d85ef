"""Adds up what the readers find, counting each call once however often it was copied."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from struct import Struct

from mcp_audit.usage.catalog import Catalog, ToolKey
from mcp_audit.usage.conversations import Evidence, Session, by_server, by_tool, conversations, evidence

_BUCKETS = 1 << 16
_MEASURED, _UNMEASURED = b"+", b"-"
_fingerprint = Struct("q").pack


@dataclass(frozen=True)
class ToolUse:
    calls: int
    last_used: datetime | None
    # Text that the model saw. Images and other binary blocks count for nothing.
    result_characters: int


@dataclass(frozen=True)
class History:
    # Only the tools that were called.
    uses: Mapping[ToolKey, ToolUse]
    overall: Evidence
    # For every known server, only the conversations in which it may have been available.
    by_server: Mapping[str, Evidence]
    by_tool: Mapping[ToolKey, Evidence]
    # Whether any call was parsed, built-in tools included. If not, usage is unknown rather than zero.
    saw_calls: bool
    files: int
    unreadable_files: int


@dataclass(slots=True)
class Call:
    id: str
    # Empty for a tool that is built in or unknown.
    tools: tuple[ToolKey, ...]
    time: datetime | None
    result_characters: int = 0


@dataclass(slots=True)
class _Tally:
    calls: int = 0
    last_used: datetime | None = None
    result_characters: int = 0


class _SeenCalls:
    """Nine bytes for a call, where a set of ids takes over a hundred: a history can hold millions."""

    def __init__(self) -> None:
        self._buckets = [b""] * _BUCKETS

    def add(self, call: Call) -> tuple[bool, bool]:
        """Whether the call is new, and whether its result is: a first copy may have had none yet."""
        if not call.id:
            return True, True
        code = hash(call.id)
        fingerprint, bucket = _fingerprint(code), self._buckets[code % _BUCKETS]
        is_new = bucket.find(fingerprint) < 0
        if not is_new and (not call.result_characters or fingerprint + _MEASURED in bucket):
            return False, False
        state = _MEASURED if call.result_characters else _UNMEASURED
        self._buckets[code % _BUCKETS] = bucket + (fingerprint + state)
        return is_new, True


class Ledger:
    def __init__(self, catalog: Catalog, since: datetime | None) -> None:
        self.catalog = catalog
        self.since = since
        self.saw_calls = False
        self.files = 0
        self.unreadable_files = 0
        self._sessions: list[Session] = []
        self._tallies: dict[ToolKey, _Tally] = defaultdict(_Tally)
        self._seen = _SeenCalls()

    def new_session(self, *ids: str) -> Session:
        self._sessions.append(Session(set(filter(None, ids))))
        return self._sessions[-1]

    def add(self, session: Session, call: Call) -> None:
        time = call.time
        is_recent = time is None or self.since is None or time >= self.since
        if is_recent:
            self.saw_calls = True
        if not call.tools:
            return
        session.note_time(time)
        # Old calls are remembered too: a fork may replay them under a new time.
        is_new, is_new_result = self._seen.add(call)
        for tool in call.tools:
            session.called.add(tool[0])
            if not is_recent:
                continue
            tally = self._tallies[tool]
            if is_new_result:
                tally.result_characters += call.result_characters
            if is_new:
                tally.calls += 1
                if time and (tally.last_used is None or time > tally.last_used):
                    tally.last_used = time

    def history(self, projects: Mapping[str, Path]) -> History:
        found = conversations(self._sessions, self.since)
        available = by_server(found, self.catalog.servers, projects)
        return History(
            uses={
                tool: ToolUse(tally.calls, tally.last_used, tally.result_characters)
                for tool, tally in self._tallies.items()
                if tally.calls
            },
            overall=evidence(found, self.since),
            by_server={server: evidence(each, self.since) for server, each in available.items()},
            by_tool=by_tool(available, self.catalog.tools, projects, self.since),
            saw_calls=self.saw_calls,
            files=self.files,
            unreadable_files=self.unreadable_files,
        )
