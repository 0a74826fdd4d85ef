"""opencode: JSON files under `storage/`, then SQLite in two layouts. An upgrade leaves the old copy."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from mcp_audit import limits
from mcp_audit.config.machine import Machine
from mcp_audit.model import Json, dig, mapping, sequence, string
from mcp_audit.usage import logs
from mcp_audit.usage.conversations import Session
from mcp_audit.usage.ledger import Call, Ledger
from mcp_audit.usage.values import moment, parse_object, text_length

# Nothing else is queried: the database also holds credentials.
_SESSION_TABLES = {"session", "session_v2"}
_CALL_TABLES = {"part", "session_message"}


def read(machine: Machine, ledger: Ledger) -> None:
    folder = machine.path("{data}/opencode")
    store = _Store(ledger)
    for path in sorted(folder.glob("opencode*.db")):
        with logs.counting(ledger):
            _read_database(path, store)
    _read_storage(folder / "storage", store)


class _Store:
    """Takes sessions and their parts in any order and from any generation."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self._sessions: dict[str, Session] = {}

    def take_session(self, session_id: Any, parent_id: Any, folder: Any, *times: Any) -> None:
        session = self._session(string(session_id))
        session.folder = string(folder)
        session.is_main = not string(parent_id)
        if not session.is_main:
            session.ids.add(parent_id)
        for time in times:
            session.note_time(moment(time))

    def take_part(self, session_id: Any, part: Json, created: Any = None) -> None:
        if part.get("type") != "tool":
            return
        state = mapping(part.get("state"))
        result = state.get("output") or state.get("content") or state.get("error")
        call = Call(
            string(part.get("callID") or part.get("id")),
            self.ledger.catalog.by_logged_name(part.get("tool") or part.get("name"), state.get("input")),
            # A fork's rows are new, but the times inside them are the original's.
            moment(dig(state, "time", "start") or dig(part, "time", "created") or created),
            text_length(dig(result, "message") or result),
        )
        self.ledger.add(self._session(string(session_id)), call)

    def _session(self, session_id: str) -> Session:
        if session_id not in self._sessions:
            self._sessions[session_id] = self.ledger.new_session(session_id)
        return self._sessions[session_id]


def _read_storage(folder: Path, store: _Store) -> None:
    ledger = store.ledger
    for path in logs.find(folder / "session", (".json",), ledger):
        with logs.counting(ledger):
            info = logs.document(path)
            times = dig(info, "time", "created"), dig(info, "time", "updated")
            store.take_session(info.get("id"), info.get("parentID"), info.get("directory"), *times)
    for path in logs.find(folder / "part", (".json",), ledger):
        if not logs.is_stale(path, ledger.since):
            with logs.counting(ledger):
                part = logs.document(path)
                store.take_part(part.get("sessionID"), part)


def _read_database(path: Path, store: _Store) -> None:
    try:
        with closing(_connect(path)) as database:
            tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
            if not tables & _CALL_TABLES:
                raise logs.UnreadableError
            for table in sorted(tables & _SESSION_TABLES):
                query = f"SELECT id, parent_id, directory, time_created, time_updated FROM {table}"
                for row in database.execute(query):
                    store.take_session(*row)
            for table in sorted(tables & _CALL_TABLES):
                for session_id, part, created in _parts(database, table):
                    store.take_part(session_id, part, created)
    except sqlite3.Error as error:
        raise logs.UnreadableError from error


def _connect(path: Path) -> sqlite3.Connection:
    """Plain `mode=ro` would create the write-ahead log and its index, or write to the index."""
    if not path.is_file():
        raise logs.UnreadableError
    path = path.resolve()
    has_log = all(Path(f"{path}-{suffix}").exists() for suffix in ("wal", "shm"))
    option = "readonly_shm=1" if has_log else "immutable=1"
    database = sqlite3.connect(f"{path.as_uri()}?mode=ro&{option}", uri=True)
    database.text_factory = lambda data: data.decode("utf-8", "replace")
    return database


def _parts(database: sqlite3.Connection, table: str) -> Iterator[tuple[Any, Json, Any]]:
    """A 1.x row is one part. A 2.x row is a message, with its parts in `content`."""
    query = f"""
        SELECT session_id, CAST(data AS BLOB) AS bytes, time_created FROM {table}
        WHERE length(bytes) <= ? AND instr(data, '"tool"')
    """
    for session_id, data, created in database.execute(query, (limits.HISTORY_LINE_BYTES,)):
        row = parse_object(data)
        for part in (row, *sequence(row.get("content"))):
            yield session_id, mapping(part), dig(row, "time", "created") or created
