"""JSON-RPC as lines of text, in the shape of the SDK's streams.

The SDK's own reader loses a reply that follows an unterminated banner, nests deeply or holds a lone
surrogate, and it has no limit on a line's length.
"""

import asyncio
import json
import re
from collections.abc import Callable
from typing import Self

import anyio
from mcp.shared.message import SessionMessage
from mcp_types import JSONRPCError, JSONRPCMessage, JSONRPCNotification, JSONRPCRequest, JSONRPCResponse

from mcp_audit import limits
from mcp_audit.jsonc import DECODER

_MESSAGE_START = re.compile(r'\{\s*"(?:jsonrpc|id|result|error|method)"')


class _Stream:
    async def aclose(self) -> None:
        """The pipe belongs to whoever opened it."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


class LineReader(_Stream):
    def __init__(self) -> None:
        self.buffer = asyncio.StreamReader(limit=limits.REPLY_BYTES)
        # Why reading stopped before the end of input.
        self.refusal: str | None = None

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> SessionMessage:
        try:
            while line := await self.buffer.readline():
                if b"{" in line and (message := _parse(line.decode(errors="replace"))):
                    return SessionMessage(message)
        except ValueError:
            self.refusal = f"it wrote a line longer than the limit of {limits.REPLY_BYTES // limits.MIB} MiB"
        except RecursionError:
            self.refusal = f"its reply nests deeper than the limit of {limits.NESTING} levels"
        raise StopAsyncIteration

    async def receive(self) -> SessionMessage:
        try:
            return await anext(self)
        except StopAsyncIteration:
            raise anyio.EndOfStream from None


def _parse(line: str) -> JSONRPCMessage | None:
    """None for noise. A message may follow noise on the same line."""
    later = _MESSAGE_START.search(line)
    for start in dict.fromkeys([line.index("{"), later.start() if later else line.index("{")]):
        try:
            data = DECODER.raw_decode(line, start)[0]
            if "method" in data:
                return (JSONRPCRequest if "id" in data else JSONRPCNotification).model_validate(data)
            return (JSONRPCError if data.get("error") else JSONRPCResponse).model_validate(data)
        except ValueError:
            continue
    return None


class LineWriter(_Stream):
    def __init__(self, write: Callable[[bytes], object]) -> None:
        self._write = write

    async def send(self, item: SessionMessage, /) -> None:
        data = item.message.model_dump(by_alias=True, exclude_unset=True)
        try:
            self._write(json.dumps(data, separators=(",", ":")).encode() + b"\n")
        except OSError as error:
            raise anyio.BrokenResourceError from error
