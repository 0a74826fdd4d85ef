"""Writing edits with backups, and taking them back."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from mcp_audit import files
from mcp_audit.edit import disk, journals
from mcp_audit.edit.disk import FileEdit
from mcp_audit.edit.journals import Written, digest
from mcp_audit.errors import AuditError

_LOCK_SECONDS = 30


def write(edits: Sequence[FileEdit], journal: str | None) -> Path:
    """Writes all or none, and returns the folder of backups. What changes nothing is not recorded."""
    with _only_writer():
        _check(edits)
        earlier = journals.load(journal) if journal else []
        name = f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(4).hex()}"
        folder = files.make_private(_backups() / name)
        effective = [edit for edit in edits if edit.before != edit.after]
        record = [_back_up(edit, folder / f"{at}-{edit.path.name}") for at, edit in enumerate(effective, 1)]
        with disk.replacing(effective):
            if journal and record:
                journals.save(journal, [*earlier, record])
    return folder


def reversal(journal: str) -> list[FileEdit] | None:
    """The edits that take back the journal's latest write; None if nothing is recorded."""
    records = journals.load(journal)
    return [_reversed(written) for written in records[-1]] if records else None


def backup_of(path: Path, journal: str) -> Path | None:
    """The file as it was before the journal's latest write."""
    latest = (written for record in journals.load(journal)[-1:] for written in record)
    return next((Path(written.backup) for written in latest if written.path == str(path)), None)


def undo(journal: str) -> list[FileEdit]:
    """Takes back the latest write and returns the edits that did so; none if nothing is recorded."""
    with _only_writer():
        if not (records := journals.load(journal)):
            return []
        edits = [_reversed(written) for written in records[-1]]
        with disk.replacing(edits[::-1]):
            _restore_modes(edits)
            journals.save(journal, records[:-1])
        created = {Path(folder) for written in records[-1] for folder in written.created_folders}
        disk.remove_if_empty(sorted(created, reverse=True))
    return edits


def forget(journal: str) -> None:
    """Drops the latest record. The user's files and the backups stay."""
    with _only_writer():
        if records := journals.load(journal):
            journals.save(journal, records[:-1])


def _backups() -> Path:
    return files.make_private(files.state_dir() / "backups")


@contextmanager
def _only_writer() -> Iterator[None]:
    """SQLite's lock is the standard library's only one that works everywhere and ends with its process."""
    import sqlite3

    lock = _backups() / ".lock"
    try:
        with closing(sqlite3.connect(lock, timeout=_LOCK_SECONDS)) as connection:
            connection.execute("BEGIN EXCLUSIVE")
            yield
    except sqlite3.Error as error:
        raise AuditError(
            f"Cannot lock {lock}: {error}. Nothing was written.",
            "Wait for the other mcp-audit to finish. If none is running, delete that file.",
        ) from error


def _check(edits: Sequence[FileEdit]) -> None:
    seen = set()
    for edit in edits:
        disk.check_current(edit)
        if (target := edit.path.resolve()) in seen:
            raise AuditError(
                f"Two edits lead to the same file, {target}. Nothing was written.",
                "Edit one config at a time.",
            )
        seen.add(target)


def _back_up(edit: FileEdit, backup: Path) -> Written:
    if edit.before is not None:
        files.write_atomically(backup, edit.before, files.OWNER_ONLY)
    return Written(
        path=str(edit.path.absolute()),
        backup=str(backup),
        before=digest(edit.before),
        after=digest(edit.after),
        mode=disk.mode_of(edit),
        created_folders=list(map(str, disk.missing_folders(edit.path))),
    )


def _reversed(written: Written) -> FileEdit:
    path, backup = Path(written.path), Path(written.backup)
    current, original = disk.content(path), disk.content(backup)
    if digest(current) != written.after:
        hint = (
            f"Restore what you need by hand from the backup, {backup}."
            if written.before
            else f"It did not exist before, so delete it by hand. Any other backups are in {backup.parent}."
        )
        raise AuditError(f"{path} has changed since mcp-audit wrote it, so nothing was undone.", hint)
    if digest(original) != written.before:
        raise AuditError(f"The backup {backup} is missing or has changed.", f"Edit {path} by hand.")
    return FileEdit(path, current, original, written.mode)


def _restore_modes(edits: Sequence[FileEdit]) -> None:
    for edit in edits:
        if edit.mode is not None:
            with disk.failing_as(f"restore the permissions of {edit.path}"):
                edit.path.chmod(edit.mode)
