"""What `search_tools` answers."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from mcp_audit.clients.codex.schema import compacted
from mcp_audit.errors import AuditError
from mcp_audit.files import cache_dir
from mcp_audit.model import Json, Server, mapping, string
from mcp_audit.search import Index
from mcp_audit.shrink.facade import Door, Route, by_server
from mcp_audit.shrink.slim import slim_tool
from mcp_audit.text import compact_json, excerpt

MOST_RESULTS = 25
REPLY_CHARACTERS = 24_000
_INSTRUCTION_CHARACTERS = 4096
_BRIEF_CHARACTERS = 160


class Ranker(Protocol):
    def search(self, query: str, limit: int) -> list[str]: ...


def ranker(routes: Mapping[str, Route], is_semantic: bool) -> Ranker:
    tools = by_server(routes.values())
    if not is_semantic:
        return Index(tools)
    try:
        from mcp_audit.search.semantic import SemanticIndex
    except ImportError as error:
        raise AuditError("--semantic needs more libraries.", "Install mcp-audit with its [semantic] extra.") from error
    return SemanticIndex(tools, cache=cache_dir() / "embeddings")


def answer(matches: Sequence[Route], servers: Mapping[str, Server], introduced: set[str]) -> Json:
    """The best matches whole, the rest in brief, within the cap. Adds to `introduced` as it goes."""
    briefs = [_brief(route) for route in matches]
    room = REPLY_CHARACTERS - len(compact_json(briefs)) - 100
    tools: list[Json] = []
    instructions: dict[str, str] = {}
    for route, brief in zip(matches, briefs, strict=True):
        text = "" if route.server in introduced else servers[route.server].listing.instructions
        news = {route.server: text[:_INSTRUCTION_CHARACTERS]} if text else {}
        room_for_tool = room - len(compact_json(news)) + len(compact_json(brief))
        entry = _whole(route, room_for_tool if not tools else None)
        if (size := len(compact_json(entry))) > room_for_tool:
            tools.append(brief)
            continue
        tools.append(entry)
        instructions |= news
        introduced.add(route.server)
        room = room_for_tool - size
    return {"tools": tools} | ({"instructions": instructions} if instructions else {})


def _brief(route: Route) -> Json:
    description = excerpt(string(route.tool.get("description"))[:1000], _BRIEF_CHARACTERS)
    return {"name": route.id, "description": description, "inputSchema": "search for this exact name"}


def _whole(route: Route, room: int | None) -> Json:
    """With `room`, a tool too large for any reply is cut down to fit."""
    entry: Json = {"name": route.id}
    entry |= {"readOnly": True} if route.door is Door.READ_ONLY else {}
    entry |= {"callDirectlyAs": route.own_name} if route.door is Door.OWN else {}
    entry["description"] = string(route.tool.get("description"))
    entry["inputSchema"] = mapping(slim_tool(route.tool)[0].get("inputSchema"))
    if room is None or len(compact_json(entry)) <= room:
        return entry
    schema, _ = compacted(entry["inputSchema"], room * 2 // 3)
    return entry | {
        "description": entry["description"][: room // 4],
        "inputSchema": schema,
        "shortened": True,
    }
