"""Asking one connected server for its tools. No tool is ever called."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from typing import Any

import anyio
from mcp.shared.exceptions import MCPError
from mcp_types import METHOD_NOT_FOUND

from mcp_audit import limits
from mcp_audit.connect.link import ServerError
from mcp_audit.connect.session import Connection
from mcp_audit.model import Json, Listing, dig, mapping, string, tool_name
from mcp_audit.redact import Redactor
from mcp_audit.snapshot import checked_page
from mcp_audit.text import compact_json

_RESOURCES_SECONDS = 5
_LATE_TOOLS_SECONDS = 2


async def list_tools(connection: Connection) -> Listing:
    capabilities = mapping(connection.opening.get("capabilities"))
    listing = Listing(
        pages=((),),
        instructions=string(connection.opening.get("instructions")),
        capabilities={
            name: mapping(capabilities[name]) for name in ("tools", "resources", "prompts") if name in capabilities
        },
        protocol_version=connection.session.protocol_version,
    )
    try:
        pages, repeats_cursor = await _pages(connection)
    except MCPError as error:
        if error.code == METHOD_NOT_FOUND and "tools" not in capabilities:
            return listing
        raise
    return replace(listing, pages=pages, repeats_cursor=repeats_cursor)


async def settled_tools(connection: Connection, has_changed: asyncio.Event) -> Listing:
    """Some servers add tools just after they start, and a client then lists them again."""
    listing = await list_tools(connection)
    if not listing.tools and not connection.is_modern and dig(listing.capabilities, "tools", "listChanged"):
        with anyio.move_on_after(
            min(_LATE_TOOLS_SECONDS, (anyio.current_effective_deadline() - anyio.current_time()) / 2)
        ):
            await has_changed.wait()
    return await list_tools(connection) if has_changed.is_set() else listing


async def lists_resources(connection: Connection) -> bool:
    """Gemini CLI adds tools for resources only if there are some. A failure here costs nothing else."""
    if "resources" in mapping(connection.opening.get("capabilities")):
        with suppress(MCPError), anyio.move_on_after(_RESOURCES_SECONDS):
            return bool((await connection.request("resources/list", {})).get("resources"))
    return False


def without_secrets(listing: Listing, redactor: Redactor) -> Listing:
    texts = [listing.instructions, [list(page) for page in listing.pages]]
    instructions, pages = redactor.listing(texts, map(tool_name, listing.tools))
    return replace(listing, instructions=instructions, pages=tuple(map(tuple, pages)))


async def _pages(connection: Connection) -> tuple[tuple[tuple[Json, ...], ...], bool]:
    pages: list[tuple[Json, ...]] = []
    earlier: dict[str, Json] = {}
    cursors: set[str] = set()
    params: Json = {}
    count = size = 0
    for _ in range(limits.PAGES):
        reply = await connection.request("tools/list", params)
        # Pages may overlap.
        page = tuple(tool for tool in _checked(reply.get("tools")) if earlier.get(tool_name(tool)) != tool)
        pages.append(page)
        count += len(page)
        if count > limits.TOOLS:
            raise ServerError(f"it lists more than the limit of {limits.TOOLS:,} tools")
        if (cursor := reply.get("nextCursor")) is None or str(cursor) in cursors:
            return tuple(pages), cursor is not None
        if (size := size + len(compact_json(reply))) > limits.REPLY_BYTES:
            raise ServerError(f"its list is larger than the limit of {limits.REPLY_BYTES // limits.MIB} MiB")
        earlier |= {tool_name(tool): tool for tool in page}
        cursors.add(str(cursor))
        params = {"cursor": cursor}
    raise ServerError(f"its list goes on past the limit of {limits.PAGES:,} pages")


def _checked(tools: Any) -> tuple[Json, ...]:
    if not isinstance(tools, list):
        raise ServerError('its reply to tools/list has no "tools" array')
    try:
        return checked_page(tools)
    except ValueError as error:
        raise ServerError(str(error)) from error
