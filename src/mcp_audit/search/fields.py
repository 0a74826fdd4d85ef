"""How strongly each term describes a tool, going by where in the definition it occurs."""

import re
from typing import Any

from .text import terms

_NAME_WEIGHT = 1.0
_LEAD_WEIGHT = 0.9
_SERVER_WEIGHT = 0.7
_BODY_WEIGHT = 0.5
_PARAMETER_WEIGHT = 0.3

# A field with this many terms counts half, so that a wordy tool does not win every search.
_HALVING_TERMS = 60

# What comes later is mostly examples and usage notes, which slow the build and find nothing more.
_MAX_FIELD_LENGTH = 1000
_MAX_PARAMETER_LENGTH = 100

_SENTENCE_END = re.compile(r"[.!?]\s|\n\s*\n|\u3002")


def weigh(tool: dict[str, Any], name_terms: set[str], server_terms: set[str]) -> dict[str, float]:
    """Every term of a tool, weighted by the most telling field that has it."""
    lead, body = split_description(tool)
    title = _text(tool, "title") or _text(tool.get("annotations"), "title")
    weights = _prose(_parameters(tool), _PARAMETER_WEIGHT)
    weights |= _prose(body, _BODY_WEIGHT)
    weights |= _prose(f"{title} {lead}", _LEAD_WEIGHT)
    weights |= dict.fromkeys(server_terms, _SERVER_WEIGHT)
    weights |= dict.fromkeys(name_terms, _NAME_WEIGHT)
    return weights


def description(tool: dict[str, Any]) -> str:
    return _text(tool, "description").strip()[:_MAX_FIELD_LENGTH]


def split_description(tool: dict[str, Any]) -> tuple[str, str]:
    """The first sentence, which usually says what the tool does, and the rest."""
    lead, *body = _SENTENCE_END.split(description(tool), maxsplit=1)
    return lead, "".join(body)


def _prose(text: str, weight: float) -> dict[str, float]:
    found = terms(text[:_MAX_FIELD_LENGTH])
    return dict.fromkeys(found, weight / (1 + len(found) / _HALVING_TERMS))


def _parameters(tool: dict[str, Any]) -> str:
    properties = _member(tool.get("inputSchema"), "properties")
    if not isinstance(properties, dict):
        return ""
    return " ".join(
        f"{name} {_choices(schema)} {_text(schema, 'description')[:_MAX_PARAMETER_LENGTH]}"
        for name, schema in properties.items()
    )


def _choices(schema: object) -> str:
    """The values of an enum, which is where a tool with many actions names them."""
    choices = _member(schema, "enum")
    if not isinstance(choices, list):
        return ""
    return " ".join(choice for choice in choices if isinstance(choice, str))


def _text(container: object, key: str) -> str:
    value = _member(container, key)
    return value if isinstance(value, str) else ""


def _member(container: object, key: str) -> object:
    return container.get(key) if isinstance(container, dict) else None
