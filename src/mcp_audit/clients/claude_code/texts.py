"""The text that Claude Code adds to a conversation on behalf of servers."""

import re
import unicodedata
from collections.abc import Sequence

from mcp_audit.clients.claude_code.tools import REJECTED
from mcp_audit.clients.javascript import locale_order
from mcp_audit.clients.payload import Offer, Passage
from mcp_audit.text import compact_json
from mcp_audit.tokens.counter import FixedText
from mcp_audit.tokens.models import Model

UNAVAILABLE_NOTICE = FixedText(104, 110, 150)

_HEADER = (
    "# MCP Server Instructions\n\nThe following MCP servers have provided instructions "
    "for how to use their tools and resources:\n\n"
)
_LINE_BREAK = re.compile("\r\n|[\r\x0b\x0c\x85\u2028\u2029]")
_ANSI = re.compile(
    r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|(?:\x1b[\]PX^_]|[\x90\x98\x9d-\x9f])[^\n\x07\x1b\x9c]*|\x1b[ -/]*[0-~]"
)
_UNUSUAL = re.compile(r"[^\n\t -~]")
_JOINERS = "\u200c\u200d\ufe0e\ufe0f"
_BLANKS = re.compile("[\u034f\u115f\u1160\u3164\uffa0\ufe00-\ufe0f\U000e0100-\U000e01ef]")
# A comparison such as "<5ms" is left alone, unless a ">" could make a tag of it.
_TAG_OPENER = re.compile(r"<(?!=? ?[0-9N](?![^<\n]*>))|[\uff1c\u2039\u3008]")


def clean(text: str) -> str:
    text = _ANSI.sub("", _LINE_BREAK.sub("\n", text))
    return _TAG_OPENER.sub("&lt;", _UNUSUAL.sub(_if_visible, text))


def _if_visible(match: re.Match[str]) -> str:
    character, start = match[0], match.start()
    if character in _JOINERS:
        before = match.string[max(start - 1, 0) : start]
        return character if not before.isascii() or before.isdigit() else ""
    return "" if unicodedata.category(character) in ("Cc", "Cf", "Co") or _BLANKS.match(character) else character


def instructions(offers: Sequence[Offer], model: Model) -> list[Passage]:
    speaking = sorted((offer for offer in offers if offer.instructions), key=lambda each: locale_order(each.name))
    if not speaking:
        return []
    sections = [
        Passage(
            f"## {offer.name}\n{offer.instructions}\n" + ("" if offer is speaking[-1] else "\n"),
            offer.name,
            True,
        )
        for offer in speaking
    ]
    # From 4.8 on the section joins a system message that is sent anyway.
    if model.family == "claude" and model.version < (4, 8):
        return [Passage(f"<system-reminder>\n{_HEADER}"), *sections, Passage("</system-reminder>\n")]
    return [Passage(_HEADER), *sections]


def unavailable_tools(offers: Sequence[Offer]) -> list[Passage]:
    """Overhead: a dropped tool costs nothing itself."""
    return sorted(
        Passage(
            f"- {compact_json(tool.name)} (MCP server {compact_json(tool.server)}): "
            f"{compact_json(tool.drop.consequence)}\n"
        )
        for offer in offers
        for tool in offer.tools
        if tool.drop and tool.drop.rule == REJECTED
    )
