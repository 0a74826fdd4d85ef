import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

from typer import Option

from mcp_audit import snapshot as snapshots
from mcp_audit.cli import plan, run
from mcp_audit.cli.options import Config, Connecting, Counting, Output, SingleServer, Sources, grouped
from mcp_audit.clients.base import EAGER
from mcp_audit.config.loading import Source
from mcp_audit.config.machine import Machine
from mcp_audit.errors import AuditError
from mcp_audit.files import display
from mcp_audit.gate import baseline as baselines
from mcp_audit.gate.limits import Ignore, Limit, known_rule
from mcp_audit.gating import gated, require_pinned_counter
from mcp_audit.measure import unmeasured
from mcp_audit.model import Snapshot
from mcp_audit.report import Audit, Report
from mcp_audit.settings import Profile, Settings
from mcp_audit.sources import absolute


@dataclass(frozen=True)
class GateFlags:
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


@grouped
def check(
    sources: Sources = None,
    *,
    update_baseline: Annotated[
        bool, Option("--update-baseline", help="Write today's servers as the baseline.")
    ] = False,
    profile: Annotated[str | None, Option(metavar="NAME", help="Check only this profile of the settings file.")] = None,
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
    bases = _select(plan.settings_of(config, machine), profile, sources, single, machine)
    profiles = [_with_flags(plan.overridden(base, counting, connecting), flags, machine) for base in bases]
    _refuse_shared_baselines(profiles)
    planned = [(each, plan.resolve(each, machine, sources, single)) for each in profiles]
    run.refuse_to_overwrite([output.output], [source for _, own in planned for source in own])
    if update_baseline:
        _update(planned, machine, connecting)
        return
    # Every fault in the settings shows before any server starts.
    saved = [_prepare(each, own, machine) for each, own in planned]
    audits = [
        result for (each, own), old in zip(planned, saved, strict=True) for result in _gate(each, own, old, connecting)
    ]
    report = Report(audits, "check")
    if github:
        _tell_github(report, machine)
    run.finish(report, output)


def _select(
    settings: Settings | None,
    name: str | None,
    names: Sequence[str] | None,
    single: SingleServer,
    machine: Machine,
) -> list[Profile]:
    profiles = list(settings.profiles) if settings else [Profile(machine.cwd)]
    if name is not None:
        if chosen := [each for each in profiles if each.name == name]:
            return chosen
        raise plan.unknown("profile", name, [each.name for each in profiles if each.name])
    if settings is None or len(profiles) == 1 or not plan.names_sources(names, single):
        return profiles
    named = ({absolute(each, machine) for each in names or ()}, single.stdio, single.url)
    matching = [
        each
        for each in profiles
        if ({absolute(each.folder / path, machine) for path in each.sources}, each.stdio, each.url) == named
    ]
    return matching or [settings.shared]


def _with_flags(profile: Profile, flags: GateFlags, machine: Machine) -> Profile:
    limits = profile.limits
    for name in ("budget", "max_increase", "max_server", "max_tool"):
        if (text := getattr(flags, name)) is not None:
            limits = replace(limits, **{name: Limit.parse(text, f"--{name.replace('_', '-')}")})  # type: ignore[arg-type]
    rules = [known_rule(rule.strip()) for listed in flags.fail_on or () for rule in listed.split(",")]
    return replace(
        profile,
        mode=profile.mode or EAGER,
        limits=replace(limits, fail_on=tuple(dict.fromkeys([*limits.fail_on, *rules]))),
        baseline=str(absolute(flags.baseline, machine)) if flags.baseline else profile.baseline,
        optional=(*profile.optional, *(flags.optional or ())),
        ignore=(*profile.ignore, *map(_ignore, flags.ignore or ())),
    )


def _ignore(text: str) -> Ignore:
    rule, _, subject = text.partition(":")
    server, _, tool = subject.partition("/")
    return Ignore(rule if "*" in rule else known_rule(rule), server or "*", tool or "*")


def _refuse_shared_baselines(profiles: Sequence[Profile]) -> None:
    paths = [profile.folder / profile.baseline for profile in profiles if profile.baseline]
    if len(set(paths)) < len(paths):
        raise AuditError("Two profiles have the same baseline.", "Give each its own, or choose one with --profile.")


def _prepare(profile: Profile, found: Sequence[Source], machine: Machine) -> list[Snapshot] | None:
    limits, which = profile.limits, f" for the profile {profile.name}" if profile.name else ""
    if limits.is_empty:
        raise AuditError(f"No limit is set{which}.", "Pass --budget or --max-increase, or run mcp-audit init.")
    if limits.max_increase and not profile.baseline:
        raise AuditError(f"max-increase needs a baseline{which}.", "Pass --baseline FILE, or run mcp-audit init.")
    for view in plan.views(unmeasured(found), profile):
        require_pinned_counter(view, plan.choices(profile), profile.counter)
    return baselines.read(profile.folder / profile.baseline, machine) if profile.baseline else None


def _gate(
    profile: Profile, found: Sequence[Source], saved: list[Snapshot] | None, connecting: Connecting
) -> list[Audit]:
    label = display(profile.folder / profile.baseline) if profile.baseline else ""
    taken = run.measured(found, profile, connecting) or [Snapshot("api", ())]
    return [
        gated(
            view,
            None if saved is None else baselines.entry_for(view.client, saved),
            label,
            profile,
            plan.choices(profile),
        )
        for view in plan.views(taken, profile)
    ]


def _update(planned: list[tuple[Profile, list[Source]]], machine: Machine, connecting: Connecting) -> None:
    fresh = {}
    for profile, found in planned:
        if not profile.baseline:
            raise AuditError("There is no baseline to update.", "Pass --baseline FILE, or run mcp-audit init.")
        path = profile.folder / profile.baseline
        saved = baselines.replaceable(path, machine)
        fresh[path] = [
            baselines.with_stand_ins(each, baselines.entry_for(each.client, saved), profile.optional)
            for each in run.measured(found, profile, connecting)
        ]
        baselines.require_complete(fresh[path])
    for path, taken in fresh.items():
        snapshots.save(taken, path)
        run.say(f"Wrote {display(path)}. Commit it; ceilings such as the budget stay as they were.")


def _tell_github(report: Report, machine: Machine) -> None:
    from mcp_audit.render import annotations, markdown

    for line in annotations.render(report, Path(os.environ.get("GITHUB_WORKSPACE") or machine.cwd)):
        run.write(f"{line}\n")
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with Path(summary).open("a", encoding="utf-8", errors="backslashreplace") as file:
                file.write(markdown.render(report))
        except OSError as error:
            run.say(f"The job summary could not be written: {error.strerror}.")
