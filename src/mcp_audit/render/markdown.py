"""`--format markdown`: a pull-request comment. Text from servers can never be markup, a link or a mention."""

import re
from collections.abc import Iterator, Sequence

from mcp_audit.gate.comparison import Change, Comparison
from mcp_audit.render import phrases
from mcp_audit.report import Audit, Report
from mcp_audit.rules.finding import Finding
from mcp_audit.text import counted, excerpt, inert, utf8

MARKER = "<!-- mcp-audit -->"
QUIET_MARKER = "<!-- mcp-audit: nothing to report -->"
_MOST_BYTES = 60_000  # GitHub refuses a comment of more than 65,536 characters
_OPEN_ROWS = 10
_BREAK = "\u2060"


def code(text: str) -> str:
    text = inert(excerpt(text, 120)) or "(no name)"
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if "`" in text else f"{fence}{text}{fence}"


def prose(text: str) -> str:
    # GitHub finds mentions, issue numbers and addresses after rendering, so escaping alone won't do.
    text = re.sub(r"@|#(?=\d)|:(?=//|\w+:)|(?i:www)(?=\.)|(?i:gh)(?=-\d)", rf"\g<0>{_BREAK}", inert(excerpt(text, 700)))
    return re.sub(r"[\\`*_\[\]<>&~$#!]", r"\\\g<0>", text)


def render(report: Report) -> str:
    for rows in (200, 50, 10, 3, 0):
        text = "\n\n".join(_Writer(rows).report(report)) + "\n"
        if len(utf8(text)) <= _MOST_BYTES:
            return text
    return "\n\n".join([MARKER, _heading(report), "The report is too long for a comment. Run it locally."]) + "\n"


def _heading(report: Report) -> str:
    if report.kind != "check":
        return "## MCP footprint" + ("" if report.is_complete or report.kind == "dry-run" else " (incomplete)")
    verdict = phrases.verdict(report)
    return f"## {({'P': '✅', 'F': '❌', 'I': '⚠️'})[verdict[0]]} MCP footprint. {verdict}"


