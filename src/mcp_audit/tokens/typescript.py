"""OpenAI shows its models each tool as TypeScript. This follows that rendering."""

import json
from typing import Any

from mcp_audit import limits
from mcp_audit.model import Json, mapping, sequence, string
from mcp_audit.schema.walk import resolve
from mcp_audit.text import canonical_json

_SCALARS = {"string": "string", "number": "number", "integer": "number", "boolean": "boolean", "null": "null"}
# A few references to a large definition would otherwise make gigabytes of a small schema.
_MOST_EXPANDED_CHARACTERS = 4_000_000


def comment(text: str) -> str:
    return "".join(f"// {line}\n" for line in text.split("\n") if line)


def namespace_frame(name: str) -> str:
    """What OpenAI is taken to write around a namespace's functions."""
    return f"namespace {name} {{\n\n}} // namespace {name}\n\n"


def parameters(schema: Json) -> str:
    """What stands between a function's parentheses."""
    if not mapping(schema.get("properties")):
        return ""
    heading = comment(string(schema.get("title"))) + comment(string(schema.get("description")))
    return f"_: {heading}{_Renderer(schema).object(schema)}"


class _Renderer:
    def __init__(self, root: Json) -> None:
        self._root = root
        self._open_references: set[str] = set()
        self._expansions_left = limits.REF_EXPANSIONS
        self._characters_left = _MOST_EXPANDED_CHARACTERS
        self._depth = 0

    def object(self, node: Json) -> str:
        required = set(map(string, sequence(node.get("required"))))
        # Sorted, so that the order of a schema's keys never changes its count.
        fields = sorted(mapping(node.get("properties")).items())
        return "{\n" + "".join(self._field(name, mapping(child), name in required) for name, child in fields) + "}"

    def _field(self, name: str, node: Json, is_required: bool) -> str:
        default = node.get("default")
        shown = default if isinstance(default, str) else canonical_json(default)
        note = f" // default: {shown}" if "default" in node else ""
        head = f"{comment(string(node.get('description')))}{name}{'' if is_required else '?'}"
        return f"{head}: {self._type(node)},{note}\n"

    def _type(self, node: Any) -> str:
        self._depth += 1
        rendered = self._shape(node) if isinstance(node, dict) and self._depth < limits.NESTING else "any"
        self._depth -= 1
        return rendered

    def _shape(self, node: Json) -> str:
        if "$ref" in node:
            return self._referenced(string(node["$ref"]))
        if values := sequence(node.get("enum")):
            return " | ".join(json.dumps(value, ensure_ascii=False, sort_keys=True) for value in values)
        if branches := sequence(node.get("anyOf")) or sequence(node.get("oneOf")):
            return " | ".join(map(self._type, branches))
        kinds = sequence(node.get("type")) or [node.get("type")]
        return " | ".join(self._kind(kind, node) for kind in dict.fromkeys(map(string, kinds)))

    def _kind(self, kind: str, node: Json) -> str:
        if kind == "array":
            return f"{self._type(node.get('items'))}[]"
        if kind == "object":
            return self.object(node) if node.get("properties") else "object"
        return _SCALARS.get(kind, "any")

    def _referenced(self, reference: str) -> str:
        if reference in self._open_references or self._expansions_left == 0 or self._characters_left < 0:
            return "any"
        self._expansions_left -= 1
        self._open_references.add(reference)
        rendered = self._type(resolve(self._root, reference))
        self._open_references.remove(reference)
        self._characters_left -= len(rendered)
        return rendered
