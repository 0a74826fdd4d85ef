"""Where the values of valid YAML stand. It reads ruamel's events, as its nodes lose the place of aliases."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

COMMENT = r"#[^\r\n]*+"
# Up to a colon or dash, past comments, anchors and tags.
_INDICATOR = re.compile(rf"(?:\s|{COMMENT}|[&!]\S*+)*+[:-]")
_REST_OF_LINE = re.compile(rf"[ \t]*(?:{COMMENT})?")


@dataclass(frozen=True)
class Node:
    start: int
    end: int
    is_block: bool = False
    quote: str = ""
    entries: list["Entry"] = field(default_factory=list)


@dataclass(frozen=True)
class Entry:
    """A key with its value, or a list's item with its dash."""

    key: Any
    start: int
    after_indicator: int
    value: Node


def root_of(text: str) -> Node | None:
    from ruamel.yaml import YAML

    events = iter(list(YAML(typ="safe", pure=True).parse(text))[2:])
    first = next(events, None)
    root = _node(text, first, events, 0) if first else None
    return root if root and root.end > root.start else None


def walk(node: Node) -> Iterator[Node]:
    yield node
    for entry in node.entries:
        yield from walk(entry.value)


def line_end(text: str, position: int) -> int:
    """Past the space and comment that follow."""
    return match.end() if (match := _REST_OF_LINE.match(text, position)) else position


def column(text: str, position: int) -> int:
    return position - text.rfind("\n", 0, position) - 1


def _node(text: str, event: Any, events: Iterator[Any], after_indicator: int) -> Node:
    from ruamel.yaml import CollectionStartEvent

    if isinstance(event, CollectionStartEvent):
        return _collection(text, event, events)
    start = event.start_mark.index
    source = text[start : event.end_mark.index].rstrip()
    if not source:
        return Node(after_indicator, after_indicator)
    return Node(start, start + len(source), quote=source[0] if source[0] in "'\"" else "")


def _collection(text: str, opening: Any, events: Iterator[Any]) -> Node:
    from ruamel.yaml import CollectionEndEvent, MappingStartEvent

    entries: list[Entry] = []
    at = opening.start_mark.index
    while not isinstance(event := next(events), CollectionEndEvent):
        if isinstance(opening, MappingStartEvent):
            key, label = getattr(event, "value", None), _node(text, event, events, at)
            start, at, event = label.start, _past_indicator(text, label.end), next(events)
        elif opening.flow_style:
            key, start = len(entries), event.start_mark.index
        else:
            at = _past_indicator(text, at)
            key, start = len(entries), at - 1
        entries.append(Entry(key, start, at, _node(text, event, events, at)))
        at = entries[-1].value.end
    if opening.flow_style:
        return Node(opening.end_mark.index - 1, event.end_mark.index, entries=entries)
    return Node(entries[0].start, line_end(text, at), is_block=True, entries=entries)


def _past_indicator(text: str, position: int) -> int:
    return match.end() if (match := _INDICATOR.match(text, position)) else position
