"""What changed between two sets of servers, both counted with today's code."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from mcp_audit import rules
from mcp_audit.cost import Cost, Meter
from mcp_audit.gate.limits import MACHINE_RULE, Ignore, is_ignored
from mcp_audit.model import Server
from mcp_audit.rules.finding import Finding
from mcp_audit.tokens.counter import Fields


@dataclass(frozen=True)
class Change:
    """Tokens before and after; None where it was not there."""

    server: str
    tool: str | None
    before: int | None
    after: int | None
    # The change in each field that changed, largest first.
    fields: dict[str, int]

    @property
    def delta(self) -> int:
        return (self.after or 0) - (self.before or 0)

    @property
    def subject(self) -> str:
        return self.server if self.tool is None else f"{self.server}/{self.tool}"

    @property
    def kind(self) -> str:
        if self.before is None or self.after is None:
            return "added" if self.before is None else "removed"
        return "grown" if self.delta > 0 else "shrunk" if self.delta < 0 else "changed"


@dataclass(frozen=True)
class Comparison:
    label: str
    before: Cost
    after: Cost
    servers: list[Change]
    tools: list[Change]
    unchanged_servers: int
    unchanged_tools: int
    new_findings: list[Finding]
    fixed_findings: int
    # Not measured on one side. Each is taken as unchanged, never as a saving.
    unknown: list[str]

    @property
    def totals(self) -> tuple[int, int]:
        return self.before.up_front.total, self.after.up_front.total

    @property
    def delta(self) -> int:
        return self.totals[1] - self.totals[0]

    @property
    def overhead(self) -> Change:
        """What no one server pays for."""
        return Change("overhead", None, self.before.up_front.overhead, self.after.up_front.overhead, {})

    @property
    def is_unchanged(self) -> bool:
        return not (self.delta or self.servers or self.tools or self.new_findings or self.fixed_findings)


def _standing_in(servers: Sequence[Server], others: Sequence[Server]) -> list[Server]:
    """The servers, with each unmeasured one replaced by its measured namesake among the others."""
    measured = {other.name: other for other in others if other.status == "ok"}
    return [measured.get(server.name, server) if server.is_unknown else server for server in servers]


def compare(
    label: str,
    old: Sequence[Server],
    old_meter: Meter,
    new: Cost,
    found: Sequence[Finding],
    depth: rules.Depth,
    ignore: Sequence[Ignore],
) -> Comparison:
    before = old_meter.cost(_standing_in(old, new.servers))
    after = new.meter.cost(_standing_in(new.servers, old)) if any(each.is_unknown for each in new.servers) else new
    unknown = dict.fromkeys(server.name for server in (*new.servers, *old) if server.is_unknown)
    servers, tools = _server_changes(before, after), _tool_changes(before, after)
    was = _by_identity(each for each in rules.findings(before, (), depth) if not is_ignored(each, ignore))
    now = _by_identity(found)
    return Comparison(
        label,
        before,
        after,
        servers=_largest_first(servers),
        tools=_largest_first(tools),
        unchanged_servers=sum(_is_unchanged(each) and each.server not in unknown for each in servers),
        unchanged_tools=sum(_is_unchanged(each) and each.server not in unknown for each in tools),
        new_findings=[each for each in found if each.identity in now and each.identity not in was],
        fixed_findings=sum(not (was[key].is_echo or was[key].server in unknown) for key in was.keys() - now.keys()),
        unknown=list(unknown),
    )


def _by_identity(found: Iterable[Finding]) -> dict[tuple[str, str | None, str | None], Finding]:
    return {finding.identity: finding for finding in found if finding.rule != MACHINE_RULE}


def _is_unchanged(change: Change) -> bool:
    return change.before == change.after and not change.fields


def _largest_first(changes: list[Change]) -> list[Change]:
    return sorted((each for each in changes if not _is_unchanged(each)), key=lambda each: (-each.delta, each.subject))


def _server_changes(before: Cost, after: Cost) -> list[Change]:
    old, new = before.up_front, after.up_front
    changes = []
    for name in old.servers | new.servers:
        grown = new.instructions.get(name, 0) - old.instructions.get(name, 0)
        fields = {"instructions": grown} if grown and name in old.servers and name in new.servers else {}
        changes.append(Change(name, None, old.servers.get(name), new.servers.get(name), fields))
    return changes


def _tool_fields(cost: Cost) -> dict[tuple[str, str], Fields]:
    found: dict[tuple[str, str], Fields] = {}
    for tool in cost.tools:
        fields, twin = cost.meter.fields(tool), found.get((tool.server, tool.name))
        found[tool.server, tool.name] = Fields(*map(sum, zip(fields, twin, strict=True))) if twin else fields
    return found


def _tool_changes(before: Cost, after: Cost) -> list[Change]:
    old, new = _tool_fields(before), _tool_fields(after)
    changes = []
    for key in old | new:
        was, now = old.get(key), new.get(key)
        deltas = [(name, b - a) for name, a, b in zip(Fields._fields, was, now, strict=True)] if was and now else []
        fields = {name: delta for name, delta in sorted(deltas, key=lambda pair: -abs(pair[1])) if delta}
        changes.append(Change(*key, None if was is None else sum(was), None if now is None else sum(now), fields))
    return changes
