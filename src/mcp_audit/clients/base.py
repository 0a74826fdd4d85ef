"""A client, with the behaviour that we assume where its docs are silent."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal

from mcp_audit import limits
from mcp_audit.clients import wire
from mcp_audit.clients.payload import Offer, Passage, Payload, Tool, unchanged
from mcp_audit.errors import AuditError
from mcp_audit.model import ClientSettings, Json, Server, tool_name
from mcp_audit.tokens.counter import Counter
from mcp_audit.tokens.models import DEFAULT_MODEL, SMALL_WINDOW, Model

Evidence = Literal["observed", "documented", "assumed"]


@dataclass(frozen=True)
class Mode:
    kind: Literal["eager", "deferred", "auto"]
    percent: int = 10

    def __str__(self) -> str:
        return f"auto:{self.percent}" if self.kind == "auto" else self.kind

    @classmethod
    def parse(cls, text: str) -> "Mode":
        name = text.strip().lower()
        if name in ("eager", "deferred"):
            return EAGER if name == "eager" else DEFERRED
        if (match := re.fullmatch(r"auto(?::([0-9]{1,3})%?)?", name)) and int(match[1] or 0) <= 100:
            return cls("auto", int(match[1] or 10))
        raise AuditError(f"Unknown mode: {text}.", "Use eager, deferred, auto, or auto:N with N from 0 to 100.")


EAGER, DEFERRED, AUTO = Mode("eager"), Mode("deferred"), Mode("auto")


@dataclass(frozen=True)
class Loading:
    """The mode in force, what decides it, and how to defer if the client could."""

    mode: Mode
    reason: str
    remedy: str | None = None


@dataclass(frozen=True)
class Pin:
    """The key of a server's entry that exempts it from deferral, and how to undo that."""

    setting: str
    remedy: str


@dataclass(frozen=True)
class Setup:
    model: Model
    settings: ClientSettings


@dataclass(frozen=True, eq=False)
class Client:
    id: str
    title: str
    evidence: Evidence = "assumed"
    version: str | None = None
    default_model: str = DEFAULT_MODEL
    # Some servers list other tools to a client that declares other capabilities.
    capabilities: Json = field(
        default_factory=lambda: {"roots": {"listChanged": True}, "elicitation": {"form": {}, "url": {}}}
    )
    name_pattern: str = "{server}_{tool}"
    # The longest name that the client accepts, where it neither shortens nor drops a longer one.
    name_limit: int | None = None
    tool_cap: int | None = None
    defers_by_default: bool = False
    # How to turn deferral on, for a client that has it.
    deferral_switch: str | None = None
    pin: Pin | None = None
    # What no config file shows.
    unseen: str | None = None

    def window(self, setup: Setup) -> int:
        return setup.model.window if self.evidence == "observed" else min(SMALL_WINDOW, setup.model.window)

    def loading(self, setup: Setup, tool_count: int) -> Loading:
        if self.defers_by_default:
            return Loading(DEFERRED, f"{self.title}'s default")
        if self.deferral_switch:
            return Loading(EAGER, f"{self.title}'s default", self.deferral_switch)
        return Loading(EAGER, f"{self.title} loads every tool up front")

    def has_mode(self, mode: Mode, setup: Setup) -> bool:
        can_defer = self.defers_by_default or self.deferral_switch is not None
        return mode == EAGER or (mode == DEFERRED and can_defer)

    def own_share_of_threshold(self, offers: Sequence[Offer], counter: Counter) -> int:
        """Tokens that count toward the `auto:N` threshold besides the servers' tools."""
        return 0

    def present(self, server: Server, setup: Setup) -> Offer:
        return _unchanged_offer(server, self.name_pattern)

    def after_search(self, tool: Tool, setup: Setup) -> Tool:
        """A deferred tool as a search loads it."""
        return tool

    def reconcile(self, offers: list[Offer], setup: Setup) -> list[Offer]:
        """Settle what only shows across servers, such as two tools with one name."""
        return offers

    def payload(self, offers: Sequence[Offer], setup: Setup, defers: bool) -> Payload:
        loaded, deferred = split(offers, defers)
        instructions = [
            Passage(f"{offer.instructions}\n", offer.name, is_instructions=True)
            for offer in offers
            if offer.instructions
        ]
        tools = [wire.for_family(setup.model.family, tool) for tool in loaded]
        return Payload(tools, loaded, [name_lines(deferred), instructions])


@lru_cache(maxsize=4 * limits.SERVERS)
def _unchanged_offer(server: Server, name_pattern: str) -> Offer:
    """Most clients present a server alike, so a report on all of them holds one copy."""
    tools = tuple(
        unchanged(server, raw, name_pattern.format(server=server.name, tool=tool_name(raw)))
        for raw in server.listing.tools
    )
    return Offer(server, tools, server.listing.instructions)


def split(offers: Sequence[Offer], defers: bool) -> tuple[list[Tool], list[Tool]]:
    """The tools that load up front, and those that wait for a search."""
    sent = [tool for offer in offers for tool in offer.sent]
    if not defers:
        return sent, []
    return [tool for tool in sent if tool.is_pinned], [tool for tool in sent if not tool.is_pinned]


def name_lines(tools: Sequence[Tool]) -> list[Passage]:
    return [Passage(f"{tool.alias}\n", tool.server) for tool in sorted(tools, key=lambda tool: tool.alias)]
