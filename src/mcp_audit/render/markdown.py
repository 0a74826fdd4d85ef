"""`--format markdown`: a pull-request comment."""

from collections.abc import Iterator, Sequence

from mcp_audit.clients.payload import Tool
from mcp_audit.errors import Exit
from mcp_audit.gate.comparison import Change, Comparison
from mcp_audit.gate.verdict import Verdict
from mcp_audit.render import phrases, usage_rows
from mcp_audit.render.markdown_syntax import Row, bullets, code, folded, prose, table
from mcp_audit.report import Audit, ModeRow, Report, ServerRow, Usage
from mcp_audit.rules.finding import Finding
from mcp_audit.text import counted, percent, utf8

MARKER = "<!-- mcp-audit -->"
QUIET_MARKER = "<!-- mcp-audit: nothing to report -->"
_MOST_BYTES = 60_000  # GitHub refuses a comment of more than 65,536 characters
_OPEN_ROWS = 10
_SIGNS = {Exit.OK: "✅", Exit.OVER_BUDGET: "❌", Exit.INCOMPLETE: "⚠️"}
_FIGURES = {"Before": "r", "After": "r", "Change": "r"}


def render(report: Report) -> str:
    """As many rows in each list as let the whole fit."""
    opening = [MARKER + (QUIET_MARKER if _is_quiet(report) else ""), _heading(report)]
    for most in (200, 50, 10, 3, 0):
        text = "\n\n".join([*opening, *_body(report, most)]) + "\n"
        if len(utf8(text)) <= _MOST_BYTES:
            return text
    return "\n\n".join([*opening, "The report is too long for a comment. Run it locally."]) + "\n"


def _is_quiet(report: Report) -> bool:
    """A gate that passes with no baseline knows of no change either."""
    return report.exit_code is Exit.OK and all(
        audit.comparison.is_unchanged if audit.comparison else audit.verdict for audit in report.audits
    )


def _heading(report: Report) -> str:
    if report.kind == "check":
        return f"## {_SIGNS[report.exit_code]} MCP footprint. {phrases.verdict(report)}"
    return "## MCP footprint" + (" (incomplete)" if report.exit_code else "")


def _body(report: Report, most: int) -> Iterator[str]:
    if not report.audits:
        yield "There are no servers to measure."
    # What failed comes first, where it is seen.
    for audit in sorted(report.audits, key=lambda each: not (each.verdict and each.verdict.result == "fail")):
        yield from _dry_run(audit, most) if report.kind == "dry-run" else _audit(audit, most)


def _dry_run(audit: Audit, most: int) -> Iterator[str]:
    yield f"**{prose(phrases.title(audit))}**: nothing was started or contacted."
    columns = {"Server": "l", "Status": "l", "Reached by": "l"}
    yield table(
        columns, audit.snapshot.servers, lambda each: (code(each.name), each.status, code(each.reach or "-")), most
    )


def _audit(audit: Audit, most: int) -> Iterator[str]:
    comparison, verdict = audit.comparison, audit.verdict
    lead = phrases.change(comparison) if comparison else f"{phrases.headline(audit)} Mode: {audit.cost.mode}."
    yield f"**{prose(phrases.title(audit))}**: {lead}"
    if verdict:
        yield from _checks(verdict, min(most, _OPEN_ROWS))
    yield from bullets(phrases.gaps(audit), lambda gap: f"⚠️ {prose(gap)}", most)
    if audit.usage:
        yield from _usage(audit, audit.usage, most)
    elif comparison:
        yield from _change(comparison, most)
    else:
        yield from _footprint(audit, most)
    found = [each for each in (comparison.new_findings if comparison else audit.findings) if not each.is_echo]
    if verdict:
        yield from _findings("failing finding", verdict.failing_findings, most)
    yield from _findings("new finding" if comparison else "finding", verdict.passing(found) if verdict else found, most)
    if comparison:
        yield phrases.unchanged(comparison)
    yield _small_print(audit)


def _checks(verdict: Verdict, most: int) -> Iterator[str]:
    # A limit that holds for the measured servers may not hold for all.
    holds = "✅" if verdict.is_complete else "❔"
    return bullets(
        verdict.breaches_first, lambda each: f"{holds if each.holds else '❌'} {prose(phrases.check(each))}", most
    )


