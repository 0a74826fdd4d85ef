"""Codex's names: sanitised, and given a hash where they collide or run long."""

import hashlib
import re
from collections import Counter
from dataclasses import replace
from functools import lru_cache

from mcp_audit import limits
from mcp_audit.clients.payload import Offer, Problem, Tool, renamed_for_length
from mcp_audit.text import utf8

_LIMIT = 128


def sanitised(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]", "_", name) or "_"


def namespace(server: str) -> str:
    name = sanitised(server)
    return name if name.startswith("mcp__") else f"mcp__{name}"


def made_unique(offers: list[Offer]) -> list[Offer]:
    namespaces = Counter(namespace(offer.name) for offer in offers if offer.sent)
    return [_renamed(offer, is_shared=namespaces[namespace(offer.name)] > 1) for offer in offers]


@lru_cache(maxsize=2 * limits.SERVERS)  # every what-if reconciles the same offers again
def _renamed(offer: Offer, is_shared: bool) -> Offer:
    name = namespace(offer.name) + (_suffix(offer.name, offer.name, "") if is_shared else "")
    aliases = Counter(tool.alias for tool in offer.sent)
    tools = (replace(tool, namespace=name) if is_shared else tool for tool in offer.tools)
    return replace(offer, tools=tuple(_fitted(tool, collides=aliases[tool.alias] > 1) for tool in tools))


def _fitted(tool: Tool, collides: bool) -> Tool:
    room = _LIMIT - len(tool.namespace) - 2
    if not tool.is_sent or (not collides and len(tool.alias) <= room):
        return tool
    suffix = _suffix(tool.server, tool.server, "", tool.name, tool.name)
    alias = tool.alias[: max(room - len(suffix), 0)] + suffix
    if collides:
        problem = Problem("name-collision", f"its name matches another's, and gets a hash: {alias}", "Rename it.")
    else:
        problem = renamed_for_length(alias, len(tool.alias) - room)
    return replace(tool, alias=alias, problem=problem)


def _suffix(*names: str) -> str:
    return "_" + hashlib.sha1(utf8("\0".join(names)), usedforsecurity=False).hexdigest()[:12]
