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


def in_order_of(models: Sequence[Server], servers: Sequence[Server]) -> list[Server]:
    """The servers, their tools and schema keys in the models' order, which can move a count by a token or two."""
    by_name = {model.name: model for model in models}
    places = {name: at for at, name in enumerate(by_name)}
    ordered = sorted(servers, key=lambda server: places.get(server.name, len(places)))
    return [_reordered(server, by_name[server.name]) if server.name in by_name else server for server in ordered]


def _reordered(server: Server, model: Server) -> Server:
    twins = {tool_name(tool): tool for tool in model.listing.tools}
    places = {name: at for at, name in enumerate(twins)}

    def page(tools: Sequence[Json]) -> tuple[Json, ...]:
        ordered = sorted(tools, key=lambda tool: places.get(tool_name(tool), len(places)))
        return tuple(twin if _is_alike(tool, twin := twins.get(tool_name(tool), tool)) else tool for tool in ordered)

    return replace(server, listing=replace(server.listing, pages=tuple(map(page, server.listing.pages))))


def _is_alike(one: Json, other: Json) -> bool:
    return one == other or _without_order(one) == _without_order(other)


def _without_order(value: Any) -> Any:
    """Servers often build `required` and `enum` from sets."""
    if isinstance(value, dict):
        return {key: _without_order(each) for key, each in value.items()}
    if isinstance(value, list):
        return sorted(value) if all(isinstance(each, str) for each in value) else list(map(_without_order, value))
    return value
