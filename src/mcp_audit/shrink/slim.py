"""Removing schema waste. No step changes which arguments validate."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from mcp_audit.model import Json, mapping, sequence, string
from mcp_audit.schema.validate import metaschema_fault
from mcp_audit.schema.walk import (
    DEFINITIONS,
    pointer,
    rewrite,
    subschemas,
    without,
    without_unused_definitions,
)
from mcp_audit.text import canonical_json, name_words

_ANNOTATIONS = {"description", "title", "default", "examples", "deprecated"}
# Keywords that constrain one type and let null pass.
_TYPED = {
    *(
        "type",
        "items",
        "minItems",
        "maxItems",
        "uniqueItems",
        "properties",
        "required",
        "additionalProperties",
    ),
    *("minLength", "maxLength", "pattern", "format", "minimum", "maximum", "multipleOf"),
}
_SAME_IN_EVERY_DRAFT = (_ANNOTATIONS | _TYPED | {"enum", "const", "anyOf", "oneOf", "allOf", "$schema"}) - {"format"}
# With these, a subschema's meaning depends on where it stands.
_POSITIONAL = {
    "$id",
    "id",
    "$anchor",
    "$dynamicRef",
    "$recursiveRef",
    "unevaluatedProperties",
    "unevaluatedItems",
}


def slim_tool(tool: Json) -> tuple[Json, list[str]]:
    """The tool without its waste, and what kinds there were."""
    schema = tool.get("inputSchema")
    if not isinstance(schema, dict):
        return tool, []
    kinds = []
    for kind, step in _steps(schema):
        if (smaller := step(schema)) != schema:
            schema = smaller
            kinds.append(kind)
    return (tool | {"inputSchema": schema} if kinds else tool), kinds


def _steps(schema: Json) -> list[tuple[str, Callable[[Json], Any]]]:
    nodes = list(subschemas(schema))
    keywords = {key for node in nodes for key in node}
    can_restructure = not keywords & _POSITIONAL and all(_definition(node) for node in nodes if "$ref" in node)
    has_definitions = can_restructure and not keywords.isdisjoint(DEFINITIONS)
    candidates = (
        (has_definitions, "unused $defs", without_unused_definitions),
        (has_definitions, "repeated $defs", _merge_definitions),
        (has_definitions, "$defs used once", _inline_definitions),
        ("title" in keywords, "generated titles", _drop_titles),
        ("default" in keywords, "null defaults", lambda root: rewrite(root, _drop_null_default)),
        (
            can_restructure and "anyOf" in keywords,
            "nullable unions",
            lambda root: rewrite(root, _merge_nullable),
        ),
        (can_restructure and any(map(_idle_keywords, nodes)), "idle keywords", _drop_idle_keywords),
        (keywords <= _SAME_IN_EVERY_DRAFT and "$schema" in schema, "$schema", _drop_draft),
    )
    return [(kind, step) for applies, kind, step in candidates if applies]


def _definition(node: Json) -> tuple[str, str] | None:
    keys = pointer(node.get("$ref")) or []
    return (keys[0], keys[1]) if len(keys) == 2 and keys[0] in DEFINITIONS else None


def _definitions(root: Json) -> dict[tuple[str, str], Any]:
    return {(table, name): body for table in DEFINITIONS for name, body in mapping(root.get(table)).items()}


def _merge_definitions(root: Json) -> Json:
    bodies = {key: canonical_json(body) for key, body in _definitions(root).items()}
    first: dict[str, str] = {}

    def redirect(node: Json) -> Json:
        body = bodies.get(_definition(node) or ("", ""))
        return node | {"$ref": first.setdefault(body, node["$ref"])} if body else node

    return without_unused_definitions(rewrite(root, redirect)) if len(set(bodies.values())) < len(bodies) else root


def _inline_definitions(root: Json) -> Json:
    uses = Counter(_definition(node) for node in subschemas(root))
    leaves = {
        key: body
        for key, body in _definitions(root).items()
        if uses[key] == 1 and isinstance(body, dict) and not any("$ref" in node for node in subschemas(body))
    }

    def inline(node: Json) -> Json:
        body = leaves.get(_definition(node) or ("", ""))
        is_plain = body is not None and node.keys() <= _ANNOTATIONS | {"$ref"}
        keeps_prose = "description" not in node or "description" not in mapping(body)
        return mapping(body) | without(node, "$ref") if is_plain and keeps_prose else node

    return without_unused_definitions(rewrite(root, inline)) if leaves else root


def _drop_titles(root: Json) -> Json:
    def drop_echoes(node: Json) -> Json:
        for key in ("properties", *DEFINITIONS):
            if isinstance(node.get(key), dict):
                node[key] = {name: _untitled(name, child) for name, child in node[key].items()}
        return node

    return mapping(rewrite(without(root, "title"), drop_echoes))


def _untitled(name: str, node: Any) -> Any:
    title = string(mapping(node).get("title"))
    return (
        without(node, "title")
        if title.isascii() and title and "".join(name_words(title)) == "".join(name_words(name))
        else node
    )


def _drop_null_default(node: Json) -> Json:
    return without(node, "default") if node.get("default", 0) is None else node


def _merge_nullable(node: Json) -> Json:
    branches = sequence(node.get("anyOf"))
    if len(branches) != 2 or {"type": "null"} not in branches or not node.keys() <= _ANNOTATIONS | {"anyOf"}:
        return node
    other = mapping(branches[1] if branches[0] == {"type": "null"} else branches[0])
    is_plain = string(other.get("type")) not in ("", "null") and other.keys() <= (_TYPED | _ANNOTATIONS) - node.keys()
    return other | {"type": [other["type"], "null"]} | without(node, "anyOf") if is_plain else node


def _idle_keywords(node: Json) -> list[str]:
    idle = {"required": [], "description": "", "additionalProperties": {}}
    found = [key for key, value in idle.items() if node.get(key) == value]
    return [*found, "additionalProperties"] if node.get("additionalProperties") is True else found


def _drop_idle_keywords(root: Json) -> Any:
    return rewrite(root, lambda node: without(node, *_idle_keywords(node)))


def _drop_draft(root: Json) -> Json:
    is_recent = any(draft in string(root["$schema"]) for draft in ("draft-07", "2019-09", "2020-12"))
    plain = without(root, "$schema")
    return plain if is_recent and not metaschema_fault(plain) else root
