from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from mcp_audit import snapshot as snapshots
from mcp_audit.cli import plan, run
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
from mcp_audit.config.loading import Source
from mcp_audit.config.machine import Machine
from mcp_audit.cost import Meter
from mcp_audit.errors import AuditError
from mcp_audit.measure import unmeasured
from mcp_audit.model import Snapshot, tool_name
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
    machine = plan.this_machine(connecting)
    planned = plan_scan(sources, single, config, counting, connecting, machine)
    found = [source for _, own in planned for source in own]
    run.refuse_to_overwrite([save, output.output], found)
    if verify:
        _require_keys(planned, machine)
    audits, taken = [], []
    for profile, own in planned:
        measured = unmeasured(own) if dry_run else run.measured(own, profile, connecting)
        taken += [pinned(each, profile) for each in measured]
        for view in plan.views(measured, profile):
            result = audit(keeping(view, keep or ()), plan.choices(profile), _depth(profile, output), profile.ignore)
            audits.append(replace(result, profile=profile.name))
    if save:
        snapshots.save(taken, save)
    is_across = len(planned) == 1 and planned[0][0].client == ALL_CLIENTS
    kind: Literal["dry-run", "across-clients", "scan"] = (
        "dry-run" if dry_run else "across-clients" if is_across else "scan"
    )
    run.finish(Report([_verified(each, machine) for each in audits] if verify else audits, kind), output)


def plan_scan(
    names: Sequence[str] | None,
    single: SingleServer,
    config: Path | None,
    counting: Counting,
    connecting: Connecting,
    machine: Machine,
) -> list[tuple[Profile, list[Source]]]:
    is_named = plan.names_sources(names, single)
    settings = plan.settings_of(config, machine) if config or not is_named else None
    bases = [Profile(machine.cwd)] if settings is None else [settings.shared] if is_named else settings.profiles
    profiles = [plan.overridden(base, counting, connecting) for base in bases]
    return [(profile, plan.resolve(profile, machine, names, single)) for profile in profiles]


def pinned(snapshot: Snapshot, profile: Profile) -> Snapshot:
    """So that a saved snapshot gives the figures that were shown."""
    settings = snapshot.settings
    version, model = profile.client_version or settings.version, profile.model or settings.model
    return replace(snapshot, settings=replace(settings, version=version, model=model))


def keeping(snapshot: Snapshot, subjects: Sequence[str]) -> Snapshot:
    """Mark tools to stay loaded when a program on the API defers the rest."""
    if not subjects:
        return snapshot
    if snapshot.client != "api":
        raise AuditError("--keep is for a program on the API.", "Add --client api, or use the client's own setting.")
    servers = {server.name: server for server in snapshot.servers}
    for subject in subjects:
        name, tool = plan.split_subject(subject, snapshot.servers)
        server = servers[name]
        listed = [tool_name(each) for each in server.listing.tools]
        if tool is not None and tool not in listed and server.status == "ok":
            raise plan.unknown("tool", tool, listed)
        kept = [*server.options.get("keep", ()), *(listed if tool is None else [tool])]
        servers[name] = replace(server, options=server.options | {"keep": kept})
    return replace(snapshot, servers=tuple(servers.values()))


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
