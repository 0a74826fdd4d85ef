"""A query as the concepts that it asks for."""

import re
from heapq import nlargest
from itertools import pairwise

from . import text, vocabulary
from .lexicon import Lexicon

# Weighted terms for one thing that a query mentions: its own word first, then stand-ins for it.
Concept = dict[str, float]

_SYNONYM_WEIGHT = 0.75
_LOOKALIKE_WEIGHT = 0.6
_PHRASE_PART_WEIGHT = 0.5
_CJK_PAIR_WEIGHT = 0.6
_PATH_WORD_WEIGHT = 0.3

# These bound the time of a search.
_MAX_LENGTH = 800
_MAX_CONCEPTS = 50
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


def concepts(query: str, lexicon: Lexicon) -> list[Concept]:
    query = _URL.sub(_describe_url, query[:_MAX_LENGTH])
    prose = _PATH.sub(_describe_path, query)
    weights = dict.fromkeys(text.sequence(" ".join(_PATH.findall(query))), _PATH_WORD_WEIGHT)
    weights |= _compounds(prose, lexicon) | _prose_weights(prose)
    corrections = _corrections(prose, lexicon)
    found = (
        _concept(term, weight, lexicon.relatives(term) + corrections.get(term, []))
        for term, weight in weights.items()
        if term not in vocabulary.stop_words()
    )
    useful = (concept for concept in found if any(term in lexicon for term in concept))
    return nlargest(_MAX_CONCEPTS, useful, key=lambda concept: max(concept.values()))


def _describe_url(url: re.Match[str]) -> str:
    return f" url {url['host'].rpartition('.')[0]} "


def _describe_path(path: re.Match[str]) -> str:
    """That there is a path says more about the tool wanted than the words in the path do."""
    return " file path " if _HAS_EXTENSION.search(path[0]) else " directory path "


def _prose_weights(prose: str) -> dict[str, float]:
    ordered = text.sequence(prose)
    weights = {term: _CJK_PAIR_WEIGHT if text.is_cjk(term) else 1 for term in ordered}
    for pair in pairwise(ordered):
        if phrase := vocabulary.phrases().get(pair):
            weights |= dict.fromkeys(pair, _PHRASE_PART_WEIGHT) | {phrase: 1}
    return weights


def _compounds(prose: str, lexicon: Lexicon) -> dict[str, float]:
    """Neighbouring words that some tool writes as one, such as "work log"."""
    pairs = (pair for pair in pairwise(text.words(prose)) if vocabulary.stop_words().isdisjoint(pair))
    return {term: 1 for term in map(vocabulary.term, map("".join, pairs)) if term in lexicon}


def _corrections(prose: str, lexicon: Lexicon) -> dict[str, list[str]]:
    terms = {word: vocabulary.term(word) for word in _CORRECTABLE.findall(prose)}
    unknown = [word for word, term in terms.items() if term not in lexicon and not vocabulary.is_known(word)]
    return {terms[word]: lexicon.corrections(word) for word in unknown[:_MAX_CORRECTIONS]}


def _concept(term: str, weight: float, lookalikes: list[str]) -> Concept:
    stand_ins = dict.fromkeys(lookalikes, weight * _LOOKALIKE_WEIGHT)
    stand_ins |= dict.fromkeys(vocabulary.synonyms().get(term, ()), weight * _SYNONYM_WEIGHT)
    return {term: weight} | stand_ins
