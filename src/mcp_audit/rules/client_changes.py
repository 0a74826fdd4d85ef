"""Tools that the client drops, renames or hollows out, as its model recorded them."""

from collections.abc import Iterator

from mcp_audit.clients.payload import Offer, Problem
from mcp_audit.rules.finding import Finding, Scene
from mcp_audit.text import counted

_OF_MANY_TOOLS = ("server-dropped", "pages-unread")


def check(scene: Scene) -> Iterator[Finding]:
    client = scene.cost.meter.client.title
    for offer in scene.cost.offers:
        yield from _of_offer(client, offer)


def _of_offer(client: str, offer: Offer) -> Iterator[Finding]:
    shared: dict[Problem, int] = {}
    for tool in offer.tools:
        name = tool.name or None
        if tool.is_sent and (problem := tool.problem):
            yield Finding(problem.rule, "warning", offer.name, name, f"In {client}, {problem.consequence}", problem.fix)
        if tool.is_hidden or not (drop := tool.drop):
            continue
        # Every lost tool is a tool-dropped, so that a gate on that rule misses none.
        message, is_shared = f"{client} drops it: {drop.consequence}", drop.rule in _OF_MANY_TOOLS
        yield Finding("tool-dropped", "error", offer.name, name, message, drop.fix, is_echo=is_shared)
        if is_shared:
            shared[drop] = shared.get(drop, 0) + 1
        elif drop.rule != "tool-dropped":
            yield Finding(drop.rule, "error", offer.name, name, message, drop.fix, is_echo=True)
    for drop, count in shared.items():
        message = f"{client} drops {counted(count, 'tool')}: {drop.consequence}"
        yield Finding(drop.rule, "error", offer.name, drop.culprit or None, message, drop.fix)
