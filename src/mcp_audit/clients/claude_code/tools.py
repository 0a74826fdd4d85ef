"""What Claude Code does to a tool: normalise, name, check, flatten, cut."""

import unicodedata
from collections.abc import Iterator
from typing import Any

from mcp_audit.clients import javascript
from mcp_audit.clients.claude_code.flatten import flatten
from mcp_audit.clients.payload import APP_ONLY, NAMELESS, Cut, Problem, Tool
from mcp_audit.model import Json, Server, dig, mapping, string, tool_name
from mcp_audit.schema.validate import PROPERTY_NAME, metaschema_fault
from mcp_audit.schema.walk import COMBINATORS
from mcp_audit.text import compact_json, identifier
from mcp_audit.tokens.marks import split_runs

CUT_MARK = "… [truncated]"
NAME_LIMIT = 128
PAGE_LIMIT = 20
REJECTED = "schema-rejected"

_UNREAD = Problem("pages-unread", f"only {PAGE_LIMIT} pages of tools/list are read", "Return more tools on each page.")
_NOT_AN_OBJECT = Problem(
    "tool-dropped",
    'it has no inputSchema of "type": "object"',
    'Give it an inputSchema with "type": "object".',
)
_FLATTENED = Problem(
    "schema-hollowed",
    "the union at its schema's root is flattened, and its constraint becomes a sentence",
    "Move the union into a property.",
)


def present_all(server: Server, prefix: str, limit: int) -> Iterator[Tool]:
    for number, page in enumerate(server.listing.pages, start=1):
        for raw in page:
            tool = _present(server, raw, prefix, limit)
            yield tool.dropped(_UNREAD) if number > PAGE_LIMIT else tool


def _present(server: Server, raw: Json, prefix: str, limit: int) -> Tool:
    alias = prefix + identifier(_visible(tool_name(raw)))
    description = _visible(string(raw.get("description")))
    root = _normalised_schema(mapping(raw.get("inputSchema")))
    schema = javascript.parsed_root(
        {key: value for key, value in root.items() if value is not None or key not in ("properties", "required")}
    )
    drop = _malformed(raw, alias, schema)
    is_union = drop is None and any(key in schema for key in COMBINATORS)
    if is_union and all(isinstance(schema.get(key, []), list) for key in COMBINATORS):
        schema, note = flatten(schema)
        description = f"{note}\n\n{description}" if description else note
    elif is_union:
        drop = Problem("tool-dropped", "its schema's root union is not a list", "Make it a list of schemas.")
    cut = Cut.of(description, limit)
    return Tool(
        server=server.name,
        raw=raw,
        alias=alias,
        description=cut.kept + CUT_MARK if cut else description,
        schema=schema,
        is_pinned=_always_loads(server, raw),
        is_hidden=server.filter.hides(tool_name(raw)),
        cut=cut,
        drop=drop or _rejected(schema),
        problem=_FLATTENED if is_union else None,
    )


def _malformed(raw: Json, alias: str, schema: Json) -> Problem | None:
    if not isinstance(raw.get("name"), str):
        return NAMELESS
    if schema.get("type") != "object":
        return _NOT_AN_OBJECT
    if javascript.is_app_only(raw):
        return APP_ONLY
    if len(alias) > NAME_LIMIT:
        return Problem(
            "name-too-long",
            f"its name has {len(alias)} characters with the prefix, over the limit of {NAME_LIMIT}",
            f"Shorten the tool's or the server's name by {len(alias) - NAME_LIMIT}.",
        )
    return None


def _rejected(schema: Json) -> Problem | None:
    for name in mapping(schema.get("properties")):
        if not PROPERTY_NAME.fullmatch(name):
            reason = f"property key {name} does not match /^{PROPERTY_NAME.pattern}$/"
            return Problem(REJECTED, reason, "Rename the property.")
    if fault := metaschema_fault(schema):
        return Problem(REJECTED, fault, "Make the schema valid under JSON Schema 2020-12.")
    return None


def _always_loads(server: Server, raw: Json) -> bool:
    """An explicit false on either side wins."""
    votes = (server.options.get("alwaysLoad"), dig(raw, "_meta", "anthropic/alwaysLoad"))
    return any(vote is True for vote in votes) and not any(vote is False for vote in votes)


def _visible(text: str) -> str:
    if text.isascii():
        return text
    text = "".join(unicodedata.normalize("NFKC", part) for part in split_runs(text))
    invisible = (each for each in set(text) if unicodedata.category(each) in ("Cf", "Co", "Cn"))
    return text.translate(dict.fromkeys(map(ord, invisible)))


def _normalised_schema(schema: Json) -> Json:
    text = compact_json(schema)
    return schema if text.isascii() and not javascript.may_change_numbers(text) else mapping(_normalised(schema))


def _normalised(value: Any) -> Any:
    kind = type(value)
    if kind is dict:
        return {
            (key if key.isascii() else _visible(key)): (
                child if type(child) is str and child.isascii() else _normalised(child)
            )
            for key, child in value.items()
        }
    if kind is list:
        return [_normalised(child) for child in value]
    if kind is str:
        return _visible(value)
    return javascript.number(value) if kind in (int, float) else value
