"""Descriptions and instructions that the client cuts, or that Claude Code would."""

import re
from collections.abc import Iterator

from mcp_audit.clients.claude_code import settings
from mcp_audit.clients.claude_code.settings import LIMIT, OLD_LIMIT
from mcp_audit.clients.payload import Cut, Tool
from mcp_audit.cost import Cost
from mcp_audit.rules.finding import Finding, Scene
from mcp_audit.text import excerpt

_GUIDANCE = re.compile(r"\b(?:never|always|must|do not|don't|important|warning|critical)\b[^.\n]{3,160}", re.I)


def check(scene: Scene) -> Iterator[Finding]:
    cost = scene.cost
    for offer in cost.offers:
        text = offer.server.listing.instructions
        yield from _findings(cost, "instructions", offer.name, None, text, offer.instructions_cut)
        for tool in offer.sent:
            if tool.cut or len(tool.description) > OLD_LIMIT // 2:
                text = tool.cut.kept + tool.cut.lost if tool.cut else tool.description
                yield from _findings(cost, "description", offer.name, tool.name, text, _cut_in_force(cost, tool, text))


def _cut_in_force(cost: Cost, tool: Tool, text: str) -> Cut | None:
    if cost.meter.client.id == "claude-code" and cost.defers(cost.mode) and not tool.is_pinned:
        return Cut.of(text, settings.text_limit_after_search(cost.meter.setup.settings))
    return tool.cut


def _findings(cost: Cost, part: str, server: str, tool: str | None, text: str, cut: Cut | None) -> Iterator[Finding]:
    if cut:
        message = f"{cut.length:,} characters; {cost.meter.client.title} cuts at {cut.limit:,} and loses {_quote(cut)}"
        fix = f"Shorten the {part} to {cut.limit:,} characters, with what matters most first."
        yield Finding(f"{part}-truncated", "error", server, tool, message, fix, cut=cut)
    elif cut := Cut.of(text, OLD_LIMIT):
        message = f"Claude Code before 2.1.296 cuts at {OLD_LIMIT:,} and loses {_quote(cut)}"
        if today := Cut.of(text, LIMIT):
            message += f"; later versions cut at {LIMIT:,} up front and lose {_quote(today)}"
        fix = f"Shorten the {part} to {OLD_LIMIT:,} characters, with what matters most first."
        yield Finding(f"{part}-at-risk", "warning", server, tool, f"{cut.length:,} characters; {message}", fix, cut=cut)
    if cut and (guidance := _GUIDANCE.search(cut.lost)):
        message = f'guidance sits after character {cut.limit:,}: "{excerpt(guidance[0], 120)}"'
        yield Finding("guidance-after-cut", "warning", server, tool, message, f"Move it to the start of the {part}.")


def _quote(cut: Cut) -> str:
    return f'"{excerpt(cut.lost, 110)}"'
