"""Values from a log, any of which may be malformed."""

import json
from datetime import UTC, datetime
from typing import Any

from pydantic_core import from_json

from mcp_audit.model import Json, dig, string


def parse_object(data: bytes | str) -> Json:
    """Empty for anything but a whole JSON object."""
    try:
        value = from_json(data, cache_strings="keys")  # twice as fast as the standard parser
    except (ValueError, TypeError):
        value = _parse_leniently(data)
    return value if isinstance(value, dict) else {}


def _parse_leniently(data: bytes | str) -> Any:
    """Accepts lone surrogates, which JavaScript clients write when they cut a string short."""
    try:
        return json.loads(data if isinstance(data, str) else data.decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError):
        return None


def moment(value: Any) -> datetime | None:
    """From ISO 8601, or from milliseconds since 1970."""
    try:
        if isinstance(value, str):
            time = datetime.fromisoformat(value)
            return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
        if type(value) in (int, float) and value > 0:
            return datetime.fromtimestamp(value / 1000, UTC)
    except (ValueError, OverflowError, OSError):
        pass
    return None


def text_length(content: Any) -> int:
    """The characters in a string or in a list of content blocks. Binary blocks have none."""
    if isinstance(content, str):
        return len(content)
    length = 0
    for block in content if isinstance(content, list) else ():
        if isinstance(block, dict):
            length += len(string(block.get("text") or dig(block, "resource", "text")))
    return length
