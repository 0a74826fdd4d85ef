"""Replacing several files together, and only while they hold what was read from them."""

import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from mcp_audit import files
from mcp_audit.errors import AuditError


@dataclass(frozen=True)
class FileEdit:
    """No `before`: the file is created, with `mode`. No `after`: it is deleted."""

    path: Path
    before: bytes | None = field(repr=False)
    after: bytes | None = field(repr=False)
    mode: int | None = None


def content(path: Path) -> bytes | None:
    return files.read_bytes(path) if os.path.exists(path) else None  # noqa: PTH110 - Path.exists can raise


def mode_of(edit: FileEdit) -> int | None:
    """The mode of the file that this edit is about to replace."""
    return None if edit.before is None else stat.S_IMODE(edit.path.stat().st_mode)


def missing_folders(path: Path) -> list[Path]:
    """Innermost first."""
    return [folder for folder in path.resolve().parents if not os.path.lexists(folder)]


def check_current(edit: FileEdit) -> None:
    if content(edit.path) != edit.before:
        raise AuditError(
            f"{edit.path} changed in the meantime. Nothing was written.",
            "Run this again. If it keeps happening, close the program that writes to the file.",
        )


@contextmanager
def replacing(edits: Sequence[FileEdit]) -> Iterator[None]:
    """Makes the edits, and takes them back if one of them fails or the block does."""
    with ExitStack() as rollback:
        for edit in edits:
            check_current(edit)
            mode = mode_of(edit)
            rollback.callback(remove_if_empty, missing_folders(edit.path))
            _put(edit.path, edit.after, edit.mode)
            rollback.callback(_put, edit.path, edit.before, mode)
        yield
        rollback.pop_all()


def remove_if_empty(folders: Sequence[Path]) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()


@contextmanager
def failing_as(action: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise AuditError(f"Cannot {action}: {error.strerror}.", "Check the folder's permissions.") from error


def _put(path: Path, data: bytes | None, mode: int | None) -> None:
    if data is not None:
        files.write_atomically(path, data, mode)
        return
    with failing_as(f"delete {path}"):
        # As in writing, a symbolic link stays, so that putting the file back restores both.
        path.resolve().unlink(missing_ok=True)
