"""The order of the tools on a shortlist."""

from collections import defaultdict

from .documents import ToolDocument
from .query import Concept

# A tool also scores for what its server is about, which its own description often takes for granted.
_CONTEXT_WEIGHT = 0.8
_FULL_NAME_BONUS = 0.4


def rank(tools: list[ToolDocument], concepts: list[Concept], asked: dict[str, float]) -> list[ToolDocument]:
    """Best first. `concepts` are weighted by rarity; `asked` says how directly the query has each term."""
    matcher = _Matcher(concepts)
    servers = {tool.server.name: tool.server for tool in tools}
    context = {name: _CONTEXT_WEIGHT * matcher.score(server.weights) for name, server in servers.items()}

    def score(tool: ToolDocument) -> float:
        return (matcher.score(tool.weights) + context[tool.server.name]) * _name_factor(tool, asked)

    return sorted(tools, key=score, reverse=True)


class _Matcher:
    """A query's concepts by term, so that scoring visits only the terms that a document shares."""

    def __init__(self, concepts: list[Concept]) -> None:
        self._uses: defaultdict[str, list[tuple[int, float]]] = defaultdict(list)
        self._size = len(concepts)
        for position, concept in enumerate(concepts):
            for term, weight in concept.items():
                self._uses[term].append((position, weight))

    def score(self, weights: dict[str, float]) -> float:
        """Each concept counts once, for its best term, so that piling up synonyms gains nothing."""
        best = [0.0] * self._size
        for term in self._uses.keys() & weights.keys():
            for position, weight in self._uses[term]:
                if (score := weight * weights[term]) > best[position]:
                    best[position] = score
        return sum(best)


def _name_factor(tool: ToolDocument, asked: dict[str, float]) -> float:
    """Favours `create_issue` over `create_issue_link` unless the query mentions a link."""
    covered = sum(asked.get(term, 0) for term in tool.name_terms)
    return 1 + _FULL_NAME_BONUS * covered / max(len(tool.name_terms), 1)
