"""Checking schemas and arguments. No remote `$ref` is ever fetched."""

import re
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any

from mcp_audit.model import Json, string
from mcp_audit.schema.walk import without
from mcp_audit.text import canonical_json

if TYPE_CHECKING:
    from jsonschema_rs import ValidationError, Validator

# The top-level property names that Anthropic's API accepts.
PROPERTY_NAME = re.compile(r"[a-zA-Z0-9_.-]{1,64}")
_DRAFT_2020 = "https://json-schema.org/draft/2020-12/schema"


def metaschema_fault(schema: Json) -> str | None:
    """Why a schema is invalid under draft 2020-12, in Claude Code's words. Other drafts are not checked."""
    if not string(schema.get("$schema", _DRAFT_2020)).startswith(_DRAFT_2020):
        return None
    try:
        error = next(iter(_metaschema().iter_errors(without(schema, "$schema"))), None)
    except ValueError:  # too deep for the library, or a lone surrogate: no verdict
        return None
    if error is None:
        return None
    return "/".join(["schema", *map(str, error.instance_path)]) + f" must {_expectation(error)}"


@cache
def _metaschema() -> "Validator":
    import jsonschema_rs

    return jsonschema_rs.validator_for({"$ref": _DRAFT_2020}, validate_formats=False, retriever=_refuse)


def _expectation(error: "ValidationError") -> str:
    value: Any = error.instance
    if error.kind.name == "type":
        return "be " + ",".join(sorted(error.kind.as_dict()["types"], reverse=True))
    if error.kind.name == "uniqueItems":
        seen: dict[str, int] = {}
        for later, item in enumerate(value):
            if (first := seen.setdefault(canonical_json(item), later)) != later:
                return f"NOT have duplicate items (items ## {later} and {first} are identical)"
    return "be equal to one of the allowed values" if error.kind.name in ("anyOf", "enum") else "be valid"


def _refuse(uri: str) -> Any:
    raise ValueError(f"{uri} is not fetched")


def argument_checker(schema: Any) -> Callable[[Any], list[str]]:
    """A function that lists what is wrong with a call's arguments. A schema that we cannot use passes all."""
    import jsonschema_rs

    try:
        validator = jsonschema_rs.validator_for(schema, validate_formats=False, retriever=_refuse)
    except (ValueError, TypeError, jsonschema_rs.ReferencingError):
        return lambda arguments: []

    def faults(arguments: Any) -> list[str]:
        try:
            errors = list(validator.iter_errors(arguments))
        except ValueError:
            return []
        return [f"{'.'.join(map(str, error.instance_path)) or 'arguments'}: {error.message}" for error in errors]

    return faults
