"""Pieces of GitHub's markdown, in which outside text is never markup, a link or a mention."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from mcp_audit.text import excerpt, inert

Item = TypeVar("Item")
Row = Sequence[str]

_WORD_JOINER = "\u2060"
# GitHub finds mentions, references, addresses, emoji and formulas after rendering, so escaping alone won't do.
_TRIGGER = re.compile(r"[@$]|#(?=\d)|:(?=//|[\w+-]+:)|(?i:www)(?=\.)|(?i:gh)(?=-\d)")
_MARKUP = re.compile(r"[\\`*_\[\]<>&~$#!]")


def code(text: str) -> str:
    text = inert(excerpt(text, 120)) or "(no name)"
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if "`" in text else f"{fence}{text}{fence}"


def prose(text: str) -> str:
    """For use after the start of a line."""
    return _MARKUP.sub(r"\\\g<0>", _TRIGGER.sub(rf"\g<0>{_WORD_JOINER}", inert(excerpt(text, 700))))


def bullets(items: Sequence[Item], line: Callable[[Item], str], most: int) -> Iterator[str]:
    if items:
        yield "\n".join(f"- {each}" for each in [*map(line, items[:most]), *_rest(items, most)])


def table(
    columns: dict[str, str], items: Sequence[Item], row: Callable[[Item], Row], most: int, total: Row = ()
) -> str:
    """`columns` gives each heading its side, l or r."""
    rule = ["--:" if side == "r" else "---" for side in columns.values()]
    lines = [list(columns), rule, *map(row, items[:most]), _rest(items, most), [f"**{cell}**" for cell in total]]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines if line)


def folded(summary: str, blocks: Iterable[str], is_open: bool = False) -> Iterator[str]:
    yield f"<details{' open' if is_open else ''}><summary>{summary}</summary>"
    yield from blocks
    yield "</details>"


def _rest(items: Sequence[Item], most: int) -> list[str]:
    return [f"and {len(items) - most:,} more"] if len(items) > most else []
