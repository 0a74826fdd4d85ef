"""`mcp-audit.toml`, or `[tool.mcp-audit]` in `pyproject.toml`."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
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
# Takes a value and its key, and gives the value checked.
_Reader = Callable[[Any, str], Any]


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
    folders = (each for each in (machine.cwd, *machine.cwd.parents) if each.is_relative_to(top))
    return next(filter(None, (settings_in(folder, machine) for folder in folders)), None)


def settings_in(folder: Path, machine: Machine) -> Path | None:
    own, project = folder / FILE_NAME, folder / "pyproject.toml"
    if machine.exists(own):
        return own
    # A fault in a pyproject.toml that never mentions us is no reason to stop.
    is_mentioned = machine.exists(project) and b"mcp-audit" in machine.read(project)
    return project if is_mentioned and dig(machine.load(project), "tool", "mcp-audit") is not None else None


def read_settings(path: Path, machine: Machine) -> Settings:
    document = mapping(machine.load(path))
    with _faults_in(str(path)):
        table = _own_table(document, path)
        _require_known_format(table.pop("format", VERSION))
        named = _table(table.pop("profiles", {}), "profiles")
        shared = _profile(path.parent, "", table)
    profiles = []
    for name, own in named.items():
        with _faults_in(f"{path}, profile {name}"):
            profiles.append(_profile(path.parent, _text(name, "its name"), table | _table(own, "a profile")))
    return Settings(path, shared, tuple(profiles or [shared]))


@contextmanager
def _faults_in(place: str) -> Iterator[None]:
    try:
        yield
    except AuditError as error:
        raise AuditError(f"{place}: {error.message}", error.hint) from error


def _own_table(document: Json, path: Path) -> Json:
    """Our own file may keep the `[tool.mcp-audit]` heading of a table that was moved there."""
    nested = dig(document, "tool", "mcp-audit")
    if nested is None:
        return {} if path.name == "pyproject.toml" else dict(document)
    outer = {} if path.name == "pyproject.toml" else {key: value for key, value in document.items() if key != "tool"}
    return outer | dict(_table(nested, "tool.mcp-audit"))


def _require_known_format(value: Any) -> None:
    if _whole_number(value, "format") > VERSION:
        raise AuditError(f"it is in format {value}; this mcp-audit reads up to {VERSION}.", "Upgrade mcp-audit.")


def _profile(folder: Path, name: str, table: Json) -> Profile:
    _refuse_unknown(table, list(_KEYS))
    values = {key.replace("-", "_"): _KEYS[key](value, key) for key, value in table.items()}
    limits = {each.name: values.pop(each.name) for each in fields(Limits) if each.name in values}
    return Profile(folder, name, limits=Limits(**limits), **values)


def _refuse_unknown(table: Json, known: list[str]) -> None:
    for key in sorted(table.keys() - known, key=str):
        from difflib import get_close_matches

        close = get_close_matches(str(key).lower(), known, n=1)
        raise AuditError(f"unknown key {key}.", f"Did you mean {close[0]}?" if close else f"Keys: {', '.join(known)}.")


def _of_type(kinds: tuple[type, ...], expected: str, is_valid: Callable[[Any], object] = lambda value: True) -> _Reader:
    def checked(value: Any, key: str) -> Any:
        if type(value) not in kinds or not is_valid(value):
            raise AuditError(f"{key} must be {expected}.", "See docs/ci.md for an example.")
        return value

    return checked


_text = _of_type((str,), "text in quotes, and not blank", str.strip)
_table = _of_type((dict,), "a table")
_list = _of_type((list,), "a list")
_whole_number = _of_type((int,), "a positive whole number, without quotes", lambda value: value > 0)
_seconds = _of_type((int, float), "a positive number of seconds, without quotes", lambda value: 0 < value < math.inf)


def _texts(value: Any, key: str) -> tuple[str, ...]:
    return tuple(_text(each, key) for each in ([value] if isinstance(value, str) else _list(value, key)))


def _ignores(value: Any, key: str) -> tuple[Ignore, ...]:
    return tuple(_ignore(_table(entry, key)) for entry in _list(value, key))


def _ignore(entry: Json) -> Ignore:
    _refuse_unknown(entry, [each.name for each in fields(Ignore)])
    if not entry:
        raise AuditError("an ignore entry is empty.", "Give it a rule, a server or a tool.")
    return Ignore(**{name: _text(pattern, name) for name, pattern in entry.items()})


_KEYS: dict[str, _Reader] = {
    "sources": _texts,
    "stdio": _text,
    "url": _text,
    "client": lambda value, key: client_id(_text(value, key)),
    "client-version": _text,
    "model": _text,
    "context-window": _whole_number,
    "counter": _text,
    "mode": lambda value, key: Mode.parse(_text(value, key)),
    "timeout": _seconds,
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
