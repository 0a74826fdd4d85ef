"""Finds log files and streams their records in bounded memory."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from mcp_audit import limits
from mcp_audit.model import Json
from mcp_audit.usage.conversations import Session
from mcp_audit.usage.ledger import Ledger
from mcp_audit.usage.values import moment, parse_object

_BLOCK_BYTES = 256 * 1024


class UnreadableError(Exception):
    """The file is damaged, or is no log."""


def find(folder: Path, suffixes: tuple[str, ...], ledger: Ledger) -> Iterator[Path]:
    """Files at any depth. A folder that cannot be listed counts as one unreadable file."""

    def count(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError | NotADirectoryError):
            ledger.files += 1
            ledger.unreadable_files += 1

    for parent, folders, names in os.walk(folder, onerror=count):
        folders.sort()
        yield from (Path(parent, name) for name in sorted(names) if name.endswith(suffixes))


def is_stale(path: Path, since: datetime | None) -> bool:
    try:
        return since is not None and path.stat().st_mtime < since.timestamp()
    except OSError:
        return False


@contextmanager
def counting(ledger: Ledger) -> Iterator[None]:
    """Count one file. If reading it fails, keep what came before the failure."""
    ledger.files += 1
    try:
        yield
    except (OSError, UnreadableError):
        ledger.unreadable_files += 1


def document(path: Path) -> Json:
    with _opened(path) as file:
        is_too_large = path.stat().st_size > limits.FILE_BYTES
        if is_too_large or not (content := parse_object(file.read())):
            raise UnreadableError
    return content


def records(path: Path, session: Session, is_wanted: Callable[[bytes], object]) -> Iterator[Json]:
    """Parse the wanted lines, and date the session by the lines at both ends of each block."""
    has_content = has_record = False
    with _opened(path) as file:
        for lines in _line_blocks(file):
            has_content = has_content or any(map(bytes.strip, lines))
            has_record = has_record or any(map(parse_object, lines))
            session.note_time(_first_time(lines))
            session.note_time(_first_time(reversed(lines)))
            yield from map(parse_object, filter(is_wanted, lines))
    if has_content and not has_record:
        raise UnreadableError


def _first_time(lines: Iterable[bytes]) -> datetime | None:
    # A huge line is not worth parsing for a time that its neighbours also give.
    dated = (line for line in lines if len(line) < _BLOCK_BYTES and b'"timestamp"' in line)
    times = (moment(parse_object(line).get("timestamp")) for line in dated)
    return next(filter(None, times), None)


@contextmanager
def _opened(path: Path) -> Iterator[BinaryIO]:
    if not path.is_file():  # opening a named pipe would block
        raise UnreadableError
    with path.open("rb") as file:
        if path.suffix != ".zst":
            yield file
            return
        import zstandard

        try:
            yield zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
        except zstandard.ZstdError as error:
            raise UnreadableError from error


def _line_blocks(file: BinaryIO) -> Iterator[list[bytes]]:
    """Whole lines, a block at a time. A line is let go as soon as it passes the limit."""
    pieces: list[bytes] = []
    length = 0
    while block := file.read(_BLOCK_BYTES):
        lines = BytesIO(block).readlines()  # several times as fast as `split`
        length += len(lines[0])
        pieces.append(lines[0])
        if length > limits.HISTORY_LINE_BYTES:
            pieces.clear()
        if lines[0].endswith(b"\n"):
            lines[0] = b"".join(pieces)
            unfinished = b"" if block.endswith(b"\n") else lines.pop()
            pieces, length = [unfinished], len(unfinished)
            yield lines
    yield [b"".join(pieces)]
