"""A program that passes tools to the provider's API unchanged."""

from collections.abc import Sequence
from dataclasses import replace

from mcp_audit.clients import wire
from mcp_audit.clients.base import EAGER, Client, Loading, Mode, Setup, name_lines, split
from mcp_audit.clients.payload import Offer, Payload
from mcp_audit.model import Json, Server
from mcp_audit.tokens.counter import FixedText
from mcp_audit.tokens.models import Model

# The providers do not publish their search tool's text. This is the size of Codex's.
_SEARCH_TOOL = FixedText.of_tool_bytes(699)
# Recorded requests to Claude 5 models grow by this much once any tool is deferred.
_DEFERRAL_NOTE = FixedText(new_claude=93)


def _search_tool(model: Model) -> Json | None:
    if model.family == "claude" and model.version >= (4, 5):
        return {"type": "tool_search_tool_bm25_20251119", "name": "tool_search_tool_bm25"}
    if model.family == "openai" and model.version >= (5, 4):
        return {"type": "tool_search"}
    return None


class Api(Client):
    def window(self, setup: Setup) -> int:
        return setup.model.window

    def has_mode(self, mode: Mode, setup: Setup) -> bool:
        return mode == EAGER or (mode.kind == "deferred" and _search_tool(setup.model) is not None)

    def loading(self, setup: Setup, tool_count: int) -> Loading:
        remedy = self.deferral_switch if _search_tool(setup.model) else None
        return Loading(EAGER, "the API loads a tool unless it is marked defer_loading", remedy)

    def present(self, server: Server, setup: Setup) -> Offer:
        kept = server.options.get("keep", ())
        tools = super().present(server, setup).tools
        return Offer(server, tuple(replace(tool, is_pinned=True) if tool.name in kept else tool for tool in tools))

    def payload(self, offers: Sequence[Offer], setup: Setup, defers: bool) -> Payload:
        model = setup.model
        loaded, deferred = split(offers, defers)
        tools = [wire.for_family(model.family, tool) for tool in loaded]
        fixed = [FixedText(*[model.tool_prompt] * 3)] if loaded or deferred else []
        if not deferred:
            return Payload(tools, loaded, fixed=fixed)
        if (search := _search_tool(model)) is None:
            return Payload(tools, loaded, [name_lines(deferred)], fixed=fixed)
        marked = [wire.for_family(model.family, tool) | wire.DEFER for tool in deferred]
        fixed += [_SEARCH_TOOL, _DEFERRAL_NOTE] if model.version >= (5, 0) else [_SEARCH_TOOL]
        return Payload([search, *tools, *marked], loaded, fixed=fixed)


CLIENT = Api(
    "api",
    "API",
    evidence="documented",
    capabilities={},
    name_pattern="{tool}",
    deferral_switch="Send the tools array from --mode deferred --format payload; "
    "--keep SERVER/TOOL leaves a tool loaded.",
)
