"""`mcp-audit.toml`, or `[tool.mcp-audit]` in `pyproject.toml`."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from mcp_audit.clients import find_client
from mcp_audit.clients.base import Mode
from mcp_audit.config.machine import Machine, git_root
from mcp_audit.errors import AuditError
from mcp_audit.gate.limits import Ignore, Limit, Limits, known_rule
from mcp_audit.model import Json, dig, mapping

FILE_NAME = "mcp-audit.toml"
VERSION = 1
ALL_CLIENTS = "all"


@dataclass(frozen=True)
class Profile:
    """One set of sources, how to count it, and its limits. Paths are relative to `folder`."""

    folder: Path
    name: str = ""
    sources: tuple[str, ...] = ()
    stdio: str | None = None
    url: str | None = None
    client: str | None = None
    client_version: str | None = None
    model: str | None = None
    context_window: int | None = None
    counter: str | None = None
    mode: Mode | None = None
    timeout: float | None = None
    baseline: str | None = None
    optional: tuple[str, ...] = ()
    ignore: tuple[Ignore, ...] = ()
    limits: Limits = field(default_factory=Limits)

    @property
    def has_sources(self) -> bool:
        return bool(self.sources or self.stdio or self.url)


@dataclass(frozen=True)
class Settings:
    path: Path
    shared: Profile
    # The `[profiles.NAME]` tables over the shared keys; the shared keys alone if there are none.
    profiles: tuple[Profile, ...]


def client_id(name: str) -> str:
    return ALL_CLIENTS if name.lower() == ALL_CLIENTS else find_client(name).id


def find_settings(machine: Machine) -> Path | None:
    """In this folder or above it, within the git repository."""
    top = git_root(machine.cwd) or machine.cwd
    for folder in (each for each in (machine.cwd, *machine.cwd.parents) if each.is_relative_to(top)):
        if machine.exists(folder / FILE_NAME):
            return folder / FILE_NAME
        project = folder / "pyproject.toml"
        if dig(machine.optional(project), "tool", "mcp-audit") is not None:
            return project
    return None


def read_settings(path: Path, machine: Machine) -> Settings:
    document = mapping(machine.load(path))
    is_nested = path.name == "pyproject.toml" or dig(document, "tool", "mcp-audit") is not None
    table = dict(mapping(dig(document, "tool", "mcp-audit")) if is_nested else document)
    if is_nested and path.name != "pyproject.toml":
        table |= {key: value for key, value in document.items() if key != "tool"}
    try:
        if table.pop("format", VERSION) != VERSION:
            raise AuditError("its format is newer than this mcp-audit reads.", "Upgrade mcp-audit.")
        named = _table(table.pop("profiles", {}), "profiles")
        shared = _profile(path.parent, "", table)
        profiles = [_profile(path.parent, name, table | _table(own, f"profiles.{name}")) for name, own in named.items()]
    except AuditError as error:
        raise AuditError(f"{path}: {error.message}", error.hint) from error
    return Settings(path, shared, tuple(profiles or [shared]))


def _profile(folder: Path, name: str, table: Json) -> Profile:
    _refuse_unknown(table, list(_KEYS))
    values = {key.replace("-", "_"): _KEYS[key](value, key) for key, value in table.items()}
    limits = {each.name: values.pop(each.name) for each in fields(Limits) if each.name in values}
    return Profile(folder, name, limits=Limits(**limits), **values)


def _refuse_unknown(table: Json, known: list[str]) -> None:
    for key in table.keys() - known:
        from difflib import get_close_matches

        close = get_close_matches(key, known, n=1)
        raise AuditError(f"unknown key {key}.", f"Did you mean {close[0]}?" if close else f"Keys: {', '.join(known)}.")


def _of_type(kind: Any, expected: str) -> Callable[[Any, str], Any]:
    def checked(value: Any, key: str) -> Any:
        if not isinstance(value, kind) or isinstance(value, bool) or (isinstance(value, int | float) and not value > 0):
            raise AuditError(f"{key} must be {expected}.", "See docs/ci.md for an example.")
        return value

    return checked


_text = _of_type(str, "text in quotes")
_table = _of_type(dict, "a table")
_list = _of_type(list, "a list")


def _texts(value: Any, key: str) -> tuple[str, ...]:
    return tuple(_text(each, key) for each in ([value] if isinstance(value, str) else _list(value, key)))


def _ignores(value: Any, key: str) -> tuple[Ignore, ...]:
    return tuple(_ignore(_table(entry, key)) for entry in _list(value, key))


def _ignore(entry: Json) -> Ignore:
    _refuse_unknown(entry, [each.name for each in fields(Ignore)])
    if not entry:
        raise AuditError("an ignore entry is empty.", "Give it a rule, a server or a tool.")
    ignore = Ignore(**{name: _text(pattern, name) for name, pattern in entry.items()})
    if "*" not in ignore.rule:
        known_rule(ignore.rule)
    return ignore


_KEYS: dict[str, Callable[[Any, str], Any]] = {
    "sources": _texts,
    "stdio": _text,
    "url": _text,
    "client": lambda value, key: client_id(_text(value, key)),
    "client-version": _text,
    "model": _text,
    "context-window": _of_type(int, "a positive whole number"),
    "counter": _text,
    "mode": lambda value, key: Mode.parse(_text(value, key)),
    "timeout": _of_type(int | float, "a positive number of seconds"),
    "baseline": _text,
    "budget": Limit.parse,
    "max-increase": Limit.parse,
    "max-server": Limit.parse,
    "max-tool": Limit.parse,
    "ceilings": lambda value, key: {name: Limit.parse(each, name) for name, each in _table(value, key).items()},
    "fail-on": lambda value, key: tuple(map(known_rule, _texts(value, key))),
    "optional": _texts,
    "ignore": _ignores,
}
