"""opencode, as observed on 1.19.5."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any

from mcp_audit.clients import javascript, wire
from mcp_audit.clients.base import DEFERRED, EAGER, Client, Loading, Mode, Setup, name_lines, split
from mcp_audit.clients.collisions import keep_one_per_name
from mcp_audit.clients.openai_schema import KEYS_WITH_UNIONS, reduced
from mcp_audit.clients.opencode import google_schema
from mcp_audit.clients.payload import Offer, Passage, Payload, Problem, Tool, unchanged
from mcp_audit.model import Json, Server, mapping, tool_name
from mcp_audit.schema.walk import subschemas
from mcp_audit.text import identifier
from mcp_audit.tokens import typescript
from mcp_audit.tokens.counter import FixedText
from mcp_audit.tokens.models import Model

CODE_MODE = "OPENCODE_EXPERIMENTAL_CODE_MODE"
_RESOURCE_TOOLS = FixedText.of_tool_bytes(1432)
# Code mode lists signatures up to 2,000 tokens, which it takes to be four characters each.
_SIGNATURE_CHARACTERS = 8000
_EXECUTE_TOOL = FixedText.of_tool_bytes(11_548 - _SIGNATURE_CHARACTERS)
_REFS_LOST = Problem(
    "schema-hollowed",
    "for Gemini, each $ref in its schema becomes an empty schema",
    "Inline the definitions.",
)


def _in_code_mode(setup: Setup) -> bool:
    return setup.settings.values.get(CODE_MODE, "").lower() in ("1", "true")


class Opencode(Client):
    def loading(self, setup: Setup, tool_count: int) -> Loading:
        if _in_code_mode(setup):
            return Loading(DEFERRED, f"{setup.settings.cite(CODE_MODE)}; its TypeScript is estimated")
        return super().loading(setup, tool_count)

    def has_mode(self, mode: Mode, setup: Setup) -> bool:
        return mode == EAGER or (mode == DEFERRED and _in_code_mode(setup))

    def present(self, server: Server, setup: Setup) -> Offer:
        tools = tuple(_present(server, raw, setup.model) for raw in server.listing.tools)
        is_muted = bool(tools) and all(tool.is_hidden for tool in tools)
        offer = Offer(server, tools, "" if is_muted else server.listing.instructions.strip())
        flaw = javascript.fatal_flaw(server.listing.tools)
        return offer.lost_to(flaw) if flaw else offer

    def reconcile(self, offers: list[Offer], setup: Setup) -> list[Offer]:
        return keep_one_per_name(offers, last_wins=True)

    def payload(self, offers: Sequence[Offer], setup: Setup, defers: bool) -> Payload:
        loaded, deferred = split(offers, defers)
        loaded.sort(key=lambda tool: javascript.locale_order(tool.alias))
        fixed = [_RESOURCE_TOOLS] if any(javascript.declares_resources(offer.server) for offer in offers) else []
        if deferred and _in_code_mode(setup):
            return Payload([], [], [_instructions(offers)], _signatures(offers), [*fixed, _EXECUTE_TOOL])
        tools = list(map(_wire_format(setup.model), loaded))
        return Payload(tools, loaded, [_instructions(offers), name_lines(deferred)], fixed=fixed)


def _present(server: Server, raw: Json, model: Model) -> Tool:
    tool = unchanged(server, raw, f"{identifier(server.name)}_{identifier(tool_name(raw))}")
    root = javascript.parsed(mapping(tool.schema))
    schema: Any = javascript.parsed_root(
        root | {"properties": root.get("properties") or {}, "additionalProperties": False}
    )
    if model.family == "gemini":
        has_refs = any("$ref" in node for node in subschemas(schema))
        return replace(tool, schema=google_schema.converted(schema), problem=_REFS_LOST if has_refs else None)
    if model.family == "openai" and model.is_known:
        schema = reduced(schema, KEYS_WITH_UNIONS)
    return replace(tool, schema=schema)


def _wire_format(model: Model) -> Callable[[Tool], Json]:
    if model.family == "claude":
        return lambda tool: wire.anthropic(tool) | {"eager_input_streaming": True}
    if model.family == "gemini":
        return wire.gemini_openapi
    return wire.responses if model.is_known else wire.completions


def _instructions(offers: Sequence[Offer]) -> list[Passage]:
    sections = [
        Passage(f'  <server name="{offer.name}">\n{_indented(offer.instructions)}  </server>\n', offer.name, True)
        for offer in sorted(offers, key=lambda offer: javascript.locale_order(offer.name))
        if offer.instructions
    ]
    return sections and [Passage("<mcp_instructions>\n"), *sections, Passage("</mcp_instructions>\n")]


def _indented(text: str) -> str:
    return "".join(f"    {line}\n" for line in text.split("\n"))


def _signatures(offers: Sequence[Offer]) -> list[Passage]:
    """Servers take turns, each with its cheapest tool first."""
    offers = sorted(offers, key=lambda offer: offer.name)
    queues = [sorted(map(_signature, offer.sent), key=lambda each: (len(each.text), each)) for offer in offers]
    shown, left = [], _SIGNATURE_CHARACTERS
    for signature in (each for turn in zip_longest(*queues) for each in turn if each):
        if len(signature.text) <= left:
            shown.append(signature)
            left -= len(signature.text)
    return shown


def _signature(tool: Tool) -> Passage:
    summary = typescript.comment(tool.description.strip().partition("\n")[0])
    return Passage(f"{summary}{tool.alias}({typescript.parameters(mapping(tool.schema))})\n", tool.server)


CLIENT = Opencode("opencode", "opencode", evidence="observed", version="1.19.5", capabilities={"roots": {}})
