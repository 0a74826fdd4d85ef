"""Where the headers, keys and values of valid TOML stand. No TOML library reports positions."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from mcp_audit.edit.brackets import Member
from mcp_audit.edit.compare import Keys

COMMENT = r"#[^\r\n]*+"
_ONE_LINE_STRING = r""""(?:[^"\\]|\\.)*+"|'[^']*+'"""
_STRING = rf'''"""(?:[^\\]|\\.)*?"{{3,5}}|\'\'\'.*?'{{3,5}}|{_ONE_LINE_STRING}'''
_KEY = rf"(?:[\w. \t-]|{_ONE_LINE_STRING})++"
_TOKEN = re.compile(rf"{_STRING}|{COMMENT}|[\[\]{{}}]|[\w.:+-]+(?: \d[\w.:+-]*)?", re.DOTALL)
_GAP = re.compile(rf"(?:[\s,]|{COMMENT})*+")
_HEADER = re.compile(rf"(\[\[?)({_KEY})\]\]?")
_LABEL = re.compile(rf"({_KEY})=[ \t]*")
_REST_OF_LINE = re.compile(r"[^\r\n]*")


@dataclass(frozen=True)
class Statement:
    """A header, or a key with its value. Tables in an array are numbered in `path` and `section`."""

    path: Keys
    section: Keys
    start: int
    line_end: int
    pair: Member | None = None


def statements(text: str) -> Iterator[Statement]:
    section: Keys = ()
    array_lengths: dict[Keys, int] = {}
    at = _skip(_GAP, text, 0)
    while at < len(text):
        if header := _HEADER.match(text, at):
            section = _numbered(_keys(header[2]), header[1] == "[[", array_lengths)
            statement = Statement(section, section, at, _skip(_REST_OF_LINE, text, header.end()))
        else:
            pair = _member(text, at, _LABEL.match(text, at))
            statement = Statement(section + pair.key, section, at, _skip(_REST_OF_LINE, text, pair.end), pair)
        yield statement
        at = _skip(_GAP, text, statement.line_end)


def inline_members(text: str, start: int) -> Iterator[Member]:
    """Their keys are tuples: the parts of a dotted key, and empty in an array."""
    at = _skip(_GAP, text, start + 1)
    while text[at] not in "]}":
        member = _member(text, at, _LABEL.match(text, at) if text[start] == "{" else None)
        yield member
        at = _skip(_GAP, text, member.end)


def _member(text: str, start: int, label: re.Match[str] | None) -> Member:
    keys, value_start = (_keys(label[1]), label.end()) if label else ((), start)
    return Member(keys, start, value_start, _value_end(text, value_start))


def _value_end(text: str, start: int) -> int:
    depth = 0
    for token in _TOKEN.finditer(text, start):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if depth == 0:
            break
    return token.end()


def _keys(source: str) -> Keys:
    import tomllib

    keys, level = [], tomllib.loads(f"{source} = 0")
    while level:
        [(key, level)] = level.items()
        keys.append(key)
    return tuple(keys)


def _numbered(keys: Keys, opens_item: bool, array_lengths: dict[Keys, int]) -> Keys:
    path: Keys = ()
    for depth, key in enumerate(keys, 1):
        path += (key,)
        if opens_item and depth == len(keys):
            array_lengths[path] = array_lengths.get(path, 0) + 1
        if path in array_lengths:
            path += (array_lengths[path] - 1,)
    return path


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    return match.end() if (match := pattern.match(text, position)) else position
