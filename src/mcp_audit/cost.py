"""Snapshot → payload → tokens. Every what-if is this same count on changed servers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

from mcp_audit.clients import find_client
from mcp_audit.clients.base import AUTO, DEFERRED, EAGER, Loading, Mode, Setup
from mcp_audit.clients.payload import Offer, Payload, Tool
from mcp_audit.model import Server, Snapshot
from mcp_audit.text import counted, some
from mcp_audit.tokens.counter import Fields, counter_for
from mcp_audit.tokens.models import Model, find_model

TYPICAL_SEARCH = 5  # tools that one search loads
_CLIENTS_CHOICE = ("", "default", "auto")  # model names that leave the choice to the client


@dataclass(frozen=True)
class Choices:
    """What the user fixed. The rest follows the client."""

    model: str | None = None
    mode: Mode | None = None
    window: int | None = None
    client_version: str | None = None


@dataclass(frozen=True)
class Bill:
    """The cost of one payload. Servers and overhead add up to the total."""

    # How many definitions the model reads up front.
    loaded: int
    servers: dict[str, int]
    instructions: dict[str, int]
    overhead: int

    @cached_property
    def total(self) -> int:
        return sum(self.servers.values()) + self.overhead


@dataclass(frozen=True)
class Saving:
    up_front: int
    # With every tool loaded.
    loaded: int


@cache
def _counted_tools(model: Model) -> dict[Tool, Fields]:
    """Shared between meters, because most clients present the very same tools."""
    return {}


class Meter:
    """Prices servers for one client and model, and remembers the work on those that it has seen."""

    def __init__(self, snapshot: Snapshot, choices: Choices) -> None:
        self.choices = choices
        self.client = find_client(snapshot.client)
        settings = replace(snapshot.settings, version=choices.client_version or snapshot.settings.version)
        named = choices.model or settings.model or ""
        self.model = find_model(self.client.default_model if named in _CLIENTS_CHOICE else named)
        self.setup = Setup(self.model, settings)
        self.counter = counter_for(self.model)
        self.window = choices.window or self.client.window(self.setup)
        self._offers: dict[Server, Offer] = {}
        self._fields = _counted_tools(self.model)

    def cost(self, servers: Sequence[Server]) -> "Cost":
        offers = [self._offer(server) for server in servers if server.status == "ok"]
        return Cost(self, tuple(servers), self.client.reconcile(offers, self.setup))

    def fields(self, tool: Tool) -> Fields:
        if not tool.is_sent:
            return Fields()
        if tool not in self._fields:
            self._fields[tool] = self.counter.tool(tool.alias, tool.description, tool.schema)
        return self._fields[tool]

    def tokens(self, tool: Tool) -> int:
        return sum(self.fields(tool))

    def bill(self, offers: Sequence[Offer], defers: bool) -> Bill:
        payload = self.client.payload(offers, self.setup, defers)
        servers = {offer.name: 0 for offer in offers}
        instructions = dict(servers)
        overhead = sum(map(self.counter.fixed, payload.fixed))
        for tool in payload.loaded:
            servers[tool.server] += self.tokens(tool)
        for passage in (passage for text in (*payload.texts, payload.framing) for passage in text):
            tokens = self.counter.text(passage.text)
            if passage.server is None:
                overhead += tokens
            else:
                servers[passage.server] += tokens
                instructions[passage.server] += tokens if passage.is_instructions else 0
        return Bill(len(payload.loaded), servers, instructions, overhead)

    def _offer(self, server: Server) -> Offer:
        if server not in self._offers:
            self._offers[server] = self.client.present(server, self.setup)
        return self._offers[server]


@dataclass(frozen=True, eq=False)
class Cost:
    """What a set of servers costs in each mode."""

    meter: Meter
    servers: tuple[Server, ...]
    offers: list[Offer]

    @cached_property
    def eager(self) -> Bill:
        return self.meter.bill(self.offers, defers=False)

    @cached_property
    def deferred(self) -> Bill:
        return self.meter.bill(self.offers, defers=True)

    @cached_property
    def tools(self) -> list[Tool]:
        return [tool for offer in self.offers for tool in offer.sent]

    @cached_property
    def loading(self) -> Loading:
        """The mode in force, and the settings that decide it."""
        loading, pin = self._loading(len(self.tools)), self.meter.client.pin
        pinned = [tool.server for tool in self.tools if tool.is_pinned]
        if not (pin and pinned and self.defers(loading.mode)):
            return loading
        exception = f"{pin.setting} keeps {counted(len(pinned), 'tool')} of {some(sorted(set(pinned)))} loaded"
        return replace(loading, reason=f"{loading.reason}; {exception}")

    @property
    def own_loading(self) -> Loading:
        """What the client does with this user's settings, whatever `--mode` says."""
        return self.meter.client.loading(self.meter.setup, len(self.tools))

    @property
    def mode(self) -> Mode:
        return self.loading.mode

    @property
    def auto_mode(self) -> Mode:
        return next((mode for mode in (self.mode, self.own_loading.mode) if mode.kind == "auto"), AUTO)

    @property
    def up_front(self) -> Bill:
        """The bill in the mode in force."""
        return self.bill(self.mode)

    def bill(self, mode: Mode) -> Bill:
        return self.deferred if self.defers(mode) else self.eager

    def payload(self, mode: Mode) -> Payload:
        """Built anew each time, because keeping one for every bill would add a tenth to the memory."""
        return self.meter.client.payload(self.offers, self.meter.setup, self.defers(mode))

    def threshold(self, mode: Mode) -> int:
        return -(-self.meter.window * mode.percent // 100)

    def defers(self, mode: Mode) -> bool:
        return self._defers(mode, self.deferrable_tokens if mode.kind == "auto" else 0)

    @cached_property
    def deferrable_tokens(self) -> int:
        return sum(self.meter.tokens(tool) for tool in self.tools if not tool.is_pinned)

    @cached_property
    def own_share_of_threshold(self) -> int:
        return self.meter.client.own_share_of_threshold(self.offers, self.meter.counter)

    @cached_property
    def typical_search_tokens(self) -> int:
        """What loading the five middling deferred tools adds back."""
        sizes = sorted(self.meter.tokens(self.after_search(tool)) for tool in self.tools if not tool.is_pinned)
        start = max(len(sizes) - TYPICAL_SEARCH, 0) // 2
        return sum(sizes[start : start + TYPICAL_SEARCH])

    def after_search(self, tool: Tool) -> Tool:
        return self.meter.client.after_search(tool, self.meter.setup)

    def saving(self, old: Sequence[Server], new: Sequence[Server]) -> Saving:
        """What putting `new` in place of `old` saves. The other servers are recounted only if it touches them."""
        own = self.meter.cost([self._by_name[server.name] for server in old])
        before, after = self.meter.cost(old), self.meter.cost(new)
        whole = cache(lambda: (self._replacing(old, old), self._replacing(old, new)))

        def saved(mode: Mode) -> int:
            was, now = (before, after) if self._is_local(mode, own, before, after) else whole()
            return was.bill(mode).total - now.bill(mode).total

        if self._keeps_mode(own, before) and self._keeps_mode(own, after):
            return Saving(saved(DEFERRED if self.defers(self.mode) else EAGER), saved(EAGER))
        was, now = whole()
        return Saving(was.up_front.total - now.up_front.total, saved(EAGER))

    def _replacing(self, old: Sequence[Server], new: Sequence[Server]) -> "Cost":
        if new is old and all(self._by_name[server.name] is server for server in old):
            return self
        names = {server.name for server in old}
        start = next((at for at, server in enumerate(self.servers) if server.name in names), 0)
        others = [server for server in self.servers if server.name not in names]
        return self.meter.cost([*others[:start], *new, *others[start:]])

    def _is_local(self, mode: Mode, own: "Cost", before: "Cost", after: "Cost") -> bool:
        """Whether a change leaves alone what servers share: names, budgets and the overhead."""
        costs_the_same_alone = own.bill(mode).servers.items() <= self.bill(mode).servers.items()
        return costs_the_same_alone and before.bill(mode).overhead == after.bill(mode).overhead

    def _keeps_mode(self, own: "Cost", other: "Cost") -> bool:
        """Whether the client would load as it does now, with `other` in the place of `own`."""
        mode = self._loading(len(self.tools) - len(own.tools) + len(other.tools)).mode
        tokens = self.deferrable_tokens - own.deferrable_tokens + other.deferrable_tokens
        return self._defers(mode, tokens) == self.defers(self.mode)

    @cached_property
    def _by_name(self) -> dict[str, Server]:
        return {server.name: server for server in self.servers}

    def _loading(self, tool_count: int) -> Loading:
        own = self.meter.client.loading(self.meter.setup, tool_count)
        chosen = self.meter.choices.mode
        return own if chosen in (None, own.mode) else Loading(chosen or own.mode, "chosen with --mode", own.remedy)

    def _defers(self, mode: Mode, deferrable_tokens: int) -> bool:
        if mode.kind != "auto":
            return mode.kind == "deferred"
        return mode.percent < 100 and deferrable_tokens + self.own_share_of_threshold >= self.threshold(mode)
