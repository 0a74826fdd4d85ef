"""`usage` in the terminal."""

from mcp_audit.clients.payload import Tool
from mcp_audit.render.terminal import parts
from mcp_audit.render.terminal.screen import Screen
from mcp_audit.report import Audit, Report, ToolUsage, Usage
from mcp_audit.text import counted

_ROWS = 15


def usage(screen: Screen, report: Report, everything: bool) -> None:
    for audit in report.audits:
        assert audit.usage is not None
        parts.header(screen, audit)
        screen.say(audit.usage.note, hang=2)
        if audit.cost.offers:
            _servers(screen, audit, audit.usage)
            _tools(screen, audit, audit.usage, None if everything else _ROWS)
        parts.gaps(screen, audit)
        parts.findings(screen, "Next", audit.advice, None if everything else _ROWS)


def _servers(screen: Screen, audit: Audit, seen: Usage) -> None:
    rows = []
    for row in audit.rows():
        uses = {tool: use for tool in row.tools if tool.is_sent and (use := seen.tools.get((tool.server, tool.name)))}
        idle = [tool for tool, use in uses.items() if not use.calls]
        figures = (
            sum(use.calls for use in uses.values()),
            len(idle),
            sum(map(audit.meter.tokens, idle)),
            sum(use.result_tokens for use in uses.values()),
        )
        rows.append(
            [
                parts.label(row.server.name),
                f"{row.sent:,}",
                *(f"{each:,}" if uses else "unknown" for each in figures),
            ]
        )
    screen.table(("Server", "Tools", "Calls", "Never called", "Their tokens", "Results (est.)"), "lrrrrr", rows)


def _tools(screen: Screen, audit: Audit, seen: Usage, most: int | None) -> None:
    uses: list[tuple[Tool, ToolUsage]] = [
        (tool, use) for tool in audit.cost.tools if (use := seen.tools.get((tool.server, tool.name)))
    ]
    listed = sorted((pair for pair in uses if pair[1].calls or most is None), key=lambda pair: -pair[1].calls)
    rows = [
        (
            parts.label(f"{tool.server}/{tool.name}"),
            f"{use.calls:,}",
            use.last_used.astimezone().strftime("%Y-%m-%d") if use.last_used else "",
            f"{audit.meter.tokens(tool):,}",
            f"{use.result_tokens:,}",
        )
        for tool, use in listed[:most]
    ]
    if rows:
        screen.table(("Tool", "Calls", "Last used", "Definition", "Results (est.)"), "lrrrr", rows)
    if rest := len(uses) - len(rows):
        screen.say((f"and {counted(rest, 'other tool')}; --all lists them", "dim"))
