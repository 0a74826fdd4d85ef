"""GitHub Copilot CLI, as observed on 1.0.102."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from mcp_audit.clients import wire
from mcp_audit.clients.base import DEFERRED, EAGER, Client, Loading, Mode, Pin, Setup, split
from mcp_audit.clients.collisions import keep_one_per_name
from mcp_audit.clients.copilot_cli.schema import rewritten
from mcp_audit.clients.payload import Offer, Passage, Payload, Tool, renamed_for_length, unchanged
from mcp_audit.model import Json, Server, mapping, tool_name
from mcp_audit.text import first_units, units
from mcp_audit.tokens.counter import FixedText
from mcp_audit.tokens.models import Model
from mcp_audit.tokens.typescript import comment, namespace_frame

_NAME_LIMIT = 64
# Punycode takes quadratic time, and no name this long survives the cut.
_LONGEST_ENCODED_NAME = 256
_SUMMARY_LIMIT = 160
_MOST_EAGER_TOOLS = 30
_REMINDER = FixedText(112, 122, 176)


def _has_search(model: Model) -> bool:
    return {"claude": model.version >= (4, 0), "openai": model.version >= (5, 4), "gemini": False}[model.family]


def _sends_instructions(setup: Setup) -> bool:
    return setup.settings.values.get("allow-all-mcp-server-instructions") == "true"


class CopilotCli(Client):
    def loading(self, setup: Setup, tool_count: int) -> Loading:
        if not _has_search(setup.model):
            return Loading(EAGER, f"{setup.model.id} has no tool search", "Use Claude 4 or GPT-5.4, or later.")
        if setup.settings.values.get("toolSearch") == "false":
            return Loading(EAGER, setup.settings.cite("toolSearch"), 'Remove "toolSearch": false.')
        total = tool_count + (17 if setup.model.family == "claude" else 16)
        reason = f"{total} tools with its own; it defers above {_MOST_EAGER_TOOLS}"
        return Loading(DEFERRED if total > _MOST_EAGER_TOOLS else EAGER, reason)

    def has_mode(self, mode: Mode, setup: Setup) -> bool:
        return mode == EAGER or (mode == DEFERRED and _has_search(setup.model))

    def present(self, server: Server, setup: Setup) -> Offer:
        tools = tuple(_present(server, raw, setup.model) for raw in server.listing.tools)
        return Offer(server, tools, server.listing.instructions)

    def reconcile(self, offers: list[Offer], setup: Setup) -> list[Offer]:
        taken: Counter[str] = Counter()
        return [
            replace(offer, tools=tuple(_shortened(tool, taken) for tool in offer.tools))
            for offer in keep_one_per_name(offers, last_wins=True)
        ]

    def payload(self, offers: Sequence[Offer], setup: Setup, defers: bool) -> Payload:
        offers = sorted(offers, key=lambda offer: offer.name)
        loaded, deferred = split(offers, defers)
        texts = [[_instructions(offer)] for offer in offers if offer.instructions and _sends_instructions(setup)]
        reminder = [line for offer in offers if defers for line in _reminder(offer, setup)]
        tools, framing = _wire(loaded, deferred, setup.model)
        return Payload(tools, loaded, [*texts, reminder], framing, [_REMINDER] if deferred else [])


def _sanitised(name: str) -> str:
    encoded = name if name.isascii() else "xn--" + name[:_LONGEST_ENCODED_NAME].encode("punycode").decode()
    return re.sub(r"[^A-Za-z0-9_-]", "-", encoded)


def _present(server: Server, raw: Json, model: Model) -> Tool:
    tool = unchanged(server, raw, f"{_sanitised(server.name)}-{_sanitised(tool_name(raw))}")
    schema = rewritten(mapping(tool.schema), for_anthropic=model.family == "claude")
    return replace(tool, schema=schema, is_pinned=server.options.get("deferTools") == "never")


def _shortened(tool: Tool, taken: Counter[str]) -> Tool:
    alias = tool.alias[:_NAME_LIMIT]
    taken[alias] += tool.is_sent
    if taken[alias] > 1:
        alias = alias[: -len(str(taken[alias]))] + str(taken[alias])
    if alias == tool.alias or not tool.is_sent:
        return tool
    return replace(tool, alias=alias, problem=renamed_for_length(alias, max(len(tool.alias) - _NAME_LIMIT, 1)))


def _wire(loaded: list[Tool], deferred: list[Tool], model: Model) -> tuple[list[Json], list[Passage]]:
    loaded, deferred = (sorted(tools, key=lambda tool: tool.alias) for tools in (loaded, deferred))
    if model.family == "claude":
        tools = [wire.anthropic(tool) for tool in loaded]
        if tools and not deferred:
            tools[-1]["cache_control"] = {"type": "ephemeral"}
        return tools + [wire.anthropic(tool) | wire.DEFER for tool in deferred], []
    if not _has_search(model):
        return [wire.completions(tool) for tool in loaded], []
    groups: dict[str, list[Json]] = {}
    for tool in deferred:
        groups.setdefault(tool.server, []).append(wire.responses(tool) | wire.DEFER)
    tools, framing = [wire.responses(tool) for tool in loaded], []
    for server, members in groups.items():
        name, description = _sanitised(server), f'MCP server "{server}".'
        tools.append(wire.namespace(name, description, members))
        framing.append(Passage(comment(description) + namespace_frame(name), server))
    return tools, framing


def _instructions(offer: Offer) -> Passage:
    return Passage(f"<{offer.name}-*>\n{offer.instructions}\n</{offer.name}-*>\n", offer.name, True)


def _reminder(offer: Offer, setup: Setup) -> list[Passage]:
    aliases = sorted(tool.alias for tool in offer.sent if not tool.is_pinned)
    if not aliases:
        return []
    summary = "" if _sends_instructions(setup) else _summary(offer.instructions)
    prefix = f"{offer.name}-" if _sanitised(offer.name) == offer.name else ""
    heading = f"{offer.name} MCP server{summary and f' - {summary}'}. Tools{prefix and f' prefixed with `{prefix}`'}:\n"
    names = "".join(f"- {alias.removeprefix(prefix)}\n" for alias in aliases)
    return [Passage(heading, offer.name, bool(summary)), Passage(f"{names}\n", offer.name)]


def _summary(instructions: str) -> str:
    summary = " ".join(re.split(r"\n\s*\n", instructions.strip(), maxsplit=1)[0].split())
    return summary if units(summary) <= _SUMMARY_LIMIT else first_units(summary, _SUMMARY_LIMIT - 3).rstrip() + "..."


CLIENT = CopilotCli(
    "copilot-cli",
    "Copilot CLI",
    evidence="observed",
    version="1.0.102",
    default_model="claude-sonnet-4.6",
    capabilities={"sampling": {}, "elicitation": {"form": {}, "url": {}}},
    name_pattern="{server}-{tool}",
    defers_by_default=True,
    pin=Pin("deferTools", 'Remove "deferTools": "never" from the server\'s entry.'),
    unseen="its built-in GitHub server",
)
