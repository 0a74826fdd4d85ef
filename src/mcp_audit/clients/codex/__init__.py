"""Codex CLI, as observed on 0.177.4."""

from collections.abc import Sequence
from dataclasses import replace

from mcp_audit.clients import javascript, wire
from mcp_audit.clients.base import DEFERRED, EAGER, Client, Loading, Mode, Pin, Setup
from mcp_audit.clients.codex import index, names, schema
from mcp_audit.clients.payload import APP_ONLY, Cut, Offer, Passage, Payload, Problem, Tool, unchanged
from mcp_audit.model import Json, Server, mapping, sequence, tool_name
from mcp_audit.schema.walk import subschemas
from mcp_audit.text import units, utf8
from mcp_audit.tokens.counter import FixedText
from mcp_audit.tokens.models import Model
from mcp_audit.tokens.typescript import comment, namespace_frame

_TOOL_LIMIT = 2048
_INSTRUCTION_BYTES = 524_288
_RESOURCE_TOOLS = FixedText.of_tool_bytes(1871)
_REPEATED = Problem("name-collision", "the server lists its name twice, and the first wins", "Rename one of them.")
_TUPLE = Problem("schema-rejected", "its schema has a list as `items`", "Use one schema for all items.")
_TOO_MANY = Problem(
    "server-dropped",
    f"the server lists more than {_TOOL_LIMIT:,} tools, which loses them all",
    "Split the server.",
)


def _is_catalogued(model: Model) -> bool:
    return model.family == "openai" and model.version >= (5, 5)


class Codex(Client):
    def loading(self, setup: Setup, tool_count: int) -> Loading:
        if _is_catalogued(setup.model):
            return Loading(DEFERRED, f"Codex defers for {setup.model.id}")
        reason = f"{setup.model.id} is not in Codex's model catalogue"
        return Loading(EAGER, reason, "Set `model` to gpt-5.5 or later, for which Codex defers.")

    def has_mode(self, mode: Mode, setup: Setup) -> bool:
        return mode == EAGER or (mode == DEFERRED and _is_catalogued(setup.model))

    def present(self, server: Server, setup: Setup) -> Offer:
        seen: set[str] = set()
        tools = []
        for raw in server.listing.tools:
            tool = _present(server, raw)
            tools.append(tool.dropped(_REPEATED) if tool.name in seen else tool)
            seen.add(tool.name)
        instructions = server.listing.instructions.strip()
        cut = _instructions_cut(instructions)
        offer = Offer(server, tuple(tools), cut.kept if cut else instructions, cut)
        flaw = _fatal_flaw(server.listing.tools)
        return offer.lost_to(flaw) if flaw else offer

    def reconcile(self, offers: list[Offer], setup: Setup) -> list[Offer]:
        return names.made_unique(offers)

    def payload(self, offers: Sequence[Offer], setup: Setup, defers: bool) -> Payload:
        listed = sorted((offer for offer in offers if offer.sent), key=lambda offer: offer.name)
        waiting = [offer for offer in listed if defers and not offer.sent[0].is_pinned]
        # Code mode, on every catalogued model after gpt-5.5, has the resource tools anyway.
        in_code_mode = _is_catalogued(setup.model) and setup.model.version > (5, 5)
        fixed = [_RESOURCE_TOOLS] if offers and not in_code_mode else []
        payload = Payload([], [], [index.lines(waiting, setup.model)], fixed=fixed)
        for offer in listed:
            if not defers or offer.sent[0].is_pinned:
                _add_namespace(payload, offer)
        return payload


def _instructions_cut(text: str) -> Cut | None:
    encoded = utf8(text)
    if len(encoded) <= _INSTRUCTION_BYTES:
        return None
    return Cut.of(text, units(encoded[:_INSTRUCTION_BYTES].decode(errors="ignore")))


def _add_namespace(payload: Payload, offer: Offer) -> None:
    name, tools = offer.sent[0].namespace, sorted(offer.sent, key=lambda tool: tool.alias)
    description = offer.instructions or f"Tools in the {name} namespace."
    payload.tools.append(wire.namespace(name, description, [wire.responses(tool) for tool in tools]))
    payload.loaded.extend(tools)
    # A server's eager cost is its tools and instructions, so the rest of the frame is overhead.
    payload.framing.append(Passage(comment(description), offer.name if offer.instructions else None, True))
    payload.framing.append(Passage(namespace_frame(name)))


def _present(server: Server, raw: Json) -> Tool:
    tool = unchanged(server, raw, names.sanitised(tool_name(raw)))
    limit = server.options.get("tool_input_schema_max_bytes")
    limit = limit if isinstance(limit, int) else schema.BYTE_LIMIT
    whole = schema.rewritten(mapping(tool.schema))
    sent, losses = schema.compacted(whole, limit)
    tool = replace(
        tool,
        namespace=names.namespace(server.name),
        schema=sent,
        is_pinned="deferred" in sequence(server.options.get("omit_tools_from")),
        problem=_hollowed(schema.size(whole), limit, losses) if losses else None,
    )
    if javascript.is_app_only(raw):
        return tool.dropped(APP_ONLY)
    return tool.dropped(_TUPLE) if any(isinstance(node.get("items"), list) for node in subschemas(sent)) else tool


def _hollowed(size: int, limit: int, losses: list[str]) -> Problem:
    return Problem(
        "schema-hollowed",
        f"its schema has {size:,} bytes, over the limit of {limit:,}, so it loses {', '.join(losses)}",
        "Shrink the schema or split the tool; a user can raise tool_input_schema_max_bytes.",
    )


def _fatal_flaw(tools: tuple[Json, ...]) -> Problem | None:
    for raw in tools:
        if not (isinstance(raw.get("name"), str) and isinstance(raw.get("inputSchema"), dict)):
            return javascript.takes_server_down(raw, "lacks a name or an inputSchema", "Give the tool both.")
    return _TOO_MANY if len(tools) > _TOOL_LIMIT else None


CLIENT = Codex(
    "codex",
    "Codex",
    evidence="observed",
    version="0.177.4",
    default_model="gpt-6.3-astra",
    capabilities={
        "experimental": {"codex/auth-change": {}},
        "extensions": {"codex/connection-lease": {}},
        "elicitation": {"form": {}, "url": {}},
    },
    name_pattern="mcp__{server}__{tool}",
    defers_by_default=True,
    pin=Pin("omit_tools_from", 'Take "deferred" out of the server\'s omit_tools_from.'),
    unseen="apps connected to the ChatGPT account",
)
