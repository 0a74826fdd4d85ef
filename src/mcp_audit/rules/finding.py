"""A finding, and what the rules get to look at."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from mcp_audit.clients.payload import Cut, Offer
from mcp_audit.cost import Cost, Saving
from mcp_audit.files import display
from mcp_audit.model import Json, Server

Severity = Literal["error", "warning", "info"]

_LEAST_UP_FRONT = 200
_LEAST_ONCE_LOADED = 500
_LEAST_SHARE = 0.05


@dataclass(frozen=True)
class Finding:
    rule: str
    severity: Severity
    server: str | None
    tool: str | None
    message: str
    fix: str
    saving: Saving | None = None
    cut: Cut | None = None
    # Another finding already explains this one, so reports for people leave it out.
    is_echo: bool = False

    @property
    def subject(self) -> str:
        return "/".join(part for part in (self.server, self.tool) if part)

    @property
    def identity(self) -> tuple[str, str | None, str | None]:
        return self.rule, self.server, self.tool


@dataclass(frozen=True)
class Scene:
    cost: Cost
    sources: tuple[str, ...]
    # The servers whose schemas are searched for savings.
    examined: list[Offer]

    def command(self, verb: str, server: Server, *arguments: str) -> str:
        return command_line(verb, self.sources, server, *arguments)


def command_line(verb: str, sources: tuple[str, ...], server: Server, *arguments: str) -> str:
    """A command that the user can paste."""
    if server.file is not None:
        source = _quoted(display(server.file))
    elif server.reach:
        source = "--stdio COMMAND" if server.transport == "stdio" else "--url URL"
    else:
        source = _quoted(sources[0]) if sources else "SOURCE"
    return " ".join(["mcp-audit", verb, source, *map(shlex.quote, arguments)])


def _quoted(path: str) -> str:
    return f"~/{shlex.quote(path[2:])}" if path.startswith("~/") else shlex.quote(path)


def with_tools(server: Server, tools: Iterable[Json]) -> Server:
    return replace(server, listing=replace(server.listing, pages=(tuple(tools),)))


def is_worth_it(saving: Saving, of: int = 0) -> bool:
    """Small change goes unmentioned. `of` is the eager cost of the server that would change."""
    if saving.up_front >= max(_LEAST_UP_FRONT, of * _LEAST_SHARE):
        return True
    return saving.up_front >= 0 and saving.loaded >= max(_LEAST_ONCE_LOADED, of * _LEAST_SHARE)
