"""The word lists in data/, each read on first use."""

from collections import defaultdict
from functools import cache
from pathlib import Path

from .stemming import stem


@cache
def stop_words() -> frozenset[str]:
    return frozenset(" ".join(_lines("stop_words")).split())


@cache
def generic_terms() -> frozenset[str]:
    return frozenset(map(term, " ".join(_lines("generic_words")).split()))


@cache
def glossary() -> dict[str, list[str]]:
    """The English words for each Chinese word."""
    entries = (line.split("=") for line in _lines("chinese"))
    return {word: english.split() for chinese, english in entries for word in chinese.split()}


@cache
def synonyms() -> dict[str, list[str]]:
    """The other terms to look for when a query has a term."""
    related: defaultdict[str, set[str]] = defaultdict(set)
    for line in _lines("synonyms"):
        group, _, broader = line.partition(">")
        for member in map(term, _entries(group)):
            related[member].update(map(term, _entries(broader or group)))
    return {member: sorted(others - {member}) for member, others in related.items()}


@cache
def phrases() -> dict[tuple[str, ...], str]:
    """The term for each pair of terms that means something as a whole, such as "pull request"."""
    entries = _entries(",".join(_lines("aliases") + _lines("synonyms")).replace(">", ","))
    return {tuple(map(term, entry.split())): term(entry) for entry in entries if " " in entry}


def term(word: str) -> str:
    """The form in which a lower-case word or phrase is indexed and looked up."""
    if word in stop_words():
        return word
    aliases = _aliases()
    stemmed = _stem_each(word)
    return aliases.get(word) or aliases.get(stemmed, stemmed)


def is_known(word: str) -> bool:
    return word in stop_words() or word in _aliases() or term(word) in synonyms()


@cache
def _aliases() -> dict[str, str]:
    groups = [_entries(line) for line in _lines("aliases")]
    spelled = {word: _stem_each(group[0]) for group in groups for word in group}
    # Exact spellings win, which keeps "docs" apart from "doc".
    stemmed = {_stem_each(word): meaning for word, meaning in reversed(spelled.items())}
    return stemmed | spelled


def _stem_each(phrase: str) -> str:
    return " ".join(map(stem, phrase.split()))


def _entries(line: str) -> list[str]:
    return [entry.strip() for entry in line.split(",")]


def _lines(name: str) -> list[str]:
    text = (Path(__file__).parent / "data" / f"{name}.txt").read_text(encoding="utf-8")
    return [line for line in text.splitlines() if line and not line.startswith("#")]
