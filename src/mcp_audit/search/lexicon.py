"""The terms of a catalog: how rare each is, and which are spelled alike."""

import math
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from itertools import product
from string import ascii_lowercase

from . import vocabulary
from .documents import ToolDocument

# Shorter terms start too many unrelated ones, as "read" does "reader" but also "readme" and "ready".
_MIN_ROOT_LENGTH = 5
# Bounds the time of a search.
_MAX_LONGER_FORMS = 6


class Lexicon:
    def __init__(self, tools: Collection[ToolDocument]) -> None:
        self._size = len(tools)
        self._frequencies = _frequencies(tools)
        self._sorted = sorted(filter(str.isalpha, self._frequencies))

    def __contains__(self, term: str) -> bool:
        return term in self._frequencies

    def rarity(self, term: str) -> float:
        """BM25's inverse document frequency."""
        return math.log((self._size + 1) / (self._frequencies.get(term, 0) + 0.5))

    def relatives(self, term: str) -> list[str]:
        """Terms that start with this one or that it starts with, such as "publish" and "publisher"."""
        if len(term) < _MIN_ROOT_LENGTH:
            return []
        after = bisect_right(self._sorted, term)
        following = self._sorted[after : after + _MAX_LONGER_FORMS]
        roots = (term[:length] for length in range(_MIN_ROOT_LENGTH, len(term)))
        return [root for root in roots if root in self] + [form for form in following if form.startswith(term)]

    def corrections(self, word: str) -> list[str]:
        """Terms that a mistyped word may stand for."""
        return [term for term in _one_slip_away(word) if term in self]


def _frequencies(tools: Collection[ToolDocument]) -> dict[str, float]:
    """Repeats within a server count less: "slide" is a telling word even if one server has it forty times."""
    by_server: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for tool in tools:
        by_server[tool.server.name].update(tool.weights.keys())
    frequencies: defaultdict[str, float] = defaultdict(float)
    for counts in by_server.values():
        for term, count in counts.items():
            frequencies[term] += math.sqrt(count)
    return dict(frequencies)


def _one_slip_away(word: str) -> Iterator[str]:
    """The first letter is trusted."""
    for head, tail in _cuts(word):
        yield vocabulary.term(head + tail[1:])
        yield vocabulary.term(head + tail[1:2] + tail[:1] + tail[2:])
    # Stemming each of these hundreds would be slow, so they are made from the stem.
    term = vocabulary.term(word)
    for (head, tail), letter in product(_cuts(term), ascii_lowercase):
        yield head + letter + tail
        # Changing a letter of a short word nearly always makes some other word.
        if len(term) > 5:
            yield head + letter + tail[1:]


def _cuts(word: str) -> list[tuple[str, str]]:
    return [(word[:at], word[at:]) for at in range(1, len(word) + 1)]
