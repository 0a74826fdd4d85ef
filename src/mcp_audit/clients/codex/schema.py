"""Codex's schema rewriting, and the steps by which it hollows out a large schema."""

from collections.abc import Callable
from typing import Any

from mcp_audit.clients.openai_schema import KEYS_WITH_UNIONS, reduced
from mcp_audit.model import Json, mapping, string
from mcp_audit.schema.walk import (
    COMBINATORS,
    DEFINITIONS,
    map_children,
    rewrite,
    without,
    without_unused_definitions,
)
from mcp_audit.text import compact_json, utf8

BYTE_LIMIT = 5000
_KEYS = (*KEYS_WITH_UNIONS, "encrypted", "minItems")
_STRUCTURE = ("items", "properties", "additionalProperties", "$ref", *COMBINATORS)


def size(schema: Json) -> int:
    return len(utf8(compact_json(schema)))


def rewritten(schema: Json) -> Json:
    root = schema if schema.get("properties") is not None else schema | {"properties": {}}
    return mapping(rewrite(without_unused_definitions(reduced(root, _KEYS)), _sorted_names))


def compacted(schema: Json, limit: int) -> tuple[Json, list[str]]:
    """The schema within the limit, as far as Codex gets it, and what it lost on the way."""
    losses = []
    for loss, step in _STEPS:
        if size(schema) <= limit:
            break
        smaller = step(schema)
        losses += [loss] if smaller != schema else []
        schema = smaller
    return schema, losses


def _sorted_names(node: Json) -> Json:
    tables = (key for key in ("properties", *DEFINITIONS) if isinstance(node.get(key), dict))
    return node | {key: dict(sorted(node[key].items())) for key in tables}


def _without_descriptions(schema: Json) -> Any:
    return rewrite(schema, lambda node: without(node, "description"))


def _without_definitions(schema: Json) -> Any:
    prefixes = tuple(f"#/{table}/" for table in DEFINITIONS)
    return rewrite(
        without(schema, *DEFINITIONS),
        lambda node: {} if string(node.get("$ref")).startswith(prefixes) else node,
    )


def _without_depth(node: Any, depth: int = 0) -> Any:
    if not isinstance(node, dict):
        return node
    if depth >= 3 and any(key in node for key in _STRUCTURE):
        return {}
    return map_children(node, lambda child: _without_depth(child, depth + 1))


def _without_unions(schema: Json) -> Any:
    return rewrite(schema, lambda node: {} if any(key in node for key in COMBINATORS) else node)


_STEPS: tuple[tuple[str, Callable[[Json], Json]], ...] = (
    ("every parameter description", _without_descriptions),
    ("its definitions", _without_definitions),
    ("everything three levels deep", _without_depth),
    ("its unions", _without_unions),
)
