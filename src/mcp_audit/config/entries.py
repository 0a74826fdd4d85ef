"""The server entries of a config file, before anything is made of them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from mcp_audit import limits
from mcp_audit.config.dialects import Dialect, Keys
from mcp_audit.config.machine import Machine
from mcp_audit.config.recognition import is_bare_map, is_remark
from mcp_audit.config.targets import declared_type
from mcp_audit.config.variables import Syntax
from mcp_audit.errors import AuditError
from mcp_audit.model import Json, dig, mapping, scalar, scalars, sequence, string

# Goose lists its own parts among its servers.
_NOT_SERVERS = ("builtin", "platform", "frontend", "inlinepython")


@dataclass(frozen=True)
class Entry:
    name: str
    raw: Any = field(repr=False)
    file: Path
    # The keys that lead to it in the file.
    path: Keys
    root: Path
    in_project: bool
    folders: Mapping[str, str] = field(default_factory=dict)
    input_defaults: Mapping[str, str] = field(default_factory=dict, repr=False)
    # Set where a client reads another client's file, in that file's spelling.
    syntax: Syntax | None = None
    # The files whose entries were merged into this one, highest first.
    amends: tuple[Path, ...] = ()

    @property
    def is_for_one_project(self) -> bool:
        return self.in_project or self.path[:1] == ("projects",)


def read_entries(dialect: Dialect, machine: Machine, file: Path, root: Path, in_project: bool) -> list[Entry]:
    document = machine.load(file)
    if not isinstance(document, dict):
        raise AuditError(
            f"{file} does not hold an object.", f'A config looks like {{"{dialect.maps[0][0]}": {{...}}}}.'
        )
    maps = [keys for keys in dialect.maps if dig(document, *keys) is not None]
    if not maps and dialect.allows_bare_map and is_bare_map(document, file.name):
        maps = [()]
    template = Entry("", None, file, (), root, in_project, _folders(file, root))
    return [entry for keys in maps for entry in entries_at(document, keys, template) if entry.path not in maps]


def entries_at(document: Json, keys: Keys, template: Entry) -> Iterator[Entry]:
    servers = dig(document, *keys) or {}
    if isinstance(servers, list):
        servers = {scalar(dig(raw, "name") or dig(raw, "uses")) or f"#{at}": raw for at, raw in enumerate(servers, 1)}
    if not isinstance(servers, dict):
        raise AuditError(
            f"{template.file}: {'.'.join(keys)} is not a map of servers.",
            "Give each server a name and an entry.",
        )
    if len(servers) > limits.SERVERS or limits.nests_too_deep(servers):
        raise AuditError(
            f"{template.file} is past the limit of {limits.SERVERS:,} servers or {limits.NESTING} levels of nesting.",
            "Check that it is a client config, or split it.",
        )
    defaults = _input_defaults(dig(document, *keys[:-1], "inputs"))
    for name, raw in servers.items():
        if not is_remark(name, raw) and declared_type(mapping(raw)) not in _NOT_SERVERS:
            yield replace(template, name=str(name), raw=raw, path=(*keys, str(name)), input_defaults=defaults)


def _input_defaults(inputs: Any) -> dict[str, str]:
    return scalars({string(dig(each, "id")): dig(each, "default") for each in sequence(inputs)})


def _folders(file: Path, root: Path) -> dict[str, str]:
    if file.name == "gemini-extension.json":
        return {"extensionPath": str(file.parent), "workspacePath": str(root), "/": "/"}
    plugin = file.parent.parent if file.parent.name == ".claude-plugin" else file.parent
    return {"CLAUDE_PLUGIN_ROOT": str(plugin)} if file.name in (".mcp.json", "plugin.json") else {}


def layered(dialect: Dialect, entries: Iterable[Entry]) -> list[Entry]:
    """One entry per name, from entries in rising precedence."""
    winners: dict[str, Entry] = {}
    for entry in entries:
        below = winners.get(entry.name)
        if below and dialect.merges:
            raw, in_project = _merged(below.raw, entry.raw), below.in_project or entry.in_project
            entry = replace(entry, raw=raw, in_project=in_project, amends=(below.file, *below.amends))
        winners[entry.name] = entry
    return list(winners.values())


def _merged(below: Any, above: Any) -> Any:
    if not (isinstance(below, dict) and isinstance(above, dict)):
        return above
    return below | {key: _merged(below.get(key), value) for key, value in above.items()}
