"""Text to terms, in the same way for tools and for queries."""

import re
import unicodedata
from functools import cache, lru_cache
from itertools import chain, pairwise

from . import vocabulary

# Kana, Han and Hangul. They are indexed as pairs of characters, which needs no word boundaries.
_CJK_START, _CJK_END = "\u3040", "\ud7af"
_CAMEL_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=\d)(?=[A-Z][a-z])")
_PUNCTUATION = re.compile(r"[\W_]+")


def is_cjk(word: str) -> bool:
    return _CJK_START <= word[0] <= _CJK_END


def words(text: str) -> list[str]:
    """Lower-case words in order, identifiers split. A run of CJK characters is one word."""
    return [word for run in _runs(text) for word in _split_camel_case(run)]


def in_english(word: str) -> list[str]:
    """The glossary's words for a run of Chinese; any other word as it is."""
    if not is_cjk(word):
        return [word]
    glossary = vocabulary.glossary()
    return [meaning for known in _glossary_pattern().findall(word) for meaning in glossary[known]]


def sequence(text: str) -> list[str]:
    """The terms of a text in order, stop words included."""
    return list(chain.from_iterable(map(_chunk_terms, text.split())))


def terms(text: str) -> set[str]:
    """The terms that a text can be found by."""
    ordered = sequence(text)
    phrases = vocabulary.phrases()
    found = {*ordered, *filter(None, map(phrases.get, pairwise(ordered)))}
    return found - vocabulary.stop_words()


@lru_cache(maxsize=1 << 16)
def _chunk_terms(chunk: str) -> tuple[str, ...]:
    found: list[str] = []
    for run in _runs(chunk):
        # The whole word stays beside its parts, so that "youtube" finds "YouTube".
        for word in dict.fromkeys([*_split_camel_case(run), run.casefold()]):
            found += _word_terms(word)
    return tuple(found)


@lru_cache(maxsize=1 << 16)
def _word_terms(word: str) -> tuple[str, ...]:
    """Chinese also yields English terms, which lets a query in either language find the other."""
    if not is_cjk(word):
        return (vocabulary.term(word),)
    pairs = list(map("".join, pairwise(word))) or [word]
    return (*pairs, *map(vocabulary.term, in_english(word)))


def _split_camel_case(run: str) -> list[str]:
    """Words of the vocabulary stay whole: "GitHub" is not about hubs."""
    parts = _CAMEL_BOUNDARY.split(run)
    if len(parts) > 1 and vocabulary.is_known(run.casefold()):
        parts = [run]
    return [part.casefold() for part in parts]


def _runs(text: str) -> list[str]:
    return _run_pattern().findall(_PUNCTUATION.sub(" ", unicodedata.normalize("NFKC", text)))


@cache
def _run_pattern() -> re.Pattern[str]:
    """Compiled on first use, because such wide ranges would slow the import."""
    return re.compile(f"[{_CJK_START}-{_CJK_END}]+|[^ {_CJK_START}-{_CJK_END}]+")


@cache
def _glossary_pattern() -> re.Pattern[str]:
    return re.compile("|".join(sorted(vocabulary.glossary(), key=len, reverse=True)))
