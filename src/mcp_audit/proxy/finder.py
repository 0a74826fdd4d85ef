"""What `search_tools` answers."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Protocol

from mcp_audit.clients.codex.schema import compacted
from mcp_audit.errors import AuditError
from mcp_audit.files import cache_dir
from mcp_audit.model import Json, Server, dig, mapping, sequence, string
from mcp_audit.search import Index
from mcp_audit.shrink.facade import Door, Route, by_server
from mcp_audit.shrink.slim import slim_tool
from mcp_audit.text import compact_json, excerpt

MOST_RESULTS = 25
# Bytes follow tokens more closely than characters do, in any script.
REPLY_BYTES = 24_000
_BEST_MATCH_BYTES = 13_000
_INSTRUCTION_BYTES = 8_000
_UNAVAILABLE_BYTES = 2_000
_BRIEF_CHARACTERS = 160
_NOTHING_FOUND = "No tool matches. Try other English keywords, or a server's name."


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
    """The best matches whole and the rest in brief, within the cap. Adds to `introduced` as it goes."""
    reply: Json = {"tools": [], "instructions": {}, "unavailable": _unavailable(servers)}
    room = REPLY_BYTES - _size(reply)
    briefs = [_brief(route) for route in matches]
    reserved = _size(briefs)
    for route, brief in zip(matches, briefs, strict=True):
        reserved -= _size(brief)
        text = "" if route.server in introduced else servers[route.server].listing.instructions
        news = {route.server: _cut(text, _INSTRUCTION_BYTES)} if text else {}
        # The best match may crowd out the others: searching for its name must always give enough to call it.
        is_best = route is matches[0]
        entry = _fitted(route, max(room - reserved - _size(news), _BEST_MATCH_BYTES)) if is_best else _whole(route)
        if (size := _size([entry, news])) <= room - (0 if is_best else reserved):
            reply["tools"].append(entry)
            reply["instructions"] |= news
            introduced.add(route.server)
            room -= size
        elif (size := _size([brief])) <= room:
            reply["tools"].append(brief)
            room -= size
    reply["hint"] = "" if matches else _NOTHING_FOUND
    return {key: value for key, value in reply.items() if value or key == "tools"}


def schema_within(route: Route, room: int) -> Json:
    """The schema without its waste, and if it must be, with less and less detail."""
    schema = _schema(route)
    if _size(schema) <= room:
        return schema
    return next((each for each in _outlines(schema, room) if _size(each) <= room), {"type": "object"})


def _outlines(schema: Json, room: int) -> Iterator[Json]:
    yield compacted(schema, room)[0]
    types = {
        name: {"type": kind} if (kind := dig(body, "type")) else {}
        for name, body in mapping(schema.get("properties")).items()
    }
    required = list(map(string, sequence(schema.get("required"))))
    yield {"type": "object", "properties": types, "required": required}
    yield {"type": "object", "properties": {name: types.get(name, {}) for name in required}, "required": required}


def _schema(route: Route) -> Json:
    return mapping(slim_tool(route.tool)[0].get("inputSchema"))


def _whole(route: Route) -> Json:
    entry: Json = {"name": route.id}
    entry |= {"readOnly": True} if route.door is Door.READ_ONLY else {}
    entry |= {"callDirectlyAs": route.own_name} if route.door is Door.OWN else {}
    return entry | {"description": string(route.tool.get("description")), "inputSchema": _schema(route)}


def _fitted(route: Route, room: int) -> Json:
    if _size(entry := _whole(route)) <= room:
        return entry
    entry |= {"inputSchema": schema_within(route, room * 3 // 4), "shortened": True}
    return entry | {"description": _cut(entry["description"], room - _size(entry | {"description": ""}))}


def _brief(route: Route) -> Json:
    description = excerpt(string(route.tool.get("description"))[:1000], _BRIEF_CHARACTERS)
    return {"name": route.id, "description": description, "inputSchema": "search for this exact name"}


def _unavailable(servers: Mapping[str, Server]) -> dict[str, str]:
    """Why some servers were not searched, for as many as fit."""
    causes: dict[str, str] = {}
    for server in filter(lambda server: server.is_unknown, servers.values()):
        if _size(more := causes | {server.name: excerpt(server.error or "still starting", 240)}) > _UNAVAILABLE_BYTES:
            break
        causes = more
    return causes


def _cut(text: str, room: int) -> str:
    """Its start, marked as cut, in at most `room` bytes of JSON."""
    while len(text) > 1 and (size := _size(text)) > room:
        text = text[: max(len(text) * room // size - 2, 0)] + "…"
    return text


def _size(value: Any) -> int:
    return len(compact_json(value).encode(errors="backslashreplace"))
