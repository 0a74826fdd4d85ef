"""Costs + baseline + limits → pass, fail or incomplete."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from mcp_audit.cost import Cost
from mcp_audit.gate.comparison import Comparison
from mcp_audit.gate.limits import MACHINE_RULE, Limit, Limits
from mcp_audit.rules import FAULT_RULES
from mcp_audit.rules.finding import Finding


@dataclass(frozen=True)
class Check:
    kind: Literal["budget", "max-increase", "max-server", "max-tool", "fail-on"]
    # The server, `server/tool` or rule that was checked.
    subject: str
    actual: int
    allowed: int
    limit: Limit | None = None
    server: str | None = None

    @property
    def holds(self) -> bool:
        return self.actual <= self.allowed


@dataclass(frozen=True)
class Verdict:
    checks: list[Check]
    failing_findings: list[Finding]
    is_complete: bool
    # Optional servers for which the baseline stood in.
    stand_ins: list[str]

    @property
    def breaches_first(self) -> list[Check]:
        return sorted(self.checks, key=lambda check: check.holds)

    def passing(self, found: Sequence[Finding]) -> list[Finding]:
        """Those of the findings that are worth showing besides the ones that fail."""
        failing = {each.identity for each in self.failing_findings}
        return [each for each in found if each.identity not in failing and not each.is_echo]

    @property
    def result(self) -> Literal["pass", "fail", "incomplete"]:
        if not all(check.holds for check in self.checks):
            return "fail"
        return "pass" if self.is_complete else "incomplete"


def judge(
    cost: Cost,
    found: Sequence[Finding],
    comparison: Comparison | None,
    limits: Limits,
    stand_ins: Collection[str],
) -> Verdict:
    """With a baseline, only findings that it lacks can fail the gate."""
    if not cost.servers:
        return Verdict([], [], is_complete=False, stand_ins=[])
    candidates = (
        [*comparison.new_findings, *(each for each in found if each.rule == MACHINE_RULE)] if comparison else found
    )
    matching = {rule: [each for each in candidates if _is_named(each, rule)] for rule in limits.fail_on}
    checks = [*_totals(cost, comparison, limits), *_ceilings(cost, limits)]
    checks += [Check("fail-on", rule, len(findings), 0) for rule, findings in matching.items()]
    is_complete = not any(server.is_unknown for server in cost.servers)
    # Growth cannot be judged against a server that the baseline did not measure.
    is_comparable = comparison is None or not set(comparison.unknown) & {offer.name for offer in cost.offers}
    failing = [each for each in candidates if any(_is_named(each, rule) for rule in limits.fail_on)]
    return Verdict(checks, failing, is_complete and is_comparable, sorted(stand_ins))


def _is_named(finding: Finding, rule: str) -> bool:
    """A severity stands for the faults in the commit that are at least that grave, and a risk for the cut itself."""
    severities = {"error": ("error",), "warning": ("error", "warning")}.get(rule, ())
    is_fault = finding.rule in FAULT_RULES and finding.rule != MACHINE_RULE
    return finding.rule in (rule, rule.replace("-at-risk", "-truncated")) or (
        is_fault and finding.severity in severities
    )


def _totals(cost: Cost, comparison: Comparison | None, limits: Limits) -> Iterator[Check]:
    if limit := limits.budget:
        yield Check("budget", "", cost.up_front.total, limit.tokens(cost.meter.window), limit)
    if comparison and (limit := limits.max_increase):
        yield Check("max-increase", "", comparison.delta, limit.tokens(comparison.totals[0]), limit)


def _ceilings(cost: Cost, limits: Limits) -> Iterator[Check]:
    """Each breach, or else the one that came closest."""
    servers = [(name, name, tokens) for name, tokens in cost.up_front.servers.items()]
    tools = [(f"{tool.server}/{tool.name}", tool.server, cost.meter.tokens(tool)) for tool in cost.tools]
    kind: Literal["max-server", "max-tool"]
    for kind, general, rows in (
        ("max-server", limits.max_server, servers),
        ("max-tool", limits.max_tool, tools),
    ):
        checks = [
            Check(kind, subject, tokens, limit.tokens(cost.meter.window), limit, server)
            for subject, server, tokens in rows
            if (limit := limits.ceilings.get(subject, general))
        ]
        checks.sort(key=lambda check: check.allowed - check.actual)
        yield from [check for check in checks if not check.holds] or checks[:1]
