"""Names that a client passes on and that are too long, illegal or taken."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from mcp_audit.clients.payload import Offer, Tool
from mcp_audit.cost import Cost
from mcp_audit.rules.finding import Finding, Scene
from mcp_audit.rules.provider_limits import PROVIDERS, refusal_severity
from mcp_audit.text import counted, excerpt

_PORTABLE_LENGTH = 64
_LIMITS = {"claude": 128, "openai": 64, "gemini": 128}
_PLAIN = re.compile(r"[A-Za-z0-9_-]+")
_LEGAL = {"claude": _PLAIN, "openai": _PLAIN, "gemini": re.compile(r"[A-Za-z_][A-Za-z0-9_.:-]*")}


def check(scene: Scene) -> Iterator[Finding]:
    cost = scene.cost
    for offer in cost.offers:
        yield from _illegal(cost, offer)
        for tool in offer.sent:
            yield from _too_long(cost, tool)
            yield from _renamed(cost, tool)
    yield from _collisions(cost)


def _sent_as(cost: Cost, tool: Tool) -> str:
    return f"{cost.meter.client.title} sends it as {excerpt(tool.alias, 140)}"


def _too_long(cost: Cost, tool: Tool) -> Iterator[Finding]:
    if tool.namespace:
        return  # the client has fitted it to the provider's limit for namespaces
    client, family = cost.meter.client, cost.meter.model.family
    limit = min(client.name_limit or _LIMITS[family], _LIMITS[family])
    is_bare = client.id == "api"
    prefixed = f"mcp__{tool.server}__{tool.name}" if is_bare else tool.alias
    if (excess := len(tool.alias) - limit) > 0:
        owner = client.title if limit == client.name_limit else PROVIDERS[family]
        message = f"{_sent_as(cost, tool)}: {len(tool.alias):,} characters, and {owner} refuses more than {limit}"
        fix = _shortening(excess, "" if is_bare else tool.server)
        yield Finding("name-too-long", refusal_severity(cost), tool.server, tool.name, message, fix)
    elif (excess := len(prefixed) - _PORTABLE_LENGTH) > 0:
        lead = f"Claude Code would send it as {prefixed}" if is_bare else _sent_as(cost, tool)
        message = f"{lead}: {len(prefixed)} characters, and OpenAI and older Claude APIs refuse more than 64"
        yield Finding("name-at-risk", "info", tool.server, tool.name, message, _shortening(excess, tool.server))


def _shortening(excess: int, server: str) -> str:
    alias = server[:-excess].rstrip("-_. ")
    return f"Shorten the tool's name by {excess:,}" + (f', or call the server "{alias}".' if alias else ".")


def _illegal(cost: Cost, offer: Offer) -> Iterator[Finding]:
    family = cost.meter.model.family
    refusal, fix = f"a name for which {PROVIDERS[family]} refuses the request", "Use only letters, digits, _ and -."
    server_wide = []
    for tool in offer.sent:
        if not _LEGAL[family].fullmatch(tool.alias):
            message = f"{_sent_as(cost, tool)}, {refusal}"
            finding = Finding("name-illegal", refusal_severity(cost), offer.name, tool.name, message, fix)
            if _LEGAL[family].fullmatch(tool.name):
                finding = replace(finding, fix=f"Rename the server. {fix}", is_echo=True)
                server_wide.append(finding)
            yield finding
    if server_wide:
        message = f"{cost.meter.client.title} puts the server's name on {counted(len(server_wide), 'tool')}, {refusal}"
        yield replace(server_wide[0], tool=None, message=message, is_echo=False)


def _renamed(cost: Cost, tool: Tool) -> Iterator[Finding]:
    if _PLAIN.fullmatch(tool.alias) and not _PLAIN.fullmatch(tool.name):
        message = f"{_sent_as(cost, tool)}, so prose that names it no longer matches"
        yield Finding("name-illegal", "info", tool.server, tool.name, message, "Use only letters, digits, _ and -.")


def _collisions(cost: Cost) -> Iterator[Finding]:
    namesakes: dict[str, list[Tool]] = defaultdict(list)
    for tool in cost.tools:
        namesakes[tool.full_name].append(tool)
    is_bare = cost.meter.client.id == "api"
    fix = (
        "Rename one of them, or prefix each with its server's name."
        if is_bare
        else "Rename one of the tools or servers."
    )
    for tools in (tools for tools in namesakes.values() if len(tools) > 1):
        for tool in {(each.server, each.name): each for each in reversed(tools)}.values():
            other = tools[1] if tool is tools[0] else tools[0]
            message = f"{_sent_as(cost, tool)}, as it does a tool of {other.server}; a request needs unique names"
            yield Finding("name-collision", refusal_severity(cost), tool.server, tool.name, message, fix)
