"""Sentences that several formats share. They may hold text from servers, so each format escapes them."""

from mcp_audit.gate.comparison import Change, Comparison
from mcp_audit.gate.verdict import Check
from mcp_audit.report import Audit, ModeRow, Report
from mcp_audit.rules.finding import Finding
from mcp_audit.text import counted, percent, some


def signed(number: int) -> str:
    return f"{number:+,}" if number else "0"


def tokens_or_dash(tokens: int | None) -> str:
    return "-" if tokens is None else f"{tokens:,}"


def title(audit: Audit) -> str:
    client = audit.meter.client.title
    return f"{audit.profile}: {client}" if audit.profile else client


def setting(audit: Audit) -> str:
    return f"{audit.meter.model.id}, {audit.meter.window:,}-token window"


def headline(audit: Audit) -> str:
    if not audit.has_figures:
        return "Nothing was measured, so the cost is unknown."
    total = audit.cost.up_front.total
    floor = "At least " if any(server.is_unknown for server in audit.cost.servers) else ""
    return f"{floor}{total:,} tokens in every request, {percent(total / audit.meter.window)} of the window."


def mode_note(audit: Audit, row: ModeRow) -> str:
    cost, notes = audit.cost, []
    if row.is_in_force:
        notes.append(f"in force: {cost.loading.reason}")
    if row.mode.kind == "deferred" and cost.typical_search_tokens:
        notes.append(f"five typical tools add {cost.typical_search_tokens:,}")
    if row.mode.kind == "auto":
        own = f" with {cost.own_share_of_threshold:,} of the client's own" if cost.own_share_of_threshold else ""
        notes.append(f"{'defers' if row.defers else 'would defer'} at {cost.threshold(row.mode):,}{own}")
    return "; ".join(notes) + (" (projection)" if row.is_projection else "")


def confidence(audit: Audit) -> str:
    counter, client = audit.meter.counter, audit.meter.client
    error = f", median error {counter.error_percent:g}%" if counter.error_percent else ""
    evidence = client.evidence + (f" on {client.version}" if client.version else "")
    if client.evidence != "observed" and client.id != "api":
        evidence += "; where its docs are silent, tools and instructions are assumed sent unchanged"
    return f"Count: {counter.accuracy}{error} ({counter.note}). Client: {evidence}."


def price(audit: Audit) -> str | None:
    dollars, listed = audit.dollars_per_thousand_requests(), audit.meter.model.price
    if dollars is None or listed is None or not audit.has_figures:
        return None
    return f"Per 1,000 requests: ${dollars[0]:,.2f}, or ${dollars[1]:,.2f} cached (prices of {listed.as_of})."


def small_print(audit: Audit) -> str:
    unseen = audit.meter.client.unseen
    return " ".join(filter(None, [price(audit), confidence(audit), unseen and f"No file shows {unseen}."]))


def provider_count(audit: Audit) -> str | None:
    if (count := audit.provider_count) is None:
        return None
    if count.theirs is None:
        return f"{count.provider} gave no count: {count.error}"
    return f"{count.provider} counts {count.theirs:,} for the eager payload; we count {count.ours:,}."


def behind(audit: Audit) -> list[str]:
    return [
        f"Behind the proxy {name}: {some([server.name for server in cost.servers], 12)}, with "
        f"{counted(len(cost.tools), 'tool')} that would cost {cost.up_front.total:,} tokens without it."
        + "".join(f" {server.name} was not measured: {server.error}." for server in cost.servers if server.is_unknown)
        for name, cost in audit.behind.items()
    ]


def saving(finding: Finding) -> str:
    if finding.saving is None:
        return ""
    if finding.saving.up_front:
        return f"saves {finding.saving.up_front:,} tokens"
    return f"saves {finding.saving.loaded:,} tokens once loaded"


def sentence(finding: Finding) -> str:
    return finding.message + (f" ({saving(finding)})" if finding.saving else "")


def verdict(report: Report) -> str:
    broken = [each for audit in report.audits if audit.verdict for each in audit.verdict.checks if not each.holds]
    has_servers = any(audit.snapshot.servers for audit in report.audits)
    gap = "not every server was measured" if has_servers else "there are no servers to measure"
    if not broken:
        return "Passed" if report.is_complete else f"Incomplete: {gap}"
    cause = "over the limit" if any(each.limit for each in broken) else "findings that are not allowed"
    return f"Failed: {cause}" + ("" if report.is_complete else f", and {gap}")


def change(comparison: Comparison) -> str:
    before, after = comparison.totals
    if not comparison.delta:
        return f"{after:,} tokens, no change ({comparison.after.mode})"
    share = f", {comparison.delta / before:+.1%}" if before else ""
    return f"{before:,} → {after:,} tokens ({signed(comparison.delta)}{share}, {comparison.after.mode})"


def fields(changed: Change) -> str:
    return ", ".join(f"{name} {signed(delta)}" for name, delta in changed.fields.items())


def overhead(comparison: Comparison) -> str | None:
    if not (delta := comparison.overhead.delta):
        return None
    before, after = (
        {offer.name for offer in cost.offers if "resources" in offer.server.listing.capabilities}
        for cost in (comparison.before, comparison.after)
    )
    cause = ""
    if bool(before) != bool(after):
        cause = f" Resources are {'now' if after else 'no longer'} offered, by {some(sorted(before | after))}."
    return f"Overhead, the client's and the provider's own text for these servers: {signed(delta)}.{cause}"


def unchanged(comparison: Comparison) -> str:
    servers, tools = (
        counted(comparison.unchanged_servers, "server"),
        counted(comparison.unchanged_tools, "tool"),
    )
    fixed = f" {counted(comparison.fixed_findings, 'finding')} fixed." if comparison.fixed_findings else ""
    return f"Unchanged: {servers} and {tools}.{fixed}"


def check(checked: Check) -> str:
    if checked.limit is None:
        return f"fail-on {checked.subject}: {counted(checked.actual, 'finding')}"
    actual = signed(checked.actual) if checked.kind == "max-increase" else f"{checked.actual:,}"
    allowed = f"{checked.allowed:,}" + (f" ({checked.limit.text})" if checked.limit.is_percent else "")
    over = "" if checked.holds else f", {checked.actual - checked.allowed:,} over"
    return f"{checked.kind} {checked.subject}".strip() + f": {actual} of {allowed} tokens{over}"


def gaps(audit: Audit) -> list[str]:
    """What the figures leave out, and why."""
    stand_ins = audit.verdict.stand_ins if audit.verdict else []
    lines = [
        f"{server.name} is optional and was not measured, so its baseline figure stands in: {audit.trouble(server)}"
        if server.name in stand_ins
        else f"{server.name} was not measured ({server.status}): {audit.trouble(server)}"
        for server in audit.unmeasured
        if server.is_unknown
    ]
    if audit.comparison:
        own = {server.name for server in audit.unmeasured}
        missing = [name for name in audit.comparison.unknown if name not in own]
        lines += [f"{name} has no figure in {audit.comparison.label}, so its change is unknown" for name in missing]
    return lines if audit.snapshot.servers else ["There are no servers to measure."]