def _change(comparison: Comparison, most: int) -> Iterator[str]:
    if servers := comparison.servers:
        columns = {"Server": "l"} | _FIGURES | ({"Field": "l"} if any(each.fields for each in servers) else {})
        total = ("All servers", *_figures(Change("", None, *comparison.totals, {})))
        yield table(columns, servers, _change_row, min(most, _OPEN_ROWS), total)
    if overhead := phrases.overhead(comparison):
        yield prose(overhead)
    for kind in ("added", "removed", "grown", "shrunk", "changed"):
        if tools := [each for each in comparison.tools if each.kind == kind]:
            tools.sort(key=lambda each: -abs(each.delta))
            columns = {"Tool": "l"} | _FIGURES | ({"Field": "l"} if tools[0].fields else {})
            is_open = kind in ("added", "removed", "grown") and len(tools) <= _OPEN_ROWS
            yield from folded(
                f"{counted(len(tools), 'tool')} {kind}", [table(columns, tools, _change_row, most)], is_open
            )


def _change_row(change: Change) -> Row:
    return [code(change.subject), *_figures(change), *([phrases.fields(change)] if change.fields else [])]


def _figures(change: Change) -> Row:
    return phrases.tokens_or_dash(change.before), phrases.tokens_or_dash(change.after), phrases.signed(change.delta)


def _footprint(audit: Audit, most: int) -> Iterator[str]:
    cost = audit.cost
    if not cost.offers:
        return

    def server(row: ServerRow) -> Row:
        return code(row.server.name), f"{row.sent:,}", f"{row.eager:,}", f"{row.deferred:,}"

    def mode(row: ModeRow) -> Row:
        share, note = percent(row.share_of_window), phrases.mode_note(audit, row)
        return str(row.mode), f"{row.tokens:,}", prose(share), prose(note)

    def tool(each: Tool) -> Row:
        return code(f"{each.server}/{each.name}"), f"{audit.meter.tokens(each):,}"

    total = ("Total, with overhead", f"{len(cost.tools):,}", f"{cost.eager.total:,}", f"{cost.deferred.total:,}")
    columns = {"Server": "l", "Tools": "r", "Eager": "r", "Deferred": "r"}
    yield table(columns, audit.rows(), server, min(most, 2 * _OPEN_ROWS), total)
    columns = {"Mode": "l", "Up front": "r", "Of window": "r", "Note": "l"}
    yield from folded("Loading modes", [table(columns, list(audit.modes()), mode, most)])
    heaviest = table({"Tool": "l", "Tokens": "r"}, audit.heaviest(cost.tools), tool, min(most, _OPEN_ROWS))
    yield from folded("Heaviest tools", [heaviest])


def _usage(audit: Audit, seen: Usage, most: int) -> Iterator[str]:
    yield f"History. {prose(seen.note)}"
    if audit.cost.offers:
        columns = {"Server": "l"} | dict.fromkeys(usage_rows.SERVER_COLUMNS, "r")
        yield table(columns, usage_rows.servers(audit, seen), _named_row, min(most, 2 * _OPEN_ROWS))
    if rows := usage_rows.tools(audit, seen):
        columns = {"Tool": "l"} | dict.fromkeys(usage_rows.TOOL_COLUMNS, "r")
        yield from folded("Calls by tool", [table(columns, rows, _named_row, most)])


def _named_row(row: Row) -> Row:
    return code(row[0]), *row[1:]


def _findings(noun: str, found: Sequence[Finding], most: int) -> Iterator[str]:
    if found:
        yield from folded(counted(len(found), noun), bullets(found, _finding, most), len(found) <= _OPEN_ROWS)


def _finding(finding: Finding) -> str:
    subject = f" {code(finding.subject)}" if finding.subject else ""
    return f"**{finding.rule}**{subject}: {prose(phrases.sentence(finding))}. Fix: {prose(finding.fix)}"


def _small_print(audit: Audit) -> str:
    proxies = phrases.behind(audit)[:_OPEN_ROWS]
    price = None if audit.comparison or audit.verdict else phrases.price(audit)
    notes = [*proxies, phrases.provider_count(audit), f"{phrases.setting(audit)}.", price, phrases.confidence(audit)]
    baseline = f" Compared with {code(audit.comparison.label)}." if audit.comparison else ""
    return f"<sub>{' '.join(prose(note) for note in notes if note)}{baseline}</sub>"
