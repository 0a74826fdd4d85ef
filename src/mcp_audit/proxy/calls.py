"""The client's side of a call in flight: where its progress goes, and who answers the server's questions."""

import asyncio
import secrets
from collections import deque
from collections.abc import Callable, Coroutine
from typing import Any

import mcp_types as types
from mcp import MCPError
from mcp.server.context import ServerRequestContext
from mcp.server.session import ServerSession
from mcp.shared.dispatcher import ProgressFnT
from pydantic import BaseModel

from mcp_audit.model import FIRST_STATELESS_VERSION, Json, dig, mapping, string

Context = ServerRequestContext[Any, Any]
_SECONDS_TO_ANSWER = 3600


class _AnyResult(BaseModel, extra="allow"):
    pass


def is_modern(context: Context) -> bool:
    return context.protocol_version >= FIRST_STATELESS_VERSION


async def ask_client(session: ServerSession, method: str, params: Json) -> Json:
    request: Any = types.Request[Json, str](method=method, params=params)
    return (await session.send_request(request, _AnyResult)).model_dump()


class CallEnded(Exception):
    """The call that was to carry a question to the client ended first."""


class Caller:
    """A client of the old protocol, which takes requests while it waits."""

    has_ended = False
    open_questions = 0

    def __init__(self, context: Context) -> None:
        self.context = context

    @property
    def on_progress(self) -> ProgressFnT | None:
        return self._report if dig(self.context.params, "_meta", "progressToken") is not None else None

    async def _report(self, progress: float, total: float | None, message: str | None) -> None:
        await self.context.session.report_progress(progress, total, message)

    async def ask(self, method: str, params: Json) -> Json:
        return await ask_client(self.context.session, method, params)


Work = Callable[[Caller], Coroutine[Any, Any, Json]]
_Reply = asyncio.Future[Json | None]  # None if no answer will come


class _ParkingCaller(Caller):
    """A client of the new protocol. Its request ends with each question, while the upstream's call waits."""

    def __init__(self, context: Context, work: Work) -> None:
        super().__init__(context)
        self._unasked: deque[tuple[Json, _Reply]] = deque()
        self._has_news = asyncio.Event()
        self.task = asyncio.create_task(work(self))
        self.task.add_done_callback(lambda _: self._has_news.set())

    async def ask(self, method: str, params: Json) -> Json:
        reply: _Reply = asyncio.get_running_loop().create_future()
        self._unasked.append(({"method": method, "params": params}, reply))
        self._has_news.set()
        self.open_questions += 1
        try:
            answer = await reply
        finally:
            self.open_questions -= 1
        if answer is None:
            raise CallEnded
        return answer

    async def next_question(self) -> tuple[Json, _Reply] | None:
        """None once the call has its result."""
        while not self.task.done():
            if self._unasked:
                return self._unasked.popleft()
            self._has_news.clear()
            await self._has_news.wait()
        return None

    def end(self) -> None:
        self.has_ended = True
        self.task.cancel()
        for _, reply in self._unasked:
            _settle(reply, None)


class Calls:
    """Runs each call, and keeps those that wait for a client of the new protocol to come back with an answer."""

    def __init__(self) -> None:
        self._parked: dict[str, tuple[_ParkingCaller, _Reply, asyncio.TimerHandle]] = {}

    async def run(self, context: Context, work: Work) -> Json:
        if not is_modern(context):
            return await work(Caller(context))
        is_new = dig(context.params, "requestState") is None
        caller = _ParkingCaller(context, work) if is_new else self._resume(context)
        try:
            asked = await caller.next_question()
        except asyncio.CancelledError:
            caller.end()
            raise
        if asked:
            return self._park(caller, *asked)
        caller.end()
        return {"resultType": "complete", **caller.task.result()}

    def _park(self, caller: _ParkingCaller, question: Json, reply: _Reply) -> Json:
        state = secrets.token_hex(16)
        expiry = asyncio.get_running_loop().call_later(_SECONDS_TO_ANSWER, self._abandon, state)
        self._parked[state] = caller, reply, expiry
        return {"resultType": "input_required", "inputRequests": {"question": question}, "requestState": state}

    def _resume(self, context: Context) -> _ParkingCaller:
        if (state := string(dig(context.params, "requestState"))) not in self._parked:
            raise MCPError(types.INVALID_PARAMS, "This call is no longer waiting for an answer")
        caller, reply, expiry = self._parked.pop(state)
        expiry.cancel()
        caller.context = context
        _settle(reply, mapping(dig(context.params, "inputResponses", "question")))
        return caller

    def _abandon(self, state: str) -> None:
        caller, reply, _ = self._parked.pop(state)
        caller.end()
        _settle(reply, None)


def _settle(reply: _Reply, answer: Json | None) -> None:
    if not reply.done():  # the server may have withdrawn its question
        reply.set_result(answer)
