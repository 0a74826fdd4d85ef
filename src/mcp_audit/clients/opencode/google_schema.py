"""What opencode makes of a schema for Gemini's OpenAPI subset."""

from typing import Any

from mcp_audit.model import Json, dig, mapping, sequence
from mcp_audit.schema.walk import COMBINATORS, map_children, rewrite, without
from mcp_audit.text import compact_json

_KEYS = ("description", "required", "format", "type", "enum", "properties", "items", *COMBINATORS, "minLength")
_SHAPE = (
    *("type", "properties", "items", "prefixItems", "enum", "const"),
    *("$ref", "additionalProperties", "required", "not"),
)


def converted(schema: Json) -> Any:
    """None for a tool without parameters."""
    return _openapi(rewrite(schema, _sanitised)) if schema.get("properties") else None


def _sanitised(node: Json) -> Json:
    if isinstance(node.get("enum"), list):
        node["enum"] = [value if isinstance(value, str) else compact_json(value) for value in node["enum"]]
        if node.get("type") in ("integer", "number"):
            node["type"] = "string"
    if isinstance(kinds := node.get("type"), list):
        others = [{"type": kind} for kind in kinds if kind != "null"]
        node = without(node, "type") | ({"anyOf": others} if others else {"type": "null"})
    if node.get("type") == "object" and "properties" in node and "required" in node:
        names = mapping(node["properties"])
        node["required"] = [name for name in sequence(node["required"]) if isinstance(name, str) and name in names]
    is_union = any(key in node for key in COMBINATORS)
    if node.get("type") == "array" and not is_union:
        items = node.get("items", {})
        if isinstance(items, dict) and not any(key in items for key in (*_SHAPE, *COMBINATORS)):
            node["items"] = items | {"type": "string"}
    if node.get("type") not in (None, "object") and not is_union:
        node = without(node, "properties", "required")
    return node


def _openapi(node: Any) -> Any:
    if not isinstance(node, dict):
        return {"type": "boolean", "properties": {}} if isinstance(node, bool) else node
    node = {"enum": [node["const"]]} | node if "const" in node else node
    kept = map_children({key: node[key] for key in _KEYS if key in node and node[key] != ""}, _openapi)
    branches = sequence(kept.get("anyOf"))
    others = [branch for branch in branches if dig(branch, "type") != "null"]
    if len(others) == len(branches):
        return kept
    merged = mapping(others[0]) if len(others) == 1 else {"anyOf": others}
    return without(kept, "anyOf") | {"nullable": True} | merged
