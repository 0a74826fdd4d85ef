import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Option

from mcp_audit import settings
from mcp_audit import snapshot as snapshots
from mcp_audit.cli import plan, run
from mcp_audit.cli.options import Connecting, Counting, SingleServer, Sources, grouped
from mcp_audit.clients.base import EAGER
from mcp_audit.config.loading import Source
from mcp_audit.config.machine import Machine
from mcp_audit.cost import Meter
from mcp_audit.errors import AuditError
from mcp_audit.files import display, write_atomically
from mcp_audit.gate.baseline import require_complete
from mcp_audit.model import Json, Snapshot
from mcp_audit.redact import Redactor
from mcp_audit.settings import ALL_CLIENTS, Profile
from mcp_audit.sources import absolute

_HEADROOM_PERCENT = 5


@grouped
def init(
    sources: Sources = None,
    *,
    force: Annotated[bool, Option("--force", help="Replace existing settings and baselines.")] = False,
    single: SingleServer,
    counting: Counting,
    connecting: Connecting,
) -> None:
    """Write mcp-audit.toml and a baseline from today's footprint, with 5% headroom.

    \b
    Examples:
      mcp-audit init .mcp.json
      mcp-audit init --stdio "node server.js" --client claude-code
    """
    import tomli_w

    machine = plan.this_machine(connecting, is_personal=False)
    profile = plan.from_flags(counting, connecting, machine)
    if profile.client == ALL_CLIENTS:
        raise AuditError("init sets a budget for one client.", 'Choose one, then add a profile with client = "all".')
    found = plan.resolve(profile, machine, sources, single)
    _refuse_secrets(single, found)
    names = [source.client if len(found) > 1 else "" for source in found]
    target = machine.cwd / settings.FILE_NAME
    baselines = [machine.cwd / ".".join(filter(None, ["mcp-audit", name, "baseline.json"])) for name in names]
    existing = settings.find_settings(machine)
    taken_paths = [path for path in (existing, *baselines) if path and path.parent == machine.cwd and path.exists()]
    if taken_paths and not force:
        raise AuditError(
            f"{display(taken_paths[0])} already holds settings or a baseline.",
            "Refresh the baseline with mcp-audit check --update-baseline, or pass --force to start again.",
        )
    taken = run.measured(found, profile, connecting)
    require_complete(taken)
    tables = {
        name: _sources(source, sources, single, machine) | _pins_and_limits(snapshot, profile) | {"baseline": path.name}
        for name, source, snapshot, path in zip(names, found, taken, baselines, strict=True)
    }
    for snapshot, path in zip(taken, baselines, strict=True):
        snapshots.save([snapshot], path)
    document = {"format": settings.VERSION} | tables.get("", {"profiles": tables})
    write_atomically(target, tomli_w.dumps(document).encode())
    for table in tables.values():
        run.write(
            f"{table['client']}: a budget of {table['budget']:,} tokens, "
            f"and {table['max-increase']} growth over {table['baseline']}\n"
        )
    run.write(f"Wrote {settings.FILE_NAME}. Commit it with the baseline, and run `mcp-audit check --yes` in CI.\n")


def _refuse_secrets(single: SingleServer, found: Sequence[Source]) -> None:
    for text in filter(None, (single.stdio, single.url)):
        if any(Redactor(spec).listing(text) != text for source in found for spec in source.specs):
            raise AuditError(
                "The command or URL holds a secret, which mcp-audit.toml would keep.",
                "Pass it in an environment variable or with --header, or name a config that refers to a variable.",
            )


def _sources(source: Source, names: Sequence[str] | None, single: SingleServer, machine: Machine) -> Json:
    reached = {spec.server.transport == "stdio" for spec in source.specs if spec.target and spec.server.file is None}
    labels = {display(absolute(name, machine)): absolute(name, machine) for name in names or ()}
    files = [path for label, path in labels.items() if label in source.labels]
    files = files or list(dict.fromkeys(spec.server.file for spec in source.specs if spec.server.file))
    table = {
        "sources": [_portable(path, machine) for path in files],
        "stdio": single.stdio if True in reached else None,
        "url": single.url if False in reached else None,
    }
    return {key: value for key, value in table.items() if value}


def _portable(path: Path, machine: Machine) -> str:
    is_home = path.is_relative_to(machine.home) and not path.is_relative_to(machine.cwd)
    return display(path) if is_home else Path(os.path.relpath(path, machine.cwd)).as_posix()


def _pins_and_limits(snapshot: Snapshot, profile: Profile) -> Json:
    meter, mode = Meter(snapshot, plan.choices(profile)), profile.mode or EAGER
    total = meter.cost(snapshot.servers).bill(mode).total
    version = meter.setup.settings.version or meter.client.version
    return {
        "client": meter.client.id,
        **({"client-version": version} if version else {}),
        "model": meter.model.id,
        "context-window": meter.window,
        "counter": meter.counter.name,
        "mode": str(mode),
        **({"timeout": profile.timeout} if profile.timeout else {}),
        "budget": -(-total * (100 + _HEADROOM_PERCENT) // 100),
        "max-increase": f"{_HEADROOM_PERCENT}%",
    }
