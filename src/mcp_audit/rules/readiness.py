"""Whether a model could find a server's tools from their names and instructions alone. Heuristics."""

import re
from collections.abc import Iterator
from dataclasses import replace

from mcp_audit.clients.base import DEFERRED
from mcp_audit.clients.claude_code.settings import LIMIT, OLD_LIMIT
from mcp_audit.clients.payload import Offer
from mcp_audit.cost import Cost
from mcp_audit.rules.finding import Finding, Scene, is_worth_it
from mcp_audit.text import counted, name_words, units

_NEEDS_INSTRUCTIONS = 5
_ENOUGH_CHARACTERS = 1000
_SAYS_WHEN = re.compile(r"\b(?:use|using|when|whenever|search|for|to|before)\b", re.I)
_EMPTY_WORDS = {
    *("run", "do", "exec", "execute", "call", "invoke", "handle", "handler", "process", "perform", "go", "main"),
    *("tool", "action", "op", "operation", "request", "api", "data", "util", "helper", "get", "set", "it", "thing"),
}
_FIX = "In two or three sentences, say what the tools are for and when to search for them."


def check(scene: Scene) -> Iterator[Finding]:
    cost, client = scene.cost, scene.cost.meter.client
    # Server authors scan as `api`, and their servers will meet clients that defer.
    may_defer = client.id == "api" or client.has_mode(DEFERRED, cost.meter.setup) or cost.defers(cost.mode)
    offers = [offer for offer in cost.offers if not offer.server.behind]
    wordiest = sorted(offers, key=lambda offer: -len(offer.server.listing.instructions))
    for offer in wordiest[: len(scene.examined)]:
        yield from _overlong(cost, offer)
    if may_defer:
        for offer in offers:
            yield from _unhelpful(offer)
            yield from _vague_names(offer)


def _overlong(cost: Cost, offer: Offer) -> Iterator[Finding]:
    server, text = offer.server, offer.server.listing.instructions.strip()
    if units(text) <= OLD_LIMIT:
        return
    short = replace(server, listing=replace(server.listing, instructions=text[:_ENOUGH_CHARACTERS]))
    if is_worth_it(saving := cost.saving([server], [short])):
        message = f"{units(text):,} characters of instructions, paid for whichever of its tools are used"
        fix = f"Cut them to about {_ENOUGH_CHARACTERS:,}, and move the detail into the tools that it concerns."
        yield Finding("instructions-overlong", "info", offer.name, None, message, fix, saving)


def _unhelpful(offer: Offer) -> Iterator[Finding]:
    if len(offer.sent) < _NEEDS_INSTRUCTIONS:
        return
    text = offer.server.listing.instructions.strip()[:LIMIT]
    if not text:
        message = f"{counted(len(offer.sent), 'tool')} and no instructions: once deferred, only names say what they do"
        yield Finding("instructions-missing", "info", offer.name, None, message, _FIX)
    elif _is_english(text) and not (_SAYS_WHEN.search(text) and _mentions_tools(text, offer)):
        message = "its instructions do not seem to say what the tools are for, or when to use them (heuristic)"
        yield Finding("instructions-unclear", "info", offer.name, None, message, _FIX)


def _is_english(text: str) -> bool:
    return all(letter.isascii() for letter in set(text) if letter.isalpha())


def _vague_names(offer: Offer) -> Iterator[Finding]:
    for tool in offer.sent:
        if tool.name.isascii() and all(word in _EMPTY_WORDS or word.isdigit() for word in name_words(tool.name)):
            message = "its name says nothing alone, and a deferred tool shows only its name (heuristic)"
            yield Finding("name-vague", "info", offer.name, tool.name, message, "Name it as a verb and its object.")


def _mentions_tools(text: str, offer: Offer) -> bool:
    lowered = text.lower()
    words = {word for tool in offer.sent for word in name_words(tool.name)} - _EMPTY_WORDS
    return any(len(word) > 3 and word.removesuffix("s") in lowered for word in words)
