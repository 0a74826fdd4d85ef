"""Tokens that a server's schemas spend for nothing."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mcp_audit.clients.payload import Offer
from mcp_audit.model import Json, Server, dig, mapping, sequence, string
from mcp_audit.rules.finding import Finding, Scene, is_worth_it, with_tools
from mcp_audit.schema.walk import rewrite, subschemas, without
from mcp_audit.shrink.fold import fold
from mcp_audit.shrink.slim import slim_tool
from mcp_audit.text import counted, excerpt, some

_LONG_ENUM = 30
_PROSE_LENGTH = 60
_PROSE_REPEATS = 3
_LARGE_SERVER = 12


@dataclass(frozen=True)
class _Change:
    rule: str
    tools: Sequence[Json]
    message: str
    fix: str


def check(scene: Scene) -> Iterator[Finding]:
    for offer in scene.examined:
        base = offer.server
        tools: Sequence[Json] = [tool.raw for tool in offer.sent]
        if slimming := _slimming(scene, offer, tools):
            # The rest is priced on the slimmed list, so that no saving is claimed twice.
            tools, base = slimming.tools, with_tools(offer.server, slimming.tools)
            yield from _priced(scene, offer.server, base, slimming)
        for change in filter(None, (_long_enums(tools), _repeated_prose(tools), _routers(scene, offer, tools))):
            changed = with_tools(base, change.tools)
            yield from _priced(scene, base, changed, change)


def _priced(scene: Scene, old: Server, new: Server, change: _Change) -> Iterator[Finding]:
    saving = scene.cost.saving([old], [new])
    if is_worth_it(saving, scene.cost.eager.servers[old.name]):
        yield Finding(change.rule, "info", old.name, None, change.message, change.fix, saving)


def _slimming(scene: Scene, offer: Offer, tools: Sequence[Json]) -> _Change | None:
    slimmed = [slim_tool(tool) for tool in tools]
    kinds = Counter(kind for _, found in slimmed for kind in found)
    if not kinds:
        return None
    listed = ", ".join(f"{kind} ({counted(count, 'tool')})" for kind, count in kinds.most_common())
    fix = scene.command("slim", offer.server, offer.name)
    return _Change("schema-waste", [tool for tool, _ in slimmed], f"its schemas carry {listed}", fix)


def _long_enums(tools: Sequence[Json]) -> _Change | None:
    def is_long(node: Json) -> bool:
        return len(sequence(node.get("enum"))) > _LONG_ENUM

    def opened(node: Json) -> Json:
        return without(node, "enum") if is_long(node) else node

    names = [tool["name"] for tool in tools if any(map(is_long, subschemas(tool.get("inputSchema"))))]
    if not names:
        return None
    return _Change(
        "long-enum",
        [tool | {"inputSchema": rewrite(tool.get("inputSchema"), opened)} for tool in tools],
        f"enums of more than {_LONG_ENUM} values in {some(names)}",
        "Take a plain string, and list the valid values in the error for a wrong one.",
    )


def _parameters(tool: Json) -> Json:
    return mapping(dig(tool, "inputSchema", "properties"))


def _repeated_prose(tools: Sequence[Json]) -> _Change | None:
    uses = Counter(string(dig(body, "description")) for tool in tools for body in _parameters(tool).values())
    repeated = {text: count for text, count in uses.items() if count >= _PROSE_REPEATS and len(text) >= _PROSE_LENGTH}
    if not repeated:
        return None
    said: set[str] = set()

    def said_once(body: Json) -> Json:
        text = string(dig(body, "description"))
        is_repeat = text in repeated and text in said
        said.add(text)
        return without(body, "description") if is_repeat else body

    def shortened(tool: Json) -> Json:
        properties = {name: said_once(body) for name, body in _parameters(tool).items()}
        return tool | {"inputSchema": tool["inputSchema"] | {"properties": properties}} if properties else tool

    worst = max(repeated, key=lambda text: (len(text) * repeated[text], text))
    return _Change(
        "repeated-prose",
        list(map(shortened, tools)),
        f'parameter descriptions repeat across tools, such as "{excerpt(worst, 70)}" {repeated[worst]} times',
        "Say it once, in the server's instructions, and leave the parameters a few words.",
    )


def _routers(scene: Scene, offer: Offer, tools: Sequence[Json]) -> _Change | None:
    # Under deferral a router makes each search load more, not less.
    if len(tools) < _LARGE_SERVER or scene.cost.defers(scene.cost.mode):
        return None
    folded, members = fold(tools)
    if not members:
        return None
    count = sum(map(len, members.values()))
    message = f"{count} related tools could be {counted(len(members), 'router')}, with reads and writes apart"
    return _Change("fold-tools", folded, message, scene.command("slim", offer.server, offer.name, "--routers"))
