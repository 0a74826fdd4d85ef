"""Clients known from their docs or source, and not from captured requests."""

import re
from dataclasses import replace

from mcp_audit.clients.base import DEFERRED, EAGER, Client, Loading, Mode, Setup
from mcp_audit.clients.payload import Cut, Offer, Problem, Tool, renamed_for_length, unchanged
from mcp_audit.model import Server, mapping, tool_name
from mcp_audit.schema.walk import COMBINATORS, without

_UI_SWITCHES = "servers and tools switched off in its interface"


class VsCode(Client):
    """From the source of its Copilot Chat extension, March 2026."""

    def has_mode(self, mode: Mode, setup: Setup) -> bool:
        has_search = setup.model.family == "claude" and setup.model.version >= (4, 5)
        return mode == EAGER or (mode == DEFERRED and has_search)

    def loading(self, setup: Setup, tool_count: int) -> Loading:
        if self.has_mode(DEFERRED, setup):
            return Loading(DEFERRED, "VS Code's default for Claude models")
        return Loading(EAGER, "VS Code defers only for Claude 4.5 and later")

    def present(self, server: Server, setup: Setup) -> Offer:
        prefix = f"mcp_{re.sub(r'[^a-z0-9_-]+', '_', server.name.lower())}"[:17] + "_"
        tools = (unchanged(server, raw, prefix + tool_name(raw)) for raw in server.listing.tools)
        return Offer(server, tuple(self._normalised(tool, setup) for tool in tools), server.listing.instructions)

    def _normalised(self, tool: Tool, setup: Setup) -> Tool:
        is_gpt_4 = setup.model.family == "openai" and setup.model.version[0] == 4
        if is_gpt_4 and (cut := Cut.of(tool.description, 1024)):
            tool = replace(tool, description=cut.kept, cut=cut)
        if any(key in mapping(tool.schema) for key in COMBINATORS):
            problem = Problem(
                "schema-hollowed", "the union at its schema's root is removed", "Move it into a property."
            )
            tool = replace(tool, schema=without(tool.schema, *COMBINATORS), problem=problem)
        if len(tool.alias) > 64:
            alias = tool.alias[:64]
            tool = replace(tool, alias=alias, problem=renamed_for_length(alias, len(tool.alias) - len(alias)))
        return tool


CLIENTS = (
    Client("cursor", "Cursor", "documented", name_limit=61, defers_by_default=True, unseen=_UI_SWITCHES),
    Client(
        "claude-desktop",
        "Claude Desktop",
        "documented",
        name_limit=64,
        deferral_switch='In a conversation, set "Tool access" to "On demand".',
        unseen=f"account connectors, extensions, and {_UI_SWITCHES}",
    ),
    VsCode(
        "vscode",
        "VS Code",
        "documented",
        name_pattern="mcp_{server}_{tool}",
        tool_cap=128,
        defers_by_default=True,
        unseen=f"servers from extensions, and {_UI_SWITCHES}",
    ),
    Client("windsurf", "Windsurf", "documented", tool_cap=100),
    Client("devin", "Devin"),
    Client("zed", "Zed", unseen="servers from extensions"),
    Client("cline", "Cline"),
    Client("roo", "Roo Code"),
    Client("continue", "Continue", unseen="hosted blocks"),
    Client("goose", "Goose", name_pattern="{server}__{tool}", unseen="its built-in extensions"),
    Client(
        "kiro",
        "Kiro",
        name_limit=64,
        deferral_switch="In Kiro CLI, set toolSearch.enabled to true.",
        unseen="which powers are active",
    ),
    Client("amp", "Amp", name_pattern="mcp__{server}__{tool}", unseen="servers that skills bring"),
    Client("junie", "Junie", tool_cap=100),
    Client("jetbrains", "JetBrains AI", unseen="servers entered in the IDE's dialog"),
    Client("lm-studio", "LM Studio", unseen=_UI_SWITCHES),
)
