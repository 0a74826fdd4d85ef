"""The proxy's tools: finding a tool, deciding whether this door may run it, and running it."""

import asyncio
from collections.abc import Callable, Collection, Mapping
from functools import cached_property
from typing import Any

from pydantic_core import to_json

from mcp_audit.errors import AuditError
from mcp_audit.model import Json, Server, dig, mapping, string, tool_name
from mcp_audit.proxy import finder
from mcp_audit.proxy.calls import Caller
from mcp_audit.proxy.fleet import Fleet
from mcp_audit.proxy.upstream import CallError, Upstream
from mcp_audit.redact import MASK
from mcp_audit.schema.validate import argument_checker
from mcp_audit.shrink import facade
from mcp_audit.shrink.facade import Door, Route
from mcp_audit.text import compact_json, excerpt, some

# Keys of `_meta` that belong to one hop.
_HOP_KEYS = ("progressToken", "io.modelcontextprotocol/")
_SCHEMA_BYTES = 16_000
_MOST_FAULTS = 10
# How long after the start a search waits for servers that no catalog remembers.
_SEARCH_PATIENCE = 10


class View:
    """Everything derived from the upstreams' listings. It is replaced whenever one of them changes."""

    def __init__(self, servers: Mapping[str, Server], pinned: Collection[str], is_semantic: bool) -> None:
        self._names = list(servers)
        self.routes = facade.routes(list(servers.values()), pinned)
        self.own = {route.own_name: route for route in self.routes.values() if route.door is Door.OWN}
        self._is_semantic = is_semantic
        self._checkers: dict[Route, Callable[[Any], list[str]]] = {}

    @cached_property
    def definitions(self) -> list[Json]:
        return facade.definitions(self._names, self.routes.values())

    @cached_property
    def ranker(self) -> asyncio.Future[finder.Ranker]:
        return asyncio.ensure_future(asyncio.to_thread(finder.ranker, self.routes, self._is_semantic))

    def faults(self, route: Route, arguments: Any) -> list[str]:
        if not isinstance(arguments, dict):
            return ["arguments: must be an object"]
        try:
            to_json(arguments)  # as the SDK will, where a failure would cost the whole connection
        except ValueError:
            return ["arguments: they hold half a surrogate pair, or nest too deeply to be sent"]
        if route not in self._checkers:
            schema = route.tool.get("inputSchema")
            # A masked enum or pattern would refuse the very value that the server expects.
            self._checkers[route] = argument_checker({} if MASK in compact_json(schema) else schema)
        return self._checkers[route](arguments)


