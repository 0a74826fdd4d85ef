"""The client's side of a call in flight: where its progress goes, and who answers the server's questions."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

import mcp_types as types
from mcp import MCPError
from mcp.server.context import ServerRequestContext
from mcp.server.session import ServerSession
from mcp.shared.dispatcher import ProgressFnT
from pydantic import BaseModel

from mcp_audit.model import Json, dig, mapping

Context = ServerRequestContext[Any, Any]
_FIRST_STATELESS_VERSION = "2026-07-28"
_SECONDS_TO_ANSWER = 3600


class _AnyResult(BaseModel, extra="allow"):
    pass


def is_modern(context: Context) -> bool:
    return context.protocol_version >= _FIRST_STATELESS_VERSION


async def ask_client(session: ServerSession, method: str, params: Json) -> Json:
    request: Any = types.Request[Json, str](method=method, params=params)
    return (await session.send_request(request, _AnyResult)).model_dump()


class Caller:
    """A client of the old protocol, which takes requests while it waits."""

    def __init__(self, context: Context) -> None:
        self.context = context

    @property
    def on_progress(self) -> ProgressFnT | None:
        return self._report if dig(self.context.params, "_meta", "progressToken") is not None else None

    async def _report(self, progress: float, total: float | None, message: str | None) -> None:
        await self.context.session.report_progress(progress, total, message)

    async def ask(self, method: str, params: Json) -> Json:
        return await ask_client(self.context.session, method, params)


class _ParkingCaller(Caller):
    """A client of the new protocol. Its request ends with each question, while the upstream's call waits."""

    def __init__(self, context: Context, work: Callable[[Caller], Coroutine[Any, Any, Json]]) -> None:
        super().__init__(context)
        self.questions: asyncio.Queue[tuple[Json, asyncio.Future[Json]]] = asyncio.Queue()
        self.task = asyncio.create_task(work(self))

    async def ask(self, method: str, params: Json) -> Json:
        reply: asyncio.Future[Json] = asyncio.get_running_loop().create_future()
        self.questions.put_nowait(({"method": method, "params": params}, reply))
        return await reply


class Calls:
    def __init__(self) -> None:
        self._parked: dict[str, tuple[_ParkingCaller, asyncio.Future[Json], asyncio.TimerHandle]] = {}

    def run(self, context: Context, work: Callable[[Caller], Coroutine[Any, Any, Json]]) -> Awaitable[Json]:
        if not is_modern(context):
            return work(Caller(context))
        params = mapping(context.params)
        if (state := params.get("requestState")) is None:
            return self._next_step(_ParkingCaller(context, work))
        if not isinstance(state, str) or state not in self._parked:
            raise MCPError(types.INVALID_PARAMS, "This call is no longer waiting for an answer")
        caller, reply, expiry = self._parked.pop(state)
        expiry.cancel()
        caller.context = context
        if not reply.done():
            reply.set_result(mapping(dig(params, "inputResponses", "question")))
        return self._next_step(caller)

    async def _next_step(self, caller: _ParkingCaller) -> Json:
        asked = asyncio.create_task(caller.questions.get())
        try:
            await asyncio.wait([caller.task, asked], return_when=asyncio.FIRST_COMPLETED)
        except asyncio.CancelledError:
            caller.task.cancel()
            raise
        finally:
            asked.cancel()
        if caller.task.done():
            return {"resultType": "complete", **caller.task.result()}
        (question, reply), state = asked.result(), secrets.token_hex(16)
        expiry = asyncio.get_running_loop().call_later(
            _SECONDS_TO_ANSWER, lambda: self._parked.pop(state)[0].task.cancel()
        )
        self._parked[state] = caller, reply, expiry
        return {
            "resultType": "input_required",
            "inputRequests": {"question": question},
            "requestState": state,
        }
