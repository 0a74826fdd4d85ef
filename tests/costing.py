"""Pricing and auditing tool lists in process, for tests that try many cases."""

import json

from hypothesis import strategies as st

from mcp_audit.clients.base import Mode
from mcp_audit.cost import Choices, Meter
from mcp_audit.model import ClientSettings, Listing, Server, Snapshot
from mcp_audit.rules import Depth, findings
from support import DATA, tool

MODELS = ["claude-opus-5", "claude-sonnet-4-5", "gpt-5.5", "gemini-2.5-pro", "mystery"]


def server(name, tools, instructions="", page_size=None, **options):
    size = page_size or len(tools) or 1
    pages = tuple(tuple(tools[start : start + size]) for start in range(0, len(tools), size))
    return Server(name, listing=Listing(pages, instructions), options=options)


def real_servers():
    listed = {path.stem: json.loads(path.read_bytes()) for path in sorted((DATA / "servers").glob("*.json"))}
    return [server(name, each["tools"], each.get("instructions") or "") for name, each in listed.items()]


def cost(client, *servers, model=None, mode=None, window=None, version=None, env=None):
    snapshot = Snapshot(client, servers, ClientSettings(version, model, env or {}))
    return Meter(snapshot, Choices(mode=mode and Mode.parse(mode), window=window)).cost(servers)


def found(client, *servers, rule=None, **choices):
    everything = findings(cost(client, *servers, **choices), ("tools.json",), Depth.EVERYTHING)
    return [each for each in everything if rule in (None, each.rule)]


def obj(**properties):
    return {"type": "object", "properties": properties}


def plain_tools(count, stem="report", words=40):
    """Tools with no waste in them, and no verb by which to fold them."""
    return [tool(f"{stem}_{number}", f"Number {number}." + " word" * words) for number in range(count)]


_KEYWORDS = [
    *("type", "properties", "required", "items", "anyOf", "oneOf", "allOf", "not", "$ref", "$defs", "$schema", "enum"),
    *("const", "default", "title", "description", "additionalProperties", "definitions", "format", "a", "op", ""),
]
_WORDS = ["object", "array", "string", "null", "#", "#/$defs/a", "#/properties/a", "#/anyOf/0", "a", "\ud83d", "語"]
_keys = st.sampled_from(_KEYWORDS)
any_json = st.recursive(
    st.sampled_from([None, True, False, 0, -1, 1.0, 1e308, 10**400, *_WORDS]) | st.text(max_size=6),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_keys, inner, max_size=4),
    max_leaves=12,
)
_names = st.sampled_from(["get_item", "get_items", "list_item", "add_item", "a.b", "a_b", "x" * 130, "", "é😀"])
_object_schemas = st.dictionaries(_keys, any_json, max_size=4).map(lambda extra: extra | {"type": "object"})
any_tool = st.builds(tool, _names, st.text(max_size=20), _object_schemas) | st.dictionaries(
    st.sampled_from(["name", "description", "inputSchema", "_meta", "annotations"]), any_json
)
