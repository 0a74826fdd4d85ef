"""The changes that can be asked for, and what each means for parsed data."""

from dataclasses import dataclass
from typing import Any

from mcp_audit.edit.compare import Keys, fingerprint, name_of


@dataclass(frozen=True)
class Set:
    """Creates missing parent objects."""

    keys: tuple[str, ...]
    value: Any


@dataclass(frozen=True)
class Append:
    """Adds to a list, which is created if missing or null. Items already there are skipped."""

    keys: tuple[str, ...]
    items: tuple[Any, ...]


@dataclass(frozen=True)
class Remove:
    """Removes the key, or only these items from its list. What is absent is no error."""

    keys: tuple[str, ...]
    items: tuple[Any, ...] | None = None


@dataclass(frozen=True)
class Expand:
    """Where a string is short for an object with one key, writes that object."""

    keys: tuple[str, ...]
    key: str


Change = Set | Append | Remove | Expand

_ABSENT: Any = object()


class WrongType(Exception):
    def __init__(self, keys: Keys, expected: str) -> None:
        self.keys = keys
        self.expected = expected


def applied(value: Any, change: Change, depth: int = 0) -> Any:
    """A changed copy that shares the untouched parts, so that they compare at no cost."""
    if depth == len(change.keys):
        return _outcome(value, change)
    if value is _ABSENT or value is None:
        return value if isinstance(change, Remove) else _in_object({}, change, depth)
    if isinstance(value, dict):
        return _in_object(value, change, depth)
    if isinstance(value, list) and depth > 0 and all(isinstance(item, dict) for item in value):
        return _in_named_list(value, change, depth)
    raise WrongType(change.keys[:depth], "an object")


def _in_object(members: dict[str, Any], change: Change, depth: int) -> dict[str, Any]:
    key = change.keys[depth]
    result = {**members, key: applied(members.get(key, _ABSENT), change, depth + 1)}
    if result[key] is _ABSENT:
        del result[key]
    return result


def _in_named_list(items: list[Any], change: Change, depth: int) -> list[Any]:
    name = change.keys[depth]
    places = [at for at, item in enumerate(items) if name_of(item) == name]
    at = places[-1] if places else len(items)
    item = applied(items[at] if places else _ABSENT, change, depth + 1)
    if item is _ABSENT:
        return [other for other in items if name_of(other) != name]
    if not isinstance(item, dict):
        raise WrongType(change.keys[:depth], "an object")
    return [*items[:at], item if "name" in item else {"name": name, **item}, *items[at + 1 :]]


def _outcome(value: Any, change: Change) -> Any:
    if isinstance(change, Set):
        return _plain(change.value)
    if isinstance(change, Expand):
        return {change.key: value} if isinstance(value, str) else value
    if change.items is None:
        return _ABSENT
    if value is _ABSENT or value is None:
        return value if isinstance(change, Remove) else _outcome([], change)
    if not isinstance(value, list):
        raise WrongType(change.keys, "a list")
    given = {fingerprint(item): item for item in _plain(change.items)}
    if isinstance(change, Remove):
        return [item for item in value if fingerprint(item) not in given]
    present = set(map(fingerprint, value))
    return value + [item for mark, item in given.items() if mark not in present]


def _plain(value: Any) -> Any:
    """As a parser would return it: tuples become lists."""
    if isinstance(value, dict):
        return {key: _plain(member) for key, member in value.items()}
    return list(map(_plain, value)) if isinstance(value, list | tuple) else value
