"""Claude's token counts, through ctok.

ctok is pure Python and slow, but tool text repeats and its counts add up across word edges. So a text
is split into words and the gaps between them, and each distinct piece is counted once.
"""

import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from mcp_audit.tokens.cache import CountCache

# A newline, a space, or ASCII punctuation other than the apostrophe.
_EDGE = r"\n -&(-/:-@\[-`{-~"
_WORD = re.compile(rf"(?<![^{_EDGE}])([A-Za-z]+)(?![^{_EDGE}])")


def is_available() -> bool:
    return find_spec("ctok") is not None


class ClaudeTokenizer:
    def __init__(self, version: str) -> None:
        self._version = version
        self._pieces = CountCache(f"{_ctok_release()}-{version}", self._count_piece)
        self._texts: dict[str, int] = {}

    def count(self, text: str) -> int:
        """Tokens that the text takes within a longer prompt."""
        if (known := self._texts.get(text)) is None:
            known = self._texts[text] = sum(map(self._pieces.__getitem__, _WORD.split(text)))
        return known

    def warm_up(self) -> None:
        if not self._pieces:
            self._framed("a")

    def _count_piece(self, piece: str) -> int:
        if not piece:
            return 0
        if piece.isascii() and piece.isalpha():
            return self._framed(piece) - self._frame() + 1
        return self._framed(f"a{piece}a") - self._frame() - 1

    def _framed(self, text: str) -> int:
        import ctok

        return int(ctok.token_count(text, self._version))

    def _frame(self) -> int:
        return _one_word_message(self._version)


@cache
def _one_word_message(version: str) -> int:
    import ctok

    return int(ctok.token_count("a", version))


@cache
def tokenizer(version: str) -> ClaudeTokenizer:
    return ClaudeTokenizer(version)


def _ctok_release() -> str:
    """As in `ctok-1.3.0`. Importing `importlib.metadata` would take longer than a warm count."""
    spec = find_spec("ctok")
    site = Path(spec.origin if spec and spec.origin else "").parent.parent
    return next((folder.stem for folder in site.glob("ctok-*.dist-info")), "ctok")
