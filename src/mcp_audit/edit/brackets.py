"""Editing text between brackets and commas: all of JSON, TOML's inline values and YAML's flow style."""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any

from mcp_audit.edit.compare import are_alike, delta
from mcp_audit.edit.rows import Row, indent_after, joined, newline_of, without


@dataclass(frozen=True)
class Member:
    """Where a key and its value, or a list's item, stand in the text."""

    key: Any
    start: int
    value_start: int
    end: int


class BracketEditor(ABC):
    """An `indent` is that of the line on which a value starts. None keeps the value on one line."""

    unit = "  "
    after_comma = " "

    def __init__(self, text: str, comment: str) -> None:
        self.text = text
        self.newline = newline_of(text)
        self._tail = re.compile(
            rf"(?:((?:\s|{comment})*+)(,))?((?:[ \t]|{comment})*+(?=\r?\n))?",
        )

    @abstractmethod
    def members(self, start: int) -> list[Member] | None:
        """Of the object or list that opens here; None if it can only be replaced whole."""

    @abstractmethod
    def spell(self, value: Any, indent: str | None) -> str: ...

    @abstractmethod
    def label(self, key: str) -> str:
        """The key and the sign that follows it."""

    def rewrite(self, start: int, end: int, old: Any, new: Any, indent: str | None) -> str:
        """The text that replaces the value between `start` and `end`."""
        members = self.members(start) if are_alike(old, new) else None
        if members is None or not (members or self.text[start + 1 : end - 1].strip()):
            return self.spell(new, indent)
        inside = self._inside(start + 1, end - 1, members, old, new)
        return self.text[start] + (inside if inside.strip() else "") + self.text[end - 1]

    def _inside(self, start: int, end: int, members: list[Member], old: Any, new: Any) -> str:
        steps = delta(old, new)
        # Of duplicate keys the last counts.
        counting = {member.key: member for member in members}
        rows = []
        for member in members:
            row, start = self._row(start, member)
            if member.key in steps.changed and counting[member.key] is member:
                row = self._changed(row, member, old[member.key], new[steps.changed[member.key]])
            rows.append(row)
        closing = self.text[start:end]
        indent = self._row_indent(rows, closing)
        kept, left = without(rows, steps.dropped)
        bodies = [self._body(new, key, indent) for key in steps.added]
        added, closing = self._added(bodies, rows, indent, _closed(left, closing), is_first=not kept)
        return _with_commas(kept + added, trailing=rows[-1].comma if rows else "") + closing

    def _row(self, start: int, member: Member) -> tuple[Row, int]:
        tail = self._tail.match(self.text, member.end)
        assert tail, "every part of the pattern is optional"
        lead, body = self.text[start : member.start], self.text[member.start : member.end]
        return Row(member.key, lead, body, *tail.groups("")), tail.end()

    def _changed(self, row: Row, member: Member, old: Any, new: Any) -> Row:
        value = self.rewrite(member.value_start, member.end, old, new, indent_after(row.lead))
        return replace(row, body=self.text[member.start : member.value_start] + value)

    def _row_indent(self, rows: list[Row], closing: str) -> str | None:
        for row in reversed(rows):
            if (indent := indent_after(row.lead)) is not None:
                return indent
        outer = indent_after(closing)
        return None if outer is None else outer + self.unit

    def _body(self, container: Any, key: Any, indent: str | None) -> str:
        label = self.label(key) if isinstance(container, dict) else ""
        return label + self.spell(container[key], indent)

    def _added(
        self, bodies: list[str], rows: list[Row], indent: str | None, closing: str, is_first: bool
    ) -> tuple[list[Row], str]:
        """New rows, which go after any closing comments, and the space that then precedes the bracket."""
        if not bodies:
            return [], closing
        comments = closing.rstrip()
        lead = self.after_comma if indent is None else self.newline + indent
        opening = _space_before(rows[0]) if is_first and rows and indent is None else lead
        leads = [comments + opening] + [lead] * (len(bodies) - 1)
        return [Row(None, *pair) for pair in zip(leads, bodies, strict=True)], closing[len(comments) :]


def _space_before(row: Row) -> str:
    return row.lead[len(row.lead.rstrip()) :]


def _closed(left: str, closing: str) -> str:
    if "\n" in left:
        return joined(left, closing)
    return left.rstrip() + closing


def _with_commas(rows: list[Row], trailing: str) -> str:
    last = len(rows) - 1
    return "".join(str(replace(row, comma="," if at < last else trailing)) for at, row in enumerate(rows))
