import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Option

from mcp_audit import settings
from mcp_audit import snapshot as snapshots
from mcp_audit.cli import measuring, plan, writing
from mcp_audit.cli.options import Connecting, Counting, SingleServer, Sources, grouped
from mcp_audit.clients.base import EAGER
from mcp_audit.config.loading import Source
from mcp_audit.config.machine import Machine, git_root
from mcp_audit.cost import Meter
from mcp_audit.errors import AuditError
from mcp_audit.files import display, write_atomically
from mcp_audit.gate.baseline import require_complete
from mcp_audit.model import Json, Snapshot
from mcp_audit.redact import Redactor
from mcp_audit.settings import ALL_CLIENTS, Profile
from mcp_audit.sources import absolute
from mcp_audit.text import identifier, inert

_HEADROOM_PERCENT = 5


@dataclass(frozen=True)
class _Draft:
    """One client's part of the settings file, yet to be measured. A lone one has no name."""

    name: str
    profile: Profile
    source: Source
    source_keys: Json

    @property
    def baseline(self) -> Path:
        return self.profile.folder / ".".join(filter(None, ["mcp-audit", identifier(self.name), "baseline.json"]))


@grouped
def init(
    sources: Sources = None,
    *,
    force: Annotated[bool, Option("--force", help="Replace existing settings and baselines.")] = False,
    single: SingleServer,
    counting: Counting,
    connecting: Connecting,
) -> None:
    """Write mcp-audit.toml and a baseline, with 5% headroom.

    \b
    Examples:
      mcp-audit init .mcp.json
      mcp-audit init --stdio "node server.js" --client claude-code
    """
    machine = plan.this_machine(connecting, is_personal=False)
    existing = settings.settings_in(machine.cwd, machine)
    _refuse_to_replace([existing], force)
    bases = _kept_sources(None if plan.names_sources(sources, single) else existing, machine)
    profiles = [plan.overridden(base, counting, connecting) for base in bases]
    drafts = [draft for profile in profiles for draft in _drafts(profile, sources, single, machine)]
    _refuse_to_replace([draft.baseline for draft in drafts], force)
    taken = [each for draft in drafts for each in measuring.measured([draft.source], draft.profile, connecting)]
    require_complete(taken)
    tables = {draft.name: _table(draft, snapshot) for draft, snapshot in zip(drafts, taken, strict=True)}
    _write(machine.cwd / settings.FILE_NAME, tables, dict(zip((each.baseline for each in drafts), taken, strict=True)))
    for name, table in tables.items():
        limits = f"a budget of {table['budget']:,} tokens, and {table['max-increase']} growth over {table['baseline']}"
        writing.write(f"{inert(name) or table['client']}: {limits}\n")
    if existing and existing.name != settings.FILE_NAME:
        writing.write(f"[tool.mcp-audit] in {existing.name} is no longer read. Remove it.\n")
    writing.write(f"Wrote {settings.FILE_NAME}. Commit it with the baseline, and run `mcp-audit check --yes` in CI.\n")


def _refuse_to_replace(paths: Sequence[Path | None], force: bool) -> None:
    for path in paths:
        if path and os.path.lexists(path) and not force:
            raise AuditError(
                f"{display(path)} already holds settings or a baseline.",
                "Refresh the baseline with mcp-audit check --update-baseline, or pass --force to start again.",
            )


def _kept_sources(existing: Path | None, machine: Machine) -> list[Profile]:
    """Starting again with no source named keeps the old file's sources and clients, and nothing else."""
    if existing is None:
        return [Profile(machine.cwd)]
    profiles = settings.read_settings(existing, machine).profiles
    return [Profile(each.folder, each.name, each.sources, each.stdio, each.url, each.client) for each in profiles]


def _drafts(profile: Profile, names: Sequence[str] | None, single: SingleServer, machine: Machine) -> list[_Draft]:
    if profile.client == ALL_CLIENTS:
        raise AuditError("init sets a budget for one client.", 'Choose one, then add a profile with client = "all".')
    found = plan.resolve(profile, machine, names, single)
    if profile.has_sources:
        names, single = profile.sources, SingleServer(profile.stdio, profile.url)
    _refuse_secrets(single, found)

    def name(source: Source) -> str:
        return "-".join(filter(None, [profile.name, source.client if len(found) > 1 else ""]))

    return [_Draft(name(source), profile, source, _source_keys(source, names, single, machine)) for source in found]


def _refuse_secrets(single: SingleServer, found: Sequence[Source]) -> None:
    for text in filter(None, (single.stdio, single.url)):
        if any(Redactor(spec).listing(text) != text for source in found for spec in source.specs):
            raise AuditError(
                "The command or URL holds a secret, which mcp-audit.toml would keep.",
                "Pass it in an environment variable or with --header, or name a config that refers to a variable.",
            )


def _source_keys(source: Source, names: Sequence[str] | None, single: SingleServer, machine: Machine) -> Json:
    """Of all that was named or found, what belongs to this client."""
    named = [path for name in names or () if display(path := absolute(name, machine)) in source.labels]
    found = dict.fromkeys(spec.server.file for spec in source.specs if spec.server.file)
    transports = {spec.server.transport for spec in source.specs if spec.target and spec.server.file is None}
    table = {
        "sources": [_portable(path, machine) for path in named or found],
        "stdio": single.stdio if "stdio" in transports else None,
        "url": single.url if transports - {"stdio"} else None,
    }
    return {key: value for key, value in table.items() if value}


def _portable(path: Path, machine: Machine) -> str:
    is_home = path.is_relative_to(machine.home) and not path.is_relative_to(git_root(machine.cwd) or machine.cwd)
    return display(path) if is_home else Path(os.path.relpath(path, machine.cwd)).as_posix()


def _table(draft: _Draft, snapshot: Snapshot) -> Json:
    meter, mode = Meter(snapshot, plan.choices(draft.profile)), draft.profile.mode or EAGER
    total = meter.cost(snapshot.servers).bill(mode).total
    table = draft.source_keys | {
        "client": meter.client.id,
        "client-version": meter.setup.settings.version or meter.client.version,
        "model": meter.model.id,
        "context-window": meter.window,
        "counter": meter.counter.name,
        "mode": str(mode),
        "timeout": draft.profile.timeout,
        "budget": -(-total * (100 + _HEADROOM_PERCENT) // 100),
        "max-increase": f"{_HEADROOM_PERCENT}%",
        "baseline": draft.baseline.name,
    }
    return {key: value for key, value in table.items() if value is not None}


def _write(target: Path, tables: dict[str, Json], baselines: dict[Path, Snapshot]) -> None:
    import tomli_w

    document = {"format": settings.VERSION} | tables.get("", {"profiles": tables})
    created = [path for path in baselines if not os.path.lexists(path)]
    try:
        for path, snapshot in baselines.items():
            snapshots.save([snapshot], path)
        write_atomically(target, tomli_w.dumps(document).encode())
    except AuditError:
        # A baseline with no settings would only stand in the way of the next try.
        for path in filter(Path.exists, created):
            path.unlink()
        raise
