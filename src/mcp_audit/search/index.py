"""The inverted index: exact names, then a cheap shortlist for `ranking` to put in order."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from heapq import nlargest
from itertools import compress, count
from typing import Any

from .documents import documents
from .lexicon import Lexicon
from .query import Concept, concepts
from .ranking import rank

_SHORTLIST_LENGTH = 50
# Bounds the time of a search. Terms past the budget cannot add to the shortlist but still count in ranking.
_POSTINGS_BUDGET = 10_000


class _Postings:
    """The tools that have a term, and its weight in each. Arrays, because a search spends its time reading them."""

    def __init__(self) -> None:
        self.numbers, self.weights = array("l"), array("d")


class Index:
    """Finds tools by name or by what they do. `servers` maps a server's name to its MCP tool objects."""

    def __init__(self, servers: Mapping[str, Sequence[dict[str, Any]]]) -> None:
        self._tools = [tool for name, tools in servers.items() for tool in documents(name, tools)]
        self._lexicon = Lexicon(self._tools)
        self._postings: defaultdict[str, _Postings] = defaultdict(_Postings)
        self._named: defaultdict[str, list[str]] = defaultdict(list)
        for number, tool in enumerate(self._tools):
            self._named[_fold(tool.id)].append(tool.id)
            self._named[_fold(tool.name)].append(tool.id)
            for term, weight in tool.weights.items():
                postings = self._postings[term]
                postings.numbers.append(number)
                postings.weights.append(weight)

    def search(self, query: str, limit: int) -> list[str]:
        """Up to `limit` "server/tool" ids, best first. Tools that the query names exactly lead."""
        asked = concepts(query, self._lexicon)
        weighted = [self._weigh_by_rarity(concept) for concept in asked]
        shortlist = self._shortlist(_merge(weighted), max(limit, _SHORTLIST_LENGTH))
        ranked = rank([self._tools[number] for number in shortlist], weighted, _merge(asked))
        found = dict.fromkeys([*self.named(query), *(tool.id for tool in ranked)])
        return list(found)[: max(limit, 0)]

    def named(self, query: str) -> list[str]:
        """The tools that the query names exactly. Letter case only decides their order."""
        ids = self._named.get(_fold(query), [])
        return sorted(ids, key=lambda found: (found != query, not found.endswith(query)))

    def _weigh_by_rarity(self, concept: Concept) -> Concept:
        """A synonym is pulled towards the commonest of its group: "fetch" says little more than "get"."""
        own, *stand_ins = concept
        rarity = self._lexicon.rarity
        commonest = min(map(rarity, concept))
        rarities = {term: (rarity(term) + commonest) / 2 for term in stand_ins}
        rarities[own] = rarity(own)
        return {term: weight * rarities[term] for term, weight in concept.items() if term in self._postings}

    def _shortlist(self, weights: dict[str, float], length: int) -> list[int]:
        scores = [0.0] * len(self._tools)
        for term in self._affordable(weights):
            asked, postings = weights[term], self._postings[term]
            for number, weight in zip(postings.numbers, postings.weights, strict=True):
                scores[number] += asked * weight
        return sorted(nlargest(length, compress(count(), scores), key=scores.__getitem__))

    def _affordable(self, weights: dict[str, float]) -> list[str]:
        """The weightiest terms whose postings fit in the budget, and always at least one."""
        chosen: list[str] = []
        budget = _POSTINGS_BUDGET
        for term in sorted(weights, key=lambda term: (-weights[term], term)):
            if (cost := len(self._postings[term].numbers)) <= budget or not chosen:
                chosen.append(term)
                budget -= cost
        return chosen


def _merge(concepts: Iterable[Concept]) -> dict[str, float]:
    """The highest weight that each term has in any concept."""
    weighted_terms = (item for concept in concepts for item in concept.items())
    return dict(sorted(weighted_terms, key=lambda item: item[1]))


def _fold(name: str) -> str:
    return name.strip().strip("\"'`").casefold()
