"""Servers and tools as weighted terms."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from .fields import weigh
from .text import terms
from .vocabulary import generic_terms

# A term that this share of a server's tools have is half as telling as it can be.
_HALF_SHARE = 0.3
_SERVER_NAME_WEIGHT = 1.5


@dataclass(frozen=True, slots=True)
class ServerDocument:
    name: str
    weights: dict[str, float]


@dataclass(frozen=True, slots=True)
class ToolDocument:
    server: ServerDocument
    name: str
    name_terms: tuple[str, ...]
    weights: dict[str, float]

    @property
    def id(self) -> str:
        return f"{self.server.name}/{self.name}"


def documents(server_name: str, tools: Sequence[dict[str, Any]]) -> list[ToolDocument]:
    """One document for each distinctly named tool of a server."""
    by_name = {tool["name"]: tool for tool in tools}
    server_terms = terms(server_name)
    name_terms = {name: terms(name) for name in by_name}
    weights = {name: weigh(tool, name_terms[name], server_terms) for name, tool in by_name.items()}
    server = ServerDocument(server_name, _subjects(server_terms, weights.values()))
    return [ToolDocument(server, name, _own_terms(name_terms[name], server_terms), weights[name]) for name in by_name]


def _own_terms(name_terms: set[str], server_terms: set[str]) -> tuple[str, ...]:
    """A name without the server's prefix, which a query need not repeat."""
    return tuple(sorted(name_terms - server_terms or name_terms))


def _subjects(server_terms: set[str], tools: Collection[dict[str, float]]) -> dict[str, float]:
    """What a server is about: its name, and the terms that many of its tools have."""
    half = _HALF_SHARE * len(tools)
    shared = {term: count / (count + half) for term, count in Counter(chain.from_iterable(tools)).items()}
    # A server called "fetch" must not attract every query that fetches something.
    return shared | dict.fromkeys(server_terms - generic_terms(), _SERVER_NAME_WEIGHT)
