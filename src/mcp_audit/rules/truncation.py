"""Descriptions and instructions that the client cuts, or that Claude Code would."""

import re
from collections.abc import Iterator

from mcp_audit.clients.claude_code.settings import LIMIT, OLD_LIMIT
from mcp_audit.clients.payload import Cut
from mcp_audit.cost import Cost
from mcp_audit.rules.finding import Finding, Scene
from mcp_audit.text import excerpt

# An order that opens a sentence, or a word in capitals. In lower case these words are mostly plain prose.
_GUIDANCE = re.compile(
    r"\b(?:Never|Always|Do not|Don't|[Yy]ou must|NEVER|ALWAYS|MUST|DO NOT|IMPORTANT|WARNING|CRITICAL"
    r"|Important(?=:)|Warning(?=:))\b[^.\n]{3,160}"
)


def check(scene: Scene) -> Iterator[Finding]:
    cost = scene.cost
    defers = cost.defers(cost.mode)
    for offer in cost.offers:
        text = offer.server.listing.instructions
        yield from _findings(cost, "instructions", offer.name, None, text, offer.instructions_cut)
        for tool in offer.sent:
            cut = cost.after_search(tool).cut if defers and not tool.is_pinned else tool.cut
            yield from _findings(cost, "description", offer.name, tool.name, tool.uncut_description, cut)


def _findings(cost: Cost, part: str, server: str, tool: str | None, text: str, made: Cut | None) -> Iterator[Finding]:
    """`made` is the cut that the scanned client makes, if any."""
    if (cut := made or Cut.of(text, OLD_LIMIT)) is None:
        return
    fix = f"Shorten the {part} to {cut.limit:,} characters, with what matters most first."
    if made:
        message = f"{cut.length:,} characters; {cost.meter.client.title} cuts at {cut.limit:,} and loses {_quote(cut)}"
        yield Finding(f"{part}-truncated", "error", server, tool, message, fix, cut=cut)
    else:
        yield Finding(f"{part}-at-risk", "warning", server, tool, _risk(cut), fix, cut=cut)
    if guidance := _GUIDANCE.search(cut.lost):
        message = f'guidance sits after character {cut.limit:,} (heuristic): "{excerpt(guidance[0], 120)}"'
        fix = f"Move it to the start of the {part}."
        yield Finding("guidance-after-cut", "warning" if made else "info", server, tool, message, fix)


def _risk(cut: Cut) -> str:
    message = f"{cut.length:,} characters; Claude Code before 2.1.296 cuts at {OLD_LIMIT:,} and loses {_quote(cut)}"
    if today := Cut.of(cut.whole, LIMIT):
        message += f"; later versions cut at {LIMIT:,} up front and lose {_quote(today)}"
    return message


def _quote(cut: Cut) -> str:
    return f'"{excerpt(cut.lost, 110)}"'
