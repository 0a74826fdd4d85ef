"""Pieces that several terminal reports share."""

from collections import Counter
from collections.abc import Sequence

from mcp_audit.render import phrases
from mcp_audit.render.terminal.screen import Screen
from mcp_audit.report import Audit
from mcp_audit.rules.finding import Finding
from mcp_audit.text import excerpt, some

COLOURS = {"error": "red", "warning": "yellow", "info": "cyan"}


def label(name: str) -> str:
    return excerpt(name, 140) or "(no name)"


def header(screen: Screen, audit: Audit) -> None:
    sources = some(list(audit.snapshot.sources))
    screen.heading((phrases.title(audit), "bold cyan"), (f"  {sources}  ", ""), (phrases.setting(audit), "dim"))


def gaps(screen: Screen, audit: Audit) -> None:
    for gap in phrases.gaps(audit):
        screen.say((gap, "yellow"), hang=2)


def findings(screen: Screen, title: str, found: Sequence[Finding], most: int | None) -> None:
    if not found:
        return
    screen.heading(title)
    for finding in found[:most]:
        subject = (f"{label(finding.subject)}  " if finding.subject else "", "bold")
        screen.say((f"{finding.rule}  ", COLOURS[finding.severity]), subject, phrases.sentence(finding), hang=2)
        screen.say((f"→ {finding.fix}", "green"), indent=2, hang=2)
    if rest := Counter(finding.rule for finding in found[len(found[:most]) :]):
        tally = ", ".join(f"{count:,} {rule}" for rule, count in rest.items())
        screen.say((f"Also {tally}. --all lists them.", "dim"), hang=2)


def footer(screen: Screen, audit: Audit) -> None:
    screen.blank()
    if count := phrases.provider_count(audit):
        screen.say(count)
    screen.say((phrases.small_print(audit), "dim"))
