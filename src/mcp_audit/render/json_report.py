"""`--format json` and `--format payload`."""

from dataclasses import asdict

from mcp_audit.clients.payload import Tool
from mcp_audit.errors import AuditError
from mcp_audit.gate.comparison import Change, Comparison
from mcp_audit.gate.verdict import Verdict
from mcp_audit.model import Json, Server
from mcp_audit.report import Audit, Report, ServerRow, Usage
from mcp_audit.rules.finding import Finding
from mcp_audit.text import compact_json, readable_json, utf8

SCHEMA = 1


def render(report: Report) -> str:
    return readable_json(as_json(report))


def as_json(report: Report) -> Json:
    return {"schema": SCHEMA, "complete": report.is_complete, "audits": list(map(_audit, report.audits))}


def payload(report: Report) -> str:
    if len(report.audits) > 1:
        clients = ", ".join(audit.meter.client.id for audit in report.audits)
        raise AuditError("A payload belongs to one client.", f"Choose one with --client: {clients}.")
    if not report.audits:
        return readable_json({"tools": [], "texts": []})
    cost = report.audits[0].cost
    return readable_json(cost.payload(cost.mode).as_json())


def _audit(audit: Audit) -> Json:
    meter, rows = audit.meter, {row.server.name: row for row in audit.rows()}
    dollars, price = audit.dollars_per_thousand_requests(), meter.model.price
    optional = {
        "profile": audit.profile or None,
        "price_per_1000_requests": dollars
        and price
        and {"uncached": dollars[0], "cached": dollars[1], "as_of": price.as_of},
        "provider_count": audit.provider_count and asdict(audit.provider_count),
        "change": audit.comparison and _comparison(audit.comparison),
        "gate": audit.verdict and _verdict(audit.verdict),
        "history": audit.usage and _history(audit.usage),
    }
    return {
        "client": meter.client.id,
        "client_version": meter.setup.settings.version or meter.client.version,
        "model": meter.model.id,
        "context_window": meter.window,
        "counter": meter.counter.name,
        "accuracy": meter.counter.accuracy,
        "accuracy_note": meter.counter.note,
        "median_error_percent": meter.counter.error_percent,
        "evidence": meter.client.evidence,
        "not_in_any_file": meter.client.unseen,
        "sources": list(audit.snapshot.sources),
        "mode": str(audit.cost.mode),
        "mode_reason": audit.cost.loading.reason,
        "modes": _modes(audit),
        "servers": [_server(audit, server, rows.get(server.name)) for server in audit.snapshot.servers],
        "findings": list(map(_finding, audit.findings)),
    } | {key: value for key, value in optional.items() if value is not None}


def _modes(audit: Audit) -> Json:
    modes = {}
    for row in audit.modes():
        entry: Json = {"tokens": row.tokens if audit.has_figures else None, "overhead": row.overhead}
        if row.mode.kind == "deferred":
            entry["five_typical_tools"] = audit.cost.typical_search_tokens
        if row.mode.kind == "auto":
            entry |= {"threshold": audit.cost.threshold(row.mode), "defers": row.defers}
            entry["client_share_of_threshold"] = audit.cost.own_share_of_threshold
        modes[str(row.mode)] = entry | {"projection": row.is_projection}
    return modes


def _server(audit: Audit, server: Server, row: ServerRow | None) -> Json:
    entry: Json = {
        "name": server.name,
        "transport": server.transport,
        "status": server.status,
        "error": audit.trouble(server) if server.error else None,
        "reach": server.reach or None,
        "tokens": None,
        "instruction_tokens": None,
        "tools": [],
    }
    if row is None:
        return entry
    tokens = {"eager": row.eager, "deferred": row.deferred}
    if server.status != "ok":
        return entry | {"baseline_tokens": tokens}
    entry |= {
        "tokens": tokens,
        "instruction_tokens": row.instructions,
        "tools": [_tool(audit, tool) for tool in row.tools],
    }
    entry["wire_bytes"] = len(utf8(compact_json(server.listing.tools)))
    if cost := audit.behind.get(server.name):
        entry["behind"] = [
            {
                "name": each.name,
                "status": each.status,
                "tools": len(each.listing.tools),
                "tokens": cost.eager.servers.get(each.name),
            }
            for each in cost.servers
        ]
    return entry


def _tool(audit: Audit, tool: Tool) -> Json:
    fields = audit.meter.fields(tool)
    entry: Json = {
        "name": tool.name,
        "sent_name": tool.sent_name,
        "tokens": sum(fields),
        "fields": fields._asdict(),
    }
    if audit.usage is None:
        return entry
    use = audit.usage.tools.get((tool.server, tool.name))
    return entry | {
        "calls": use and use.calls,
        "last_used": use and use.last_used and use.last_used.isoformat(),
        "result_tokens": use and use.result_tokens,
        "unused": (tool.server, tool.name) in audit.usage.unused,
    }


def _finding(finding: Finding) -> Json:
    entry: Json = {key: getattr(finding, key) for key in ("rule", "severity", "server", "tool", "message", "fix")}
    if finding.saving:
        entry["saves"] = asdict(finding.saving)
    if cut := finding.cut:
        entry["cut"] = {"length": cut.length, "limit": cut.limit, "lost": cut.lost}
    return entry


def _comparison(comparison: Comparison) -> Json:
    def change(each: Change) -> Json:
        return asdict(each) | {"kind": each.kind, "delta": each.delta}

    return {
        "baseline": comparison.label,
        "before": comparison.totals[0],
        "after": comparison.totals[1],
        "delta": comparison.delta,
        "overhead": {"before": comparison.overhead.before, "after": comparison.overhead.after},
        "servers": list(map(change, comparison.servers)),
        "tools": list(map(change, comparison.tools)),
        "new_findings": list(map(_finding, comparison.new_findings)),
        "unknown": comparison.unknown,
    }


def _verdict(verdict: Verdict) -> Json:
    checks = [
        {
            "kind": each.kind,
            "subject": each.subject or None,
            "actual": each.actual,
            "allowed": each.allowed,
            "holds": each.holds,
        }
        for each in verdict.checks
    ]
    return {"result": verdict.result, "checks": checks, "stand_ins": verdict.stand_ins}


def _history(usage: Usage) -> Json:
    return {
        "conversations": usage.conversations,
        "first": usage.first and usage.first.isoformat(),
        "last": usage.last and usage.last.isoformat(),
        "files": usage.files,
        "unreadable_files": usage.unreadable_files,
        "note": usage.note,
    }
