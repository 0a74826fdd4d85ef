"""Editing YAML in place. Loading and dumping it again would reindent, refold and requote other lines."""

from typing import Any

from mcp_audit.edit import yaml_scan
from mcp_audit.edit.brackets import BracketEditor, Member
from mcp_audit.edit.compare import are_alike, delta
from mcp_audit.edit.rows import Row, without
from mcp_audit.edit.yaml_scan import Entry, Node, column, line_end
from mcp_audit.edit.yaml_style import inline, is_filled, style_of


def rewritten(text: str, old: Any, new: Any) -> str:
    root = yaml_scan.root_of(text)
    if root is None:
        style = style_of(text, root)
        comments = text.rstrip() + style.newline if text.strip() else ""
        return comments + style.block(new, 0) + style.newline
    return text[: root.start] + _Blocks(text, root).rewrite(root, old, new) + text[root.end :]


class _Flow(BracketEditor):
    def __init__(self, text: str, root: Node) -> None:
        super().__init__(text, yaml_scan.COMMENT)
        self._nodes = {node.start: node for node in yaml_scan.walk(root) if not node.is_block}

    def members(self, start: int) -> list[Member] | None:
        if self.text[start] not in "[{":
            return None
        entries = self._nodes[start].entries
        return [Member(entry.key, entry.start, entry.value.start, entry.value.end) for entry in entries]

    def spell(self, value: Any, indent: str | None) -> str:
        return inline(value)

    def label(self, key: str) -> str:
        return f"{inline(key)}: "


class _Blocks:
    def __init__(self, text: str, root: Node) -> None:
        self._text = text
        self._style = style_of(text, root)
        self._flow = _Flow(text, root)

    def rewrite(self, node: Node, old: Any, new: Any) -> str:
        if not node.is_block:
            return self._flow.rewrite(node.start, node.end, old, new, None)
        steps = delta(old, new)
        rows, at = [], node.start
        for entry in node.entries:
            end = line_end(self._text, entry.value.end)
            body = self._text[entry.start : end]
            if entry.key in steps.changed:
                body = self._changed(entry, old[entry.key], new[steps.changed[entry.key]])
            rows.append(Row(entry.key, self._text[at : entry.start], body))
            at = end
        kept, left = without(rows, steps.dropped)
        # A key that a merge (<<) brought in has no entry, and is overridden with one.
        merged = steps.changed.keys() - {entry.key for entry in node.entries}
        added = [key for key in steps.changed if key in merged] + steps.added
        at_column, quote = column(self._text, node.start), node.entries[-1].value.quote
        lines = [self._style.entry(new, key, at_column, quote if isinstance(new, list) else "") for key in added]
        remaining = "".join(map(str, kept)) + left.rstrip()
        return self._style.line_break(at_column).join(filter(None, [remaining, *lines]))

    def _changed(self, entry: Entry, old: Any, new: Any) -> str:
        """The whole entry, to the end of its last line."""
        text, node = self._text, entry.value
        label, head = text[entry.start : entry.after_indicator], text[entry.after_indicator : node.start]
        note = text[node.end : line_end(text, node.end)]
        if are_alike(old, new) and node.entries:
            value = self.rewrite(node, old, new)
            if node.is_block and not new:
                return f"{label} {inline(new)}{head + value if value else head.rstrip()}"
            return label + head + value + note
        if head and not node.is_block and not is_filled(new):
            return label + head + inline(new, node.quote) + note
        return label + self._replacement(entry, new, comments=head.rstrip() + note)

    def _replacement(self, entry: Entry, value: Any, comments: str) -> str:
        in_list = isinstance(entry.key, int)
        spelled = self._style.after_indicator(value, column(self._text, entry.start), in_list)
        first_line, newline, rest = spelled.partition(self._style.newline)
        return first_line + comments + newline + rest
