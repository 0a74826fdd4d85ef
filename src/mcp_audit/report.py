"""All that a renderer gets."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from mcp_audit import rules
from mcp_audit.clients.base import DEFERRED, EAGER, Mode
from mcp_audit.clients.payload import Offer, Tool
from mcp_audit.cost import Choices, Cost, Meter
from mcp_audit.errors import Exit
from mcp_audit.gate.comparison import Comparison
from mcp_audit.gate.limits import Ignore, is_ignored
from mcp_audit.gate.verdict import Verdict
from mcp_audit.model import Server, Snapshot
from mcp_audit.rules.finding import Finding, command_line
from mcp_audit.tokens.counter import Fields


@dataclass(frozen=True)
class ModeRow:
    mode: Mode
    tokens: int
    overhead: int
    share_of_window: float
    share_saved: float
    defers: bool
    is_projection: bool
    is_in_force: bool


@dataclass(frozen=True)
class ServerRow:
    server: Server
    tools: tuple[Tool, ...]
    sent: int
    fields: Fields
    instructions: int
    eager: int
    deferred: int
    share: float


@dataclass(frozen=True)
class ToolUsage:
    calls: int
    last_used: datetime | None
    result_tokens: int


@dataclass(frozen=True)
class Usage:
    """What the client's history shows. A tool that is missing from `tools` has no evidence either way."""

    tools: Mapping[tuple[str, str], ToolUsage]
    # Tools never called, on servers with enough evidence to say so.
    unused: frozenset[tuple[str, str]]
    conversations: int
    first: datetime | None
    last: datetime | None
    files: int
    unreadable_files: int
    note: str


@dataclass(frozen=True)
class ProviderCount:
    provider: str
    ours: int
    theirs: int | None
    error: str | None = None


@dataclass(frozen=True, eq=False)
class Audit:
    snapshot: Snapshot
    cost: Cost
    findings: list[Finding]
    profile: str = ""
    comparison: Comparison | None = None
    verdict: Verdict | None = None
    usage: Usage | None = None
    provider_count: ProviderCount | None = None
    # What the servers behind each proxy would cost without it.
    behind: Mapping[str, Cost] = field(default_factory=dict)

    @property
    def meter(self) -> Meter:
        return self.cost.meter

    @property
    def faults(self) -> list[Finding]:
        return [each for each in self.findings if each.rule in rules.FAULT_RULES and not each.is_echo]

    @property
    def advice(self) -> list[Finding]:
        return [each for each in self.findings if each.rule not in rules.FAULT_RULES]

    @property
    def is_complete(self) -> bool:
        if self.verdict:
            return self.verdict.is_complete
        has_gaps = (self.comparison and self.comparison.unknown) or (self.provider_count and self.provider_count.error)
        return self.snapshot.is_complete and not has_gaps

    @property
    def has_figures(self) -> bool:
        """False when nothing was measured: the total is then unknown, not zero."""
        return bool(self.cost.offers) or self.snapshot.is_complete

    @property
    def listed_tools(self) -> list[Tool]:
        """Sent or not."""
        return [tool for offer in self.cost.offers for tool in offer.tools]

    @property
    def unmeasured(self) -> list[Server]:
        return [server for server in self.snapshot.servers if server.status != "ok"]

    def modes(self) -> Iterator[ModeRow]:
        cost, meter = self.cost, self.meter
        for mode in (EAGER, DEFERRED, cost.auto_mode):
            bill = cost.bill(mode)
            yield ModeRow(
                mode,
                bill.total,
                bill.overhead,
                share_of_window=bill.total / meter.window,
                share_saved=1 - bill.total / cost.eager.total if cost.eager.total else 0,
                defers=cost.defers(mode),
                is_projection=not meter.client.has_mode(mode, meter.setup),
                is_in_force=mode == cost.mode,
            )

    def rows(self) -> list[ServerRow]:
        """The measured servers, heaviest first."""
        return sorted(map(self._row, self.cost.offers), key=lambda row: -row.eager)

    def _row(self, offer: Offer) -> ServerRow:
        eager, name = self.cost.eager, offer.name
        fields = Fields(*map(sum, zip(*map(self.meter.fields, offer.sent), strict=True)))
        share = eager.servers[name] / (eager.total or 1)
        deferred = self.cost.deferred.servers[name]
        return ServerRow(
            offer.server,
            offer.tools,
            len(offer.sent),
            fields,
            eager.instructions[name],
            eager.servers[name],
            deferred,
            share,
        )

    def heaviest(self, tools: Sequence[Tool]) -> list[Tool]:
        return sorted(tools, key=lambda tool: -self.meter.tokens(tool))

    def dollars_per_thousand_requests(self) -> tuple[float, float] | None:
        """Uncached and cached, in the mode in force."""
        price, tokens = self.meter.model.price, self.cost.up_front.total
        return (tokens * price.uncached / 1000, tokens * price.cached / 1000) if price else None

    def trouble(self, server: Server) -> str:
        """Why a server has no figure, and what to do."""
        if server.status == "needs-auth":
            login = command_line("login", self.snapshot.sources, server, *[server.name][: server.file is not None])
            return f"{server.error}: {login}"
        return server.error or server.reach


@dataclass(frozen=True)
class Report:
    audits: list[Audit]
    kind: Literal["scan", "dry-run", "across-clients", "check", "diff", "usage"] = "scan"

    @property
    def is_complete(self) -> bool:
        return bool(self.audits) and all(audit.is_complete for audit in self.audits)

    @property
    def exit_code(self) -> Exit:
        if any(audit.verdict and audit.verdict.result == "fail" for audit in self.audits):
            return Exit.OVER_BUDGET
        if self.kind == "dry-run":
            return Exit.OK if any(audit.snapshot.servers for audit in self.audits) else Exit.INCOMPLETE
        return Exit.OK if self.is_complete else Exit.INCOMPLETE


def audit(snapshot: Snapshot, choices: Choices, depth: rules.Depth, ignore: Sequence[Ignore] = ()) -> Audit:
    meter = Meter(snapshot, choices)
    cost = meter.cost(snapshot.servers)
    found = rules.findings(cost, snapshot.sources, depth)
    kept = [finding for finding in found if not is_ignored(finding, ignore)]
    behind = {server.name: meter.cost(server.behind) for server in snapshot.servers if server.behind}
    return Audit(snapshot, cost, kept, behind=behind)
