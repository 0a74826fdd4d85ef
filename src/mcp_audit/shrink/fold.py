"""Folding related tools into routers that take an `op` parameter."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, count
from typing import Any

from mcp_audit.clients.claude_code.settings import OLD_LIMIT
from mcp_audit.clients.codex.schema import BYTE_LIMIT, size
from mcp_audit.model import Json, dig, mapping, sequence, string, tool_name
from mcp_audit.schema.walk import DEFINITIONS
from mcp_audit.text import canonical_json, name_words, units

_READS = {
    "get",
    "list",
    "search",
    "find",
    "read",
    "fetch",
    "describe",
    "show",
    "view",
    "lookup",
    "retrieve",
    "count",
}
_DELETES = {"delete", "remove", "drop", "destroy", "purge", "clear", "revoke"}
_WRITES = {
    *(
        "create",
        "add",
        "update",
        "edit",
        "set",
        "write",
        "put",
        "patch",
        "post",
        "insert",
        "upload",
        "send",
        "move",
    ),
    *(
        "rename",
        "merge",
        "close",
        "assign",
        "archive",
        "mark",
        "replace",
        "save",
        "publish",
        "push",
        "fork",
        "link",
    ),
}
_FILLER = {"api", "a", "an", "the", "by", "to", "of", "or", "and", "for", "in", "from", "all"}
_SIMPLE_ROOT = {"type", "properties", "required", "additionalProperties", "$schema", "title", *DEFINITIONS}
_NAME_LENGTH = 36  # leaves room for a client's prefix within 64


def fold(tools: Sequence[Json]) -> tuple[list[Json], dict[str, list[str]]]:
    """The new tool list, and the tools that each router replaces. No description is shortened."""
    taken = {tool_name(tool) for tool in tools}
    routers, members = [], {}
    for (subject, effect), group in _groups(tools).items():
        for batch in _batches(group, effect):
            base = f"{subject}_{effect}"[-_NAME_LENGTH:]
            names = chain([base], (f"{base}_{number}" for number in count(2)))
            name = next(name for name in names if name not in taken)
            taken.add(name)
            routers.append(_router(name, effect, batch))
            members[name] = [tool_name(tool) for tool in batch]
    folded = {name for names in members.values() for name in names}
    return [*routers, *(tool for tool in tools if tool_name(tool) not in folded)], members


def effect_of(tool: Json) -> str | None:
    """read, write or delete: by the server's annotations, else by the name. None where it is unclear."""
    words, hints = set(name_words(tool_name(tool))), mapping(tool.get("annotations"))
    changes = words & (_WRITES | _DELETES)
    if hints.get("readOnlyHint") is True:
        return "read"
    if words & _DELETES:
        return "delete"
    if words & _READS:
        return None if changes or hints.get("readOnlyHint") is False or words & {"and", "or"} else "read"
    return "write" if changes or hints.get("readOnlyHint") is False else None


def _subjects(tool: Json) -> list[str]:
    words = name_words(tool_name(tool))
    return [word.removesuffix("s") or word for word in words if word not in _READS | _WRITES | _DELETES | _FILLER]


def _groups(tools: Sequence[Json]) -> dict[tuple[str, str], list[Json]]:
    """By effect, and by the commonest word of a name that is not a prefix of most names."""
    candidates = [(tool, effect) for tool in tools if (effect := effect_of(tool)) and _can_fold(tool)]
    frequency = Counter(word for tool, _ in candidates for word in set(_subjects(tool)))
    groups = defaultdict(list)
    for tool, effect in sorted(candidates, key=lambda pair: tool_name(pair[0])):
        shared = [word for word in _subjects(tool) if frequency[word] > 1]
        if shared:
            subject = max(shared, key=lambda word: (frequency[word] <= len(candidates) / 2, frequency[word]))
            groups[subject, effect].append(tool)
    return groups


def _can_fold(tool: Json) -> bool:
    schema = mapping(tool.get("inputSchema"))
    is_simple = schema.get("type") == "object" and schema.keys() <= _SIMPLE_ROOT and not tool.get("_meta")
    return is_simple and "op" not in _properties(tool) and '"#/properties' not in canonical_json(schema)


def _batches(group: list[Json], effect: str) -> Iterator[list[Json]]:
    batch: list[Json] = []
    for tool in group:
        if batch and not _fits([*batch, tool], effect):
            yield from [batch] if len(batch) > 1 else []
            batch = []
        batch.append(tool)
    yield from [batch] if len(batch) > 1 else []


def _fits(batch: list[Json], effect: str) -> bool:
    router = _router("", effect, batch)
    definitions = [(key, name, canonical_json(body)) for tool in batch for key, name, body in _definitions(tool)]
    agrees = len(set(definitions)) == len({entry[:2] for entry in definitions})
    return agrees and units(router["description"]) <= OLD_LIMIT and size(router["inputSchema"]) <= BYTE_LIMIT


def _properties(tool: Json) -> Json:
    return mapping(dig(tool, "inputSchema", "properties"))


def _definitions(tool: Json) -> Iterator[tuple[str, str, Any]]:
    for key in DEFINITIONS:
        yield from ((key, name, body) for name, body in mapping(tool["inputSchema"].get(key)).items())


def _router(name: str, effect: str, batch: list[Json]) -> Json:
    variants: dict[str, dict[str, Any]] = defaultdict(dict)
    tables: dict[str, Json] = defaultdict(dict)
    for tool in batch:
        for parameter, body in _properties(tool).items():
            variants[parameter].setdefault(canonical_json(body), body)
        for key, definition, body in _definitions(tool):
            tables[key][definition] = body
    properties = {
        parameter: {"anyOf": [*bodies.values()]} if len(bodies) > 1 else next(iter(bodies.values()))
        for parameter, bodies in variants.items()
    }
    operations = {"type": "string", "enum": [tool_name(tool) for tool in batch]}
    router = {
        "name": name,
        "description": "\n".join(["Set op to one of:", *map(_signature, batch)]),
        "inputSchema": {
            "type": "object",
            "properties": {"op": operations, **properties},
            "required": ["op"],
            **tables,
        },
    }
    claims = effect == "read" and all(dig(tool, "annotations", "readOnlyHint") is True for tool in batch)
    return router | {"annotations": {"readOnlyHint": True}} if claims else router


def _signature(tool: Json) -> str:
    required = sequence(tool["inputSchema"].get("required"))
    parameters = ", ".join(name if name in required else f"{name}?" for name in _properties(tool))
    return f"{tool_name(tool)}({parameters}): {string(tool.get('description')).strip()}"
