"""Gemini CLI: `tmp/<project>/chats/session-*.jsonl`, or one `.json` document in older versions.

A message is written again whenever it changes. Calls that were later rewound still happened.
"""

import re
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from mcp_audit.config.machine import Machine
from mcp_audit.model import Json, dig, mapping, sequence, string
from mcp_audit.text import utf8
from mcp_audit.usage import logs
from mcp_audit.usage.catalog import Catalog, ToolKey
from mcp_audit.usage.conversations import Session
from mcp_audit.usage.ledger import Call, Ledger
from mcp_audit.usage.values import moment, text_length

_CALLS_OR_METADATA = re.compile(rb'"(?:toolCalls|sessionId|lastUpdated)"')
_DISPLAY_NAME_END = " MCP Server)"


def read(machine: Machine, ledger: Ledger) -> None:
    registered = _registered_folders(machine)
    for chats in sorted(machine.path("{gemini}/tmp").glob("*/chats")):
        folder = _marked_folder(chats.parent) or registered.get(chats.parent.name, "")
        for path in logs.find(chats, (".jsonl", ".json"), ledger):
            if not logs.is_stale(path, ledger.since):
                with logs.counting(ledger):
                    _read_chat(path, chats, folder, ledger)


def _registered_folders(machine: Machine) -> dict[str, str]:
    """By the name under `tmp`: a short id, or in older versions a hash of the path."""
    folders = {}
    with suppress(OSError, logs.UnreadableError):
        registry = logs.document(machine.path("{gemini}/projects.json"))
        for folder, short_id in mapping(registry.get("projects")).items():
            folders[string(short_id)] = folders[sha256(utf8(folder)).hexdigest()] = folder
    return folders


def _marked_folder(project: Path) -> str:
    marker = project / ".project_root"
    with suppress(OSError):
        if marker.is_file():
            return marker.read_text("utf-8", "replace").strip()
    return ""


def _read_chat(path: Path, chats: Path, folder: str, ledger: Ledger) -> None:
    session = ledger.new_session()
    session.folder = folder
    session.is_main = path.parent == chats
    # A resume keeps the file's name, but may change its suffix and its `sessionId`.
    file_id = str(path.with_suffix("")) if session.is_main else path.parent.name
    is_document = path.suffix == ".json"
    records = [logs.document(path)] if is_document else logs.records(path, session, _CALLS_OR_METADATA.search)
    for record in filter(None, records):
        session.ids.add(file_id)
        fields = mapping(record.get("$set")) or record
        _take_metadata(fields, session)
        for message in (fields, *sequence(fields.get("messages"))):
            _take_message(mapping(message), session, ledger)


def _take_metadata(fields: Json, session: Session) -> None:
    if session_id := string(fields.get("sessionId")):
        session.ids.add(session_id)
    if fields.get("kind") == "subagent":
        session.is_main = False
    session.note_time(moment(fields.get("startTime")))
    session.note_time(moment(fields.get("lastUpdated")))


def _take_message(message: Json, session: Session, ledger: Ledger) -> None:
    sent = moment(message.get("timestamp"))
    session.note_time(sent)
    for entry in filter(None, map(mapping, sequence(message.get("toolCalls")))):
        time = moment(entry.get("timestamp")) or sent
        tools = _tools(entry, ledger.catalog)
        ledger.add(session, Call(string(entry.get("id")), tools, time, _result_length(entry)))


def _tools(entry: Json, catalog: Catalog) -> tuple[ToolKey, ...]:
    """Prefers the display name, `tool (server MCP Server)`: the logged one is ambiguous and may be cut."""
    display_name = string(entry.get("displayName"))
    if display_name.endswith(_DISPLAY_NAME_END):
        name, _, server = display_name.removesuffix(_DISPLAY_NAME_END).partition(" (")
        return catalog.by_server_and_name(server, name, entry.get("args"))
    return catalog.by_logged_name(entry.get("name"), entry.get("args"))


def _result_length(entry: Json) -> int:
    result = entry.get("result")
    responses = (mapping(dig(part, "functionResponse")) for part in sequence(result))
    # After a resume, each of several parallel calls holds the results of all.
    own = (each.get("response") for each in responses if each.get("id") in (None, entry.get("id")))
    return text_length(result) + sum(map(_response_length, own))


def _response_length(response: Any) -> int:
    return sum(text_length(dig(response, key)) for key in ("output", "error", "content"))
