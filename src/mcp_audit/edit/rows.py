"""The members of an object or list as pieces of text, so that one can go without its neighbours' comments."""

import re
from collections.abc import Container
from dataclasses import dataclass, replace
from typing import Any

_LINE_BREAK = re.compile(r"[ \t]*\r?\n")


@dataclass(frozen=True)
class Row:
    key: Any
    # Space and comments since the previous row.
    lead: str
    body: str
    # Space and comments between the body and its comma.
    gap: str = ""
    comma: str = ""
    # Space and comment that end the row's last line.
    note: str = ""

    def __str__(self) -> str:
        return self.lead + self.body + self.gap + self.comma + self.note


def newline_of(text: str) -> str:
    return "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"


def indent_after(lead: str) -> str | None:
    """The indentation of the line that this space ends on; None if it starts no new line."""
    _, newline, line = lead.rpartition("\n")
    return line[: len(line) - len(line.lstrip(" \t"))] if newline else None


def without(rows: list[Row], dropped: Container[Any]) -> tuple[list[Row], str]:
    """The rows that stay, and the space and comments left over after the last of them."""
    kept: list[Row] = []
    left: str | None = None
    for row in rows:
        if left is not None:
            row = replace(row, lead=joined(left, row.lead))
        if row.key in dropped:
            left = _remains(row)
        else:
            kept.append(row)
            left = None
    return kept, left or ""


def joined(left: str, lead: str) -> str:
    """The space on both sides of a row that is gone."""
    return left.rstrip() + lead if left and _LINE_BREAK.match(lead) else left + lead.lstrip()


def _remains(row: Row) -> str:
    """A comment above a row may be a heading, and one on a shared line may be about the others."""
    remains = row.lead + row.gap.lstrip()
    shares_line = row.lead and "\n" not in remains
    return remains.rstrip() + row.note if shares_line and row.note else remains
