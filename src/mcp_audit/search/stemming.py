"""A light English stemmer.

Porter's goes too far for tools: it makes one word of "news" and "new", or "general" and "generate".
"""

import re

# These only look inflected.
_UNCHANGED = frozenset(
    {
        "alias",
        "canvas",
        "direction",
        "lens",
        "news",
        "paste",
        "production",
        "reaction",
        "series",
        "setting",
        "station",
        "transition",
    }
)
_PLURAL = re.compile(r"(?<=..[^su])(?<!sis)s$")
_ENDING = re.compile(r"(?:(?<=...[st])ion|(?<!e)ed|ing|(?<=...[^bp])ly)$")
_DOUBLED = re.compile(r"(?<=..)([bdgmnprt])\1$")
_VOWEL = re.compile("[aeiouy]")
# Without its "e", "note" would be "not" and "plane" would be "plan".
_SHORT_SYLLABLE = re.compile("[^aeiou]+[aeiouy][^aeiouwxy]")


def stem(word: str) -> str:
    """The part of a lower-case word that its inflections share. It need not be a word itself."""
    if word in _UNCHANGED:
        return word
    word = _PLURAL.sub("", word)
    if word not in _UNCHANGED:
        word = _without_ending(word)
    if len(word) > 3 and word.endswith("e") and not _SHORT_SYLLABLE.fullmatch(word[:-1]):
        return word[:-1]
    if len(word) > 3 and word.endswith("y"):
        return word[:-1] + "i"
    return word


def _without_ending(word: str) -> str:
    root = _ENDING.sub("", word)
    if root == word or len(root) < 3 or not _VOWEL.search(root):
        return word
    if _SHORT_SYLLABLE.fullmatch(root):
        return root + "e"
    return _DOUBLED.sub(r"\1", root)
