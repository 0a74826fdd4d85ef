from mcp_audit.cli import measuring, plan, writing
from mcp_audit.cli.options import Config, Connecting, Counting, Output, Since, SingleServer, Sources, grouped
from mcp_audit.cli.scan_plan import keeping, plan_scan
from mcp_audit.cost import TYPICAL_SEARCH, Meter
from mcp_audit.history import read_usage, with_usage
from mcp_audit.report import Report, Usage, audit
from mcp_audit.rules import Depth


@grouped
def usage(
    sources: Sources = None,
    *,
    since: Since = None,
    config: Config = None,
    single: SingleServer,
    counting: Counting,
    connecting: Connecting,
    output: Output,
) -> None:
    """Show which tools were really called, from local history.

    It reads Claude Code, Codex, Gemini CLI and opencode, and prints only names and figures.

    \b
    Examples:
      mcp-audit usage ~/.claude.json --since 30d
      mcp-audit usage .mcp.json --client api --mode deferred --format payload
    """
    machine, start, audits = plan.this_machine(connecting), plan.since(since), []
    for profile, found in plan_scan(sources, single, config, counting, connecting, machine):
        writing.refuse_to_overwrite([output.output], found)
        choices = plan.choices(profile)
        for source, snapshot in zip(found, measuring.measured(found, profile, connecting), strict=True):
            seen = read_usage(source, snapshot, Meter(snapshot, choices).model, machine, start)
            kept = keeping(snapshot, _most_used(seen)) if snapshot.client == "api" else snapshot
            audits.append(with_usage(audit(kept, choices, Depth.FAULTS, profile.ignore), seen))
    writing.finish(Report(audits, "usage"), output)


def _most_used(seen: Usage) -> list[str]:
    """A program on the API leaves these loaded when it defers the rest."""
    called = sorted((key for key, use in seen.tools.items() if use.calls), key=lambda key: -seen.tools[key].calls)
    return ["/".join(key) for key in called[:TYPICAL_SEARCH]]
