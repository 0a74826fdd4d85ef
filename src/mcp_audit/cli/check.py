from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from mcp_audit import snapshot as snapshots
from mcp_audit.cli import measuring, plan, writing
from mcp_audit.cli.gate_plan import Gate, GateFlags, plan_gates, read_baseline, require_sound
from mcp_audit.cli.options import Config, Connecting, Counting, Output, SingleServer, Sources, grouped
from mcp_audit.config.machine import Machine
from mcp_audit.errors import AuditError
from mcp_audit.files import display
from mcp_audit.gate import baseline as baselines
from mcp_audit.gate.limits import refuse_idle_ceilings
from mcp_audit.gate.pairing import pairs, vanished
from mcp_audit.gating import gated
from mcp_audit.measure import unmeasured
from mcp_audit.model import Snapshot
from mcp_audit.report import Audit, Report, audit
from mcp_audit.rules import Depth


@grouped
def check(
    sources: Sources = None,
    *,
    update_baseline: Annotated[
        bool, Option("--update-baseline", help="Write today's servers as the baseline.")
    ] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="List the servers. Start nothing, contact nothing.")] = False,
    github: Annotated[
        bool, Option("--github", help="Also write the job summary and annotations of GitHub Actions.")
    ] = False,
    config: Config = None,
    flags: GateFlags,
    single: SingleServer,
    counting: Counting,
    connecting: Connecting,
    output: Output,
) -> None:
    """The CI gate: exit 1 over a limit, 3 if a server was not measured.

    It gates the eager cost unless --mode says otherwise, and ignores personal client settings.

    \b
    Examples:
      mcp-audit check .mcp.json --budget 20000
      mcp-audit check .mcp.json --baseline base.json --max-increase 5%
      mcp-audit check --yes --update-baseline
    """
    machine = plan.this_machine(connecting, is_personal=False)
    settings = plan.settings_of(config, machine)
    gates = plan_gates(settings, sources, single, flags, counting, connecting, machine)
    writing.refuse_to_overwrite([output.output], [source for gate in gates for source in gate.sources])
    _refuse_to_replace(output.output, [settings.path if settings else None, *(gate.baseline for gate in gates)])
    if dry_run:
        writing.finish(Report([each for gate in gates for each in _listed(gate)], "dry-run"), output)
    if update_baseline:
        _update_baselines(gates, machine, connecting)
        return
    # Every fault in the settings shows before any server starts.
    for gate in gates:
        require_sound(gate)
    planned = [(gate, read_baseline(gate, machine)) for gate in gates]
    report = Report([each for gate, saved in planned for each in _judged(gate, saved, connecting)], "check")
    if github:
        from mcp_audit.cli.gate_github import tell_github

        tell_github(report, output)
    writing.finish(report, output)


def _refuse_to_replace(target: Path | None, kept: Sequence[Path | None]) -> None:
    if target and target.resolve() in {path.resolve() for path in kept if path}:
        raise AuditError(f"{target} holds the gate's settings or baseline.", "Write the report to another file.")


def _listed(gate: Gate) -> Iterator[Audit]:
    for snapshot in unmeasured(gate.sources):
        yield replace(audit(snapshot, plan.choices(gate.profile), Depth.FAULTS), profile=gate.profile.name)


def _judged(gate: Gate, saved: list[Snapshot] | None, connecting: Connecting) -> Iterator[Audit]:
    profile, label = gate.profile, display(gate.baseline) if gate.baseline else ""
    taken = measuring.measured(gate.sources, profile, connecting)
    refuse_idle_ceilings(profile.limits, taken)
    gone = vanished(saved or (), taken) if gate.covers_every_client else []
    for old, new in pairs(saved or (), [*taken, *gone] or [Snapshot("api", ())]):
        for baseline, view in zip(plan.views([old], profile), plan.views([new], profile), strict=True):
            yield gated(view, None if saved is None else baseline, label, profile, plan.choices(profile))


def _update_baselines(gates: Sequence[Gate], machine: Machine, connecting: Connecting) -> None:
    """Nothing is written until every profile is measured."""
    planned = [(gate, gate.baseline, baselines.replaceable(gate.baseline, machine)) for gate in gates if gate.baseline]
    if not planned:
        raise AuditError("There is no baseline to update.", "Pass --baseline FILE, or run mcp-audit init.")
    fresh = {path: _refreshed(gate, saved, connecting) for gate, path, saved in planned}
    for path, taken in fresh.items():
        snapshots.save(taken, path)
        writing.say(f"Wrote {display(path)}. Commit it; ceilings such as the budget stay as they were.")


def _refreshed(gate: Gate, saved: list[Snapshot], connecting: Connecting) -> list[Snapshot]:
    taken = measuring.measured(gate.sources, gate.profile, connecting)
    fresh = [baselines.successor(new, old, gate.profile.optional) for old, new in pairs(saved, taken)]
    baselines.require_complete(fresh)
    # A run on one client of several leaves the others' entries alone.
    unseen = set() if gate.covers_every_client else {each.client for each in vanished(saved, taken)}
    return [*fresh, *(each for each in saved if each.client in unseen)]
