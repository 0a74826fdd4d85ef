"""A saved tool list, as a server named after its file."""

from pathlib import Path
from typing import Any

from mcp_audit.errors import AuditError
from mcp_audit.model import Json, Listing, Server, dig, mapping, string, tool_name
from mcp_audit.snapshot import checked_page

# As the Python SDK's `model_dump()` and the providers' APIs spell a tool's keys.
_SPELLINGS = {
    "input_schema": "inputSchema",
    "parameters": "inputSchema",
    "parametersJsonSchema": "inputSchema",
    "output_schema": "outputSchema",
    "meta": "_meta",
}


def read_tool_list(document: Any, path: Path) -> Server | None:
    """From a bare array, `{"tools": [...]}` or a JSON-RPC reply. None for anything else."""
    body = {"tools": document} if isinstance(document, list) else dig(document, "result") or document
    if not isinstance(dig(body, "tools"), list):
        return None
    tools = [_respelled(dig(tool, "function") or tool) for tool in body["tools"]]
    if tools and not any(tool_name(tool) or "inputSchema" in tool for tool in tools):
        return None
    if body.get("nextCursor") or body.get("next_cursor"):
        cause = "the file holds one page of a longer list; save all pages in one `tools` array"
        return Server(path.stem, status="failed", error=cause, file=path)
    try:
        return Server(path.stem, listing=_listing(body, tools), file=path)
    except ValueError as error:
        raise AuditError(f"Cannot use {path}: {error}.", "Check that it is a tool list.") from error


def _listing(body: Json, tools: list[Json]) -> Listing:
    (capabilities,) = checked_page([body.get("capabilities")])
    return Listing(
        pages=(checked_page(tools),),
        instructions=string(body.get("instructions")),
        capabilities=capabilities,
        protocol_version=string(body.get("protocolVersion")) or None,
        lists_resources=bool(body.get("resources")),
    )


def _respelled(tool: Any) -> Json:
    keys = mapping(tool)
    return {key if _SPELLINGS.get(key, key) in keys else _SPELLINGS[key]: value for key, value in keys.items()}
