"""Gemini CLI, as observed on 0.72.0."""

import re
from collections.abc import Sequence
from dataclasses import replace

from mcp_audit.clients import javascript, wire
from mcp_audit.clients.base import Client, Setup, name_lines, split
from mcp_audit.clients.collisions import keep_one_per_name
from mcp_audit.clients.payload import Offer, Passage, Payload, Problem, Tool, renamed_for_length, unchanged
from mcp_audit.model import Json, Server, mapping, sequence, tool_name
from mcp_audit.schema.walk import rewrite
from mcp_audit.text import compact_json
from mcp_audit.tokens.counter import FixedText

_NAME_LIMIT = 63
_RESOURCE_TOOLS = FixedText.of_tool_bytes(1072)
_ADDED_PARAMETER = {
    "wait_for_previous": {
        "type": "boolean",
        "description": "Set to true to wait for all previously requested tools in this turn to complete "
        "before starting. Set to false (or omit) to run in parallel. Use true when this tool depends on the "
        "output of previous tools.",
    }
}
_UNREAD = Problem("pages-unread", "only the first page of tools/list is read", "Return every tool on one page.")


class GeminiCli(Client):
    def present(self, server: Server, setup: Setup) -> Offer:
        first, *rest = server.listing.pages or ((),)
        unread = (_present(server, raw).dropped(_UNREAD) for page in rest for raw in page)
        offer = Offer(server, (*(_present(server, raw) for raw in first), *unread), server.listing.instructions)
        flaw = javascript.fatal_flaw(first)
        return offer.lost_to(flaw) if flaw else offer

    def reconcile(self, offers: list[Offer], setup: Setup) -> list[Offer]:
        return keep_one_per_name(offers, last_wins=True)

    def payload(self, offers: Sequence[Offer], setup: Setup, defers: bool) -> Payload:
        loaded, deferred = split(sorted(offers, key=lambda offer: javascript.locale_order(offer.name)), defers)
        texts = [[_instructions(offer)] for offer in offers if offer.instructions]
        fixed = [_RESOURCE_TOOLS] if any(offer.server.listing.lists_resources for offer in offers) else []
        return Payload([wire.gemini(tool) for tool in loaded], loaded, [*texts, name_lines(deferred)], fixed=fixed)


def _present(server: Server, raw: Json) -> Tool:
    name = f"{server.name}_{tool_name(raw)}"
    name = re.sub(r"[^A-Za-z0-9_.:-]", "_", name if name.startswith("mcp_") else f"mcp_{name}")
    tool = unchanged(server, raw, name)
    schema = javascript.parsed_root(javascript.parsed(mapping(tool.schema)))
    if '"null"' in compact_json(schema):
        schema = rewrite(schema, _nullable)
    tool = replace(tool, schema=schema | {"properties": mapping(schema.get("properties")) | _ADDED_PARAMETER})
    if len(name) <= _NAME_LIMIT:
        return tool
    alias = f"{name[:30]}...{name[-30:]}"
    return replace(tool, alias=alias, problem=renamed_for_length(alias, len(name) - _NAME_LIMIT))


def _nullable(node: Json) -> Json:
    kinds = sequence(node.get("type"))
    if len(kinds) == 2 and "null" in kinds:
        return node | {"type": kinds[1] if kinds[0] == "null" else kinds[0], "nullable": True}
    return node


def _instructions(offer: Offer) -> Passage:
    return Passage(
        f"The following are instructions provided by the tool server '{offer.name}':\n"
        f"---[start of server instructions]---\n{offer.instructions}\n---[end of server instructions]---\n",
        offer.name,
        is_instructions=True,
    )


CLIENT = GeminiCli(
    "gemini-cli",
    "Gemini CLI",
    evidence="observed",
    version="0.72.0",
    default_model="gemini-3.1-pro-preview",
    capabilities={"roots": {"listChanged": True}},
    name_pattern="mcp_{server}_{tool}",
)
