"""The same tools, offered by two servers."""

from collections.abc import Iterator

from mcp_audit.clients.payload import Tool
from mcp_audit.model import dig, mapping
from mcp_audit.rules.finding import Finding, Scene, is_worth_it, with_tools
from mcp_audit.text import counted, some


def check(scene: Scene) -> Iterator[Finding]:
    cost = scene.cost
    # The server with the most tools keeps its copy.
    by_size = sorted(cost.offers, key=lambda offer: (-len(offer.sent), offer.name))
    owners = {_likeness(tool): offer.name for offer in reversed(by_size) for tool in offer.sent}
    for offer in scene.examined:
        copies = {tool: owner for tool in offer.sent if (owner := owners[_likeness(tool)]) != offer.name}
        if not copies:
            continue
        rest = with_tools(offer.server, (tool.raw for tool in offer.sent if tool not in copies))
        saving = cost.saving([offer.server], [rest])
        if is_worth_it(saving):
            message = (
                f"{counted(len(copies), 'tool')} also in {some(sorted(set(copies.values())))}: "
                f"{some([tool.name for tool in copies])}"
            )
            fix = "Unless they reach different accounts, switch one set off with mcp-audit trim."
            yield Finding("duplicate-tools", "info", offer.name, None, message, fix, saving)


def _likeness(tool: Tool) -> tuple[str, str, frozenset[str]]:
    parameters = frozenset(mapping(dig(tool.raw, "inputSchema", "properties")))
    return tool.name, tool.description, parameters
