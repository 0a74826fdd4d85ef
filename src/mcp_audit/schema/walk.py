"""Visiting a schema's subschemas, and never its data: a property may be named `title` or `$ref`."""

import re
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import unquote

from mcp_audit.model import Json

COMBINATORS = ("anyOf", "oneOf", "allOf")
DEFINITIONS = ("$defs", "definitions")
_INDEX = re.compile(r"0|[1-9][0-9]{0,8}")
_NAMED = frozenset({*DEFINITIONS, "properties", "patternProperties", "dependentSchemas", "dependencies"})
_UNNAMED = frozenset(
    {*COMBINATORS, "items", "prefixItems", "additionalItems", "unevaluatedItems", "contains", "not"}
    | {"additionalProperties", "unevaluatedProperties", "propertyNames", "if", "then", "else"}
)


def map_children(node: Json, change: Callable[[Any], Any]) -> Json:
    """A copy of the node, with `change` applied to each direct subschema."""
    copy = dict(node)
    for key, value in node.items():
        if key in _NAMED and isinstance(value, dict):
            copy[key] = {name: change(child) for name, child in value.items()}
        elif key in _UNNAMED:
            copy[key] = [change(child) for child in value] if isinstance(value, list) else change(value)
    return copy


def rewrite(node: Any, change: Callable[[Json], Json]) -> Any:
    """Apply `change` to every object subschema, innermost first."""

    def visit(child: Any) -> Any:
        return change(map_children(child, visit)) if isinstance(child, dict) else child

    return visit(node)


def subschemas(root: Any) -> Iterator[Json]:
    """The schema and every object subschema within it."""
    pending = [root]
    while pending:
        node = pending.pop()
        if not isinstance(node, dict):
            continue
        yield node
        for key, value in node.items():
            if key in _NAMED and isinstance(value, dict):
                pending.extend(value.values())
            elif key in _UNNAMED:
                pending.extend(value if isinstance(value, list) else [value])


def pointer(reference: Any) -> list[str] | None:
    """The keys of a local JSON pointer; None for any other kind of reference."""
    if not isinstance(reference, str) or not (reference == "#" or reference.startswith("#/")):
        return None
    return [key.replace("~1", "/").replace("~0", "~") for key in unquote(reference).split("/")[1:]]


def resolve(root: Json, reference: Any) -> Any:
    """What a local reference points at, or None."""
    keys = pointer(reference)
    node: Any = None if keys is None else root
    for key in keys or ():
        if isinstance(node, list):
            node = node[int(key)] if _INDEX.fullmatch(key) and int(key) < len(node) else None
        else:
            node = node.get(key) if isinstance(node, dict) else None
    return node


def without(node: Json, *keys: str) -> Json:
    return {key: value for key, value in node.items() if key not in keys}


def with_first(node: Json, *keys: str) -> Json:
    return {key: node[key] for key in keys if key in node} | node


def without_unused_definitions(root: Json) -> Json:
    tables = {key: root[key] for key in DEFINITIONS if isinstance(root.get(key), dict)}
    if not tables:
        return root
    used: set[tuple[str, ...]] = set()
    pending: list[Any] = [without(root, *tables)]
    while pending:
        for node in subschemas(pending.pop()):
            target = tuple(pointer(node.get("$ref")) or ())[:2]
            if len(target) == 2 and target[0] in tables and target not in used:
                used.add(target)
                pending.append(tables[target[0]].get(target[1]))
    kept = {key: {name: child for name, child in table.items() if (key, name) in used} for key, table in tables.items()}
    return {key: kept.get(key, value) for key, value in root.items() if kept.get(key) != {}}
