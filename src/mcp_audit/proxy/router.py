"""The proxy's tools: finding a tool, deciding whether this door may run it, and running it."""

import asyncio
from collections.abc import Callable, Collection, Mapping
from functools import cached_property
from typing import Any

from mcp_audit.model import Json, Server, mapping, string, tool_name
from mcp_audit.proxy import finder
from mcp_audit.proxy.calls import Caller
from mcp_audit.proxy.upstream import Upstream, UpstreamError
from mcp_audit.schema.validate import argument_checker
from mcp_audit.shrink import facade
from mcp_audit.shrink.facade import Door, Route
from mcp_audit.shrink.slim import slim_tool
from mcp_audit.text import compact_json, excerpt

# Keys of `_meta` that belong to one hop.
_HOP_KEYS = ("progressToken", "io.modelcontextprotocol/")


class View:
    """Everything derived from the upstreams' listings. It is replaced whenever one of them changes."""

    def __init__(self, servers: Collection[Server], pinned: Collection[str], is_semantic: bool) -> None:
        self.servers = {server.name: server for server in servers}
        self.routes = facade.routes(list(servers), pinned)
        self.own = {route.own_name: route for route in self.routes.values() if route.door is Door.OWN}
        self._is_semantic = is_semantic
        self._checkers: dict[Route, Callable[[Any], list[str]]] = {}

    @cached_property
    def definitions(self) -> list[Json]:
        return facade.definitions(list(self.servers), self.routes.values())

    @cached_property
    def ranker(self) -> asyncio.Future[finder.Ranker]:
        return asyncio.ensure_future(asyncio.to_thread(finder.ranker, self.routes, self._is_semantic))

    def faults(self, route: Route, arguments: Any) -> list[str]:
        if route not in self._checkers:
            self._checkers[route] = argument_checker(route.tool.get("inputSchema"))
        return self._checkers[route](arguments)


class Router:
    def __init__(self, upstreams: Mapping[str, Upstream], pinned: Collection[str], is_semantic: bool) -> None:
        self._upstreams = upstreams
        self._pinned = pinned
        self._is_semantic = is_semantic
        self._introduced: set[str] = set()
        self._view: View | None = None

    @property
    def view(self) -> View:
        if self._view is None:
            self._view = View([each.server for each in self._upstreams.values()], self._pinned, self._is_semantic)
        return self._view

    def forget_view(self) -> None:
        self._view = None

    async def call(self, params: Json, caller: Caller) -> Json:
        name, arguments = string(params.get("name")), mapping(params.get("arguments"))
        meta = {key: value for key, value in mapping(params.get("_meta")).items() if not key.startswith(_HOP_KEYS)}
        try:
            if name == facade.SEARCH:
                return await self._search(arguments)
            if name in (Door.GENERAL.value, Door.READ_ONLY.value):
                return await self._execute(
                    Door(name), string(arguments.get("name")), arguments.get("arguments"), meta, caller
                )
            if name in self.view.own:
                return await self._execute(Door.OWN, self.view.own[name].id, arguments, meta, caller)
            raise UpstreamError(
                f"There is no tool {name}. Find tools with search_tools, and run them with execute_tool."
            )
        except UpstreamError as error:
            return _text(str(error)) | {"isError": True}

    async def _search(self, arguments: Json) -> Json:
        query, limit = arguments.get("query"), arguments.get("limit")
        if not isinstance(query, str):
            raise UpstreamError("query is required: a few words on what you want to do.")
        wanted = limit if isinstance(limit, int | float) and limit >= 1 else facade.DEFAULT_RESULTS
        view = self.view
        found = (await asyncio.shield(view.ranker)).search(query, min(int(wanted), finder.MOST_RESULTS))
        # The model may have lost them since, and naming the server is how it asks again.
        self._introduced.discard(query.strip())
        reply = finder.answer([view.routes[name] for name in found], view.servers, self._introduced)
        if down := [each.server for each in self._upstreams.values() if each.server.is_unknown]:
            reply["unavailable"] = {each.name: excerpt(each.error or "still starting", 120) for each in down[:5]}
        return _text(compact_json(reply))

    async def _execute(self, door: Door, name: str, arguments: Any, meta: Json, caller: Caller) -> Json:
        owners = [server for server in self._upstreams if name.startswith(f"{server}/")]
        upstream = self._upstreams[max(owners, key=len)] if owners else None
        if upstream is None or upstream.server.filter.hides(name[len(upstream.server.name) + 1 :]):
            raise _not_found(name)
        # Connecting refreshes the listing, so the checks below never rest on a remembered one.
        await upstream.prepare()
        if (route := self.view.routes.get(name)) is None:
            raise _not_found(name)
        _require_door(route, door)
        arguments = {} if arguments is None else arguments
        if (
            faults := self.view.faults(route, arguments)
            if isinstance(arguments, dict)
            else ["arguments: must be an object"]
        ):
            schema = compact_json(slim_tool(route.tool)[0].get("inputSchema"))
            raise UpstreamError(
                f"{name} was not called. {'; '.join(excerpt(each, 300) for each in faults[:10])}\nSchema: {schema}"
            )
        request = {"name": tool_name(route.tool), "arguments": arguments} | ({"_meta": meta} if meta else {})
        return await self._upstreams[route.server].call(request, caller)


def _require_door(route: Route, door: Door) -> None:
    if route.door is Door.OWN and door is not Door.OWN:
        raise UpstreamError(f"{route.id} has a permission of its own. Call the tool {route.own_name} directly.")
    if door is Door.READ_ONLY and route.door is not Door.READ_ONLY:
        raise UpstreamError(f"{route.id} is not marked read-only. Run it with execute_tool.")


def _not_found(name: str) -> UpstreamError:
    return UpstreamError(f'There is no tool "{name}". Use a name of the form server/tool from search_tools.')


def _text(text: str) -> Json:
    return {"content": [{"type": "text", "text": text}]}
