"""The proxy's own input and output.

Threads carry both: either may be a file or a Windows pipe, which the event loop cannot watch, and a
client that stops reading must not keep the proxy from ending.
"""

import asyncio
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from queue import SimpleQueue
from threading import Thread
from typing import Any

from mcp_audit.connect.lines import LineReader, LineWriter

_CHUNK_BYTES = 65_536
_FLUSH_SECONDS = 2


@contextmanager
def streams() -> Iterator[tuple[Any, Any]]:
    reader = LineReader()
    lines: SimpleQueue[bytes] = SimpleQueue()
    writing = Thread(target=_write, args=(lines,), daemon=True)
    writing.start()
    Thread(target=_read, args=(asyncio.get_running_loop(), reader.buffer), daemon=True).start()
    try:
        yield reader, LineWriter(lines.put)
    finally:
        lines.put(b"")
        writing.join(_FLUSH_SECONDS)


def _read(loop: asyncio.AbstractEventLoop, buffer: asyncio.StreamReader) -> None:
    with suppress(RuntimeError):  # the loop has closed
        with suppress(OSError):
            while chunk := os.read(sys.stdin.fileno(), _CHUNK_BYTES):
                loop.call_soon_threadsafe(buffer.feed_data, chunk)
        loop.call_soon_threadsafe(buffer.feed_eof)


def _write(lines: SimpleQueue[bytes]) -> None:
    while unsent := memoryview(lines.get()):
        with suppress(OSError):  # the client has gone, and our input ends next
            while unsent:
                unsent = unsent[os.write(sys.stdout.fileno(), unsent) :]
