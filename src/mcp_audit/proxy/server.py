"""The proxy as an MCP server on stdio, in either protocol generation."""

import asyncio
import gc
import os
import sys
import threading
from collections.abc import Awaitable, Callable, Collection, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import mcp_types as types
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.server.session import ServerSession

from mcp_audit import __version__
from mcp_audit.connect.lines import LineReader, LineWriter
from mcp_audit.connect.processes import Processes
from mcp_audit.connect.session import Host
from mcp_audit.model import Json, ServerSpec, mapping
from mcp_audit.proxy.calls import Calls, Context, ask_client, is_modern
from mcp_audit.proxy.router import Router
from mcp_audit.proxy.upstream import Upstream
from mcp_audit.shrink import facade

# How long the first request waits for servers that no catalog remembers. Slower ones join later.
_CATALOG_SECONDS = 10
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
        self._host = Host({}, root, self._roots)
        self._upstreams = {
            spec.server.name: Upstream(spec, self._host, processes, timeout, self._on_change) for spec in specs
        }
        self._router = Router(self._upstreams, pinned, is_semantic)
        self._calls = Calls()
        self._session: ServerSession | None = None  # only for a client of the old protocol
        self._listed: list[Json] | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self._started: asyncio.Future[Any] | None = None

    async def handle(self, context: Context, call_next: Callable[[Context], Awaitable[Any]]) -> Any:
        """Answers as middleware, because a handler's result would lose the fields that the SDK does not know."""
        if context.method not in ("tools/list", "tools/call"):
            return await call_next(context)
        if self._started is None:
            self._started = asyncio.ensure_future(self._start(context))
        await asyncio.shield(self._started)
        if context.method == "tools/call":
            return await self._calls.run(context, partial(self._router.call, dict(mapping(context.params))))
        self._listed = self._router.view.definitions
        modern = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
        return {"tools": self._listed} | (modern if is_modern(context) else {})

    async def _start(self, context: Context) -> None:
        self._session = None if is_modern(context) else context.session
        declared = context.session.client_capabilities
        capabilities = declared.model_dump(by_alias=True, mode="json", exclude_none=True) if declared else {}
        self._host.capabilities.update({key: capabilities[key] for key in _RELAYED_CAPABILITIES if key in capabilities})
        unknown = [self._spawn(each.catalogue()) for each in self._upstreams.values() if each.server.is_unknown]
        if unknown:
            await asyncio.wait(unknown, timeout=_CATALOG_SECONDS)

    def _spawn(self, work: Any) -> asyncio.Task[None]:
        task: asyncio.Task[None] = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def _on_change(self) -> None:
        self._router.forget_view()
        if self._session and self._listed is not None and self._listed != self._router.view.definitions:
            self._listed = None
            self._spawn(self._session.send_tool_list_changed())

    async def _roots(self, method: str, params: Json) -> Json:
        return await ask_client(self._session, method, params) if self._session else self._host.own_roots


async def _never_reached(context: Context, params: object) -> types.ListToolsResult:
    raise AssertionError("registered only so that the server declares tools")


def _feed(loop: asyncio.AbstractEventLoop, buffer: asyncio.StreamReader) -> None:
    """On a thread, because stdin may be a file or a Windows pipe, which the event loop cannot watch."""
    with suppress(OSError, RuntimeError):
        while chunk := os.read(sys.stdin.fileno(), 65536):
            loop.call_soon_threadsafe(buffer.feed_data, chunk)
    with suppress(RuntimeError):
        loop.call_soon_threadsafe(buffer.feed_eof)


def _write(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def serve(specs: Sequence[ServerSpec], root: Path, timeout: float, pinned: Collection[str], is_semantic: bool) -> None:
    """Returns when the client closes stdin, with every upstream ended."""

    async def run(processes: Processes) -> None:
        server: Server[Any] = Server(facade.NAME, version=__version__, on_list_tools=_never_reached)
        handler: Any = Proxy(specs, root, processes, timeout, pinned, is_semantic).handle
        server.middleware[:] = [handler]
        reader: Any = LineReader()
        threading.Thread(target=_feed, args=(asyncio.get_running_loop(), reader.buffer), daemon=True).start()
        options = server.create_initialization_options(NotificationOptions(tools_changed=True))
        await server.run(reader, LineWriter(_write), options)

    # Unlike a scan, the proxy runs for days, so it collects garbage as usual.
    gc.freeze()
    gc.set_threshold(2000)
    with Processes() as processes:
        asyncio.run(run(processes))
