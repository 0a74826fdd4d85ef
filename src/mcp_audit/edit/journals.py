"""Named stacks of past writes, each record with what it takes to reverse one."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from mcp_audit import files
from mcp_audit.edit.disk import content
from mcp_audit.errors import AuditError
from mcp_audit.text import identifier, utf8

VERSION = 1


@dataclass(frozen=True)
class Written:
    """One file of a write. `before` and `after` are digests, and None where there was no file."""

    path: str
    backup: str
    before: str | None
    after: str | None
    mode: int | None
    created_folders: list[str]


Record = list[Written]


def digest(data: bytes | None) -> str | None:
    return None if data is None else hashlib.sha256(data).hexdigest()


def load(journal: str) -> list[Record]:
    path = _path(journal)
    if (data := content(path)) is None:
        return []
    hint = f"Delete it to start afresh. The backups stay in {files.state_dir() / 'backups'}."
    try:
        document = json.loads(data)
        if document["version"] != VERSION:
            raise AuditError(f"{path} is in a format that this mcp-audit does not read.", "Upgrade mcp-audit.")
        return [[_checked(entry) for entry in record] for record in document["records"]]
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise AuditError(f"The record of earlier edits, {path}, is damaged.", hint) from error


def save(journal: str, records: list[Record]) -> None:
    path = _path(journal)
    files.make_private(path.parent)
    document = {"version": VERSION, "records": [list(map(asdict, record)) for record in records]}
    files.write_atomically(path, json.dumps(document, indent=2).encode(), files.OWNER_ONLY)


def _checked(entry: Any) -> Written:
    match entry:
        case {
            "path": str(),
            "backup": str(),
            "before": str() | None,
            "after": str() | None,
            "mode": int() | None,
            "created_folders": list(folders),
        } if all(isinstance(folder, str) for folder in folders):
            return Written(**entry)
    raise ValueError("not the record of a file")


def _path(journal: str) -> Path:
    """Any text can name a journal, a long path included."""
    return files.state_dir() / "journals" / f"{identifier(journal)[:40]}-{digest(utf8(journal))}.json"
