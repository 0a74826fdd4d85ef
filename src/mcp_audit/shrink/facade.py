"""What the lazy proxy shows a client in place of the servers behind it."""

import hashlib
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import Enum
from fnmatch import fnmatchcase

from mcp_audit.clients.claude_code.settings import OLD_LIMIT
from mcp_audit.clients.javascript import is_app_only
from mcp_audit.model import Json, Listing, Permission, Server, is_read_only, mapping, tool_name
from mcp_audit.text import first_units, identifier, units, utf8

NAME = "mcp-audit"
PROJECT_NAME = f"{NAME}-project"
SEARCH = "search_tools"
DEFAULT_RESULTS = 5
# Model APIs take 64 characters, and the client puts as much as this in front.
_LONGEST_NAME = 64 - len(f"mcp__{PROJECT_NAME}__")
_DIGEST_LENGTH = 8
_WORDS_PER_SERVER = 4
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
        """Legal and unique. It depends on no other tool, so a client's rule can never pass to one."""
        name = f"{self.server}__{tool_name(self.tool)}"
        if name == identifier(name) and len(name) <= _LONGEST_NAME and name.partition("__")[0] == self.server:
            return name
        digest = hashlib.sha256(utf8(f"{self.server}\0{tool_name(self.tool)}")).hexdigest()[:_DIGEST_LENGTH]
        # With no double underscore left, it cannot equal a plain name.
        return re.sub("_+", "_", f"{identifier(name)[: _LONGEST_NAME - _DIGEST_LENGTH - 1]}_{digest}")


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
    if is_pinned or (rule is not None and not _covers_every_tool(rule, server)):
        return Route(server.name, tool, Door.OWN, rule)
    must_ask = rule is not None and rule.action == "ask"
    return Route(server.name, tool, Door.READ_ONLY if is_read_only(tool) and not must_ask else Door.GENERAL, rule)


def _covers_every_tool(rule: Permission, server: Server) -> bool:
    return rule.pattern.endswith("*") and fnmatchcase(server.filter.prefix, rule.pattern)


def definitions(server_names: Sequence[str], reachable: Collection[Route]) -> list[Json]:
    tools = [
        _search_tool(server_names, reachable),
        _executor(Door.GENERAL, "Run a tool that search_tools found."),
    ]
    if any(route.door is Door.READ_ONLY for route in reachable):
        tools.append(_executor(Door.READ_ONLY, "Run a found tool marked readOnly. Prefer this for those."))
    return tools + [_first_class(route) for route in reachable if route.door is Door.OWN]


def _first_class(route: Route) -> Json:
    # Clients refuse a whole list over one schema that is not an object's, and ours stands for every server.
    schema = mapping(route.tool.get("inputSchema")) | {"type": "object"}
    fields = {key: value for key, value in route.tool.items() if value is not None}
    return fields | {"name": route.own_name, "inputSchema": schema}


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

    summaries = summarise(by_server(reachable), _WORDS_PER_SERVER)
    for words in range(_WORDS_PER_SERVER, -1, -1):
        lines = [f"{name}: {' '.join(summaries.get(name, [])[:words])}".removesuffix(": ") for name in names]
        if units(text := "\n".join(lines)) <= room:
            return text
    ending = "\nand more"
    return first_units(text, room - len(ending)).rpartition("\n")[0] + ending


def _executor(door: Door, description: str) -> Json:
    properties = {"name": {"type": "string", "description": "server/tool"}, "arguments": {"type": "object"}}
    return {
        "name": door.value,
        "description": description,
        "inputSchema": {"type": "object", "properties": properties, "required": ["name"]},
        "annotations": {"readOnlyHint": door is Door.READ_ONLY},
        "_meta": _ALWAYS_LOAD,
    }
