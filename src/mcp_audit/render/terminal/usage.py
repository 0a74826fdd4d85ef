"""`usage` in the terminal."""

from mcp_audit.render import usage_rows
from mcp_audit.render.terminal import parts
from mcp_audit.render.terminal.screen import Screen
from mcp_audit.report import Audit, Report, Usage
from mcp_audit.text import counted

_ROWS = 15


def usage(screen: Screen, report: Report, everything: bool) -> None:
    for audit in report.audits:
        assert audit.usage is not None
        parts.header(screen, audit)
        screen.say(audit.usage.note, hang=2)
        if audit.cost.offers:
            rows = map(_labelled, usage_rows.servers(audit, audit.usage))
            screen.table(("Server", *usage_rows.SERVER_COLUMNS), "lrrrrr", rows)
            _tools(screen, audit, audit.usage, everything)
        parts.gaps(screen, audit)
        parts.findings(screen, "Next", audit.advice, None if everything else _ROWS)


def _tools(screen: Screen, audit: Audit, seen: Usage, everything: bool) -> None:
    rows = usage_rows.tools(audit, seen)
    shown = rows if everything else [row for row in rows[:_ROWS] if row[1] != "0"]
    if shown:
        screen.table(("Tool", *usage_rows.TOOL_COLUMNS), "lrrrr", map(_labelled, shown))
    if rest := len(rows) - len(shown):
        screen.say((f"and {counted(rest, 'other tool')}; --all lists them", "dim"))


def _labelled(row: list[str]) -> list[str]:
    return [parts.label(row[0]), *row[1:]]
