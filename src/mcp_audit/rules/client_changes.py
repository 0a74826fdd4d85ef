"""Tools that the client drops, renames or hollows out, as its model recorded them."""

from collections.abc import Iterator

from mcp_audit.clients.payload import APP_ONLY, Offer, Problem
from mcp_audit.rules.finding import Finding, Scene
from mcp_audit.text import counted

_OF_MANY_TOOLS = ("server-dropped", "pages-unread")


def check(scene: Scene) -> Iterator[Finding]:
    client = scene.cost.meter.client.title
    for offer in scene.cost.offers:
        yield from _of_offer(client, offer)
        yield from _app_only(client, offer)


def _of_offer(client: str, offer: Offer) -> Iterator[Finding]:
    shared: dict[Problem, int] = {}
    for tool in offer.tools:
        name = tool.name or None
        if tool.is_sent and (problem := tool.problem):
            yield Finding(problem.rule, "warning", offer.name, name, f"In {client}, {problem.consequence}", problem.fix)
        if tool.is_hidden or not (drop := tool.drop) or drop is APP_ONLY:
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


def _app_only(client: str, offer: Offer) -> Iterator[Finding]:
    """The server asked for this, so one note speaks for all such tools."""
    tools = [tool for tool in offer.tools if tool.drop is APP_ONLY]
    others = f" and {len(tools) - 1:,} like it" if len(tools) > 1 else ""
    message = f"{client} drops it{others}: {APP_ONLY.consequence}"
    for tool in tools:
        yield Finding(
            "tool-dropped", "info", offer.name, tool.name, message, APP_ONLY.fix, is_echo=tool is not tools[0]
        )