class Router:
    def __init__(self, fleet: Fleet, pinned: Collection[str], is_semantic: bool) -> None:
        self._fleet = fleet
        self._pinned = pinned
        self._is_semantic = is_semantic
        self._introduced: set[str] = set()
        self._views: dict[int, View] = {}

    @property
    def view(self) -> View:
        if (edition := self._fleet.edition) not in self._views:
            self._views = {edition: View(self._fleet.servers, self._pinned, self._is_semantic)}
        return self._views[edition]

    async def call(self, params: Json, caller: Caller) -> Json:
        name, arguments = string(params.get("name")), params.get("arguments")
        try:
            if name == facade.SEARCH:
                return await self._search(mapping(arguments))
            if name in (Door.GENERAL.value, Door.READ_ONLY.value):
                return await self._execute(Door(name), *_unwrapped(mapping(arguments)), params, caller)
            return await self._execute(Door.OWN, await self._id_of_own(name), arguments, params, caller)
        except (CallError, AuditError) as error:
            return _text(str(error)) | {"isError": True}

    async def _search(self, arguments: Json) -> Json:
        query, limit = arguments.get("query"), arguments.get("limit")
        if not isinstance(query, str):
            raise CallError("query is required: a few words on what you want to do.")
        wanted = limit if isinstance(limit, int | float) and limit >= 1 else facade.DEFAULT_RESULTS
        # Naming a server is how the model asks again: for one that was down, or for instructions that it has lost.
        self._fleet.catalogue([query.strip()])
        self._introduced.discard(query.strip())
        await self._fleet.catalogued(_SEARCH_PATIENCE)
        view = self.view
        found = (await asyncio.shield(view.ranker)).search(query, min(int(wanted), finder.MOST_RESULTS))
        matches = [view.routes[name] for name in found]
        return _text(compact_json(finder.answer(matches, self._fleet.servers, self._introduced)))

    async def _id_of_own(self, name: str) -> str:
        if name not in self.view.own:
            await self._fleet.catalogued(_SEARCH_PATIENCE)
        if name not in self.view.own:
            raise CallError(
                f'There is no tool "{excerpt(name, 200)}". Find tools with search_tools; run them with execute_tool.'
            )
        return self.view.own[name].id

    async def _execute(self, door: Door, name: str, arguments: Any, params: Json, caller: Caller) -> Json:
        upstream = self._owner(name)
        with upstream.serving(caller):
            # The checks below never rest on a remembered listing.
            if not await upstream.refresh() and door is Door.READ_ONLY:
                raise CallError(f"{upstream.server.name} changed its tools and would not list them. Use execute_tool.")
            route = self.view.routes.get(name)
            if route is None or route.server != upstream.server.name:
                raise self._not_found(name)
            _require_door(route, door)
            arguments = {} if arguments is None else arguments
            if faults := self.view.faults(route, arguments) or _misplaced(route, door, params, arguments):
                raise _wrong_arguments(route, faults)
            return await upstream.call({"name": tool_name(route.tool), "arguments": arguments} | _meta(params), caller)

    def _owner(self, name: str) -> Upstream:
        """The server of a known tool, or the one that may have gained it since its last listing."""
        upstreams = self._fleet.upstreams
        if route := self.view.routes.get(name):
            return upstreams[route.server]
        owner = max((server for server in upstreams if name.startswith(f"{server}/")), key=len, default=None)
        if owner is None or upstreams[owner].server.filter.hides(name.removeprefix(f"{owner}/")):
            raise self._not_found(name)
        return upstreams[owner]

    def _not_found(self, name: str) -> CallError:
        bare = name.rpartition("/")[2]
        namesakes = [route.id for route in self.view.routes.values() if tool_name(route.tool) == bare]
        advice = f"Did you mean {some(namesakes)}?" if namesakes else "Use a server/tool name from search_tools."
        return CallError(f'There is no tool "{excerpt(name, 200)}". {advice}')


def _unwrapped(wrapper: Json) -> tuple[str, Any]:
    """The name and arguments that an executor was given."""
    if not isinstance(name := wrapper.get("name"), str):
        raise CallError("name is required: a server/tool name from search_tools.")
    # Running the tool without them could do something else than the model meant.
    if "arguments" not in wrapper and (strays := [key for key in wrapper if key != "name"]):
        raise CallError(f'Nothing was called. Put {excerpt(some(strays), 200)} inside "arguments".')
    return name, wrapper.get("arguments")


def _misplaced(route: Route, door: Door, params: Json, arguments: Json) -> list[str]:
    """The tool's parameters that an executor was given beside its arguments."""
    if door is Door.OWN:
        return []
    beside = params["arguments"].keys() - {"name", "arguments", *arguments}
    parameters = mapping(dig(route.tool, "inputSchema", "properties"))
    return [f'{name}: belongs inside "arguments"' for name in parameters if name in beside]


def _require_door(route: Route, door: Door) -> None:
    if route.door is Door.OWN and door is not Door.OWN:
        raise CallError(f"{route.id} has a permission of its own. Call the tool {route.own_name} directly.")
    if door is Door.READ_ONLY and route.door is not Door.READ_ONLY:
        raise CallError(f"{route.id} cannot run as read-only. Run it with execute_tool.")


def _wrong_arguments(route: Route, faults: list[str]) -> CallError:
    listed = "; ".join(excerpt(fault, 300) for fault in faults[:_MOST_FAULTS])
    schema = compact_json(finder.schema_within(route, _SCHEMA_BYTES))
    return CallError(f"{route.id} was not called. {listed}\nSchema: {schema}")


def _meta(params: Json) -> Json:
    meta = {key: value for key, value in mapping(params.get("_meta")).items() if not key.startswith(_HOP_KEYS)}
    return {"_meta": meta} if meta else {}


def _text(text: str) -> Json:
    # Some clients drop a whole message over one lone surrogate.
    return {"content": [{"type": "text", "text": text.encode(errors="backslashreplace").decode()}]}
