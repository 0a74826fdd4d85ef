"""Claude's token counts, through ctok.

ctok is pure Python and slow, but tool text repeats and its counts add up across word edges. So a text
is split into words and the gaps between them, and each distinct piece is counted once.
"""

import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from mcp_audit.tokens.cache import CountCache
from mcp_audit.tokens.marks import split_runs

# A newline, a space, or ASCII punctuation other than the apostrophe.
_EDGE = r"\n -&(-/:-@\[-`{-~"
_IS_EDGE = re.compile(f"[{_EDGE}]").match
_WORD = re.compile(rf"(?<![^{_EDGE}])([A-Za-z]+)(?![^{_EDGE}])")


def is_available() -> bool:
    return find_spec("ctok") is not None


class ClaudeTokenizer:
    def __init__(self, version: str) -> None:
        self._version = version
        self._pieces = CountCache(f"{_ctok_release()}-{version}", self._count_piece)
        # By hash and length in one number, because keeping the texts would double the memory that a scan takes.
        self._texts: dict[int, int] = {}

    def count(self, text: str) -> int:
        """Tokens that the text takes within a longer prompt."""
        key = hash(text) + (len(text) << 64)
        if (known := self._texts.get(key)) is None:
            known = self._texts[key] = sum(map(self._pieces.__getitem__, _WORD.split(text)))
        return known

    def warm_up(self) -> None:
        if not self._pieces:
            _frame(self._version)

    def _count_piece(self, piece: str) -> int:
        return sum(map(self._count_part, filter(None, split_runs(piece))))

    def _count_part(self, piece: str) -> int:
        # A gap is counted between two one-token words, as it stands in the text.
        before, after = ("a" if _IS_EDGE(end) else "" for end in (piece[0], piece[-1]))
        return _message(before + piece + after, self._version) - _frame(self._version) - len(before + after)


def _message(text: str, version: str) -> int:
    import ctok

    return int(ctok.token_count(text, version))


@cache
def _frame(version: str) -> int:
    """What ctok adds around any text."""
    return _message("a", version) - 1


@cache
def tokenizer(version: str) -> ClaudeTokenizer:
    return ClaudeTokenizer(version)


def _ctok_release() -> str:
    """As in `ctok-1.3.0`. Importing `importlib.metadata` would take longer than a warm count."""
    spec = find_spec("ctok")
    site = Path(spec.origin if spec and spec.origin else "").parent.parent
    return next((folder.stem for folder in site.glob("ctok-*.dist-info")), "ctok")
