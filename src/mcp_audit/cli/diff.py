from dataclasses import replace
from typing import Annotated

from typer import Argument

from mcp_audit.cli import measuring, plan, writing
from mcp_audit.cli.options import Connecting, Counting, Output, grouped
from mcp_audit.clients.base import EAGER
from mcp_audit.config.dialects import GENERIC
from mcp_audit.config.loading import Source
from mcp_audit.config.machine import Machine
from mcp_audit.gate.pairing import pairs, vanished
from mcp_audit.gating import compared
from mcp_audit.report import Report, audit
from mcp_audit.rules import Depth
from mcp_audit.sources import for_client


@grouped
def diff(
    old: Annotated[str, Argument(metavar="OLD", help="A config, a snapshot or a saved tool list.")],
    new: Annotated[str, Argument(metavar="NEW", help="The same, after the change.")],
    *,
    counting: Counting,
    connecting: Connecting,
    output: Output,
) -> None:
    """Show what changed between two sources.

    The figures are eager tokens unless --mode says otherwise.

    \b
    Examples:
      mcp-audit diff mcp-audit.baseline.json .mcp.json
      mcp-audit diff v1-tools.json v2-tools.json --format markdown
    """
    machine = plan.this_machine(connecting)
    profile = plan.from_flags(counting, connecting, machine)
    profile = replace(profile, mode=profile.mode or EAGER)
    before, after = (plan.resolve(profile, machine, [name]) for name in (old, new))
    before, after = _like(before, after, machine), _like(after, before, machine)
    writing.refuse_to_overwrite([output.output], before + after)
    taken = measuring.measured(before + after, profile, connecting)
    was, now = taken[: len(before)], taken[len(before) :]
    # A config speaks for its own client alone, while a snapshot speaks for all.
    gone = [] if any(source.dialect for source in after) else vanished(was, now)
    audits = [
        compared(audit(view, plan.choices(profile), Depth.FAULTS), base, old, Depth.FAULTS)
        for earlier, later in pairs(was, [*now, *gone])
        for base, view in zip(plan.views([earlier], profile), plan.views([later], profile), strict=True)
    ]
    writing.finish(Report(audits, "diff"), output)


def _like(sources: list[Source], others: list[Source], machine: Machine) -> list[Source]:
    """A copy of a config belongs to no client, so it takes the settings of the config that it is compared with."""
    match sources, others:
        case [copy], [original] if copy.dialect is GENERIC and original.dialect not in (None, GENERIC):
            return [for_client(replace(copy, client=GENERIC.client, root=original.root), original.client, machine)]
    return sources
