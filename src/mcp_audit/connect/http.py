"""Streamable HTTP, and the legacy SSE transport for servers that turn it down."""

import re
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import ContextVar
from functools import cache
from http import HTTPStatus
from urllib.parse import urljoin, urlsplit

import anyio
import httpx2
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp_types import JSONRPCMessage, jsonrpc_message_adapter

from mcp_audit import limits
from mcp_audit.connect.auth import has_own_authorization, stored_sign_in
from mcp_audit.connect.http_body import WatchedBody, is_event_stream
from mcp_audit.connect.link import ServerError, Streams
from mcp_audit.connect.messages import find_message
from mcp_audit.model import Endpoint, Transport

_NOT_STREAMABLE = (400, 404, 405)
_ENDPOINT_EVENT = re.compile(r"^event: ?endpoint\s+data: ?(\S+)\s", re.MULTILINE)
_EXPLANATION = re.compile(
    r'"(?:message|error_description|error|detail)"\s*:\s*"((?:[^"\\]|\\.)+)"'
    r"|\A(\w[^\n]{0,200})\s*\Z"  # or one line of plain text
)
_open_link: ContextVar["HttpLink"] = ContextVar("open_link")
_parse_strictly = jsonrpc_message_adapter.validate_json


def _parse(data: str | bytes, *, by_name: bool) -> JSONRPCMessage:
    try:
        message = find_message(data if isinstance(data, str) else data.decode(errors="replace"))
    except ServerError as refusal:
        if link := _open_link.get(None):
            link.refuse(refusal)
        raise
    return message or _parse_strictly(data, by_name=by_name)


# The SDK's HTTP transports take no parser, and a list must measure the same over every transport.
vars(jsonrpc_message_adapter)["validate_json"] = _parse


@cache
def _tls() -> ssl.SSLContext:
    """Loading the certificates takes longer than listing a server, so all connections share them."""
    try:
        return httpx2.create_ssl_context()
    except OSError as error:
        raise ServerError("the certificates could not be loaded; check SSL_CERT_FILE and SSL_CERT_DIR") from error


class HttpLink:
    def __init__(self, endpoint: Endpoint, auth: httpx2.Auth | None = None) -> None:
        self._endpoint = endpoint
        self._auth = auth
        self._status = 200
        self._explanation = ""
        self._is_guessing_sse = False
        self._refusal: ServerError | None = None
        self._scope = anyio.CancelScope()
        self._events: WatchedBody | None = None
        self.credentials: set[str] = set()
        self.transport: Transport = "sse" if endpoint.is_sse else "http"

    @property
    def is_alive(self) -> bool:
        """Only legacy SSE has a connection to lose."""
        return self._events is None or self._events.is_open

    @asynccontextmanager
    async def open(self) -> AsyncIterator[Streams]:
        if not self._endpoint.url.lower().startswith(("http://", "https://")):
            raise ServerError("its url must start with http:// or https://")
        self._auth = self._auth or await stored_sign_in(self._endpoint)
        _open_link.set(self)
        with anyio.CancelScope() as self._scope:
            async with self._streams() as streams:
                yield streams
        if self._refusal:
            raise self._refusal

    @asynccontextmanager
    async def _streams(self) -> AsyncIterator[Streams]:
        url, size = self._endpoint.url, limits.REPLY_BYTES
        client = httpx2.AsyncClient(
            headers={"Accept-Encoding": "identity", **self._endpoint.headers},
            auth=self._auth,
            timeout=None,  # the caller keeps one deadline for the whole exchange
            verify=_tls(),
            event_hooks={"response": [self._observe]},
        )
        if self.transport == "sse":
            async with sse_client(url, httpx_client_factory=lambda **_: client, max_sse_event_size=size) as streams:  # type: ignore[arg-type]
                yield streams
        else:
            async with client, streamable_http_client(url, http_client=client, max_sse_event_size=size) as streams:
                yield streams

    def refuse(self, refusal: ServerError | None) -> None:
        """End the connection, where the SDK would only log the fault and wait."""
        self._refusal = refusal
        self._scope.cancel()

    async def _observe(self, response: httpx2.Response) -> None:
        """The SDK reports every HTTP error alike, so the status is noted here."""
        is_post, is_sse = response.request.method == "POST", self.transport == "sse"
        self.credentials.update(response.request.headers.get_list("Authorization"))
        if is_event_stream(response) or response.status_code == 401:
            self._is_guessing_sse = False
        # While SSE is only a guess, the answer to the first try is the one that explains a failure.
        if (is_post or is_sse) and not self._is_guessing_sse:
            self._status, self._explanation = response.status_code, ""
        response.stream = WatchedBody(response, self._note_explanation if is_post else self._check_endpoint)
        if is_post and response.is_client_error and response.headers.get("content-type", "").startswith("text/plain"):
            await response.aread()  # the SDK would leave the explanation unread
        if is_sse and not is_post:
            self._events = response.stream
        may_refresh = response.status_code in (401, 403) and self._auth
        if is_sse and is_post and response.is_error and not may_refresh:
            self.refuse(self.diagnosis())

    def _note_explanation(self, head: str) -> None:
        if self._status >= 400 and (found := _EXPLANATION.search(head)):
            self._explanation = f": {(found[1] or found[2]).strip()}"

    def _check_endpoint(self, head: str) -> None:
        url = self._endpoint.url
        found = _ENDPOINT_EVENT.search(head) if self.transport == "sse" else None
        if found and urlsplit(urljoin(url, found[1]))[:2] != urlsplit(url)[:2]:
            self.refuse(ServerError("it asks for messages at another origin, where its credentials must not go"))

    def prepare_second_try(self) -> bool:
        if self.transport == "sse" or self._status not in _NOT_STREAMABLE:
            return False
        self.transport, self._is_guessing_sse = "sse", True
        return True

    def diagnosis(self) -> ServerError | None:
        status = self._status
        if self._refusal or status < 300:
            return self._refusal
        if status == 401 and has_own_authorization(self._endpoint):
            return ServerError("it refused its Authorization header (HTTP 401)", "needs-auth")
        if status == 401:
            return ServerError("it needs sign-in (HTTP 401)", "needs-auth")
        if status < 400:
            return ServerError(f"it redirects elsewhere (HTTP {status}); put the final address in the config")
        phrase = next((f" {known.phrase}" for known in HTTPStatus if known == status), "")
        return ServerError(f"it answered HTTP {status}{phrase}{self._explanation}")

    def last_words(self) -> dict[str, str]:
        return {}

    async def stop(self) -> None:
        """A remote server is not ours to end."""
