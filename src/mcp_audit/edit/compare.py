"""How two versions of parsed data differ."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

from mcp_audit.model import dig

Keys = tuple[Any, ...]


@dataclass(frozen=True)
class Delta:
    """What turns one object or list into another. A list's keys are its positions."""

    dropped: set[Any]
    # Old key to new key, for members that stay in place with another value.
    changed: dict[Any, Any]
    # New keys, which follow all that stay.
    added: list[Any]


def fingerprint(value: Any) -> Hashable:
    """Equal for equal data. Unlike `==`, it tells true from 1 and takes NaN for itself."""
    if isinstance(value, str):
        return value
    if isinstance(value, dict):
        return frozenset(zip(value, map(fingerprint, value.values()), strict=True))
    if isinstance(value, list):
        return (list, *map(fingerprint, value))
    return type(value).__name__, repr(value)


def same(old: Any, new: Any) -> bool:
    """Also in the order of keys, which decides between permission patterns."""
    return old is new or repr(old) == repr(new)


def are_alike(old: Any, new: Any) -> bool:
    """Both objects or both lists, so that one can be edited into the other."""
    return isinstance(old, dict | list) and type(old) is type(new)


def keys_of(container: Any) -> Sequence[Any]:
    return list(container) if isinstance(container, dict) else range(len(container))


def name_of(item: Any) -> str | None:
    return name if isinstance(name := dig(item, "name"), str) else None


def delta(old: Any, new: Any) -> Delta:
    """Members stay in place for as long as the new order allows."""
    remaining = zip(keys_of(old), _identities(old), strict=True)
    kept: dict[Any, Any] = {}
    for new_key, wanted in zip(keys_of(new), _identities(new), strict=True):
        match = next(({key: new_key} for key, identity in remaining if identity == wanted), None)
        if match is None:
            break
        kept |= match
    return Delta(
        dropped=set(keys_of(old)) - kept.keys(),
        changed={key: new_key for key, new_key in kept.items() if not same(old[key], new[new_key])},
        added=list(keys_of(new)[len(kept) :]),
    )


def _identities(container: Any) -> list[Hashable]:
    if isinstance(container, dict):
        return list(container)
    return [(dict, name) if (name := name_of(item)) else fingerprint(item) for item in container]


def first_mismatch(expected: Any, actual: Any) -> Keys | None:
    """The keys that lead to a difference other than the order of keys."""
    if expected == actual:
        return None
    if not (isinstance(expected, dict) and isinstance(actual, dict)):
        return None if fingerprint(expected) == fingerprint(actual) else ()
    for key in expected | actual:
        if key not in expected or key not in actual:
            return (key,)
        if (below := first_mismatch(expected[key], actual[key])) is not None:
            return (key, *below)
    return None


def dotted(keys: Keys) -> str:
    return ".".join(map(str, keys)) or "the top level"
