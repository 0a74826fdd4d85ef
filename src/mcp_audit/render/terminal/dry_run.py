"""`--dry-run` in the terminal."""

from mcp_audit.render.terminal import parts
from mcp_audit.render.terminal.screen import Screen
from mcp_audit.report import Report


def dry_run(screen: Screen, report: Report, everything: bool) -> None:
    for audit in report.audits:
        parts.header(screen, audit)
        servers = [each for server in audit.snapshot.servers for each in (server, *server.behind)]
        rows = [
            (
                parts.label(each.name),
                each.transport or "saved",
                each.status,
                "; ".join(filter(None, [each.reach, each.error])),
            )
            for each in servers
        ]
        if rows:
            screen.table(("Server", "Transport", "Status", "Reached by"), "lnnl", rows)
        else:
            parts.gaps(screen, audit)
        parts.findings(screen, "Findings", [each for each in audit.faults if each.rule == "variable-unresolved"], None)
    screen.blank()
    screen.say(("Nothing was started or contacted.", "dim"))
