"""The committed snapshot that a gate compares with."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from mcp_audit import snapshot as snapshots
from mcp_audit.config.machine import Machine
from mcp_audit.errors import AuditError, Exit
from mcp_audit.model import Server, Snapshot

_REMEDY = "Create it with mcp-audit check --update-baseline, and commit it."


def read(path: Path, machine: Machine) -> list[Snapshot]:
    if not machine.exists(path):
        raise AuditError(f"The baseline {path} does not exist.", _REMEDY)
    document = machine.load(path)
    if not snapshots.is_snapshot(document):
        raise AuditError(f"The baseline {path} is not a snapshot.", "Choose another path. " + _REMEDY)
    return snapshots.load(document, path)


def entry_for(client: str, saved: Sequence[Snapshot]) -> Snapshot:
    """A baseline of one client serves any client; one of several knows nothing of a new one."""
    own = next((each for each in saved if each.client == client), saved[0] if len(saved) == 1 else None)
    return own or Snapshot(client, ())


def with_stand_ins(snapshot: Snapshot, baseline: Snapshot, optional: Collection[str]) -> Snapshot:
    saved = {server.name: server for server in baseline.servers if server.status == "ok" and server.name in optional}

    def stand_in(server: Server) -> Server:
        if not server.is_unknown or server.name not in saved:
            return server
        # Today's filter still applies: it is in the commit, whether or not the server could start.
        return replace(server, status="ok", error=None, listing=saved[server.name].listing)

    return replace(snapshot, servers=tuple(map(stand_in, snapshot.servers)))


def require_complete(taken: Sequence[Snapshot]) -> None:
    unknown = [server for snapshot in taken for server in snapshot.servers if server.is_unknown]
    if unknown or not any(snapshot.servers for snapshot in taken):
        causes = "; ".join(f"{server.name}: {server.error}" for server in unknown) or "there are no servers"
        raise AuditError(f"A baseline needs every server, but {causes}", "Nothing was written.", Exit.INCOMPLETE)


def replaceable(path: Path, machine: Machine) -> list[Snapshot]:
    """What the file holds, if a new baseline may take its place: not another kind of file, nor a newer format."""
    text = machine.read(path) if machine.exists(path) else b""
    # A baseline with merge conflicts is exactly what people refresh.
    if not text.strip() or (b"\n<<<<<<< " in text and snapshots.MARKER.encode() in text):
        return []
    return read(path, machine)
