"""What a tool's name and annotations say: whether it reads or writes, and what about."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

from mcp_audit.model import Json, dig, tool_name
from mcp_audit.text import name_words

Effect = Literal["read", "write", "delete"]

_READS = {"get", "list", "search", "find", "read", "fetch", "describe", "show", "view", "lookup", "retrieve", "count"}
_DELETES = {"delete", "remove", "drop", "destroy", "purge", "clear", "revoke"}
_WRITES = {
    *("create", "add", "update", "edit", "set", "write", "put", "patch", "post", "insert", "upload", "send", "move"),
    *("rename", "merge", "close", "assign", "archive", "mark", "replace", "save", "publish", "push", "fork", "link"),
}
# At the end of a name, most verbs could as well be nouns: `reorder_list`, `analyze_set`.
_CLOSING_VERBS = {"get", "describe", "retrieve", "create", "delete", "remove"}
_FILLER = {"api", "a", "an", "the", "by", "to", "of", "or", "and", "for", "in", "from", "all", "with", "v"}


def shared_prefix(tools: Sequence[Json]) -> str | None:
    """The word that most names open with, such as `git`, unless it is a verb."""
    openers = Counter(word for tool in tools for word in name_words(tool_name(tool))[:1])
    shared = (word for word, count in openers.items() if count > len(tools) / 2)
    return next((word for word in shared if word not in _READS | _WRITES | _DELETES), None)


def effect_of(tool: Json, prefix: str | None) -> Effect | None:
    """None where it is unclear, or where the name and the annotations disagree."""
    words = name_words(tool_name(tool))
    verb = _verb(words[1:] if words[:1] == [prefix] else words)
    is_read_only = dig(tool, "annotations", "readOnlyHint")
    if is_read_only is True:
        return None if verb in _WRITES | _DELETES else "read"
    if verb in _READS:
        is_denied = is_read_only is False or dig(tool, "annotations", "destructiveHint") is True
        return None if is_denied or {*words} & {*_WRITES, *_DELETES, "and", "or"} else "read"
    if verb in _WRITES | _DELETES or is_read_only is False:
        return "delete" if {*words} & _DELETES else "write"
    return None


def _verb(words: list[str]) -> str | None:
    if not words:
        return None
    return words[-1] if words[-1] in _CLOSING_VERBS else words[0]


def subjects(tool: Json) -> dict[str, str]:
    """The words of a name that are not its verb, in order, by their singular."""
    words = (word for word in name_words(tool_name(tool)) if word.isalpha())
    return {_singular(word): word for word in words if word not in _READS | _WRITES | _DELETES | _FILLER}


def _singular(word: str) -> str:
    return f"{word[:-3]}y" if word.endswith("ies") else word.removesuffix("s")
