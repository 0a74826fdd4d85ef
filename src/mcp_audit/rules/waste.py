"""Tokens that a server's schemas spend for nothing."""

from collections import Counter
from collections.abc import Iterator

from mcp_audit.clients.payload import Offer
from mcp_audit.model import Json, Server, dig, mapping, sequence, string
from mcp_audit.rules.finding import Finding, Scene, is_worth_it, sent_only, with_tools
from mcp_audit.schema.walk import rewrite, subschemas, without
from mcp_audit.shrink.fold import fold
from mcp_audit.shrink.slim import slim_tool
from mcp_audit.text import counted, excerpt, some

_LONG_ENUM = 30
_PROSE_LENGTH = 60
_PROSE_REPEATS = 3
_LARGE_SERVER = 12


def check(scene: Scene) -> Iterator[Finding]:
    for offer in scene.examined:
        slimmed = [slim_tool(tool.raw) for tool in offer.sent]
        kinds = Counter(kind for _, found in slimmed for kind in found)
        slim = with_tools(offer.server, (tool for tool, _ in slimmed))
        if kinds:
            message = "its schemas carry " + ", ".join(
                f"{kind} ({counted(count, 'tool')})" for kind, count in kinds.items()
            )
            fix = scene.command("slim", offer.server, offer.name)
            yield from _priced(scene, offer, "schema-waste", offer.server, slim, message, fix)
        # The rest is priced on the slimmed list, so that no saving is claimed twice.
        base = slim if kinds else offer.server if len(offer.sent) == len(offer.tools) else sent_only(offer)
        nodes = [(tool, list(subschemas(tool.get("inputSchema")))) for tool in base.listing.tools]
        yield from _long_enums(scene, offer, base, nodes)
        yield from _repeated_prose(scene, offer, base)
        yield from _routers(scene, offer, base)


def _priced(
    scene: Scene, offer: Offer, rule: str, old: Server, new: Server, message: str, fix: str
) -> Iterator[Finding]:
    saving = scene.cost.saving([old], [new])
    if is_worth_it(saving, scene.cost.eager.servers[offer.name]):
        yield Finding(rule, "info", offer.name, None, message, fix, saving)


def _is_long_enum(node: Json) -> bool:
    return len(sequence(node.get("enum"))) > _LONG_ENUM


def _long_enums(scene: Scene, offer: Offer, server: Server, nodes: list[tuple[Json, list[Json]]]) -> Iterator[Finding]:
    names = [tool["name"] for tool, inner in nodes if any(map(_is_long_enum, inner))]
    if names:
        opened = (
            tool
            | {
                "inputSchema": rewrite(
                    tool.get("inputSchema"),
                    lambda node: without(node, "enum") if _is_long_enum(node) else node,
                )
            }
            for tool in server.listing.tools
        )
        message = f"enums of more than {_LONG_ENUM} values in {some(names)}"
        fix = "Take a plain string, and list the valid values in the error for a wrong one."
        yield from _priced(scene, offer, "long-enum", server, with_tools(server, opened), message, fix)


def _parameters(tool: Json) -> Json:
    return mapping(dig(tool, "inputSchema", "properties"))


def _repeated_prose(scene: Scene, offer: Offer, server: Server) -> Iterator[Finding]:
    uses = Counter(
        string(dig(body, "description")) for tool in server.listing.tools for body in _parameters(tool).values()
    )
    repeated = {text: count for text, count in uses.items() if count >= _PROSE_REPEATS and len(text) >= _PROSE_LENGTH}
    if not repeated:
        return
    said: set[str] = set()

    def said_once(body: Json) -> Json:
        text = string(dig(body, "description"))
        is_repeat = text in repeated and text in said
        said.add(text)
        return without(body, "description") if is_repeat else body

    tools = [
        tool
        | {"inputSchema": tool["inputSchema"] | {"properties": {name: said_once(body) for name, body in found.items()}}}
        if (found := _parameters(tool))
        else tool
        for tool in server.listing.tools
    ]
    worst = max(repeated, key=lambda text: len(text) * repeated[text])
    message = f'parameter descriptions repeat across tools, such as "{excerpt(worst, 70)}" {repeated[worst]} times'
    fix = "Say it once, in the server's instructions, and leave the parameters a few words."
    yield from _priced(scene, offer, "repeated-prose", server, with_tools(server, tools), message, fix)


def _routers(scene: Scene, offer: Offer, server: Server) -> Iterator[Finding]:
    # Under deferral a router makes each search load more, not less.
    if len(offer.sent) < _LARGE_SERVER or scene.cost.defers(scene.cost.mode):
        return
    tools, members = fold(server.listing.tools)
    if members:
        folded = sum(map(len, members.values()))
        message = f"{folded} related tools could be {counted(len(members), 'router')}, with reads and writes apart"
        fix = scene.command("slim", offer.server, offer.name, "--routers")
        yield from _priced(scene, offer, "fold-tools", server, with_tools(server, tools), message, fix)
