"""What a client makes of a server, and what it then sends."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from mcp_audit.model import Json, Server, string, tool_name
from mcp_audit.text import first_units, units
from mcp_audit.tokens.counter import FixedText


@dataclass(frozen=True)
class Problem:
    """Something that a client does to a tool or server against its author's wish."""

    rule: str
    consequence: str
    fix: str
    # The tool at fault, where one tool's fault costs others.
    culprit: str | None = None


@dataclass(frozen=True)
class Cut:
    """A text that is longer than a limit, which counts UTF-16 units."""

    whole: str
    limit: int

    @classmethod
    def of(cls, text: str, limit: int) -> "Cut | None":
        return cls(text, limit) if units(text) > limit else None

    @property
    def kept(self) -> str:
        return first_units(self.whole, self.limit)

    @property
    def lost(self) -> str:
        return self.whole[len(self.kept) :]

    @property
    def length(self) -> int:
        return units(self.whole)


@dataclass(frozen=True, eq=False, slots=True)
class Tool:
    """One listed tool, as one client presents it to the model."""

    server: str
    raw: Json
    alias: str
    description: str
    schema: Any
    namespace: str = ""
    is_pinned: bool = False  # loaded up front in every mode
    is_hidden: bool = False  # by the user's own filter
    cut: Cut | None = None
    drop: Problem | None = None
    problem: Problem | None = None

    @property
    def name(self) -> str:
        return tool_name(self.raw)

    @property
    def uncut_description(self) -> str:
        return self.cut.whole if self.cut else self.description

    @property
    def is_sent(self) -> bool:
        return not self.is_hidden and self.drop is None

    @property
    def full_name(self) -> str:
        return f"{self.namespace}__{self.alias}" if self.namespace else self.alias

    @property
    def sent_name(self) -> str | None:
        return self.full_name if self.is_sent else None

    def dropped(self, problem: Problem) -> "Tool":
        return replace(self, drop=problem) if self.is_sent else self


def unchanged(server: Server, raw: Json, alias: str) -> Tool:
    schema = raw.get("inputSchema")
    return Tool(
        server=server.name,
        raw=raw,
        alias=alias,
        description=string(raw.get("description")),
        schema={} if schema is None else schema,
        is_hidden=server.filter.hides(tool_name(raw)),
        drop=None if isinstance(raw.get("name"), str) else NAMELESS,
    )


def renamed_for_length(alias: str, excess: int) -> Problem:
    fix = f"Shorten the tool's or the server's name by {excess:,}."
    return Problem("name-too-long", f"its name is too long, and becomes {alias}", fix)


NAMELESS = Problem("tool-dropped", "it has no name", "Give the tool a name.")
APP_ONLY = Problem(
    "tool-dropped",
    'its _meta.ui.visibility lacks "model", so it is for the app alone',
    'Add "model" to the list if the model should call it.',
)


@dataclass(frozen=True, eq=False)
class Offer:
    """One server, as one client presents it."""

    server: Server
    tools: tuple[Tool, ...]
    instructions: str = ""
    instructions_cut: Cut | None = None

    @cached_property
    def sent(self) -> list[Tool]:
        return [tool for tool in self.tools if tool.is_sent]

    @property
    def name(self) -> str:
        return self.server.name

    def lost_to(self, problem: Problem) -> "Offer":
        return Offer(self.server, tuple(tool.dropped(problem) for tool in self.tools))


class Passage(NamedTuple):
    """Whole lines of a request, and the server that pays for them, if any one does."""

    text: str
    server: str | None = None
    is_instructions: bool = False


@dataclass(frozen=True)
class Payload:
    """The part of one client's first request that comes from MCP servers."""

    tools: list[Json]
    # The definitions that the model reads up front.
    loaded: list[Tool]
    texts: list[list[Passage]] = field(default_factory=list)
    # Text that the provider makes of the tool objects, beyond the definitions.
    framing: list[Passage] = field(default_factory=list)
    fixed: list[FixedText] = field(default_factory=list)

    def as_json(self) -> Json:
        texts = ["".join(passage.text for passage in text).removesuffix("\n") for text in self.texts if text]
        return {"tools": self.tools, "texts": texts}
