"""Listing many servers at once, each against its own deadline."""

import asyncio
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import anyio

from mcp_audit.connect.family import competing_for_cpu
from mcp_audit.connect.link import ServerError
from mcp_audit.connect.links import link_to, with_helper_headers
from mcp_audit.connect.listing import lists_resources, settled_tools, without_secrets
from mcp_audit.connect.processes import Process, Processes
from mcp_audit.connect.session import Host, connect
from mcp_audit.model import Server, ServerSpec
from mcp_audit.redact import Redactor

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
        del scopes[job]
        on_done(job)
        return server

    clock = asyncio.create_task(_keep_deadlines(scopes))
    try:
        return await asyncio.gather(*map(run, jobs))
    finally:
        clock.cancel()


async def _keep_deadlines(scopes: dict[Job, anyio.CancelScope]) -> None:
    """The clock slows while servers queue for the CPU: none should fail because we started so many."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    elapsed, shortest = 0.0, min((job.timeout for job in scopes), default=0)
    while True:
        # Looking costs CPU too, so a scan that is over within seconds never does.
        # A server counts once at most, so that it cannot buy time by spinning in many processes.
        competing = min(competing_for_cpu(), len(scopes)) if elapsed >= min(2, shortest / 4) else 0
        await asyncio.sleep(_TICK_SECONDS)
        elapsed += _TICK_SECONDS * cores / max(competing, cores)
        for job, scope in scopes.items():
            if elapsed >= job.timeout:
                scope.cancel()


async def _measure(job: Job, processes: Processes, scope: anyio.CancelScope) -> Server:
    spec, listing = job.spec, None
    link = link_to(spec, processes, job.started)
    problem: Exception | None = None
    try:
        with scope:
            if (helped := await with_helper_headers(spec, processes)) is not spec:
                spec, link = helped, link_to(helped, processes)
            has_changed = asyncio.Event()
            async with connect(link, replace(job.host, on_tools_changed=has_changed.set)) as connection:
                listing = await settled_tools(connection, has_changed)
                if await lists_resources(connection):
                    listing = replace(listing, lists_resources=True)
                scope.deadline = anyio.current_time() + _CLOSING_SECONDS
    except Exception as error:
        problem = error
    if listing is None:
        from mcp_audit.connect.failures import failed  # it imports the HTTP client

        await asyncio.sleep(0.02)  # its last words may still be in the pipe
        timed_out = ServerError(f"it timed out: no answer in {job.timeout:g} s; --timeout allows more")
        return failed(spec, link, problem or link.diagnosis() or timed_out)
    listing = without_secrets(listing, Redactor(spec, link.credentials))
    return replace(spec.server, status="ok", transport=link.transport, listing=listing)
