"""One real server behind the proxy: started on first use, and again after it dies."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace

import anyio
from mcp import MCPError
from mcp.client.subscriptions import listen
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError
from mcp_types import CONNECTION_CLOSED, INVALID_REQUEST

from mcp_audit.connect.failures import failed
from mcp_audit.connect.link import Link, ServerError
from mcp_audit.connect.links import link_to, with_helper_headers
from mcp_audit.connect.listing import list_tools, without_secrets
from mcp_audit.connect.processes import Processes
from mcp_audit.connect.session import Connection, Host, connect
from mcp_audit.model import Json, Server, ServerSpec, dig, mapping
from mcp_audit.proxy import catalog
from mcp_audit.proxy.calls import Caller
from mcp_audit.redact import Redactor
from mcp_audit.snapshot import dump_listing
from mcp_audit.text import compact_json

_MOST_ROUNDS = 20


class UpstreamError(Exception):
    """For the model to read. It holds no secret."""


@dataclass(eq=False)
class _Run:
    """One connection's life."""

    link: Link
    ready: asyncio.Future[Connection] = field(default_factory=lambda: asyncio.get_running_loop().create_future())
    is_over: asyncio.Event = field(default_factory=asyncio.Event)
    is_stale: asyncio.Event = field(default_factory=asyncio.Event)


class Upstream:
    def __init__(
        self,
        spec: ServerSpec,
        host: Host,
        processes: Processes,
        timeout: float,
        on_change: Callable[[], None],
    ) -> None:
        self._spec = spec
        self._host = host
        self._processes = processes
        self._timeout = timeout
        self._on_change = on_change
        self._run: _Run | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self._callers: list[Caller] = []
        self._is_wanted = False
        remembered = catalog.recall(spec) if spec.target else None
        self.server: Server = replace(spec.server, status="ok", listing=remembered) if remembered else spec.server

    async def catalogue(self) -> None:
        """Learn its tools, and let it go again unless a call has come meanwhile."""
        with suppress(UpstreamError):
            run = await self._connected()
            if not self._is_wanted:
                run.is_over.set()

    async def prepare(self) -> None:
        self._is_wanted = True
        await self._connected()

    async def call(self, params: Json, caller: Caller) -> Json:
        self._callers.append(caller)
        try:
            for _ in range(_MOST_ROUNDS):
                result = await self._send(params, caller)
                if result.get("resultType") != "input_required":
                    return result
                params = await _with_answers(params, result, caller)
        finally:
            self._callers.remove(caller)
        raise UpstreamError(f"{self.server.name} kept asking for input.")

    async def _send(self, params: Json, caller: Caller, may_reconnect: bool = True) -> Json:
        run = await self._connected()
        try:
            return await run.ready.result().request("tools/call", params, caller.on_progress)
        except MCPError as error:
            is_expired = isinstance(error, SessionNotFoundError)
            if not (
                is_expired
                or isinstance(error, ConnectionClosedError)
                or (error.code == CONNECTION_CLOSED and error.__cause__)
            ):
                raise
            run.is_over.set()
            # The server turned the call away unread, so sending it again cannot repeat it.
            if is_expired and may_reconnect:
                return await self._send(params, caller, may_reconnect=False)
            raise UpstreamError(
                f"{self.server.name} stopped during the call: {failed(self._spec, run.link, error).error}. The call "
                "may or may not have taken effect, and was not sent again. The next call restarts the server."
            ) from error

    async def _connected(self) -> _Run:
        if self._spec.target is None:
            raise UpstreamError(f"{self.server.name} is unavailable: {self.server.error}")
        run = self._run
        if run and run.ready.done() and not run.link.is_alive:
            run.is_over.set()
        if run is None or run.is_over.is_set():
            run = self._run = _Run(link_to(self._spec, self._processes))
            task = asyncio.create_task(self._live(run))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        await asyncio.shield(run.ready)
        return run

    async def _live(self, run: _Run) -> None:
        spec, problem = self._spec, Exception()
        host = replace(self._host, answer=self._answer, on_tools_changed=run.is_stale.set)
        try:
            with anyio.move_on_after(self._timeout) as scope:
                problem = ServerError(f"it gave no answer in {self._timeout:g} s")
                if (spec := await with_helper_headers(spec, self._processes)) is not self._spec:
                    run.link = link_to(spec, self._processes)
                async with connect(run.link, host) as connection, anyio.create_task_group() as watchers:
                    await self._refresh(connection, run)
                    scope.deadline = float("inf")
                    run.ready.set_result(connection)
                    watchers.start_soon(self._refresh_when_stale, connection, run)
                    watchers.start_soon(_subscribe, connection, run)
                    await run.is_over.wait()
                    watchers.cancel_scope.cancel()
        except Exception as error:
            problem = error
        run.is_over.set()
        if not run.ready.done():
            await asyncio.sleep(0.02)  # its last words may still be in the pipe
            cause = failed(spec, run.link, problem).error
            self.server = replace(self.server, error=cause)
            run.ready.set_exception(UpstreamError(f"{self.server.name} could not be started: {cause}"))
        await run.link.stop()

    async def _refresh(self, connection: Connection, run: _Run) -> None:
        listing = without_secrets(await list_tools(connection), Redactor(self._spec))
        if connection.is_modern and run.link.transport == "http" and "x-mcp-header" in compact_json(listing.tools):
            with suppress(MCPError, ValueError):
                await connection.learn_header_parameters()
        if self.server.status != "ok" or dump_listing(listing) != dump_listing(self.server.listing):
            self.server = replace(self.server, status="ok", error=None, listing=listing)
            catalog.remember(self._spec, listing)
            self._on_change()

    async def _refresh_when_stale(self, connection: Connection, run: _Run) -> None:
        while await run.is_stale.wait():
            run.is_stale.clear()
            with suppress(MCPError, ServerError):
                await self._refresh(connection, run)

    async def _answer(self, method: str, params: Json) -> Json:
        # The old protocol does not say which call a question belongs to; the newest is the likeliest.
        if self._callers and method != "roots/list":
            return await self._callers[-1].ask(method, params)
        if method == "roots/list" and self._host.answer:
            return await self._host.answer(method, params)
        raise MCPError(INVALID_REQUEST, "No call is in progress")


async def _subscribe(connection: Connection, run: _Run) -> None:
    """A server of the new protocol announces changes only to those who ask."""
    if connection.is_modern and dig(connection.opening, "capabilities", "tools", "listChanged"):
        with suppress(Exception):
            async with listen(connection.session, tools_list_changed=True) as changes:
                async for _ in changes:
                    run.is_stale.set()


async def _with_answers(params: Json, result: Json, caller: Caller) -> Json:
    """The new protocol asks its questions in a result, and expects the call again with the answers."""
    questions = mapping(result.get("inputRequests"))
    answers = {key: await caller.ask(each["method"], mapping(each.get("params"))) for key, each in questions.items()}
    if not questions:
        await asyncio.sleep(0.25)
    retry = {key: value for key, value in params.items() if key not in ("inputResponses", "requestState")}
    state = {"requestState": result["requestState"]} if result.get("requestState") is not None else {}
    return retry | state | ({"inputResponses": answers} if answers else {})
