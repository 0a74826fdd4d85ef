"""Which old servers each new one is compared with."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from mcp_audit.model import Json, Server, Snapshot, tool_name


def pairs(old: Sequence[Snapshot], new: Sequence[Snapshot]) -> list[tuple[Snapshot, Snapshot]]:
    """Each new snapshot with its client's old one. One on each side is a pair, whatever their clients."""
    if len(old) == len(new) == 1:
        return [(_named_alike(old[0], new[0]), new[0])]
    by_client = {each.client: each for each in old}
    return [(by_client.get(each.client, Snapshot(each.client, ())), each) for each in new]


def vanished(old: Sequence[Snapshot], new: Sequence[Snapshot]) -> list[Snapshot]:
    """An empty snapshot for each client that is gone, so that the loss cannot pass unseen."""
    if len(old) == len(new) == 1:
        return []
    present = {each.client for each in new}
    return [Snapshot(each.client, ()) for each in old if each.client not in present]


def _named_alike(old: Snapshot, new: Snapshot) -> Snapshot:
    """A saved list is named after its file, so it is taken as a version of the other side's only server."""
    both = (*old.servers, *new.servers)
    if len(old.servers) == len(new.servers) == 1 and any(map(_is_saved_list, both)):
        return replace(old, servers=(replace(both[0], name=both[1].name),))
    return old


def _is_saved_list(server: Server) -> bool:
    return server.transport is None and server.status == "ok"


def in_order_of(new: Sequence[Server], old: Sequence[Server]) -> list[Server]:
    """The old servers, tools and schema keys in today's order, which can move a count by a token or two."""
    today = {server.name: server for server in new}
    places = {name: at for at, name in enumerate(today)}
    ordered = sorted(old, key=lambda server: places.get(server.name, len(places)))
    return [_reordered(server, today[server.name]) if server.name in today else server for server in ordered]


def _reordered(old: Server, new: Server) -> Server:
    today = {tool_name(tool): tool for tool in new.listing.tools}
    places = {name: at for at, name in enumerate(today)}

    def page(tools: Sequence[Json]) -> tuple[Json, ...]:
        ordered = sorted(tools, key=lambda tool: places.get(tool_name(tool), len(places)))
        return tuple(twin if _is_alike(tool, twin := today.get(tool_name(tool), tool)) else tool for tool in ordered)

    return replace(old, listing=replace(old.listing, pages=tuple(map(page, old.listing.pages))))


def _is_alike(one: Json, other: Json) -> bool:
    return one == other or _without_order(one) == _without_order(other)


def _without_order(value: Any) -> Any:
    """Servers often build `required` and `enum` from sets."""
    if isinstance(value, dict):
        return {key: _without_order(each) for key, each in value.items()}
    if isinstance(value, list):
        return sorted(value) if all(isinstance(each, str) for each in value) else list(map(_without_order, value))
    return value
