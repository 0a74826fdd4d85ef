"""Text as JavaScript clients measure it, and as it is safe to show."""

import json
import re
from io import BytesIO
from itertools import islice
from typing import Any

_NOT_IDENTIFIER = re.compile(r"[^A-Za-z0-9_-]")
# Controls, line and paragraph separators, bidirectional overrides and lone surrogates.
_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# CI runners act on ##[command] anywhere in a line.
_LOG_COMMAND = re.compile(r"#(?=#(?:vso|teamcity)?\[)")
_NOT_PRINTABLE_IN_JSON = re.compile(f"[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]|{_LOG_COMMAND.pattern}")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")


def units(text: str) -> int:
    """JavaScript's `length`: UTF-16 code units."""
    return len(text) if text.isascii() else len(text.encode("utf-16-le", "surrogatepass")) // 2


def first_units(text: str, count: int) -> str:
    """The first `count` UTF-16 units, less half a surrogate pair."""
    head = text.encode("utf-16-le", "surrogatepass")[: count * 2].decode("utf-16-le", "surrogatepass")
    return head[:-1] if "\ud800" <= head[-1:] <= "\udbff" else head


def utf8(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def identifier(name: str) -> str:
    """An underscore for each UTF-16 unit that model APIs refuse in a tool name."""
    return _NOT_IDENTIFIER.sub(lambda match: "_" * units(match[0]), name)


def name_words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def inert(text: str) -> str:
    """One line that cannot steer the terminal or a CI runner, or reorder its neighbours."""
    return _LOG_COMMAND.sub("#\u200b", _ACTIVE.sub(lambda match: ascii(match[0])[1:-1], text))


def excerpt(text: str, length: int) -> str:
    """One line of at most `length` characters. A long text keeps its start and its end."""
    line = " ".join(text.split())
    if len(line) <= length:
        return line
    head, tail = line[: length // 2 - 2], line[2 - length // 2 :]
    return f"{re.sub(r' [^ ]{0,12}$', '', head)} … {re.sub(r'^[^ ]{0,12} ', '', tail)}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def percent(share: float) -> str:
    if 0 < share < 0.0005:
        return "<0.1%"
    return f"{share:.1%}" if 0 < share < 0.0995 or 0.99 < share < 1 else f"{share:.0%}"


def some(names: list[str], most: int = 3) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


compact_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode
canonical_json = json.JSONEncoder(
    ensure_ascii=False, separators=(",", ":"), sort_keys=True, check_circular=False
).encode


def readable_json(value: Any) -> str:
    return readable_json_bytes(value).decode()


def readable_json_bytes(value: Any) -> bytes:
    """Indented, with letters of every script left as they are and terminal controls escaped."""
    # In batches, because one emoji makes Python store a whole string at four bytes a character.
    pieces, encoded = json.JSONEncoder(ensure_ascii=False, indent=2).iterencode(value), BytesIO()
    while batch := "".join(islice(pieces, 10_000)):
        encoded.write(_NOT_PRINTABLE_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", batch).encode())
    encoded.write(b"\n")
    return encoded.getvalue()
