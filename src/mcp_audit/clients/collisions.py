"""Tools that end up with one name."""

from dataclasses import replace

from mcp_audit.clients.payload import Offer, Problem, Tool


def keep_one_per_name(offers: list[Offer], *, last_wins: bool) -> list[Offer]:
    sent = [tool for offer in offers for tool in offer.sent]
    winners = {tool.sent_name: tool for tool in (sent if last_wins else reversed(sent))}
    if len(winners) == len(sent):
        return offers
    return [replace(offer, tools=tuple(_settle(tool, winners) for tool in offer.tools)) for offer in offers]


def _settle(tool: Tool, winners: dict[str | None, Tool]) -> Tool:
    winner = winners.get(tool.sent_name, tool)
    if winner is tool:
        return tool
    consequence = f"its name becomes {tool.sent_name}, which {winner.server}/{winner.name} takes"
    return tool.dropped(Problem("name-collision", consequence, "Rename one of the tools or servers."))
