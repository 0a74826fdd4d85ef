"""Choosing the transport for a server, and the headers that its `headersHelper` adds."""

import asyncio
from dataclasses import replace

import anyio

from mcp_audit import limits
from mcp_audit.connect.link import Link, ServerError
from mcp_audit.connect.processes import Process, Processes
from mcp_audit.connect.stdio import StdioLink
from mcp_audit.jsonc import DECODER
from mcp_audit.model import Endpoint, Launch, ServerSpec

_HELPER_SECONDS = 10


def link_to(spec: ServerSpec, processes: Processes, started: Process | None = None) -> Link:
    assert spec.target is not None
    if isinstance(spec.target, Launch):
        return StdioLink(spec.target, processes, started)
    from mcp_audit.connect.http import HttpLink  # slow to import, and many configs have no URL

    return HttpLink(spec.target)


async def with_helper_headers(spec: ServerSpec, processes: Processes) -> ServerSpec:
    """Run the entry's helper, if it has one."""
    if not isinstance(spec.target, Endpoint) or spec.target.headers_helper is None:
        return spec
    try:
        with anyio.fail_after(_HELPER_SECONDS):
            output = await _output(processes.start(spec.target.headers_helper))
        headers = {name: str(value) for name, value in DECODER.decode(output.decode()).items()}
    except Exception as error:
        # What it printed is not quoted: it may hold a secret that we cannot recognise.
        raise ServerError("its headers helper did not print a JSON object of headers") from error
    replaced = {name.lower() for name in headers}
    kept = {name: value for name, value in spec.target.headers.items() if name.lower() not in replaced}
    secrets = {f"helper secret {name}": value for name, value in headers.items()}
    return replace(spec, target=replace(spec.target, headers=kept | headers), values={**spec.values, **secrets})


async def _output(process: Process) -> bytes:
    assert process.stdin is not None
    process.stdin.close()
    loop, reader = asyncio.get_running_loop(), asyncio.StreamReader()
    stderr, _ = await loop.connect_read_pipe(asyncio.Protocol, process.stderr)
    stdout, _ = await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), process.stdout)
    try:
        return await reader.readexactly(limits.MIB)
    except asyncio.IncompleteReadError as end:
        return end.partial
    finally:
        stdout.close()
        stderr.close()
