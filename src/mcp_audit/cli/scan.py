from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from mcp_audit import snapshot as snapshots
from mcp_audit.cli import measuring, plan, writing
from mcp_audit.cli.options import (
    Config,
    Connecting,
    Counting,
    Format,
    Keep,
    Output,
    SingleServer,
    Sources,
    grouped,
)
from mcp_audit.cli.scan_plan import keeping, plan_scan
from mcp_audit.config.loading import Source
from mcp_audit.config.machine import Machine
from mcp_audit.cost import Meter
from mcp_audit.errors import AuditError
from mcp_audit.measure import unmeasured
from mcp_audit.model import Snapshot
from mcp_audit.report import Audit, Report, audit
from mcp_audit.rules import Depth
from mcp_audit.settings import ALL_CLIENTS, Profile


@grouped
def scan(
    sources: Sources = None,
    *,
    save: Annotated[Path | None, Option(metavar="FILE", help="Also write a snapshot, which is safe to commit.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="List the servers. Start nothing, contact nothing.")] = False,
    verify: Annotated[bool, Option("--verify", help="Also ask the provider to count, with your API key.")] = False,
    keep: Keep = None,
    config: Config = None,
    single: SingleServer,
    counting: Counting,
    connecting: Connecting,
    output: Output,
) -> None:
    """Report what the servers add to every request.

    With no source: those of mcp-audit.toml, else every client on this machine.

    \b
    Examples:
      mcp-audit scan ~/.cursor/mcp.json
      mcp-audit scan --stdio "node server.js" --client all
      mcp-audit scan .mcp.json --format html --output report.html
    """
    if dry_run and (save or verify):
        raise AuditError("A dry run has nothing to save or verify.", "Leave out --dry-run.")
    if save and output.output and save.resolve() == output.output.resolve():
        raise AuditError("--save and --output name one file.", "Give the snapshot and the report a file each.")
    machine = plan.this_machine(connecting)
    planned = plan_scan(sources, single, config, counting, connecting, machine)
    found = [source for _, own in planned for source in own]
    writing.refuse_to_overwrite([save, output.output], found)
    if verify:
        _require_keys(planned, machine)
    audits, taken = [], []
    for profile, own in planned:
        measured = unmeasured(own) if dry_run else measuring.measured(own, profile, connecting)
        taken += [_pinned(each, profile) for each in measured]
        views = plan.views(measured, profile)
        if profile.client == ALL_CLIENTS and own and not dry_run:
            views = measuring.as_listed_to_each(views, own[0], profile)
        for view in views:
            result = audit(keeping(view, keep or ()), plan.choices(profile), _depth(profile, output), profile.ignore)
            audits.append(replace(result, profile=profile.name))
    if save:
        snapshots.save(taken, save)
    writing.finish(
        Report(
            [_verified(each, machine) for each in audits] if verify else audits,
            "dry-run" if dry_run else _kind(planned),
        ),
        output,
    )


def _kind(planned: list[tuple[Profile, list[Source]]]) -> Literal["across-clients", "scan"]:
    return "across-clients" if [profile.client for profile, _ in planned] == [ALL_CLIENTS] else "scan"


def _pinned(snapshot: Snapshot, profile: Profile) -> Snapshot:
    """So that a saved snapshot gives the figures that were shown."""
    settings = snapshot.settings
    version, model = profile.client_version or settings.version, profile.model or settings.model
    return replace(snapshot, settings=replace(settings, version=version, model=model))


def _depth(profile: Profile, output: Output) -> Depth:
    if profile.client == ALL_CLIENTS or output.format is Format.PAYLOAD:
        return Depth.FAULTS
    return Depth.EVERYTHING if output.all else Depth.HEAVIEST


def _require_keys(planned: list[tuple[Profile, list[Source]]], machine: Machine) -> None:
    from mcp_audit.tokens.provider import Provider

    for profile, own in planned:
        for view in plan.views(unmeasured(own), profile):
            Provider.of(Meter(view, plan.choices(profile)).model, machine.env)


def _verified(result: Audit, machine: Machine) -> Audit:
    from mcp_audit.verify import verify

    return replace(result, provider_count=verify(result.cost, machine.env))
