"""An SDK session in either protocol generation, whose replies reach us as raw JSON."""

import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import mcp_types as types
from mcp.client.session import ClientSession
from mcp.shared.dispatcher import ProgressFnT
from mcp.shared.exceptions import ConnectionClosedError, MCPError

from mcp_audit import __version__
from mcp_audit.connect.link import Link
from mcp_audit.model import Json, mapping

_IDENTITY = types.Implementation(name="mcp-audit", version=__version__)
_CAPABILITIES_KEY = "io.modelcontextprotocol/clientCapabilities"
_OPENINGS = ("initialize", "server/discover")

# The SDK logs a traceback for each odd message, and URLs with their secrets.
for _library in ("mcp", "client", "httpx2", "asyncio"):
    logging.getLogger(_library).setLevel(logging.CRITICAL + 1)


class _RawReply(Exception):
    """Carries a reply out past the SDK's validation, which drops unknown fields and fails on one odd tool."""

    def __init__(self, result: Json) -> None:
        self.result = result


@dataclass
class Host:
    """The client that we present ourselves as: what it declares, and how it answers a server."""

    capabilities: Json
    root: Path
    # Answers a server's request, by method and parameters.
    answer: Callable[[str, Json], Awaitable[Json]] | None = None
    on_tools_changed: Callable[[], None] = field(default=lambda: None)
    # Told the id of a question that the user has answered in a browser.
    on_question_settled: Callable[[str], Awaitable[None]] | None = None

    @property
    def own_roots(self) -> Json:
        return {"roots": [{"uri": self.root.as_uri(), "name": self.root.name}]}


class Connection:
    def __init__(self, streams: tuple[Any, Any], host: Host) -> None:
        self._host = host
        self._wants_raw = True
        self.opening: Json = {}
        self.session = ClientSession(
            *streams,
            client_info=_IDENTITY,
            middleware=[self._intercept],
            list_roots_callback=self._on_roots,
            elicitation_callback=self._on_elicitation,
            sampling_callback=self._on_sampling,
            message_handler=self._on_message,
        )

    @property
    def is_modern(self) -> bool:
        return self.session.discover_result is not None

    async def open(self, modern_only: bool) -> None:
        """`initialize` goes first: nearly every server takes it, and some hang or crash on `discover`."""
        if modern_only:
            await self.session.discover()
            return
        try:
            await self.session.initialize()
        except ConnectionClosedError:
            raise
        except MCPError as refusal:
            try:
                await self.session.discover()
            except MCPError:
                raise refusal from None

    async def request(self, method: str, params: Json, on_progress: ProgressFnT | None = None) -> Json:
        request = types.Request[Json, str](method=method, params=params)
        try:
            await self.session.send_request(request, types.EmptyResult, progress_callback=on_progress)
        except _RawReply as reply:
            return reply.result
        raise AssertionError("the middleware ends every request")

    async def learn_header_parameters(self) -> None:
        """The SDK mirrors `x-mcp-header` arguments into HTTP headers only for tools that it has parsed."""
        self._wants_raw = False
        try:
            await self.session.list_tools()
        finally:
            self._wants_raw = True

    async def _intercept(self, message: Any, call_next: Callable[[Any], Awaitable[Json]]) -> Json:
        if message.method == "initialize":
            message = replace(message, params={**message.params, "capabilities": self._host.capabilities})
        elif _CAPABILITIES_KEY in message.meta:
            message = message.with_meta({_CAPABILITIES_KEY: self._host.capabilities})
        result = await call_next(message)
        if message.method in _OPENINGS:
            self.opening = result
            return _essentials(result)
        if message.is_notification or not self._wants_raw or message.method == "subscriptions/listen":
            return result
        raise _RawReply(result)

    async def _on_roots(self, context: object) -> Any:
        relays = self._host.answer and "roots" in self._host.capabilities
        return types.ListRootsResult.model_validate(
            await self._ask("roots/list", None) if relays else self._host.own_roots
        )

    async def _on_elicitation(self, context: object, params: types.ElicitRequestParams) -> Any:
        return types.ElicitResult.model_validate(await self._ask("elicitation/create", params))

    async def _on_sampling(self, context: object, params: types.CreateMessageRequestParams) -> Any:
        kind = types.CreateMessageResultWithTools if params.tools else types.CreateMessageResult
        return kind.model_validate(await self._ask("sampling/createMessage", params))

    async def _ask(self, method: str, params: Any) -> Json:
        if self._host.answer is None:
            raise MCPError(types.INVALID_REQUEST, "mcp-audit only lists tools")
        raw = params.model_dump(by_alias=True, mode="json", exclude_unset=True) if params else {}
        return await self._host.answer(method, raw)

    async def _on_message(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._host.on_tools_changed()
        elif isinstance(message, types.ElicitCompleteNotification) and self._host.on_question_settled:
            await self._host.on_question_settled(message.params.elicitation_id)


def _essentials(opening: Json) -> Json:
    """Only what the SDK needs, so that an odd field elsewhere cannot fail the connection."""
    return {
        "protocolVersion": opening.get("protocolVersion"),
        "supportedVersions": opening.get("supportedVersions", []),
        "capabilities": {name: {} for name in mapping(opening.get("capabilities")) if name == "tools"},
        "serverInfo": {"name": "", "version": ""},
    }


@asynccontextmanager
async def connect(link: Link, host: Host) -> AsyncIterator[Connection]:
    async with AsyncExitStack() as stack:
        try:
            connection = await stack.enter_async_context(_opened(link, host, modern_only=False))
        except Exception:
            if not link.prepare_second_try():
                raise
            connection = await stack.enter_async_context(_opened(link, host, link.transport == "stdio"))
        yield connection


@asynccontextmanager
async def _opened(link: Link, host: Host, modern_only: bool) -> AsyncIterator[Connection]:
    async with link.open() as streams:
        connection = Connection(streams, host)
        async with connection.session:
            await connection.open(modern_only)
            yield connection