class _Writer:
    def __init__(self, most_rows: int) -> None:
        self._most = most_rows

    def report(self, report: Report) -> Iterator[str]:
        is_quiet = not report.exit_code and all(
            audit.comparison and audit.comparison.is_unchanged for audit in report.audits
        )
        yield MARKER + (QUIET_MARKER if is_quiet else "")
        yield _heading(report)
        for audit in report.audits:
            yield from self._audit(audit, is_dry_run=report.kind == "dry-run")
        if not report.audits:
            yield "There are no servers to measure."

    def _audit(self, audit: Audit, is_dry_run: bool) -> Iterator[str]:
        lead = phrases.change(audit.comparison) if audit.comparison else phrases.headline(audit)
        yield f"**{prose(phrases.title(audit))}**: {lead}"
        if is_dry_run:
            rows = [(code(each.name), each.status, code(each.reach)) for each in audit.snapshot.servers]
            yield from self._table(("Server", "Status", "Reached by"), "lll", rows)
            return
        checks = sorted(audit.verdict.checks if audit.verdict else [], key=lambda each: each.holds)
        yield from self._bullets([f"{'✅' if each.holds else '❌'} {prose(phrases.check(each))}" for each in checks])
        yield from self._bullets([f"⚠️ {prose(gap)}" for gap in phrases.gaps(audit)])
        yield from self._change(audit.comparison) if audit.comparison else self._footprint(audit)
        notes = [
            *phrases.behind(audit),
            phrases.provider_count(audit),
            f"{phrases.setting(audit)}.",
            phrases.confidence(audit),
        ]
        baseline = f" Compared with {code(audit.comparison.label)}." if audit.comparison else ""
        yield f"<sub>{' '.join(prose(note) for note in notes if note)}{baseline}</sub>"

    def _change(self, comparison: Comparison) -> Iterator[str]:
        if comparison.servers:
            rows = [(code(each.server), *_figures(each), phrases.fields(each)) for each in comparison.servers]
            total = Change("", None, *comparison.totals, {})
            footer = ("**Total**", *(f"**{figure}**" for figure in _figures(total)), "")
            yield from self._table(("Server", "Before", "After", "Change", ""), "lrrrl", rows, _OPEN_ROWS, footer)
        for kind in ("added", "removed", "grown", "shrunk", "changed"):
            if tools := [each for each in comparison.tools if each.kind == kind]:
                rows = [(code(each.subject), *_figures(each), phrases.fields(each)) for each in tools]
                table = self._table(("Tool", "Before", "After", "Change", "Field"), "lrrrl", rows)
                is_open = kind in ("added", "removed", "grown") and len(tools) <= _OPEN_ROWS
                yield from _folded(f"{counted(len(tools), 'tool')} {kind}", table, is_open)
        yield from self._findings("new finding", comparison.new_findings)
        yield phrases.unchanged(comparison)

    def _footprint(self, audit: Audit) -> Iterator[str]:
        if not audit.cost.offers:
            return
        rows = [(code(row.server.name), f"{row.sent:,}", f"{row.eager:,}", f"{row.deferred:,}") for row in audit.rows()]
        totals = (len(audit.cost.tools), audit.cost.eager.total, audit.cost.deferred.total)
        footer = ("**Total**, with overhead", *(f"**{total:,}**" for total in totals))
        yield from self._table(("Server", "Tools", "Eager", "Deferred"), "lrrr", rows, 2 * _OPEN_ROWS, footer)
        modes = [
            (
                str(row.mode),
                f"{row.tokens:,}",
                phrases.percent(row.share_of_window),
                prose(phrases.mode_note(audit, row)),
            )
            for row in audit.modes()
        ]
        yield from _folded("Loading modes", self._table(("Mode", "Up front", "Of window", ""), "lrrl", modes), False)
        heaviest = [
            (code(f"{tool.server}/{tool.name}"), f"{audit.meter.tokens(tool):,}")
            for tool in audit.heaviest(audit.cost.tools)[:_OPEN_ROWS]
        ]
        yield from _folded("Heaviest tools", self._table(("Tool", "Tokens"), "lr", heaviest), False)
        yield from self._findings("finding", audit.findings)

    def _findings(self, noun: str, findings: Sequence[Finding]) -> Iterator[str]:
        shown = [each for each in findings if not each.is_echo]
        lines = [
            f"**{each.rule}** {code(each.subject) + ': ' if each.subject else ''}"
            f"{prose(phrases.sentence(each))}. Fix: {prose(each.fix)}"
            for each in shown[: self._most]
        ]
        if shown:
            yield from _folded(counted(len(shown), noun), self._bullets(lines, len(shown)), len(shown) <= _OPEN_ROWS)

    def _bullets(self, lines: Sequence[str], total: int | None = None) -> Iterator[str]:
        shown, rest = lines[: self._most], (total or len(lines)) - len(lines[: self._most])
        if lines or rest:
            yield "\n".join(f"- {line}" for line in [*shown, *([f"and {rest:,} more"] if rest else [])])

    def _table(
        self,
        header: Sequence[str],
        alignment: str,
        rows: Sequence[Sequence[str]],
        most: int | None = None,
        footer: Sequence[str] = (),
    ) -> Iterator[str]:
        shown = list(rows[: min(most or self._most, self._most)])
        if rest := len(rows) - len(shown):
            shown.append([f"and {rest:,} more", *[""] * (len(header) - 1)])
        lines = [header, ["--:" if side == "r" else "---" for side in alignment], *shown, footer]
        yield "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines if line)


def _figures(change: Change) -> tuple[str, str, str]:
    return (
        phrases.tokens_or_dash(change.before),
        phrases.tokens_or_dash(change.after),
        phrases.signed(change.delta),
    )


def _folded(summary: str, body: Iterator[str], is_open: bool) -> Iterator[str]:
    yield f"<details{' open' if is_open else ''}><summary>{summary}</summary>"
    yield from body
    yield "</details>"
