"""`check` and `diff` in the terminal."""

from mcp_audit.gate.comparison import Change, Comparison
from mcp_audit.gate.verdict import Verdict
from mcp_audit.render import phrases
from mcp_audit.render.terminal import parts
from mcp_audit.render.terminal.screen import Screen, Span
from mcp_audit.report import Audit, Report

_ROWS, _FEW = 15, 5


def change(screen: Screen, report: Report, everything: bool) -> None:
    if report.kind == "check":
        screen.heading((phrases.verdict(report), "bold red" if report.exit_code else "bold green"))
    for audit in report.audits:
        _audit(screen, audit, everything)
    failed = (audit for audit in report.audits if audit.verdict and audit.verdict.result == "fail")
    if any(audit.comparison and not audit.comparison.is_unchanged for audit in failed):
        screen.blank()
        screen.say(
            "If the change is intended, run mcp-audit check --update-baseline, and raise any ceiling that it passes."
        )


def _audit(screen: Screen, audit: Audit, everything: bool) -> None:
    comparison, verdict, most = audit.comparison, audit.verdict, None if everything else _ROWS
    parts.header(screen, audit)
    if comparison:
        screen.say(f"{phrases.change(comparison)}, against {comparison.label}", hang=2)
    else:
        screen.say(f"{phrases.headline(audit)} Mode: {audit.cost.mode}.", hang=2)
    if verdict:
        _checks(screen, verdict, most)
    parts.gaps(screen, audit)
    if comparison:
        _tables(screen, comparison, most)
    elif verdict and verdict.result == "fail":
        tools = audit.heaviest(audit.cost.tools)[:_FEW]
        rows = [(parts.label(f"{tool.server}/{tool.name}"), f"{audit.meter.tokens(tool):,}") for tool in tools]
        screen.table(("Heaviest tools", "Tokens"), "lr", rows)
    new = [each for each in comparison.new_findings if not each.is_echo] if comparison else []
    if verdict:
        parts.findings(screen, "Findings that fail the gate", verdict.failing_findings, most)
    parts.findings(screen, "New findings", verdict.passing(new) if verdict else new, None if everything else _FEW)


def _checks(screen: Screen, verdict: Verdict, most: int | None) -> None:
    # A limit that holds for the measured servers may not hold for all.
    holds = ("ok    ", "green") if verdict.is_complete else ("?     ", "yellow")
    for check in verdict.breaches_first[:most]:
        screen.say(holds if check.holds else ("FAIL  ", "bold red"), phrases.check(check), hang=6)
    _rest(screen, len(verdict.checks), most)


def _rest(screen: Screen, count: int, most: int | None) -> None:
    if most is not None and count > most:
        screen.say((f"and {count - most:,} more; --all lists them", "dim"))


def _tables(screen: Screen, comparison: Comparison, most: int | None) -> None:
    for noun, changes in (("Server", comparison.servers), ("Tool", comparison.tools)):
        if changes:
            screen.table((noun, "Before", "After", "Change", ""), "lrrrl", map(_row, changes[:most]))
            _rest(screen, len(changes), most)
    if overhead := phrases.overhead(comparison):
        screen.say(overhead, hang=2)
    screen.say((phrases.unchanged(comparison), "dim"))


def _row(each: Change) -> list[Span]:
    delta = (phrases.signed(each.delta), "red" if each.delta > 0 else "green")
    note = phrases.fields(each) or (each.kind if each.kind in ("added", "removed") else "")
    return [
        parts.label(each.subject),
        phrases.tokens_or_dash(each.before),
        phrases.tokens_or_dash(each.after),
        delta,
        note,
    ]
