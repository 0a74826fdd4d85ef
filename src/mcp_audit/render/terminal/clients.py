"""Several clients side by side."""

from dataclasses import replace

from mcp_audit.render import phrases
from mcp_audit.render.terminal import parts
from mcp_audit.render.terminal.screen import Screen, Span
from mcp_audit.report import Audit, Report
from mcp_audit.rules.finding import Finding
from mcp_audit.text import counted, percent, some

_FINDINGS = 12


def summary(screen: Screen, report: Report) -> None:
    header = ("Client", "Tools", "Eager", "Up front", "Window", "Mode", "Evidence")
    screen.table(header, "lrrrrll", map(_row, report.audits))


def _row(audit: Audit) -> list[Span]:
    cost, total = audit.cost, audit.cost.up_front.total
    figures: list[Span] = ["?", "?", ""]
    if audit.has_figures:
        up_front = f"{total:,}{'' if audit.snapshot.is_complete else '+'}"
        figures = [f"{cost.eager.total:,}", (up_front, "bold"), percent(total / audit.meter.window)]
    return [phrases.title(audit), f"{len(cost.tools):,}", *figures, str(cost.mode), audit.meter.client.evidence]


def across_clients(screen: Screen, report: Report, everything: bool) -> None:
    """One set of servers, as each client would send it."""
    first = report.audits[0]
    screen.heading(f"{counted(len(first.snapshot.servers), 'server')} across {len(report.audits)} clients")
    summary(screen, report)
    parts.gaps(screen, first)
    grouped: dict[tuple[str, str | None, str | None], list[tuple[Audit, Finding]]] = {}
    for audit in report.audits:
        for finding in audit.faults:
            grouped.setdefault(finding.identity, []).append((audit, finding))
    merged = [_merged(group) for group in grouped.values()]
    merged.sort(key=lambda finding: list(parts.COLOURS).index(finding.severity))
    parts.findings(screen, "Findings", merged, None if everything else _FINDINGS)
    screen.blank()
    screen.say(("Each client is counted for its own default model, unless --model names one.", "dim"))


def _merged(group: list[tuple[Audit, Finding]]) -> Finding:
    first, others = group[0][1], [audit.meter.client.title for audit, _ in group[1:]]
    return replace(first, message=f"{first.message}. Also in {some(others, 5)}") if others else first
