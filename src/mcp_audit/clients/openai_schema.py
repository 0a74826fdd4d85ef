"""The subset of JSON Schema to which Codex, and opencode after it, reduce a tool's parameters."""

from typing import Any

from mcp_audit.model import Json, sequence, string
from mcp_audit.schema.walk import COMBINATORS, DEFINITIONS, map_children

_TYPES = ("string", "number", "boolean", "integer", "object", "array", "null")
_TYPE_HINTS = {
    "object": ("properties", "required", "additionalProperties"),
    "array": ("items", "prefixItems"),
    "string": ("enum", "format"),
    "number": ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
}
KEYS = ("$ref", "type", "description", "enum", "items", "properties", "required", "additionalProperties")
KEYS_WITH_UNIONS = (*KEYS, *COMBINATORS, *DEFINITIONS)


def reduced(node: Any, keys: tuple[str, ...]) -> Any:
    if isinstance(node, bool):
        return {"type": "string"}
    if not isinstance(node, dict):
        return node
    node = node | {"enum": [node["const"]]} if "const" in node else node
    types = _types(node)
    if not types and not any(key in node for key in ("$ref", *COMBINATORS)):
        return {}
    kept = map_children({key: node[key] for key in keys if key in node}, lambda child: reduced(child, keys))
    if isinstance(node.get("additionalProperties"), bool):
        kept["additionalProperties"] = node["additionalProperties"]
    kept.pop("type", None)
    if types:
        kept["type"] = types[0] if len(types) == 1 else types
    if "object" in types:
        kept.setdefault("properties", {})
    if "array" in types:
        kept.setdefault("items", {"type": "string"})
    return {key: kept[key] for key in keys if key in kept}


def _types(node: Json) -> list[str]:
    declared = [name for name in sequence(node.get("type")) or [string(node.get("type"))] if name in _TYPES]
    if declared or any(key in node for key in ("$ref", *COMBINATORS)):
        return declared
    return [name for name, hints in _TYPE_HINTS.items() if any(hint in node for hint in hints)][:1]
