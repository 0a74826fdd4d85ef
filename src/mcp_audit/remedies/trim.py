"""Choosing tools and servers to switch off, and the edits that do it."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

from mcp_audit.config.loading import Source
from mcp_audit.config.machine import Machine
from mcp_audit.cost import Cost, Meter
from mcp_audit.errors import AuditError
from mcp_audit.model import Server, Snapshot
from mcp_audit.remedies import switches
from mcp_audit.remedies.proposal import Placed, Proposal, file_edits, with_drafts
from mcp_audit.report import Usage
from mcp_audit.rules.finding import command_line
from mcp_audit.text import counted, some

# Tool names by server. None stands for the whole server.
Selection = Mapping[str, Collection[str] | None]


def selection_of(tools: Collection[tuple[str, str]], cost: Cost) -> dict[str, Collection[str] | None]:
    """A server that would lose every tool goes whole, and takes its instructions with it."""
    chosen = set(tools)
    names = {offer: [tool.name for tool in offer.sent if (tool.server, tool.name) in chosen] for offer in cost.offers}
    return {offer.name: own if len(own) < len(offer.sent) else None for offer, own in names.items() if own}


def least_used_within(budget: int, cost: Cost, usage: Usage, already: Selection) -> Selection:
    """The least used go first, and of those the heaviest. Tools without evidence go after those never called."""

    def calls(server: str, name: str) -> float:
        return use.calls if (use := usage.tools.get((server, name))) else 0.5

    order = sorted(cost.tools, key=lambda tool: (calls(tool.server, tool.name), -cost.meter.tokens(tool)))
    named = [(server, name) for server, names in already.items() for name in names or ()]
    whole = {server: None for server, names in already.items() if names is None}

    def first(count: int) -> Selection:
        return selection_of(named + [(tool.server, tool.name) for tool in order[:count]], cost) | whole

    def fits(count: int) -> bool:
        return cost.meter.cost(_without(cost.servers, first(count))).up_front.total <= budget

    count = 0 if fits(0) else bisect_left(range(len(order) + 1), True, key=fits)
    if count > len(order):
        raise AuditError(f"No choice of tools gets the cost down to {budget:,} tokens.", "Raise the budget.")
    return first(count)


def _without(servers: Collection[Server], selection: Selection) -> list[Server]:
    def trimmed(server: Server) -> Server:
        if (names := selection[server.name]) is None:
            return replace(server, status="disabled")
        return replace(server, filter=replace(server.filter, exclude=server.filter.exclude | set(names)))

    return [trimmed(server) if server.name in selection else server for server in servers]


def propose(
    source: Source,
    snapshot: Snapshot,
    cost: Cost,
    selection: Selection,
    machine: Machine,
    reread: Callable[[Machine], Source],
) -> Proposal:
    changes: list[Placed] = []
    by_hand: dict[str, Collection[str] | None] = {}
    notes = []
    for name, tools in selection.items():
        own = _changes(source, cost, name, tools, machine)
        changes += own
        by_hand |= {} if own else {name: tools}
        what = (
            f"the server {name}"
            if tools is None
            else f"{counted(len(tools), 'tool')} of {name}: {some(list(tools), 40)}"
        )
        notes.append(f"Switch off {what}" if own else f"In {switches.where_to_click(source.client)}, switch off {what}")
    if by_hand:
        server = next(server for server in cost.servers if server.name in by_hand)
        install = command_line("proxy", snapshot.sources, server, "--install")
        notes.append(
            f"{cost.meter.client.title}'s file has no key for that. Or let the lazy proxy defer them: {install}"
        )
    edits = file_edits(changes, machine)
    after = _recount(reread(with_drafts(machine, edits)), snapshot, cost.meter, by_hand)
    _require_effect(selection, after)
    return Proposal(edits, cost, after, notes)


def _changes(source: Source, cost: Cost, name: str, tools: Collection[str] | None, machine: Machine) -> list[Placed]:
    assert source.dialect is not None and source.root is not None
    spec = next(spec for spec in source.specs if spec.server.name == name)
    if tools is None:
        return switches.server_off(spec, source.dialect, source.root, machine)
    server = next(server for server in cost.servers if server.name == name)
    return switches.tools_off(spec, server, list(tools), source.dialect, source.root, machine)


def _recount(edited: Source, snapshot: Snapshot, meter: Meter, by_hand: Selection) -> Cost:
    measured = {server.name: server for server in snapshot.servers}
    servers = [
        spec.server
        if spec.server.status == "disabled"
        else replace(measured[spec.server.name], filter=spec.server.filter)
        for spec in edited.specs
    ]
    return meter.cost(_without(servers, by_hand))


def _require_effect(selection: Selection, after: Cost) -> None:
    for tool in after.tools:
        if tool.server in selection and tool.name in (selection[tool.server] or [tool.name]):
            raise AuditError(
                f"{tool.server}/{tool.name} would stay on: another setting overrides the edit.",
                "Switch it off in the file of highest precedence. Nothing was written.",
            )
