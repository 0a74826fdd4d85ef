from dataclasses import replace
from typing import Annotated

from typer import Argument

from mcp_audit.cli import plan, run
from mcp_audit.cli.options import Connecting, Counting, Output, grouped
from mcp_audit.clients.base import EAGER
from mcp_audit.gate.baseline import entry_for
from mcp_audit.gate.comparison import compare
from mcp_audit.gating import meter_for
from mcp_audit.model import Snapshot
from mcp_audit.report import Report, audit
from mcp_audit.rules import Depth


@grouped
def diff(
    old: Annotated[str, Argument(metavar="OLD", help="A config, a snapshot or a saved tool list.")],
    new: Annotated[str, Argument(metavar="NEW", help="The same, after the change.")],
    *,
    counting: Counting,
    connecting: Connecting,
    output: Output,
) -> None:
    """Show what changed between two sources, in eager tokens unless --mode says otherwise.

    \b
    Examples:
      mcp-audit diff mcp-audit.baseline.json .mcp.json
      mcp-audit diff v1-tools.json v2-tools.json --format markdown
    """
    machine = plan.this_machine(connecting)
    profile = plan.from_flags(counting, connecting, machine)
    profile = replace(profile, mode=profile.mode or EAGER)
    before, after = (plan.resolve(profile, machine, [name]) for name in (old, new))
    run.refuse_to_overwrite([output.output], before + after)
    taken = run.measured(before + after, profile, connecting)
    audits = []
    for view in plan.views(taken[len(before) :], profile):
        result = audit(view, plan.choices(profile), Depth.FAULTS)
        base = _aligned(entry_for(view.client, taken[: len(before)]), view)
        comparison = compare(old, base.servers, meter_for(base, result), result.cost, result.findings, Depth.FAULTS)
        audits.append(replace(result, comparison=comparison))
    run.finish(Report(audits, "diff"), output)


def _aligned(old: Snapshot, new: Snapshot) -> Snapshot:
    """A saved list is named after its file, so two of them are taken as versions of one server."""
    pair = (*old.servers, *new.servers)
    if len(old.servers) == len(new.servers) == 1 and any(server.transport is None for server in pair):
        return replace(old, servers=(replace(pair[0], name=pair[1].name),))
    return old
