"""Token counts remembered between runs, so that a repeat run never loads a vocabulary."""

import json
import zlib
from collections.abc import Callable
from contextlib import suppress

from mcp_audit.errors import AuditError
from mcp_audit.files import OWNER_ONLY, cache_dir, write_atomically

_MOST_ENTRIES = 300_000
_opened: list["CountCache"] = []


class CountCache(dict[str, int]):
    """A dict that works out its missing counts. A damaged or unwritable file only costs time."""

    def __init__(self, name: str, count: Callable[[str], int] | None = None) -> None:
        self._path = cache_dir() / f"{name}.counts"
        self._count = count
        with suppress(OSError, ValueError):
            checksum, _, body = self._path.read_bytes().partition(b"\n")
            if body and int(checksum) == zlib.crc32(body):
                self.update(json.loads(body))
        self._stored = len(self)
        _opened.append(self)

    def __missing__(self, text: str) -> int:
        if self._count is None:
            raise KeyError(text)
        self[text] = count = self._count(text)
        return count

    def save(self) -> None:
        if len(self) == self._stored:
            return
        body = json.dumps(dict(list(self.items())[-_MOST_ENTRIES:]), separators=(",", ":")).encode()
        with suppress(AuditError):
            write_atomically(self._path, b"%d\n%s" % (zlib.crc32(body), body), OWNER_ONLY)
        self._stored = len(self)


def save_counts() -> None:
    for cache in _opened:
        cache.save()
