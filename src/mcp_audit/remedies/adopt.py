"""Moving a config's servers behind the proxy, and back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mcp_audit.config import proxied
from mcp_audit.config.entries import Entry, entries_at
from mcp_audit.config.loading import Source
from mcp_audit.config.machine import Machine
from mcp_audit.cost import Cost
from mcp_audit.edit import FileEdit, Remove, Set, backup_of, reversal
from mcp_audit.errors import AuditError
from mcp_audit.files import display
from mcp_audit.model import Server, ServerSpec, mapping, sequence
from mcp_audit.remedies import proxy_entry
from mcp_audit.remedies.gitignore import ignore_like
from mcp_audit.remedies.movable import reasons_to_stay
from mcp_audit.remedies.proposal import Placed, Proposal, file_edits, with_drafts
from mcp_audit.shrink import facade
from mcp_audit.shrink.facade import Door, Route
from mcp_audit.text import readable_json_bytes, some

_LOST_CONTROL = (
    "What you give up: one permission, execute_tool, covers every tool without a rule of its own, and hooks "
    "and server-wide rules no longer see which tool runs. Read-only is each server's own claim, and a "
    "read-only tool can still read secrets. Prompts and resources do not pass through."
)


@dataclass(frozen=True)
class Adoption:
    config: Path
    source: Source
    machine: Machine

    @property
    def journal(self) -> str:
        return f"proxy {self.config.resolve()}"

    @property
    def _beside(self) -> Path:
        return proxied.file_beside(self.config)

    @property
    def _name(self) -> str:
        """A project's entry would shadow a user's entry of the same name, and every server behind it."""
        return facade.PROJECT_NAME if any(spec.in_project for spec in self.source.specs) else facade.NAME

    @property
    def _has_proxy(self) -> bool:
        return any(proxied.proxy_arguments(spec) is not None for spec in self.source.specs)

    def refuse_second_install(self) -> None:
        if self._has_proxy or self.machine.exists(self._beside) or self.config.suffix == proxied.SUFFIX:
            raise AuditError(
                f"The proxy is already installed for {self.config}, and will not wrap itself.", "Run --uninstall first."
            )
        if any(spec.server.name == self._name for spec in self.source.specs):
            raise AuditError(f"{self.config} already has a server named {self._name}.", "Rename it.")

    def install(
        self, cost: Cost, pinned: Sequence[str], flags: Sequence[str], reread: Callable[[Machine], Source]
    ) -> Proposal:
        servers = {server.name: server for server in cost.servers}
        staying = reasons_to_stay(self.config, self.source, servers, self.machine)
        notes = [f"{name} stays: {reason}." for name, reason in staying.items()]
        moving = [spec for spec in self.source.specs if spec.server.name not in staying]
        if not moving:
            raise AuditError("No server can move behind the proxy.", " ".join(notes) or "The config has none.")
        moved = [servers[spec.server.name] for spec in moving]
        routes = _routes(moved, pinned)
        edits = [
            *ignore_like(self.config, self._beside, self.machine),
            self._new_file(moving, pinned),
            *file_edits(self._changes(moving, routes, flags), self.machine),
        ]
        proxy = self._as_scanned(facade.as_server(moved, pinned), reread(with_drafts(self.machine, edits)))
        notes.insert(0, f"Move to {display(self._beside)}: {some([server.name for server in moved], 40)}.")
        if own := [route.id for route in routes if route.door is Door.OWN]:
            notes.append(f"These keep a name of their own, and their rules: {some(own, 40)}.")
        after = cost.meter.cost([*(servers[name] for name in staying), proxy])
        return Proposal(edits, cost, after, [*notes, _LOST_CONTROL])

    def _new_file(self, moving: Sequence[ServerSpec], pinned: Sequence[str]) -> FileEdit:
        assert self.source.dialect is not None
        document = {
            proxied.MARKER: proxied.VERSION,
            "client": self.source.dialect.client,
            "place": moving[0].entry_path[:-1],
            "pinned": pinned,
            "servers": {spec.server.name: spec.entry for spec in moving},
        }
        return FileEdit(self._beside, None, readable_json_bytes(document), self.config.stat().st_mode & 0o777)

    def _changes(self, moving: Sequence[ServerSpec], routes: Sequence[Route], flags: Sequence[str]) -> list[Placed]:
        dialect, root = self.source.dialect, self.source.root
        assert dialect is not None and root is not None
        entry = proxy_entry.entry(self._name, dialect, moving, routes, [str(self._beside), *flags])
        return [
            (self.config, Set((*moving[0].entry_path[:-1], self._name), entry)),
            *((self.config, Remove(spec.entry_path)) for spec in moving),
            *proxy_entry.carried_rules(self._name, dialect, self.config, root, routes, self.machine),
        ]

    def _as_scanned(self, proxy: Server, edited: Source) -> Server:
        declared = next(spec.server for spec in edited.specs if spec.server.name == self._name)
        if declared.status == "disabled" or declared.filter.hides(Door.GENERAL.value):
            raise AuditError(
                f"The client's settings would hide a server named {self._name}, and with it every moved server.",
                "Allow that name in its list of allowed servers or tools first.",
            )
        return replace(proxy, name=self._name, filter=declared.filter)

    def uninstall(self) -> Proposal:
        """Byte for byte if nothing has changed since the install; otherwise the entries move back."""
        if not self.machine.exists(self._beside):
            raise self._nothing_to_move_back()
        notes = [f"Move the servers back from {display(self._beside)}."]
        try:
            if exact := reversal(self.journal):
                return Proposal(exact, notes=notes)
        except AuditError:
            notes.append("The files have changed since the install. Those changes are kept.")
        removal = FileEdit(self._beside, self.machine.read(self._beside), None)
        return Proposal([*file_edits(self._moves_back(), self.machine), removal], notes=notes)

    def _nothing_to_move_back(self) -> AuditError:
        if not self._has_proxy:
            return AuditError(
                f"The proxy is not installed in {self.config}.", f"There is no {self._beside.name} beside it."
            )
        backup = backup_of(self.config, self.journal)
        return AuditError(
            f"{self.config} runs the proxy, but the file with its servers, {self._beside.name}, is not beside it.",
            "Put that file back, or replace the proxy's entry with your servers by hand."
            + (f" The config from before the install is {backup}." if backup else ""),
        )

    def _moves_back(self) -> list[Placed]:
        dialect, root = self.source.dialect, self.source.root
        assert dialect is not None and root is not None
        document = proxied.read(self._beside, self.machine)
        place, entries = tuple(map(str, sequence(document.get("place")))), mapping(document.get("servers"))
        # Not the source's servers: from this folder, Claude Code may not see the scope that they left.
        present = list(entries_at(self.machine.load(self.config), place, Entry("", None, self.config, (), root, False)))
        if taken := [entry.name for entry in present if entry.name in entries]:
            raise AuditError(
                f"{self.config} has a new server named {taken[0]}, and so does {self._beside.name}.",
                "Remove or rename one.",
            )
        changes: list[Placed] = [(self.config, Set((*place, name), entry)) for name, entry in entries.items()]
        for proxy in (entry for entry in present if self._beside.name in str(entry.raw)):
            changes.append((self.config, Remove(proxy.path)))
            changes += proxy_entry.without_rules(proxy.name, dialect, self.config, root, self.machine)
        return changes


def _routes(moved: Sequence[Server], pinned: Sequence[str]) -> list[Route]:
    routes = facade.routes(moved, pinned)
    if missing := [name for name in pinned if name not in routes]:
        raise AuditError(
            f"There is no tool {missing[0]} to pin.", "Write it as SERVER/TOOL; mcp-audit show lists them."
        )
    return list(routes.values())
