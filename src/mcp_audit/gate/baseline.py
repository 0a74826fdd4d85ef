"""The committed snapshot that a gate compares with."""

import os
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from mcp_audit import snapshot as snapshots
from mcp_audit.config.machine import Machine
from mcp_audit.errors import AuditError, Exit
from mcp_audit.gate.pairing import in_order_of
from mcp_audit.model import Server, Snapshot

_REMEDY = "Create it with mcp-audit check --update-baseline, and commit it."


def read(path: Path, machine: Machine) -> list[Snapshot]:
    if not os.path.lexists(path):  # it may be a pipe, as from `git show`
        raise AuditError(f"The baseline {path} does not exist.", _REMEDY)
    if not machine.read(path).strip() or b"\n<<<<<<< " in machine.read(path):
        raise AuditError(f"The baseline {path} is empty or has merge conflicts.", _REMEDY)
    document = machine.load(path)
    if not snapshots.is_snapshot(document):
        raise AuditError(f"The baseline {path} is not a snapshot.", f"Choose another path. {_REMEDY}")
    return snapshots.load(document, path)


def replaceable(path: Path, machine: Machine) -> list[Snapshot]:
    """What the file holds, if a new baseline may take its place: not another kind of file, nor a newer format."""
    if not machine.exists(path):
        return []
    data = machine.read(path)
    try:
        return read(path, machine)
    except AuditError:
        # A damaged baseline is exactly what people refresh.
        if not data.strip() or f'"{snapshots.MARKER}": {snapshots.VERSION},'.encode() in data:
            return []
        raise


def with_stand_ins(snapshot: Snapshot, baseline: Snapshot, optional: Collection[str]) -> Snapshot:
    """Each optional server that was not measured takes the baseline's listing."""
    saved = {server.name: server for server in baseline.servers if server.status == "ok" and server.name in optional}

    def stand_in(server: Server) -> Server:
        if not server.is_unknown or server.name not in saved:
            return server
        # Today's filter still applies: it is in the commit, whether or not the server could start.
        old = saved[server.name]
        return replace(
            server, status="ok", error=None, unset_variables=(), listing=old.listing, transport=old.transport
        )

    return replace(snapshot, servers=tuple(map(stand_in, snapshot.servers)))


def successor(snapshot: Snapshot, baseline: Snapshot, optional: Collection[str]) -> Snapshot:
    """The next baseline. A tool whose keys only changed their order keeps its bytes."""
    filled = with_stand_ins(snapshot, baseline, optional)
    return replace(filled, servers=tuple(in_order_of(baseline.servers, filled.servers)))


def require_complete(taken: Sequence[Snapshot]) -> None:
    if unknown := [server for snapshot in taken for server in snapshot.servers if server.is_unknown]:
        causes = "; ".join(f"{server.name}: {server.error}" for server in unknown)
        raise AuditError(
            f"A baseline needs every server, and some were not measured. {causes}",
            "Nothing was written. Fix them or switch them off, and run this again.",
            Exit.INCOMPLETE,
        )
    if not taken or not all(snapshot.servers for snapshot in taken):
        raise AuditError(
            "There are no servers to measure.",
            "Nothing was written. Name a config that has servers, or use --stdio or --url.",
            Exit.INCOMPLETE,
        )
