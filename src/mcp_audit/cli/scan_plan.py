"""What `scan` and `usage` measure, and which tools a program on the API keeps loaded."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from mcp_audit.cli import plan
from mcp_audit.cli.options import (
    Connecting,
    Counting,
    SingleServer,
)
from mcp_audit.config.loading import Source
from mcp_audit.config.machine import Machine
from mcp_audit.errors import AuditError
from mcp_audit.model import Snapshot, tool_name
from mcp_audit.settings import Profile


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
    # The settings' mode is the gate's. A scan shows the one that the client is really in.
    profiles = [plan.overridden(replace(base, mode=None), counting, connecting) for base in bases]
    return [(profile, plan.resolve(profile, machine, names, single)) for profile in profiles]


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
