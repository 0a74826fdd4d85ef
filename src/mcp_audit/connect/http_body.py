"""Watching a response's body on its way to the SDK."""

from collections.abc import AsyncIterator, Callable

import httpx2

from mcp_audit import limits
from mcp_audit.connect.link import ServerError

TOO_LARGE = f"its reply is larger than the limit of {limits.REPLY_BYTES // limits.MIB} MiB"
_HEAD_BYTES = 8192


def is_event_stream(response: httpx2.Response) -> bool:
    return response.headers.get("content-type", "").lower().startswith("text/event-stream")


class WatchedBody(httpx2.AsyncByteStream):
    """Takes the place of a response's stream: shows its first bytes to `on_head`, and limits its size."""

    def __init__(self, response: httpx2.Response, on_head: Callable[[str], None]) -> None:
        # Decoding happens here, so that the limit also holds for a compressed body.
        self._source = httpx2.Response(response.status_code, headers=response.headers, stream=response.stream)
        response.headers.pop("content-encoding", None)
        self._on_head = on_head
        self.is_open = True
        # An event stream may last for hours, and the SDK limits each of its events.
        self._is_limited = not is_event_stream(response)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        head, size = b"", 0
        async for chunk in self._source.aiter_bytes():
            if size < _HEAD_BYTES:
                head += chunk[: _HEAD_BYTES - size]
                self._on_head(head.decode(errors="replace"))
            size += len(chunk)
            if self._is_limited and size > limits.REPLY_BYTES:
                raise ServerError(TOO_LARGE)
            yield chunk
        self.is_open = False

    async def aclose(self) -> None:
        self.is_open = False
        await self._source.aclose()
