"""Folding related tools into routers that take an `op` parameter."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from mcp_audit.clients.claude_code.settings import OLD_LIMIT
from mcp_audit.clients.codex.schema import BYTE_LIMIT, rewritten, size
from mcp_audit.model import Json, dig, is_read_only, mapping, sequence, string, tool_name
from mcp_audit.schema.validate import PROPERTY_NAME, metaschema_fault
from mcp_audit.schema.walk import DEFINITIONS, pointer, subschemas, without
from mcp_audit.shrink.subjects import Effect, effect_of, shared_prefix, subjects
from mcp_audit.text import canonical_json, units

_SIMPLE_ROOT = {"type", "properties", "required", "additionalProperties", "$schema", "title", *DEFINITIONS}
_NAME_LENGTH = 36  # leaves room for a client's prefix within 64
_WRAPPER_BYTES = 80  # about what a client and a provider put around each tool


def fold(tools: Sequence[Json]) -> tuple[list[Json], dict[str, list[str]]]:
    """The new tool list, and the tools that each router replaces. No description is shortened."""
    taken = Counter(map(tool_name, tools))
    routers, members = [], {}
    for (_, effect), group in _groups([tool for tool in tools if taken[tool_name(tool)] == 1]).items():
        for batch in filter(_is_smaller_folded, _batches(group)):
            name = _unique(f"{_topic(batch)}_{effect}", taken)
            routers.append({"name": name} | _router(batch))
            members[name] = [tool_name(tool) for tool in batch]
    folded = {name for names in members.values() for name in names}
    return [*routers, *(tool for tool in tools if tool_name(tool) not in folded)], members


def _groups(tools: Sequence[Json]) -> dict[tuple[str, Effect], list[Json]]:
    """By effect, and by the commonest word of a name that is not in most names."""
    prefix = shared_prefix(tools)
    candidates = [(tool, effect) for tool in tools if (effect := effect_of(tool, prefix)) and _can_fold(tool)]
    frequency = Counter(word for tool, _ in candidates for word in subjects(tool))
    groups = defaultdict(list)
    for tool, effect in sorted(candidates, key=lambda pair: tool_name(pair[0])):
        if shared := [word for word in subjects(tool) if frequency[word] > 1]:
            subject = max(shared, key=lambda word: (frequency[word] <= len(candidates) / 2, frequency[word]))
            groups[subject, effect].append(tool)
    return groups


def _can_fold(tool: Json) -> bool:
    """Only a plain, sound schema: one tool's flaw would cost the whole router."""
    schema = mapping(tool.get("inputSchema"))
    if schema.get("type") != "object" or not schema.keys() <= _SIMPLE_ROOT or tool.get("_meta"):
        return False
    parameters = _properties(tool).items()
    targets = (pointer(node["$ref"]) for node in subschemas(schema) if "$ref" in node)
    return (
        all(name != "op" and PROPERTY_NAME.fullmatch(name) and isinstance(body, dict) for name, body in parameters)
        and all(target and target[0] in DEFINITIONS for target in targets)
        and not metaschema_fault(without(schema, "$schema"))
        and _fits([tool])
    )


def _batches(group: list[Json]) -> Iterator[list[Json]]:
    batch: list[Json] = []
    for tool in group:
        if batch and not _fits([*batch, tool]):
            yield batch
            batch = []
        batch.append(tool)
    yield batch


def _fits(batch: list[Json]) -> bool:
    """Whether the definitions agree, and no client would cut or hollow out the router."""
    router = _router(batch)
    definitions = [(key, name, canonical_json(body)) for tool in batch for key, name, body in _definitions(tool)]
    agrees = len(set(definitions)) == len({entry[:2] for entry in definitions})
    return agrees and units(router["description"]) <= OLD_LIMIT and size(rewritten(router["inputSchema"])) <= BYTE_LIMIT


def _is_smaller_folded(batch: list[Json]) -> bool:
    def bytes_of(tool: Json) -> int:
        return _WRAPPER_BYTES + len(tool_name(tool) + string(tool.get("description"))) + size(tool["inputSchema"])

    return len(batch) > 1 and bytes_of(_router(batch)) < sum(map(bytes_of, batch))


def _topic(batch: list[Json]) -> str:
    """The words that all the names share, as in `pull_request`."""
    named = list(map(subjects, batch))
    words = [min((each[word] for each in named), key=len) for word in named[0] if all(word in each for each in named)]
    return "_".join(words[-3:])[: _NAME_LENGTH - len("_delete_99")].rstrip("_")


def _unique(base: str, taken: Counter[str]) -> str:
    name = base
    while taken[name]:
        taken[base] += 1
        name = f"{base}_{taken[base]}"
    taken[name] += 1
    return name


def _properties(tool: Json) -> Json:
    return mapping(dig(tool, "inputSchema", "properties"))


def _definitions(tool: Json) -> Iterator[tuple[str, str, Any]]:
    for key in DEFINITIONS:
        yield from ((key, name, body) for name, body in mapping(tool["inputSchema"].get(key)).items())


def _router(batch: list[Json]) -> Json:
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
        "description": "\n".join(["Set op to one of:", *map(_signature, batch)]),
        "inputSchema": {
            "type": "object",
            "properties": {"op": operations, **properties},
            "required": ["op"],
            **tables,
        },
    }
    return router | {"annotations": {"readOnlyHint": True}} if all(map(is_read_only, batch)) else router


def _signature(tool: Json) -> str:
    required = set(map(string, sequence(tool["inputSchema"].get("required"))))
    parameters = ", ".join(name if name in required else f"{name}?" for name in _properties(tool))
    return f"{tool_name(tool)}({parameters}): {string(tool.get('description')).strip()}"
