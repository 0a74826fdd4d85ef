"""Listing many servers at once, each against its own deadline."""

import asyncio
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import anyio

from mcp_audit.connect.failures import failed
from mcp_audit.connect.link import ServerError
from mcp_audit.connect.links import link_to, with_helper_headers
from mcp_audit.connect.listing import list_tools, lists_resources
from mcp_audit.connect.processes import Process, Processes
from mcp_audit.connect.session import Host, connect
from mcp_audit.model import Server, ServerSpec

_TICK_SECONDS = 0.25
_CLOSING_SECONDS = 2


@dataclass(frozen=True, eq=False)
class Job:
    spec: ServerSpec
    host: Host
    timeout: float
    started: Process | None = None


async def survey(jobs: Sequence[Job], processes: Processes, on_done: Callable[[Job], None]) -> list[Server]:
    scopes = {job: anyio.CancelScope() for job in jobs}

    async def run(job: Job) -> Server:
        server = await _measure(job, processes, scopes[job])
        on_done(job)
        return server

    clock = asyncio.create_task(_keep_deadlines(scopes, processes))
    try:
        return await asyncio.gather(*map(run, jobs))
    finally:
        clock.cancel()


async def _keep_deadlines(scopes: dict[Job, anyio.CancelScope], processes: Processes) -> None:
    """The clock slows while servers queue for the CPU: none should fail because we started so many."""
    elapsed, cores = (
        0.0,
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1,
    )
    shortest = min(job.timeout for job in scopes)
    while True:
        # Looking costs CPU too, so a scan that is over within seconds never does.
        competing = processes.competing_for_cpu() if elapsed >= min(2, shortest / 4) else 0
        await asyncio.sleep(_TICK_SECONDS)
        elapsed += _TICK_SECONDS * cores / max(competing, cores)
        for job, scope in scopes.items():
            if elapsed >= job.timeout:
                scope.cancel()


async def _measure(job: Job, processes: Processes, scope: anyio.CancelScope) -> Server:
    spec, listing = job.spec, None
    link = link_to(spec, processes, job.started)
    problem: Exception = ServerError(f"it timed out: no answer in {job.timeout:g} s; --timeout allows more")
    try:
        with scope:
            if (helped := await with_helper_headers(spec, processes)) is not spec:
                spec, link = helped, link_to(helped, processes)
            async with connect(link, job.host) as connection:
                listing = await list_tools(connection)
                if await lists_resources(connection):
                    listing = replace(listing, lists_resources=True)
                scope.deadline = anyio.current_time() + _CLOSING_SECONDS
    except Exception as error:
        problem = error
    if listing is None:
        await asyncio.sleep(0.02)  # its last words may still be in the pipe
        return failed(spec, link, problem)
    return replace(spec.server, status="ok", transport=link.transport, listing=listing)
