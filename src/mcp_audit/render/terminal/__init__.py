"""`--format text`."""

from typing import TextIO

from mcp_audit.render.terminal import change, clients, dry_run, scan, usage
from mcp_audit.render.terminal.screen import Screen
from mcp_audit.report import Report

_VIEWS = {
    "scan": scan.scan,
    "dry-run": dry_run.dry_run,
    "across-clients": clients.across_clients,
    "check": change.change,
    "diff": change.change,
    "usage": usage.usage,
}


def render(report: Report, stream: TextIO | None, everything: bool) -> str:
    screen = Screen(stream)
    if report.audits:
        _VIEWS[report.kind](screen, report, everything)
    else:
        screen.say("No servers were found. Name a config or a saved tool list, or use --stdio or --url.")
    return screen.text()
