"""The proxy as an MCP server on stdio, in either protocol generation."""

import asyncio
import gc
import json
from collections.abc import Awaitable, Callable, Collection, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import mcp_types as types
from mcp import MCPError
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.server.session import ServerSession
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged

from mcp_audit import __version__
from mcp_audit.connect.processes import Processes
from mcp_audit.connect.session import Host
from mcp_audit.model import Json, ServerSpec, mapping
from mcp_audit.proxy import stdio
from mcp_audit.proxy.calls import Calls, Context, ask_client, is_modern
from mcp_audit.proxy.fleet import Fleet
from mcp_audit.proxy.router import Router
from mcp_audit.shrink import facade
from mcp_audit.text import compact_json

# How long the first list waits for servers that no catalog remembers. Some clients give up at ten seconds.
_LIST_PATIENCE = 6
# Servers often change together, and the client need hear of it only once.
_SETTLING_SECONDS = 0.1
_RELAYED_CAPABILITIES = ("elicitation", "sampling", "roots")


class Proxy:
    def __init__(
        self,
        specs: Sequence[ServerSpec],
        root: Path,
        processes: Processes,
        timeout: float,
        pinned: Collection[str],
        is_semantic: bool,
    ) -> None:
        self._host = Host({}, root, self._ask_between_calls, on_question_settled=self._tell_settled)
        self._fleet = Fleet(specs, self._host, processes, timeout)
        self._router = Router(self._fleet, pinned, is_semantic)
        self._calls = Calls()
        self._has_started = False
        self._listed: list[Json] | None = None
        # A client of the old protocol can be spoken to at any time; one of the new must subscribe.
        self._session: ServerSession | None = None
        self._subscribers = InMemorySubscriptionBus()

    async def run(self) -> None:
        server: Server[Any] = Server(
            facade.NAME,
            version=__version__,
            on_list_tools=_never_reached,
            on_subscriptions_listen=ListenHandler(self._subscribers),
        )
        handler: Any = self._handle
        server.middleware[:] = [handler]
        options = server.create_initialization_options(NotificationOptions(tools_changed=True))
        announcing = asyncio.create_task(self._announce_changes())
        try:
            with stdio.streams() as (reader, writer):
                await server.run(reader, writer, options)
        finally:
            announcing.cancel()
            self._fleet.close()

    async def _handle(self, context: Context, call_next: Callable[[Context], Awaitable[Any]]) -> Any:
        """Answers as middleware, because a handler's result would lose the fields that the SDK does not know."""
        if context.method == "notifications/roots/list_changed":
            await asyncio.gather(*(each.tell_roots_changed() for each in self._fleet.upstreams.values()))
        if context.method not in ("tools/list", "tools/call") or context.request_id is None:
            return await call_next(context)
        if not self._has_started:
            self._start(context)
        if context.method == "tools/list":
            return await self._list(context)
        return await self._calls.run(context, partial(self._router.call, mapping(context.params)))

    def _start(self, context: Context) -> None:
        """Not before the first request, because a server's tools may depend on what the client can do."""
        self._has_started = True
        self._session = None if is_modern(context) else context.session
        declared = context.session.client_capabilities
        capabilities = declared.model_dump(by_alias=True, mode="json", exclude_none=True) if declared else {}
        self._host.capabilities.update({key: capabilities[key] for key in _RELAYED_CAPABILITIES if key in capabilities})
        self._fleet.catalogue(self._fleet.upstreams)

    async def _list(self, context: Context) -> Json:
        await self._fleet.catalogued(_LIST_PATIENCE)
        self._listed = self._router.view.definitions
        # Some clients drop a whole message over one lone surrogate.
        tools = json.loads(compact_json(self._listed).encode(errors="replace"))
        modern = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
        return {"tools": tools} | (modern if is_modern(context) else {})

    async def _announce_changes(self) -> None:
        while await self._fleet.has_changed.wait():
            await asyncio.sleep(_SETTLING_SECONDS)
            self._fleet.has_changed.clear()
            if self._listed is not None and self._listed != self._router.view.definitions:
                self._listed = None
                await self._subscribers.publish(ToolsListChanged())
                if self._session:
                    await self._session.send_tool_list_changed()

    async def _ask_between_calls(self, method: str, params: Json) -> Json:
        if self._session is None:
            raise MCPError(types.INVALID_REQUEST, "This client takes questions only during a call")
        return await ask_client(self._session, method, params)

    async def _tell_settled(self, question: str) -> None:
        if self._session:
            await self._session.send_elicit_complete(question)


async def _never_reached(context: Context, params: object) -> types.ListToolsResult:
    raise AssertionError("registered only so that the server declares tools")


def serve(specs: Sequence[ServerSpec], root: Path, timeout: float, pinned: Collection[str], is_semantic: bool) -> None:
    """Returns when the client closes stdin, with every upstream ended."""
    # Unlike a scan, the proxy runs for days, so it collects garbage as usual.
    gc.freeze()
    gc.set_threshold(2000)
    with Processes() as processes:
        asyncio.run(Proxy(specs, root, processes, timeout, pinned, is_semantic).run())
