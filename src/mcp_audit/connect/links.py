"""Choosing the transport for a server."""

import asyncio
from dataclasses import replace

from mcp_audit import jsonc
from mcp_audit.connect.http import HttpLink
from mcp_audit.connect.link import Link, ServerError
from mcp_audit.connect.processes import Process, Processes
from mcp_audit.connect.stdio import StdioLink
from mcp_audit.model import Endpoint, Launch, ServerSpec

_HELPER_SECONDS = 10


def link_to(spec: ServerSpec, processes: Processes, started: Process | None = None) -> Link:
    assert spec.target is not None
    if isinstance(spec.target, Launch):
        return StdioLink(spec.target, processes, started)
    return HttpLink(spec.target)


async def with_helper_headers(spec: ServerSpec, processes: Processes) -> ServerSpec:
    """Run the entry's `headersHelper`, if it has one."""
    if not isinstance(spec.target, Endpoint) or spec.target.headers_helper is None:
        return spec
    try:
        process = processes.start(spec.target.headers_helper)
        output, _ = await asyncio.to_thread(process.communicate, timeout=_HELPER_SECONDS)
        headers = {name: str(value) for name, value in jsonc.DECODER.decode(output.decode()).items()}
    except Exception as error:
        raise ServerError("its headers helper did not print a JSON object of headers") from error
    target = replace(spec.target, headers={**spec.target.headers, **headers})
    return replace(spec, target=target, values={**spec.values, **headers})
