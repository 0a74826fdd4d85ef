"""A query as the concepts that it asks for."""

import re
from collections.abc import Container, Iterator
from heapq import nlargest
from itertools import pairwise, product
from string import ascii_lowercase

from . import text, vocabulary

# Weighted terms for one thing that a query mentions: its own word first, then stand-ins for it.
Concept = dict[str, float]

_SYNONYM_WEIGHT = 0.75
_CORRECTION_WEIGHT = 0.6
_PHRASE_PART_WEIGHT = 0.5
_CJK_PAIR_WEIGHT = 0.6
_PATH_WORD_WEIGHT = 0.3
_GENERIC_WEIGHT = 0.8

# These bound the time of a search.
_MAX_LENGTH = 800
_MAX_TERMS = 50
_MAX_CORRECTIONS = 6

# Capitalised words are left alone: one that no tool has is more often a name than a typo.
_CORRECTABLE = re.compile(r"\b[a-z]{5,15}\b")

_URL = re.compile(r"https?://(?:www\.)?(?P<host>[\w.-]*)[!-~]*", re.ASCII)
_EXTENSIONS = "txt|md|json|ya?ml|toml|csv|pdf|docx?|xlsx?|pptx?|html?|xml|log|py|png|jpe?g|svg|gif|mp[34]|zip"
_PATH = re.compile(
    rf"""(?<![\w./\\~*-])(?:
        (?:~|\.\.?|[A-Za-z]:)?[/\\][\w./\\*-]+  # rooted, so not "and/or" or "owner/repo"
        | [\w./\\*-]+\.(?:{_EXTENSIONS})\b  # a known extension, so not "Next.js" or "example.com"
    )""",
    re.ASCII | re.VERBOSE,
)
_HAS_EXTENSION = re.compile(r"\.\w{1,5}\.?$")


def concepts(query: str, indexed: Container[str]) -> list[Concept]:
    """`indexed` holds the terms that some tool has; compounds and corrections are checked against it."""
    query = _URL.sub(_describe_url, query[:_MAX_LENGTH])
    prose = _PATH.sub(_describe_path, query)
    weights = dict.fromkeys(text.sequence(" ".join(_PATH.findall(query))), _PATH_WORD_WEIGHT)
    weights |= _compounds(prose, indexed) | _prose_weights(prose)
    useful = [term for term in weights if term in indexed or term in vocabulary.synonyms()]
    kept = nlargest(_MAX_TERMS, useful, key=weights.__getitem__)
    found = [_with_synonyms(term, weights[term]) for term in kept]
    return found + [_with_corrections(word, indexed) for word in _unknown(prose, indexed)[:_MAX_CORRECTIONS]]


def _describe_url(url: re.Match[str]) -> str:
    return f" url {url['host'].rpartition('.')[0]} "


def _describe_path(path: re.Match[str]) -> str:
    """That there is a path says more about the tool wanted than the words in the path do."""
    return " file path " if _HAS_EXTENSION.search(path[0]) else " directory path "


def _prose_weights(prose: str) -> dict[str, float]:
    ordered = text.sequence(prose)
    weights = {term: _term_weight(term) for term in ordered}
    for pair in pairwise(ordered):
        if phrase := vocabulary.phrases().get(pair):
            weights |= dict.fromkeys(pair, _PHRASE_PART_WEIGHT) | {phrase: 1}
    return weights


def _term_weight(term: str) -> float:
    if text.is_cjk(term):
        return _CJK_PAIR_WEIGHT
    return _GENERIC_WEIGHT if term in vocabulary.generic_terms() else 1


def _compounds(prose: str, indexed: Container[str]) -> dict[str, float]:
    """Neighbouring words that some tool writes as one, such as "work log"."""
    pairs = (pair for pair in pairwise(text.words(prose)) if vocabulary.stop_words().isdisjoint(pair))
    return {term: 1 for term in map(vocabulary.term, map("".join, pairs)) if term in indexed}


def _with_synonyms(term: str, weight: float) -> Concept:
    return {term: weight} | dict.fromkeys(vocabulary.synonyms().get(term, ()), weight * _SYNONYM_WEIGHT)


def _unknown(prose: str, indexed: Container[str]) -> list[str]:
    words = dict.fromkeys(_CORRECTABLE.findall(prose))
    return [word for word in words if vocabulary.term(word) not in indexed and not vocabulary.is_known(word)]


def _with_corrections(word: str, indexed: Container[str]) -> Concept:
    corrections = (term for term in _one_slip_away(word) if term in indexed)
    return {vocabulary.term(word): 1.0} | dict.fromkeys(corrections, _CORRECTION_WEIGHT)


def _one_slip_away(word: str) -> Iterator[str]:
    """Terms that a mistyped word may stand for. Its first letter is trusted."""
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
