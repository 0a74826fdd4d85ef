"""Copilot CLI repairs schemas, and moves the keywords that providers refuse into descriptions."""

from collections.abc import Iterable
from typing import Any

from mcp_audit.model import Json, mapping, sequence, string
from mcp_audit.schema.walk import COMBINATORS, map_children, without
from mcp_audit.text import canonical_json

_MOVED = (
    *("contentEncoding", "contentMediaType", "not", "minLength", "maxLength", "pattern", "format"),
    *("minimum", "maximum", "multipleOf", "exclusiveMinimum", "exclusiveMaximum", "patternProperties"),
    *("minItems", "maxItems", "uniqueItems", "unevaluatedProperties", "propertyNames", "minProperties"),
    *("maxProperties", "unevaluatedItems", "contains", "minContains", "maxContains", "if", "then", "else"),
    *("dependentRequired", "dependentSchemas"),
)
_ANTHROPIC_KEEPS = {
    *("type", "title", "description", "enum", "const", "properties", "required", "additionalProperties"),
    *("items", "$ref", "$defs", "anyOf", "allOf"),
}


def rewritten(schema: Json, *, for_anthropic: bool) -> Json:
    root: Json = _repaired(_plain_root(schema))
    return _for_anthropic(root) if for_anthropic else root


def _plain_root(schema: Json) -> Json:
    merged = [schema, *map(mapping, sequence(schema.get("allOf")))]
    alternatives = map(mapping, sequence(schema.get("anyOf")) + sequence(schema.get("oneOf")))
    properties: Json = {name: {} for branch in alternatives for name in mapping(branch.get("properties"))}
    for branch in reversed(merged):
        properties |= mapping(branch.get("properties"))
    required = list({canonical_json(name): name for each in merged for name in sequence(each.get("required"))}.values())
    root = without(schema, "allOf", "not") | {"type": "object", "properties": properties}
    return _noted(root | ({"required": required} if required else {}), COMBINATORS)


def _repaired(node: Any) -> Any:
    if not isinstance(node, dict):
        return {} if node is True else {"description": "{schema: false}"} if node is False else node
    node = _noted(dict(sorted(node.items())), _MOVED)
    if isinstance(node.get("items"), list):
        node["items"] = {"anyOf": node["items"]}
    elif "array" in (sequence(node.get("type")) or [node.get("type")]):
        node.setdefault("items", {})
    kept = {key: node[key] for key in ("additionalProperties",) if isinstance(node.get(key), bool)}
    return map_children(node, _repaired) | kept


def _for_anthropic(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    if "oneOf" in node and "anyOf" not in node:
        node = without(node, "oneOf") | {"anyOf": node["oneOf"]}
    return map_children(_noted(node, [key for key in node if key not in _ANTHROPIC_KEEPS]), _for_anthropic)


def _noted(node: Json, keys: Iterable[str]) -> Json:
    moved = [key for key in keys if key in node]
    if not moved:
        return node
    note = "{" + ", ".join(f"{key}: {canonical_json(node[key])}" for key in moved) + "}"
    description = string(node.get("description"))
    return without(node, *moved) | {"description": f"{description}\n\n{note}" if description else note}
