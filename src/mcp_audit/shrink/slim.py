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
# Keywords that constrain one type and let every other pass.
_OF_TYPE = {
    "array": {"items", "minItems", "maxItems", "uniqueItems"},
    "object": {"properties", "required", "additionalProperties"},
    "string": {"minLength", "maxLength", "pattern", "format"},
    "number": {"minimum", "maximum", "multipleOf"},
    "integer": {"minimum", "maximum", "multipleOf"},
    "boolean": set[str](),
    "null": set[str](),
}
_TYPED = {"type"}.union(*_OF_TYPE.values())
_SAME_IN_EVERY_DRAFT = (_ANNOTATIONS | _TYPED | {"enum", "const", "anyOf", "oneOf", "allOf", "$schema"}) - {"format"}
# With these, a subschema's meaning depends on where it stands.
_POSITIONAL = {"$id", "id", "$anchor", "$dynamicRef", "$recursiveRef", "unevaluatedProperties", "unevaluatedItems"}
# A longer chain of definitions would nest without bound.
_MOST_INLINED_LEVELS = 3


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
    # A discriminator's mapping also points into the definitions.
    has_definitions = can_restructure and not keywords.isdisjoint(DEFINITIONS) and "discriminator" not in keywords
    has_unions = can_restructure and "anyOf" in keywords
    candidates = (
        (has_definitions, "unused $defs", without_unused_definitions),
        (has_definitions, "repeated $defs", _merge_definitions),
        (has_definitions, "$defs used once", _inline_definitions),
        ("title" in keywords, "generated titles", _drop_titles),
        ("default" in keywords, "null defaults", _everywhere(_drop_null_default)),
        (can_restructure and any(map(_idle_keywords, nodes)), "idle keywords", _everywhere(_drop_idle_keywords)),
        (has_unions, "redundant union branches", _everywhere(_simplify_union)),
        (has_unions, "unions of plain types", _everywhere(_merge_types)),
        (keywords <= _SAME_IN_EVERY_DRAFT and "$schema" in schema, "a needless $schema", _drop_draft),
    )
    return [(kind, step) for applies, kind, step in candidates if applies]


def _everywhere(change: Callable[[Json], Json]) -> Callable[[Json], Any]:
    return lambda root: rewrite(root, change)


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
    for _ in range(_MOST_INLINED_LEVELS):
        root = _inline_innermost(root)
    return root


def _inline_innermost(root: Json) -> Json:
    uses = Counter(_definition(node) for node in subschemas(root))
    single = {key: body for key, body in _definitions(root).items() if uses[key] == 1 and isinstance(body, dict)}
    leaves = {key: body for key, body in single.items() if single.keys().isdisjoint(map(_definition, subschemas(body)))}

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
    echoes = title.isascii() and "".join(name_words(title)) == "".join(name_words(name))
    return without(node, "title") if title and echoes else node


def _drop_null_default(node: Json) -> Json:
    return without(node, "default") if node.get("default", 0) is None else node


def _simplify_union(node: Json) -> Json:
    """Each branch once, with those of an inner union in its place."""
    if not isinstance(node.get("anyOf"), list):
        return node
    branches = []
    for branch in node["anyOf"]:
        inner = sequence(branch["anyOf"]) if mapping(branch).keys() == {"anyOf"} else []
        branches += inner or [branch]
    return node | {"anyOf": list({canonical_json(branch): branch for branch in branches}.values())}


def _merge_types(node: Json) -> Json:
    """A union of types, at most one of them with more to say, as one list of types."""
    branches = list(map(mapping, sequence(node.get("anyOf"))))
    types = [string(branch.get("type")) for branch in branches]
    are_disjoint = len(set(types)) == len(types) and not {"number", "integer"} <= set(types)
    if len(types) < 2 or not are_disjoint or not set(types) <= _OF_TYPE.keys():
        return node
    main, *others = sorted(branches, key=len, reverse=True)
    allowed = ({"type"} | _OF_TYPE[main["type"]] | _ANNOTATIONS) - node.keys()
    is_plain = len(others[0]) == 1 and main.keys() <= allowed and node.keys() <= _ANNOTATIONS | {"anyOf"}
    return main | {"type": types} | without(node, "anyOf") if is_plain else node


def _idle_keywords(node: Json) -> list[str]:
    idle = {"required": [], "description": "", "additionalProperties": {}}
    found = [key for key, value in idle.items() if node.get(key) == value]
    return [*found, "additionalProperties"] if node.get("additionalProperties") is True else found


def _drop_idle_keywords(node: Json) -> Json:
    return without(node, *_idle_keywords(node))


def _drop_draft(root: Json) -> Json:
    is_recent = any(draft in string(root["$schema"]) for draft in ("draft-07", "2019-09", "2020-12"))
    plain = without(root, "$schema")
    return plain if is_recent and not metaschema_fault(plain) else root
