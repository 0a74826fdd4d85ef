"""What clients inherit from JavaScript and from the TypeScript MCP SDK."""

import re
from typing import Any

from mcp_audit.clients.payload import Problem
from mcp_audit.model import Json, Server, dig, mapping, tool_name
from mcp_audit.schema.walk import with_first
from mcp_audit.text import compact_json

_SAFE_INTEGER = 2**53
may_change_numbers = re.compile(r"[0-9](?:[.e]|[0-9]{15})").search
_PUNCTUATION = " _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$"
_COLLATION = str.maketrans({mark: chr(rank - len(_PUNCTUATION) + ord("0")) for rank, mark in enumerate(_PUNCTUATION)})


def locale_order(name: str) -> tuple[str, str]:
    """A sort key like `localeCompare`: punctuation, digits, then letters with the lower case first."""
    return name.lower().translate(_COLLATION), name.swapcase()


def number(value: float) -> float:
    """A number after a round trip through a double: 1.0 becomes 1, and large integers round."""
    if isinstance(value, int) and not _SAFE_INTEGER < abs(value) < 10**308:
        return value
    double = float(value)
    return int(double) if double.is_integer() and abs(double) < 1e21 else double


def parsed(schema: Json) -> Json:
    """After a round trip through `JSON.parse`. Most schemas come back the same, and those are not copied."""
    return mapping(_parsed(schema)) if may_change_numbers(compact_json(schema)) else schema


def _parsed(value: Any) -> Any:
    kind = type(value)
    if kind is dict:
        return {key: child if type(child) is str else _parsed(child) for key, child in value.items()}
    if kind is list:
        return list(map(_parsed, value))
    return number(value) if kind in (int, float) else value


def parsed_root(schema: Json) -> Json:
    """The SDK's parser moves the keys that it knows to the front."""
    return with_first(schema, "type", "properties", "required")


def is_app_only(raw: Json) -> bool:
    visibility = dig(raw, "_meta", "ui", "visibility")
    return isinstance(visibility, list) and "model" not in visibility


def fatal_flaw(tools: tuple[Json, ...]) -> Problem | None:
    """The SDK validates a tool list as a unit, so one malformed tool loses all."""
    for raw in tools:
        if flaw := _flaw(raw):
            return takes_server_down(raw, *flaw)
    return None


def takes_server_down(raw: Json, flaw: str, fix: str) -> Problem:
    name = tool_name(raw)
    return Problem("server-dropped", f"{name or 'one tool'} {flaw}, which loses every tool of the server", fix, name)


def _flaw(raw: Json) -> tuple[str, str] | None:
    schema: Any = raw.get("inputSchema")
    if not isinstance(raw.get("name"), str):
        return "has no name", "Give the tool a name."
    if dig(schema, "type") != "object":
        return 'has no inputSchema of "type": "object"', 'Give it an inputSchema with "type": "object".'
    if not all(isinstance(child, dict) for child in mapping(schema.get("properties")).values()):
        return "has a property whose schema is not an object", "Write {} in place of true."
    return None


def declares_resources(server: Server) -> bool:
    return "resources" in server.listing.capabilities or server.listing.lists_resources
