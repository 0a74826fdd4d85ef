"""JSON with comments and trailing commas."""

import json
import math
import re
from typing import Any

_STRING = r'"[^"\\\n]*+(?:\\.[^"\\\n]*+)*+"?'
# Group 1 is what stays: a string, or a comment that never closes and is left for the decoder to report.
_COMMENT = re.compile(rf"//[^\r\n]*|/\*(?s:.*?)\*/|({_STRING}|/\*(?s:.*))")
_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*+[\]}}])")


def _finite(literal: str) -> float | None:
    """As JavaScript writes such a number out again."""
    return number if math.isfinite(number := float(literal)) else None


DECODER = json.JSONDecoder(parse_float=_finite, parse_constant=_finite)


def loads(text: str) -> Any:
    try:
        return DECODER.decode(text)
    except json.JSONDecodeError:
        strict = as_strict(text)
        return DECODER.decode(strict) if strict.strip() else {}


def without_comments(text: str) -> str:
    """Comments become spaces, so that every position stays what it was."""
    return _COMMENT.sub(_blank, text)


def as_strict(text: str) -> str:
    return _TRAILING_COMMA.sub(_blank, without_comments(text))


def _blank(match: re.Match[str]) -> str:
    return match[1] or re.sub(r"[^\r\n]", " ", match[0])
