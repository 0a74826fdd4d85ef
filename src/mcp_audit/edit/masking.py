"""A config's data with every string hidden, except those whose place says that they are no secret."""

import re
from typing import Any

from mcp_audit.model import string
from mcp_audit.redact import MASK, SECRET_NAME, masked_arguments, masked_url

_SEALED = re.compile(r"^env|env$|environment|header", re.IGNORECASE)
# The keys below these are names of servers, projects or tools, so "auth0" there marks no secret.
_HOLDS_NAMES = re.compile(r"(?:mcp_?|context_)?servers|mcp|extensions|projects|tools|permission", re.IGNORECASE)
_COMMAND = re.compile(r"args|arguments|command|cmd", re.IGNORECASE)
_ADDRESS = re.compile(r"(?:url|uri|endpoint)$", re.IGNORECASE)
_LISTS_TOOLS = re.compile(r"tools$|servers$|^(?:allow|ask|deny|allowed|excluded?)$|allow$|approve$", re.IGNORECASE)
_DESCRIPTIVE = frozenset(
    {"name", "serverName", "type", "transport", "client", "source", "cwd", "path", "approval_mode"}
)
_LISTS_VARIABLES = ("env_vars", "env_keys")
_VARIABLE = re.compile(r"[A-Z][A-Z_]*(?:\d{1,3}[A-Z_]*)?")
_ACTIONS = ("allow", "ask", "deny")
_TOOL_NAME = re.compile(r"[\w.*/@-]+")
_REFERENCE = re.compile(r"(\$\{(?:env:|input:)?[A-Za-z_][\w-]*(?::-)?\}|\{env:\w+\}|\$\{\{ *[\w.]+ *\}\})")


def masked(value: Any, field: str = "") -> Any:
    """The same shape, keys and order. `field` is the key that the value stands under."""
    if isinstance(value, dict):
        if _HOLDS_NAMES.fullmatch(field):
            return {name: _named(str(name), member) for name, member in value.items()}
        return {key: _field(str(key), member) for key, member in value.items()}
    if isinstance(value, list):
        return _arguments(value) if _COMMAND.fullmatch(field) else _items(value, field)
    if isinstance(value, str):
        return _string(value, field)
    return value if value is None or isinstance(value, int | float) else MASK


def _field(key: str, value: Any) -> Any:
    if key in _LISTS_VARIABLES and isinstance(value, list):
        return [name if _VARIABLE.fullmatch(string(name)) else _sealed(name) for name in value]
    return _sealed(value) if _SEALED.search(key) or SECRET_NAME.search(key) else masked(value, key)


def _named(name: str, value: Any) -> Any:
    if isinstance(value, dict):
        return masked(value)
    return value if isinstance(value, bool) or value in _ACTIONS else _field(name, value)


def _items(items: list[Any], field: str) -> list[Any]:
    return [masked(item) if isinstance(item, dict) else masked(item, field) for item in items]


def _arguments(arguments: list[Any]) -> list[Any]:
    shown = masked_arguments([str(argument) for argument in arguments])
    return [
        safe if isinstance(given, str) and not _REFERENCE.fullmatch(given) else _sealed(given)
        for given, safe in zip(arguments, shown, strict=True)
    ]


def _string(text: str, field: str) -> Any:
    if _COMMAND.fullmatch(field) or field in _DESCRIPTIVE:
        return _arguments([text])[0]
    if _ADDRESS.search(field) and re.fullmatch(r"\w+://\S+", text):
        return masked_url(text)
    if _LISTS_TOOLS.search(field) and _TOOL_NAME.fullmatch(text):
        return text
    return _sealed(text)


def _sealed(value: Any) -> Any:
    """Only keys and references to variables stay."""
    if isinstance(value, dict):
        return {key: _sealed(member) for key, member in value.items()}
    if isinstance(value, list):
        return list(map(_sealed, value))
    if not isinstance(value, str):
        return MASK
    return "".join(part if at % 2 else part and MASK for at, part in enumerate(_REFERENCE.split(value)))
