"""New YAML, indented and quoted like the file that it joins."""

import re
from dataclasses import dataclass
from datetime import date
from typing import Any

from mcp_audit.edit.compare import keys_of
from mcp_audit.edit.rows import newline_of
from mcp_audit.edit.yaml_scan import Node, column, walk
from mcp_audit.text import readable_json

# Plain in every context, and a string to YAML 1.1 parsers too.
_PLAIN = re.compile(r"(?!(?i:y|n|yes|no|on|off|true|false|null)\Z)(?:[A-Za-z/]|--?[A-Za-z])[\w./@*=-]*")


@dataclass(frozen=True)
class Style:
    newline: str
    # Columns from a key to the keys below it, and to the dashes below it.
    key_indent: int
    dash_indent: int

    def entry(self, container: Any, key: Any, at_column: int, quote: str = "") -> str:
        value = container[key]
        in_list = isinstance(container, list)
        label = "-" if in_list else f"{inline(key)}:"
        return label + self.after_indicator(value, at_column, in_list, quote)

    def after_indicator(self, value: Any, at_column: int, in_list: bool, quote: str = "") -> str:
        """What follows the colon or dash of an entry that starts at this column."""
        if not is_filled(value):
            return " " + inline(value, quote)
        if in_list:
            return " " + self.block(value, at_column + 2)
        inner = at_column + (self.key_indent if isinstance(value, dict) else self.dash_indent)
        return self.line_break(inner) + self.block(value, inner)

    def block(self, container: Any, at_column: int) -> str:
        entries = (self.entry(container, key, at_column) for key in keys_of(container))
        return self.line_break(at_column).join(entries)

    def line_break(self, to_column: int) -> str:
        return self.newline + " " * to_column


def style_of(text: str, root: Node | None) -> Style:
    indents: dict[bool, int] = {}
    for node in walk(root) if root else ():
        for entry in node.entries:
            if isinstance(entry.key, str) and entry.value.is_block:
                is_list = entry.value.entries[0].key == 0
                indents.setdefault(is_list, column(text, entry.value.start) - column(text, entry.start))
    key_indent = indents.get(False, indents.get(True) or 2)
    return Style(newline_of(text), key_indent, indents.get(True, key_indent))


def is_filled(value: Any) -> bool:
    return isinstance(value, dict | list) and bool(value)


def inline(value: Any, quote: str = "") -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{inline(key)}: {inline(member)}" for key, member in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(inline, value)) + "]"
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, str) and quote == "'" and value.isprintable():
        return "'" + value.replace("'", "''") + "'"
    if isinstance(value, str) and not quote and _PLAIN.fullmatch(value):
        return value
    return readable_json(value).rstrip()
