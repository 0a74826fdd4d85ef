"""Editing TOML line by line.

tomlkit spells the new keys and values but does not place them: its tables own the comments above the
next header, which a removal would take and a new key would cut off from that header.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from mcp_audit.edit import toml_scan
from mcp_audit.edit.brackets import BracketEditor, Member
from mcp_audit.edit.compare import Keys, are_alike, delta
from mcp_audit.edit.rows import indent_after, newline_of
from mcp_audit.edit.toml_scan import Statement

_WIDEST_ARRAY = 80


class _Splice(NamedTuple):
    start: int
    end: int
    text: str = ""
    # Where both go to one place, a header must follow the keys of the table before it.
    opens_table: bool = False


def rewritten(text: str, old: Any, new: Any) -> str:
    newline = newline_of(text)
    # Each line owns the break before it, so the first needs one too.
    padded = newline + text
    pieces, at = [], 0
    splices = _Tables(padded).splices((), old, new)
    for splice in sorted(splices, key=lambda splice: (splice.start, splice.end, splice.opens_table)):
        pieces += [padded[at : splice.start], splice.text]
        at = splice.end
    blank_lines = text[: len(text) - len(text.lstrip("\r\n"))]
    return blank_lines + ("".join(pieces) + padded[at:]).lstrip("\r\n")


class _Values(BracketEditor):
    unit = "    "

    def members(self, start: int) -> list[Member] | None:
        members = list(toml_scan.inline_members(self.text, start))
        if any(len(member.key) > 1 for member in members):
            return None
        return [replace(member, key=member.key[0] if member.key else at) for at, member in enumerate(members)]

    def spell(self, value: Any, indent: str | None) -> str:
        import tomlkit

        if isinstance(value, dict):
            pairs = ", ".join(self.label(key) + self.spell(member, None) for key, member in value.items())
            return f"{{ {pairs} }}" if pairs else "{}"
        if not isinstance(value, list):
            return str(tomlkit.item(value).as_string())
        items = [self.spell(item, None) for item in value]
        line = f"[{', '.join(items)}]"
        if indent is None or len(line) <= _WIDEST_ARRAY:
            return line
        return (self.newline + indent).join(["[", *(f"{self.unit}{item}," for item in items), "]"])

    def label(self, key: str) -> str:
        return f"{_dotted((key,))} = "


class _Tables:
    def __init__(self, text: str) -> None:
        self._text = text
        self._values = _Values(text, toml_scan.COMMENT)
        # The top level acts as a header before the first line.
        top = Statement((), (), 0, 0)
        self._under: dict[Keys, list[Statement]] = defaultdict(list)
        self._section_ends: dict[Keys, int] = {}
        self._leads: dict[int, str] = {}
        previous = top
        for statement in (top, *toml_scan.statements(text)):
            for length in range(len(statement.path) + 1):
                self._under[statement.path[:length]].append(statement)
            self._section_ends[statement.section] = statement.line_end
            self._leads[statement.start] = text[previous.line_end : statement.start]
            previous = statement

    def splices(self, path: Keys, old: Any, new: Any) -> Iterator[_Splice]:
        if isinstance(old, dict):
            # TOML's tables have no order, so no key moves.
            new = {key: new[key] for key in old if key in new} | new
        steps = delta(old, new)
        dropped, added = set(steps.dropped), list(steps.added)
        for key, new_key in steps.changed.items():
            first = self._under[(*path, key)][0]
            if first.pair and first.path == (*path, key):
                yield self._new_value(first.pair, old[key], new[new_key])
            elif self._stays_tables((*path, key), old[key], new[new_key]):
                yield from self.splices((*path, key), old[key], new[new_key])
            else:
                dropped.add(key)
                added.append(new_key)
        yield from (self._removal(statement) for key in dropped for statement in self._under[(*path, key)])
        if isinstance(new, list):
            yield from (self._new_table(path, f"[[{_dotted(path)}]]", new[at]) for at in added)
        elif added:
            yield from self._additions(path, {key: new[key] for key in added})

    def _stays_tables(self, path: Keys, old: Any, new: Any) -> bool:
        if not are_alike(old, new):
            return False
        if isinstance(new, list):
            return bool(new) and all(isinstance(item, dict) for item in new)
        # A table without a header of its own would vanish with its last key.
        return bool(new) or any(statement.path == path for statement in self._under[path])

    def _new_value(self, pair: Member, old: Any, new: Any) -> _Splice:
        value = self._values.rewrite(pair.value_start, pair.end, old, new, self._indent(pair.start))
        return _Splice(pair.value_start, pair.end, value)

    def _removal(self, statement: Statement) -> _Splice:
        lead = self._leads[statement.start]
        return _Splice(statement.start - len(lead) + len(lead.rstrip()), statement.line_end)

    def _additions(self, path: Keys, members: dict[str, Any]) -> Iterator[_Splice]:
        own = [statement for statement in self._under[path] if len(statement.section) <= len(path)]
        prefers_inline = any(line.section != path or self._is_inline_table(line) for line in own)
        tables = {key: value for key, value in members.items() if isinstance(value, dict) and not prefers_inline}
        pairs = {key: value for key, value in members.items() if key not in tables}
        if pairs and own:
            last = own[-1]
            lines = self._lines(path[len(last.section) :], pairs, self._indent(last.start))
            yield _Splice(last.line_end, last.line_end, lines)
        elif pairs:
            yield self._new_table(path, f"[{_dotted(path)}]", pairs)
        for key, table in tables.items():
            yield from self._subtables(path, (*path, key), table)

    def _subtables(self, parent: Keys, path: Keys, table: dict[str, Any]) -> Iterator[_Splice]:
        if table and all(isinstance(value, dict) for value in table.values()):
            for key, value in table.items():
                yield from self._subtables(parent, (*path, key), value)
        else:
            yield self._new_table(parent, f"[{_dotted(path)}]", table)

    def _new_table(self, parent: Keys, header: str, pairs: dict[str, Any]) -> _Splice:
        last = self._under[parent][-1]
        at = self._section_ends[last.section] or len(self._text.rstrip())
        lines = self._lines((), pairs, self._indent(last.start))
        return _Splice(at, at, self._values.newline * 2 + header + lines, opens_table=True)

    def _lines(self, prefix: Keys, pairs: dict[str, Any], indent: str) -> str:
        return "".join(
            f"{self._values.newline}{indent}{_dotted((*prefix, key))} = {self._values.spell(value, indent)}"
            for key, value in pairs.items()
        )

    def _is_inline_table(self, statement: Statement) -> bool:
        return statement.pair is not None and self._text[statement.pair.value_start] == "{"

    def _indent(self, start: int) -> str:
        return indent_after(self._leads[start]) or ""


def _dotted(path: Keys) -> str:
    import tomlkit

    return ".".join(tomlkit.key(key).as_string() for key in path if isinstance(key, str))
