"""One real server behind the proxy: started on first use, and again after it dies."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from mcp import MCPError
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError
from mcp_types import RootsListChangedNotification

from mcp_audit.connect.processes import Processes
from mcp_audit.connect.session import Connection, Host
from mcp_audit.model import Json, Listing, Server, ServerSpec, dig, mapping, string
from mcp_audit.proxy import catalog
from mcp_audit.proxy.calls import CallEnded, Caller
from mcp_audit.proxy.run import Run
from mcp_audit.snapshot import dump_listing

_MOST_ROUNDS = 100
_POLL_SECONDS = 0.25
# What the SDK puts in place of an HTTP answer that is no JSON-RPC.
_SDK_STAND_INS = ("Server returned an error response", "Failed to parse SSE message", "Failed to parse JSON response")


class CallError(Exception):
    """For the model to read. It holds no secret."""


class Upstream:
    def __init__(
        self, spec: ServerSpec, host: Host, processes: Processes, timeout: float, on_change: Callable[[], None]
    ) -> None:
        self._spec = spec
        self._host = host
        self._processes = processes
        self._timeout = max(timeout, spec.startup_seconds or 0)
        self._on_change = on_change
        self._run: Run | None = None
        self._lives: dict[asyncio.Task[None], Run] = {}
        self._callers: list[Caller] = []
        self._is_wanted = False
        remembered = catalog.recall(spec) if spec.target else None
        self.server: Server = replace(spec.server, status="ok", listing=remembered) if remembered else spec.server

    async def catalogue(self) -> None:
        """Learn its tools, and let it go again unless a call has come meanwhile."""
        with suppress(CallError):
            run, _ = await self._connected()
            if not self._is_wanted:
                run.retire()

    @contextmanager
    def serving(self, caller: Caller) -> Iterator[None]:
        """Meanwhile, the server's questions may go to this caller."""
        self._is_wanted = True
        self._callers.append(caller)
        try:
            yield
        finally:
            self._callers.remove(caller)

    async def refresh(self) -> bool:
        """Connect if need be, so that `server` holds today's tools. False if they changed and cannot be listed."""
        run, connection = await self._connected()
        return await run.catch_up(connection)

    async def call(self, params: Json, caller: Caller) -> Json:
        for _ in range(_MOST_ROUNDS):
            result = await self._send(params, caller)
            if result.get("resultType") != "input_required":
                return result
            params = await _with_answers(params, result, caller)
        raise CallError(f"{self.server.name} kept asking for input.")

    async def tell_roots_changed(self) -> None:
        if self._run and self._run.takes_calls:
            with suppress(CallError, MCPError):
                _, connection = await self._connected()
                if not connection.is_modern:
                    await connection.session.send_notification(RootsListChangedNotification())

    def close(self) -> None:
        for run in self._lives.values():
            run.end()

    async def _send(self, params: Json, caller: Caller, may_reconnect: bool = True) -> Json:
        run, connection = await self._connected()
        try:
            with run.held_open():
                return await connection.request("tools/call", params, caller.on_progress)
        except Exception as error:
            # The server turned the call away unread, so sending it again cannot repeat it.
            if isinstance(error, SessionNotFoundError) and may_reconnect:
                run.retire()
                return await self._send(params, caller, may_reconnect=False)
            raise self._failure(run, error) from None

    def _failure(self, run: Run, error: Exception) -> Exception:
        """The server's own error as it is. For a broken connection, what the model needs to know."""
        is_reply = isinstance(error, MCPError) and not isinstance(error, ConnectionClosedError | SessionNotFoundError)
        refusal = run.link.diagnosis() if run.link.transport != "stdio" else None
        # An HTTP error may mean a lost session or an expired header, which a new connection cures.
        if refusal or not is_reply:
            run.retire()
        is_made_up = str(error).startswith(_SDK_STAND_INS)
        if is_reply and not is_made_up and not (refusal and refusal.status == "needs-auth"):
            return error
        return CallError(
            f"{self.server.name} failed during the call: {run.cause(error)}. The call may or may not have taken "
            "effect, and was not sent again. The next call restarts the server."
        )

    async def _connected(self) -> tuple[Run, Connection]:
        if self._spec.target is None:
            raise CallError(f"{self.server.name} is unavailable: {self.server.error}")
        run = self._run if self._run and self._run.takes_calls else self._restart()
        outcome = await asyncio.shield(run.outcome)
        if isinstance(outcome, str):
            self.server = replace(self.server, error=outcome)
            raise CallError(f"{self.server.name} could not be started: {outcome}")
        return run, outcome

    def _restart(self) -> Run:
        if previous := self._run:
            previous.retire()
        run = self._run = Run(self._spec, self._processes, self._timeout, self._on_listing)
        life = asyncio.create_task(run.live(replace(self._host, answer=self._answer), previous))
        self._lives[life] = run
        life.add_done_callback(self._lives.pop)
        return run

    def _on_listing(self, listing: Listing) -> None:
        if self.server.is_unknown or dump_listing(listing) != dump_listing(self.server.listing):
            self.server = replace(self.server, status="ok", error=None, listing=listing)
            catalog.remember(self._spec, listing)
            self._on_change()

    async def _answer(self, method: str, params: Json) -> Json:
        """The old protocol does not say which call a question belongs to, so any call in flight may carry it."""
        while callers := [caller for caller in reversed(self._callers) if not caller.has_ended]:
            with suppress(CallEnded):
                return await min(callers, key=lambda caller: caller.open_questions).ask(method, params)
        assert self._host.answer is not None
        return await self._host.answer(method, params)


async def _with_answers(params: Json, result: Json, caller: Caller) -> Json:
    """The new protocol asks its questions in a result, and expects the call again with the answers."""
    questions = mapping(result.get("inputRequests"))
    answers = {
        key: await caller.ask(string(dig(question, "method")), mapping(dig(question, "params")))
        for key, question in questions.items()
    }
    if not questions:
        await asyncio.sleep(_POLL_SECONDS)
    retry = {key: value for key, value in params.items() if key not in ("inputResponses", "requestState")}
    state = {"requestState": result["requestState"]} if result.get("requestState") is not None else {}
    return retry | state | ({"inputResponses": answers} if answers else {})
