"""JSON-RPC as lines of text, in the shape of the SDK's streams.

The SDK's own reader loses a reply that follows an unterminated banner, and has no limit on a line's length.
"""

import asyncio
import json
from collections.abc import Callable
from typing import Self

import anyio
from mcp.shared.message import SessionMessage
from mcp_types import JSONRPCError, JSONRPCResponse

from mcp_audit import limits
from mcp_audit.connect.link import ServerError
from mcp_audit.connect.messages import find_message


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
        self.has_had_result = False
        self.last_noise = b""

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> SessionMessage:
        try:
            while line := await self.buffer.readline():
                message = find_message(line.decode(errors="replace")) if b"{" in line else None
                # An error without an id answers no request, and the SDK would drop it unseen.
                if message and not (isinstance(message, JSONRPCError) and message.id is None):
                    self.has_had_result |= isinstance(message, JSONRPCResponse)
                    return SessionMessage(message)
                if not line.isspace():
                    self.last_noise = line
        except ValueError:
            self.refusal = f"it wrote a line longer than the limit of {limits.REPLY_BYTES // limits.MIB} MiB"
        except ServerError as error:
            self.refusal = str(error)
        raise StopAsyncIteration

    async def receive(self) -> SessionMessage:
        try:
            return await anext(self)
        except StopAsyncIteration:
            raise anyio.EndOfStream from None


class LineWriter(_Stream):
    def __init__(self, write: Callable[[bytes], object]) -> None:
        self._write = write

    async def send(self, item: SessionMessage, /) -> None:
        data = item.message.model_dump(by_alias=True, exclude_unset=True)
        try:
            self._write(json.dumps(data, separators=(",", ":")).encode() + b"\n")
        except OSError as error:
            raise anyio.BrokenResourceError from error
