"""Streamable HTTP, and the legacy SSE transport for servers that turn it down."""

import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from http import HTTPStatus

import httpx2
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from mcp_audit import limits
from mcp_audit.connect.auth import stored_sign_in
from mcp_audit.connect.link import ServerError, Streams
from mcp_audit.model import Endpoint, Transport

_NOT_STREAMABLE = (400, 404, 405)
_TOO_LARGE = f"its reply is larger than the limit of {limits.REPLY_BYTES // limits.MIB} MiB"


@cache
def _tls() -> ssl.SSLContext:
    """Loading the certificates takes longer than listing a server, so all connections share them."""
    return httpx2.create_ssl_context()


class _Capped(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream, link: "HttpLink") -> None:
        self._stream = stream
        self._link = link

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            if (size := size + len(chunk)) > limits.REPLY_BYTES:
                self._link.refusal = ServerError(_TOO_LARGE)
                raise self._link.refusal
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


class HttpLink:
    is_alive = True

    def __init__(self, endpoint: Endpoint, auth: httpx2.Auth | None = None) -> None:
        self._endpoint = endpoint
        self._auth = auth
        self._status: int | None = None
        self.transport: Transport = "sse" if endpoint.is_sse else "http"
        self.refusal: ServerError | None = None

    @asynccontextmanager
    async def open(self) -> AsyncIterator[Streams]:
        url, size = self._endpoint.url, limits.REPLY_BYTES
        if not url.lower().startswith(("http://", "https://")):
            raise ServerError("its url must start with http:// or https://")
        client = httpx2.AsyncClient(
            headers={"Accept-Encoding": "identity", **self._endpoint.headers},
            auth=self._auth or await stored_sign_in(self._endpoint),
            timeout=None,  # the caller keeps one deadline for the whole exchange
            verify=_tls(),
            event_hooks={"response": [self._observe]},
        )
        if self.transport == "sse":
            async with sse_client(
                url, httpx_client_factory=lambda *_, **__: client, max_sse_event_size=size
            ) as streams:
                yield streams
        else:
            async with (
                client,
                streamable_http_client(url, http_client=client, max_sse_event_size=size) as streams,
            ):
                yield streams

    async def _observe(self, response: httpx2.Response) -> None:
        """The SDK reports every HTTP error alike, so the status is noted here."""
        if response.request.method == "POST" or self.transport == "sse":
            self._status = response.status_code
        is_stream = response.headers.get("content-type", "").startswith("text/event-stream")
        if not is_stream and isinstance(response.stream, httpx2.AsyncByteStream):
            response.stream = _Capped(response.stream, self)

    def prepare_second_try(self) -> bool:
        if self.transport == "sse" or self._status not in _NOT_STREAMABLE:
            return False
        self.transport = "sse"
        return True

    def diagnosis(self) -> ServerError | None:
        status = self._status
        if self.refusal or status is None or status < 300:
            return self.refusal
        if status == 401:
            return ServerError("it needs sign-in (HTTP 401)", "needs-auth")
        if status < 400:
            return ServerError(f"it redirects to another origin (HTTP {status}); put that address in the config")
        phrase = next((f" {known.phrase}" for known in HTTPStatus if known == status), "")
        return ServerError(f"it answered HTTP {status}{phrase}")

    def last_words(self) -> str:
        return ""

    async def stop(self) -> None:
        """A remote server is not ours to end."""
