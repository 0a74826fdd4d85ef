"""The first screen: what this costs, and what to do next."""

from mcp_audit.render import phrases
from mcp_audit.render.terminal import clients, parts
from mcp_audit.render.terminal.screen import Screen, Span
from mcp_audit.report import Audit, Report, ServerRow
from mcp_audit.rules.finding import Finding
from mcp_audit.text import percent, some

_SERVERS, _TOOLS, _FINDINGS, _ADVICE = 15, 3, 4, 2
_BAR_CELLS = 5


def scan(screen: Screen, report: Report, everything: bool) -> None:
    if len(report.audits) > 1:
        clients.summary(screen, report)
    for audit in report.audits:
        parts.header(screen, audit)
        screen.say((phrases.headline(audit), "bold"))
        if audit.cost.offers:
            _servers(screen, audit, None if everything else _SERVERS)
        parts.gaps(screen, audit)
        if off := [server.name for server in audit.unmeasured if not server.is_unknown]:
            screen.say((f"Switched off: {some(off, 10)}", "dim"), hang=2)
        for line in phrases.behind(audit):
            screen.say(line, hang=2)
        if audit.cost.offers:
            _modes(screen, audit)
        parts.findings(screen, "Next", audit.advice, None if everything else _ADVICE)
        parts.findings(screen, "Findings", _one_of_each_first(audit.faults), None if everything else _FINDINGS)
        parts.footer(screen, audit)


def _one_of_each_first(faults: list[Finding]) -> list[Finding]:
    """So that many findings of one rule do not push the other rules off the screen."""
    firsts = {finding.rule: at for at, finding in reversed(list(enumerate(faults)))}
    order = sorted(range(len(faults)), key=lambda at: (faults[at].severity == "info", firsts[faults[at].rule] != at))
    return [faults[at] for at in order]


def _servers(screen: Screen, audit: Audit, most: int | None) -> None:
    rows, cost = audit.rows(), audit.cost
    table = [_server(row) for row in rows[:most]]
    if rest := rows[len(table) :]:
        totals = (
            sum(row.sent for row in rest),
            sum(row.eager for row in rest),
            sum(row.deferred for row in rest),
        )
        table.append(_summary(f"{len(rest):,} more", *totals))
    if cost.eager.overhead or cost.deferred.overhead:
        table.append(_summary("overhead", None, cost.eager.overhead, cost.deferred.overhead))
    header = ("Server", "Tools", "Names", "Descr.", "Schemas", "Instr.", "Eager", "Deferred", "")
    shown = range(9) if screen.width >= 80 else (0, 1, 6, 7)
    alignment = "".join("lrrrrrrrr"[at] for at in shown)
    screen.table([header[at] for at in shown], alignment, ([row[at] for at in shown] for row in table))
    heaviest = [
        f"{parts.label(f'{tool.server}/{tool.name}')} {audit.meter.tokens(tool):,}"
        for tool in audit.heaviest(cost.tools)[:_TOOLS]
    ]
    if heaviest:
        screen.say(("Heaviest: ", "dim"), ", ".join(heaviest), hang=2)


def _server(row: ServerRow) -> list[Span]:
    tools = f"{row.sent:,}" if row.sent == len(row.tools) else f"{row.sent:,}/{len(row.tools):,}"
    figures = (*row.fields[:3], row.instructions, row.eager, row.deferred)
    return [
        parts.label(row.server.name),
        tools,
        *(f"{figure:,}" for figure in figures),
        (_bar(row.share), "cyan"),
    ]


def _summary(name: str, tools: int | None, eager: int, deferred: int) -> list[Span]:
    cells = (name, f"{tools:,}" if tools else "", "", "", "", "", f"{eager:,}", f"{deferred:,}", "")
    return [(cell, "dim") for cell in cells]


def _bar(share: float) -> str:
    halves = round(share * _BAR_CELLS * 2)
    return f"{'█' * (halves // 2) + '▌' * (halves % 2):{_BAR_CELLS}} {share:3.0%}"


def _modes(screen: Screen, audit: Audit) -> None:
    rows = []
    for row in audit.modes():
        saved = percent(row.share_saved) if row.defers else ""
        cells = (
            str(row.mode),
            f"{row.tokens:,}",
            percent(row.share_of_window),
            saved,
            phrases.mode_note(audit, row),
        )
        rows.append([(cell, "bold" if row.is_in_force else "") for cell in cells])
    if screen.width >= 60:
        screen.table(("Mode", "Up front", "Window", "Saved", ""), "nrrrl", rows)
        return
    screen.table(("Mode", "Up front", "Window", "Saved"), "nrrr", (row[:4] for row in rows))
    for name, *_, note in rows:
        if note[0]:
            screen.say(f"{name[0]}: ", note, hang=2)
