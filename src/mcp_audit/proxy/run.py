"""One connection to a real server, from its start to its end."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

import anyio
from mcp import MCPError
from mcp.client.subscriptions import SubscriptionLost, listen

from mcp_audit.connect.failures import failed
from mcp_audit.connect.link import ServerError
from mcp_audit.connect.links import link_to, with_helper_headers
from mcp_audit.connect.listing import list_tools, without_secrets
from mcp_audit.connect.processes import Processes
from mcp_audit.connect.session import Connection, Host, connect
from mcp_audit.model import Listing, ServerSpec, dig
from mcp_audit.redact import Redactor
from mcp_audit.text import compact_json

_FAREWELL_SECONDS = 1
_LAST_WORDS_SECONDS = 0.02
# So that a server which announces changes without end cannot keep us busy.
_PAUSE_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 30


class Run:
    def __init__(
        self, spec: ServerSpec, processes: Processes, timeout: float, on_listing: Callable[[Listing], None]
    ) -> None:
        self._spec = spec
        self._processes = processes
        self._timeout = timeout
        self._on_listing = on_listing
        self._scope = anyio.CancelScope()
        self._calls = 0
        self._is_retired = False
        self._is_over = asyncio.Event()
        self._has_stopped = asyncio.Event()
        self._has_news = asyncio.Event()
        self._is_stale = False
        self._listing = asyncio.Lock()
        self.link = link_to(spec, processes)
        # The connection, once its tools are listed, or why there is none.
        self.outcome: asyncio.Future[Connection | str] = asyncio.get_running_loop().create_future()

    @property
    def takes_calls(self) -> bool:
        return not self._is_retired and (not self.outcome.done() or self.link.is_alive)

    @contextmanager
    def held_open(self) -> Iterator[None]:
        self._calls += 1
        try:
            yield
        finally:
            self._calls -= 1
            if self._is_retired:
                self.retire()

    def retire(self) -> None:
        """Take no more calls, and end after those in flight."""
        self._is_retired = True
        if not self._calls:
            self.end()

    def end(self) -> None:
        self._is_retired = True
        self._is_over.set()
        # Closing an HTTP session is a request too, and may never be answered.
        self._scope.deadline = min(self._scope.deadline, anyio.current_time() + _FAREWELL_SECONDS)

    def cause(self, error: BaseException) -> str:
        """What went wrong, without secrets."""
        return failed(self._spec, self.link, error).error or ""

    async def live(self, host: Host, previous: "Run | None") -> None:
        if previous and previous._is_over.is_set():
            await previous._has_stopped.wait()  # it may hold a port or a lock
        del previous  # or every run would keep all earlier ones in memory
        problem: Exception = ServerError(f"it gave no answer in {self._timeout:g} s")
        try:
            self._scope.deadline = anyio.current_time() + self._timeout
            with self._scope:
                await self._serve(replace(host, on_tools_changed=self._note_change))
        except Exception as error:
            problem = error
        if not self.outcome.done():
            await asyncio.sleep(_LAST_WORDS_SECONDS)  # they may still be in the pipe
            self.outcome.set_result(self.cause(problem))
        self.end()
        try:
            await self.link.stop()
        finally:
            self._has_stopped.set()

    async def _serve(self, host: Host) -> None:
        self._spec = await with_helper_headers(self._spec, self._processes)
        self.link = link_to(self._spec, self._processes)
        async with connect(self.link, host) as connection, anyio.create_task_group() as watchers:
            await self._list(connection)
            self._scope.deadline = float("inf")
            self.outcome.set_result(connection)
            watchers.start_soon(self._follow_changes, connection)
            # A server of the new protocol announces changes only to those who ask.
            if connection.is_modern and dig(connection.opening, "capabilities", "tools", "listChanged"):
                watchers.start_soon(self._subscribe, connection)
            await self._is_over.wait()
            watchers.cancel_scope.cancel()

    async def catch_up(self, connection: Connection) -> bool:
        """Read any change that the server has announced so far. False if it would not say."""
        async with self._listing:
            if not self._is_stale:
                return True
            self._has_news.clear()
            with suppress(MCPError, ServerError), anyio.move_on_after(self._timeout):
                await self._list(connection)
                self._is_stale = self._has_news.is_set()
                return True
            return False

    async def _list(self, connection: Connection) -> None:
        listing = without_secrets(await list_tools(connection), Redactor(self._spec, self.link.credentials))
        if connection.is_modern and self.link.transport == "http" and "x-mcp-header" in compact_json(listing.tools):
            with suppress(MCPError, ValueError):
                await connection.learn_header_parameters()
        self._on_listing(listing)

    def _note_change(self) -> None:
        self._is_stale = True
        self._has_news.set()

    async def _follow_changes(self, connection: Connection) -> None:
        while await self._has_news.wait():
            await self.catch_up(connection)
            await asyncio.sleep(_PAUSE_SECONDS)

    async def _subscribe(self, connection: Connection) -> None:
        pause = _PAUSE_SECONDS
        with suppress(Exception):  # a server that refuses still takes calls
            while True:
                with suppress(SubscriptionLost):  # gateways cut streams that are idle
                    async with listen(connection.session, tools_list_changed=True) as changes:
                        self._note_change()  # one may have come while nobody listened
                        async for _ in changes:
                            self._note_change()
                await asyncio.sleep(pause)
                pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
