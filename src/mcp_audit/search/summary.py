"""A few words on what each server is for."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from . import text, vocabulary
from .fields import split_description

# Descriptions mostly break ties, and fill in for servers with a tool or two. The earlier a word, the more
# it scores. Points are whole numbers so that their sum does not depend on the order of the tools.
_NAME_POINTS = 100
_DESCRIPTION_POINTS = range(12, 0, -1)

_WORD_LENGTHS = range(3, 21)


def summarise(servers: Mapping[str, Sequence[dict[str, Any]]], words: int) -> dict[str, list[str]]:
    """For each server, up to `words` words that its tools use most, leaving out its own name."""
    return {name: _subjects(name, tools)[: max(words, 0)] for name, tools in servers.items()}


def _subjects(server: str, tools: Sequence[dict[str, Any]]) -> list[str]:
    spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for tool in tools:
        for word, points in _scored_words(tool):
            spellings[vocabulary.term(word)][word] += points
    own_name = text.terms(server) | {vocabulary.term("".join(text.words(server)))}
    telling = spellings.keys() - own_name - vocabulary.generic_terms() - vocabulary.stop_words()
    ranked = sorted(telling, key=lambda term: (-spellings[term].total(), term))
    return [_commonest(spellings[term]) for term in ranked]


def _scored_words(tool: dict[str, Any]) -> Iterator[tuple[str, int]]:
    yield from ((word, _NAME_POINTS) for word in _plain_words(tool["name"]))
    lead, _ = split_description(tool)
    # Lower case keeps a brand such as "YouTube" in one piece.
    yield from zip(_plain_words(lead.lower().partition("\n")[0]), _DESCRIPTION_POINTS, strict=False)


def _plain_words(source: str) -> list[str]:
    words = dict.fromkeys(english for word in text.words(source) for english in text.in_english(word))
    return [word for word in words if word.isalpha() and len(word) in _WORD_LENGTHS]


def _commonest(spellings: Counter[str]) -> str:
    return max(sorted(spellings), key=spellings.__getitem__)
