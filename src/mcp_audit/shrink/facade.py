"""What the lazy proxy shows a client in place of the servers behind it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import Enum

from mcp_audit.clients.claude_code.settings import OLD_LIMIT
from mcp_audit.clients.javascript import is_app_only
from mcp_audit.model import Json, Listing, Permission, Server, is_read_only, tool_name
from mcp_audit.text import identifier

NAME = "mcp-audit"
SEARCH = "search_tools"
DEFAULT_RESULTS = 5
_ALWAYS_LOAD = {"anthropic/alwaysLoad": True}


class Door(Enum):
    """The least guarded way in which a tool may be run."""

    READ_ONLY = "execute_read_only_tool"
    GENERAL = "execute_tool"
    OWN = "own"  # only under its own name, so that the client's rule for it applies


@dataclass(frozen=True, eq=False)
class Route:
    server: str
    tool: Json
    door: Door
    rule: Permission | None

    @property
    def id(self) -> str:
        return f"{self.server}/{tool_name(self.tool)}"

    @property
    def own_name(self) -> str:
        return identifier(f"{self.server}__{tool_name(self.tool)}")


def routes(servers: Sequence[Server], pinned: Collection[str]) -> dict[str, Route]:
    """Every tool that may be found and run, by `server/tool`."""
    found: dict[str, Route] = {}
    for server in servers:
        for tool in server.listing.tools:
            name = tool_name(tool)
            if name and not server.filter.hides(name) and not is_app_only(tool):
                route = _route(server, tool, f"{server.name}/{name}" in pinned)
                found.setdefault(route.id, route)
    return found


def _route(server: Server, tool: Json, is_pinned: bool) -> Route:
    rule = server.filter.permission(tool_name(tool))
    is_own_rule = rule is not None and not server.filter.prefix.startswith(rule.pattern.removesuffix("*"))
    if is_pinned or is_own_rule:
        return Route(server.name, tool, Door.OWN, rule)
    must_ask = rule is not None and rule.action == "ask"
    return Route(server.name, tool, Door.READ_ONLY if is_read_only(tool) and not must_ask else Door.GENERAL, rule)


def definitions(server_names: Sequence[str], reachable: Collection[Route]) -> list[Json]:
    tools = [
        _search_tool(server_names, reachable),
        _executor(Door.GENERAL, "Run a tool that search_tools found."),
    ]
    if any(route.door is Door.READ_ONLY for route in reachable):
        tools.append(_executor(Door.READ_ONLY, "Run a found tool marked readOnly. Prefer this for those."))
    return tools + [route.tool | {"name": route.own_name} for route in reachable if route.door is Door.OWN]


def as_server(servers: Sequence[Server], pinned: Collection[str] = ()) -> Server:
    """The proxy as a scan would find it."""
    tools = definitions([server.name for server in servers], routes(servers, pinned).values())
    return Server(NAME, "stdio", listing=Listing((tuple(tools),)), behind=tuple(servers))


def by_server(reachable: Collection[Route]) -> dict[str, list[Json]]:
    grouped: dict[str, list[Json]] = {}
    for route in reachable:
        grouped.setdefault(route.server, []).append(route.tool)
    return grouped


def _search_tool(server_names: Sequence[str], reachable: Collection[Route]) -> Json:
    # The servers are named here and not in the instructions, which some clients never send.
    description = "Find tools and their schemas. Ask for one capability at a time, in English keywords. Servers:\n"
    return {
        "name": SEARCH,
        "description": description + _directory(sorted(server_names), reachable, OLD_LIMIT - len(description)),
        "inputSchema": {
            "type": "object",
            "properties": {
                "query": {"type": "string"},
                "limit": {"type": "integer", "default": DEFAULT_RESULTS},
            },
            "required": ["query"],
        },
        "annotations": {"readOnlyHint": True},
        "_meta": _ALWAYS_LOAD,
    }


def _directory(names: Sequence[str], reachable: Collection[Route], room: int) -> str:
    """As many words on each server as fit."""
    from mcp_audit.search import summarise

    summaries = summarise(by_server(reachable), 4)
    for words in range(4, -1, -1):
        text = "\n".join(f"{name}: {' '.join(summaries.get(name, [])[:words])}".removesuffix(": ") for name in names)
        if len(text) <= room:
            return text
    return text[: room - 12].rpartition("\n")[0] + "\nand more"


def _executor(door: Door, description: str) -> Json:
    properties = {"name": {"type": "string", "description": "server/tool"}, "arguments": {"type": "object"}}
    return {
        "name": door.value,
        "description": description,
        "inputSchema": {"type": "object", "properties": properties, "required": ["name"]},
        "annotations": {"readOnlyHint": door is Door.READ_ONLY},
        "_meta": _ALWAYS_LOAD,
    }
