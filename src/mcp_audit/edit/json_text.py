"""Editing JSON with comments and trailing commas."""

import json
import re
from typing import Any

from mcp_audit import jsonc
from mcp_audit.edit.brackets import BracketEditor, Member

_COMMENT = r"//(?:[^\r\n]|\r(?!\n))*+|/\*(?s:.*?)\*/"
_CONTENT = re.compile(r"[^\s,:]")
_INDENT = re.compile(r'\n([ \t]*)"')
_FIRST_COLON = re.compile(r'"\s*:( ?)')


def rewritten(text: str, old: Any, new: Any) -> str:
    editor = _JsonEditor(text)
    start, end = len(editor.strict) - len(editor.strict.lstrip()), len(editor.strict.rstrip())
    if not end:
        comments = text.rstrip() + editor.newline if text.strip() else ""
        return comments + editor.spell(new, "") + editor.newline
    return text[:start] + editor.rewrite(start, end, old, new, "") + text[end:]


class _JsonEditor(BracketEditor):
    def __init__(self, text: str) -> None:
        super().__init__(text, _COMMENT)
        self.strict = jsonc.as_strict(text)
        if indent := _INDENT.search(self.strict):
            self.unit = indent[1]
        if colon := _FIRST_COLON.search(self.strict):
            self.after_comma = colon[1]
        self._colon = ":" + self.after_comma

    def members(self, start: int) -> list[Member]:
        members: list[Member] = []
        at = self._next(start + 1)
        while self.strict[at] not in "]}":
            key, value_start = len(members), at
            if self.strict[start] == "{":
                key, key_end = jsonc.DECODER.raw_decode(self.strict, at)
                value_start = self._next(key_end)
            _, end = jsonc.DECODER.raw_decode(self.strict, value_start)
            members.append(Member(key, at, value_start, end))
            at = self._next(end)
        return members

    def spell(self, value: Any, indent: str | None) -> str:
        if indent is None:
            return json.dumps(value, ensure_ascii=False, separators=("," + self.after_comma, self._colon))
        lines = json.dumps(value, ensure_ascii=False, indent=self.unit, separators=(",", self._colon))
        return lines.replace("\n", self.newline + indent)

    def label(self, key: str) -> str:
        return self.spell(key, None) + self._colon

    def _next(self, position: int) -> int:
        return next(_CONTENT.finditer(self.strict, position)).start()
