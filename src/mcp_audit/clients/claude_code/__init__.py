"""Claude Code, as observed on 2.1.358, with spot checks back to 2.1.114."""

import re
from collections.abc import Sequence
from dataclasses import replace

from mcp_audit.clients import wire
from mcp_audit.clients.base import EAGER, Client, Loading, Mode, Pin, Setup, name_lines, split
from mcp_audit.clients.claude_code import settings, texts, tools
from mcp_audit.clients.collisions import keep_one_per_name
from mcp_audit.clients.javascript import declares_resources, locale_order
from mcp_audit.clients.payload import Cut, Offer, Payload, Problem, Tool
from mcp_audit.model import Server
from mcp_audit.text import identifier
from mcp_audit.tokens.counter import Counter, FixedText
from mcp_audit.tokens.models import LARGE_WINDOW, SMALL_WINDOW

_RESOURCE_TOOLS = FixedText(460, 590, 769)
_RESOURCE_TOOL_NAMES = FixedText(19, 26, 38)
_DEFERRABLE_BUILT_INS = FixedText(7_700, 11_402, 11_354)
_HAIKU_4_5_EXTRA = 247
# The client counts the tools with a one-word message, and takes 500 off the answer.
_THRESHOLD_ADJUSTMENT = 8 - 500
_RESERVED_NAMES = {"workspace", "ide", "claude-in-chrome", "computer-use", "Claude Preview", "Claude Browser"}


def tool_prefix(server: str) -> str:
    name = identifier(server)
    if server.startswith("claude.ai "):
        name = re.sub("_+", "_", name).strip("_")
    return f"mcp__{name}__"


class ClaudeCode(Client):
    def window(self, setup: Setup) -> int:
        model = setup.model
        if settings.is_on(setup.settings, "CLAUDE_CODE_DISABLE_1M_CONTEXT"):
            return SMALL_WINDOW
        if model.id.lower().endswith("[1m]"):
            return LARGE_WINDOW
        return SMALL_WINDOW if model.family == "claude" and model.version <= (4, 6) else model.window

    def loading(self, setup: Setup, tool_count: int) -> Loading:
        return settings.loading(setup)

    def has_mode(self, mode: Mode, setup: Setup) -> bool:
        return mode == EAGER or settings.has_tool_search(setup.model)

    def own_share_of_threshold(self, offers: Sequence[Offer], counter: Counter) -> int:
        model = counter.model
        share = counter.fixed(_DEFERRABLE_BUILT_INS) + model.tool_prompt + _THRESHOLD_ADJUSTMENT
        share += _HAIKU_4_5_EXTRA if "haiku" in model.id and model.version == (4, 5) else 0
        return share + (counter.fixed(_RESOURCE_TOOLS) if _has_resources(offers) else 0)

    def present(self, server: Server, setup: Setup) -> Offer:
        limit = settings.text_limit(setup.settings)
        presented = tuple(tools.present_all(server, tool_prefix(server.name), limit))
        cut = Cut.of(server.listing.instructions, limit)
        instructions = cut.kept + tools.CUT_MARK if cut else server.listing.instructions
        offer = Offer(server, presented, texts.clean(instructions), cut)
        if server.name in _RESERVED_NAMES:
            return offer.lost_to(Problem("server-dropped", "the server's name is reserved", "Rename the server."))
        return offer

    def after_search(self, tool: Tool, setup: Setup) -> Tool:
        if tool.cut is None:
            return tool
        whole = tool.cut.whole
        cut = Cut.of(whole, settings.text_limit_after_search(setup.settings))
        return replace(tool, description=cut.kept + tools.CUT_MARK if cut else whole, cut=cut)

    def reconcile(self, offers: list[Offer], setup: Setup) -> list[Offer]:
        return keep_one_per_name(offers, last_wins=False)

    def payload(self, offers: Sequence[Offer], setup: Setup, defers: bool) -> Payload:
        loaded, deferred = split(offers, defers)
        loaded.sort(key=lambda tool: locale_order(tool.alias))
        fixed = [_RESOURCE_TOOL_NAMES if defers else _RESOURCE_TOOLS] if _has_resources(offers) else []
        if unavailable := texts.unavailable_tools(offers):
            fixed.append(texts.UNAVAILABLE_NOTICE)
        blocks = [name_lines(deferred), texts.instructions(offers, setup.model), unavailable]
        return Payload([wire.anthropic(tool) for tool in loaded], loaded, blocks, fixed=fixed)


def _has_resources(offers: Sequence[Offer]) -> bool:
    return any(declares_resources(offer.server) for offer in offers)


CLIENT = ClaudeCode(
    "claude-code",
    "Claude Code",
    evidence="observed",
    version="2.1.358",
    default_model="claude-opus-5-6",
    name_pattern="mcp__{server}__{tool}",
    defers_by_default=True,
    pin=Pin("alwaysLoad", 'Set "alwaysLoad": false in the server\'s entry.'),
    unseen="claude.ai account connectors",
)
