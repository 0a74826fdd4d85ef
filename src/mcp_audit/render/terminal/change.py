"""`check` and `diff` in the terminal."""

from mcp_audit.gate.comparison import Change, Comparison
from mcp_audit.render import phrases
from mcp_audit.render.terminal import parts
from mcp_audit.render.terminal.screen import Screen, Span
from mcp_audit.report import Audit, Report

_ROWS, _FINDINGS = 15, 5


def change(screen: Screen, report: Report, everything: bool) -> None:
    if report.kind == "check":
        screen.heading((phrases.verdict(report), "bold red" if report.exit_code else "bold green"))
    for audit in report.audits:
        parts.header(screen, audit)
        comparison, verdict = audit.comparison, audit.verdict
        screen.say(
            f"{phrases.change(comparison)}, against {comparison.label}" if comparison else _total(audit),
            hang=2,
        )
        for check in (verdict.checks if verdict else [])[: None if everything else 4 * _ROWS]:
            screen.say(("ok    ", "green") if check.holds else ("FAIL  ", "bold red"), phrases.check(check), hang=6)
        parts.gaps(screen, audit)
        if comparison:
            _tables(screen, comparison, None if everything else _ROWS)
        elif verdict and verdict.result == "fail":
            tools = audit.heaviest(audit.cost.tools)[:_FINDINGS]
            rows = [(parts.label(f"{tool.server}/{tool.name}"), f"{audit.meter.tokens(tool):,}") for tool in tools]
            screen.table(("Heaviest tools", "Tokens"), "lr", rows)
        failing = verdict.failing_findings if verdict else []
        parts.findings(screen, "Findings that fail the gate", failing, None if everything else _ROWS)
        new = [each for each in comparison.new_findings if not each.is_echo] if comparison else []
        named = {each.identity for each in failing}
        parts.findings(
            screen,
            "New findings",
            [each for each in new if each.identity not in named],
            None if everything else _FINDINGS,
        )
    if any(audit.verdict and audit.verdict.result == "fail" and audit.comparison for audit in report.audits):
        screen.blank()
        screen.say(
            "If the change is intended, run mcp-audit check --update-baseline, and raise any ceiling that it passes."
        )


def _total(audit: Audit) -> str:
    return f"{phrases.headline(audit)} ({audit.cost.mode})"


def _tables(screen: Screen, comparison: Comparison, most: int | None) -> None:
    for noun, changes in (("Server", comparison.servers), ("Tool", comparison.tools)):
        if changes:
            screen.table((noun, "Before", "After", "Change", ""), "lrrrl", map(_row, changes[:most]))
            if rest := len(changes[len(changes[:most]) :]):
                screen.say((f"and {rest:,} more; --all lists them", "dim"))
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
