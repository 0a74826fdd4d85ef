"""From the flags of `check` and the settings file to the gates that it runs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

from typer import Option

from mcp_audit.cli import plan
from mcp_audit.cli.options import Connecting, Counting, SingleServer
from mcp_audit.clients.base import EAGER
from mcp_audit.config.loading import Source
from mcp_audit.config.machine import Machine
from mcp_audit.errors import AuditError
from mcp_audit.gate import baseline as baselines
from mcp_audit.gate.limits import Ignore, Limit, known_rule, refuse_idle_ceilings
from mcp_audit.gating import require_pinned_counter
from mcp_audit.measure import unmeasured
from mcp_audit.model import Snapshot
from mcp_audit.settings import Profile, Settings
from mcp_audit.sources import absolute, entries_for


@dataclass(frozen=True)
class GateFlags:
    profile: Annotated[str | None, Option(metavar="NAME", help="Check only this profile of the settings file.")] = None
    budget: Annotated[
        str | None, Option(metavar="LIMIT", help="Ceiling on the total: tokens, or a percent of the window.")
    ] = None
    baseline: Annotated[Path | None, Option(metavar="FILE", help="The snapshot to compare with.")] = None
    max_increase: Annotated[str | None, Option(metavar="LIMIT", help="Growth over the baseline: 500 or 5%.")] = None
    max_server: Annotated[str | None, Option(metavar="LIMIT", help="Ceiling on each server.")] = None
    max_tool: Annotated[str | None, Option(metavar="LIMIT", help="Ceiling on each tool.")] = None
    fail_on: Annotated[
        list[str] | None,
        Option(metavar="RULE", help="Fail on a finding that the baseline lacks; or error, or warning."),
    ] = None
    ignore: Annotated[list[str] | None, Option(metavar="RULE[:SERVER[/TOOL]]", help="Ignore these findings.")] = None
    optional: Annotated[
        list[str] | None,
        Option(metavar="SERVER", help="If it cannot be measured, its baseline figure stands in."),
    ] = None


@dataclass(frozen=True)
class Gate:
    """A profile with the flags applied, and its sources."""

    profile: Profile
    sources: list[Source]
    baseline: Path | None
    # Nothing chose among the clients, so each one in the baseline should still be there.
    covers_every_client: bool

    @property
    def for_profile(self) -> str:
        return f" for the profile {self.profile.name}" if self.profile.name else ""


def plan_gates(
    settings: Settings | None,
    names: Sequence[str] | None,
    single: SingleServer,
    flags: GateFlags,
    counting: Counting,
    connecting: Connecting,
    machine: Machine,
) -> list[Gate]:
    is_named = plan.names_sources(names, single)
    gates = []
    for base in _selected(settings, flags.profile, names, single, machine):
        profile = _with_flags(plan.overridden(base, counting, connecting), flags)
        # What the settings file gates must not depend on the folder that the command runs in.
        beside_settings = replace(machine, cwd=profile.folder)
        sources = plan.resolve(profile, machine if is_named else beside_settings, names, single)
        baseline = absolute(profile.baseline, beside_settings) if profile.baseline else None
        baseline = absolute(flags.baseline, machine) if flags.baseline else baseline
        is_narrowed = bool(profile.client) or (len(sources) == 1 and (is_named or profile.has_sources))
        gates.append(Gate(profile, sources, baseline, covers_every_client=not is_narrowed))
    paths = [gate.baseline for gate in gates if gate.baseline]
    if len(set(paths)) < len(paths):
        raise AuditError("Two profiles have the same baseline.", "Give each its own, or choose one with --profile.")
    return gates


def _selected(
    settings: Settings | None, name: str | None, names: Sequence[str] | None, single: SingleServer, machine: Machine
) -> list[Profile]:
    """The profile asked for; else those of the named sources, or the shared keys if none has them; else all."""
    profiles = list(settings.profiles) if settings else [Profile(machine.cwd)]
    if name is not None:
        if chosen := [each for each in profiles if each.name == name]:
            return chosen
        raise plan.unknown("profile", name, [each.name for each in profiles if each.name])
    if settings is None or len(profiles) == 1 or not plan.names_sources(names, single):
        return profiles
    named = ({absolute(each, machine) for each in names or ()}, single.stdio, single.url)
    beside_settings = replace(machine, cwd=settings.shared.folder)
    matching = [
        each
        for each in profiles
        if ({absolute(path, beside_settings) for path in each.sources}, each.stdio, each.url) == named
    ]
    return matching or [settings.shared]


def _with_flags(profile: Profile, flags: GateFlags) -> Profile:
    """A limit replaces the file's; a list adds to it."""
    limits = profile.limits
    rules = [known_rule(rule.strip()) for listed in flags.fail_on or () for rule in listed.split(",")]
    limits = replace(
        limits,
        budget=_limit(flags.budget, "--budget") or limits.budget,
        max_increase=_limit(flags.max_increase, "--max-increase") or limits.max_increase,
        max_server=_limit(flags.max_server, "--max-server") or limits.max_server,
        max_tool=_limit(flags.max_tool, "--max-tool") or limits.max_tool,
        fail_on=(*limits.fail_on, *rules),
    )
    return replace(
        profile,
        mode=profile.mode or EAGER,
        limits=limits,
        optional=(*profile.optional, *(flags.optional or ())),
        ignore=(*profile.ignore, *map(Ignore.parse, flags.ignore or ())),
    )


def _limit(text: str | None, flag: str) -> Limit | None:
    return None if text is None else Limit.parse(text, flag)


def require_sound(gate: Gate) -> None:
    """Refuse a gate that could never fire, or whose figures would not be those that its limits were set in."""
    profile, listed = gate.profile, unmeasured(gate.sources)
    if profile.limits.is_empty:
        remedy = "Pass --budget or --max-increase, name the sources of one profile, or run mcp-audit init."
        raise AuditError(f"No limit is set{gate.for_profile or ' for these sources'}.", remedy)
    if profile.limits.max_increase and not gate.baseline:
        raise AuditError(
            f"max-increase needs a baseline{gate.for_profile}.", "Pass --baseline FILE, or run mcp-audit init."
        )
    refuse_idle_ceilings(profile.limits, listed)
    for view in plan.views(listed, profile):
        require_pinned_counter(view, plan.choices(profile), profile.counter)


def read_baseline(gate: Gate, machine: Machine) -> list[Snapshot] | None:
    if gate.baseline is None:
        return None
    saved = baselines.read(gate.baseline, machine)
    if gate.covers_every_client or len(gate.sources) != 1:
        return saved
    return entries_for(saved, gate.sources[0].client, gate.baseline)
