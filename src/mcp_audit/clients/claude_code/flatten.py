"""Anthropic's API refuses a union at a schema's root, so Claude Code merges its branches."""

from typing import Any

from mcp_audit.model import Json, mapping, sequence, string
from mcp_audit.schema.validate import PROPERTY_NAME
from mcp_audit.schema.walk import COMBINATORS, resolve
from mcp_audit.text import canonical_json

_KEPT = ("$defs", "definitions", "$schema", "description", "title")


def flatten(root: Json) -> tuple[Json, str]:
    """The merged schema, and the sentence that stands in for the lost constraint."""
    branches = {key: _followed(root, root[key]) for key in COMBINATORS if key in root}
    properties = _properties(root, branches)
    schema = {
        "type": "object",
        "properties": properties,
        "required": [name for name in _required(root, branches) if name in properties],
        **{key: root[key] for key in _KEPT if key in root},
        "additionalProperties": root.get("additionalProperties", True),
    }
    return schema, f"Input constraint: {_constraint(branches)}."


def _followed(root: Json, branches: list[Any]) -> list[Json]:
    """What the branches point at, each once: many references to one definition add nothing."""
    targets = [resolve(root, branch["$ref"]) if "$ref" in mapping(branch) else branch for branch in branches]
    return list({id(target): mapping(target) for target in targets}.values())


def _names(node: Json) -> list[str]:
    return [string(name) for name in sequence(node.get("required"))]


def _properties(root: Json, branches: dict[str, list[Json]]) -> Json:
    variants: dict[str, dict[str, Any]] = {}
    for key, group in branches.items():
        for branch in group:
            for name, child in mapping(branch.get("properties")).items():
                if PROPERTY_NAME.fullmatch(name) and (key != "allOf" or name not in variants):
                    variants.setdefault(name, {}).setdefault(canonical_json(child), child)
    merged = dict(mapping(root.get("properties")))
    for name, found in variants.items():
        first, *others = found.values()
        merged.setdefault(name, {"anyOf": [first, *others]} if others else first)
    return merged


def _required(root: Json, branches: dict[str, list[Json]]) -> list[str]:
    names = _names(root) + [name for branch in branches.get("allOf", []) for name in _names(branch)]
    for key in ("anyOf", "oneOf"):
        if group := branches.get(key):
            shared = set.intersection(*(set(_names(branch)) for branch in group))
            names += [name for name in _names(group[0]) if name in shared]
    return list(dict.fromkeys(names))


def _constraint(branches: dict[str, list[Json]]) -> str:
    key = next((key for key in ("oneOf", "anyOf") if key in branches), None)
    if key is None:
        return "all listed parameters apply together (flattened from a JSON Schema allOf)"
    lead = f"Provide parameters for {'exactly' if key == 'oneOf' else 'at least'} one of"
    groups = (", ".join(_names(branch) or mapping(branch.get("properties"))) for branch in branches[key])
    if listed := " or ".join(f"({group})" for group in dict.fromkeys(groups) if group):
        return f"{lead}: {listed}"
    return f"{lead} the documented parameter groups (flattened from a JSON Schema {key})"
