"""From a file's text to plain data, with errors that give the line and column and never quote the file."""

import json
import re
import warnings
from pathlib import Path
from typing import Any

from mcp_audit import jsonc, limits
from mcp_audit.errors import AuditError

YAML_SUFFIXES = (".yaml", ".yml")
# tomllib takes quadratic time and memory over a dotted key.
_DEEP_TOML_KEY = rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{limits.NESTING}}}"""


def parse(text: str, path: Path) -> Any:
    suffix = path.suffix.lower()
    reader = _toml if suffix == ".toml" else _yaml if suffix in YAML_SUFFIXES else _json
    try:
        return reader(text, path)
    except RecursionError as error:
        raise _too_deep(path) from error
    except MemoryError as error:
        raise AuditError(f"{path} does not fit in memory.", "Check that it is the right file.") from error
    except ValueError as error:
        raise AuditError(f"{path} holds a number or date that is out of range.", "Put it in quotes.") from error


def _too_deep(path: Path) -> AuditError:
    return AuditError(
        f"{path} nests deeper than the limit of {limits.NESTING} levels.", "Check that it is the right file."
    )


def _place(text: str, position: int) -> str:
    lines = text[:position].split("\n")
    return f"line {len(lines)}, column {len(lines[-1]) + 1}"


def _json(text: str, path: Path) -> Any:
    try:
        return jsonc.loads(text)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise AuditError(f"{path}, {place}: {error.msg.removesuffix(' at')}.", _json_hint(error)) from error


def _json_hint(error: json.JSONDecodeError) -> str:
    character = error.doc[error.pos : error.pos + 1]
    if "escape" in error.msg:
        return "Double each backslash in a Windows path, or use forward slashes."
    if character and character in "'\u201c\u201d\u2018\u2019":
        return 'JSON takes straight double quotes (") only.'
    if error.doc.startswith(("<<<<<<<", "=======", ">>>>>>>"), error.pos):
        return "Resolve the merge conflict."
    if character.isspace() and not character.isascii():
        return "That is a special space, as pasted from a web page. Replace it with a plain one."
    return "Fix the JSON there. Comments and trailing commas are fine."


def _toml(text: str, path: Path) -> Any:
    import tomllib

    if re.search(_DEEP_TOML_KEY, text):
        raise _too_deep(path)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        problem, _, place = str(error).removesuffix(")").rpartition(" (at ")
        place = place if place.startswith("line") else _place(text, len(text))
        hint = "Fix the TOML there. A Windows path goes in single quotes."
        raise AuditError(f"{path}, {place}: {problem}.", hint) from error


def _yaml(text: str, path: Path) -> Any:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    if len(text) > limits.YAML_BYTES:
        raise AuditError(f"{path} is larger than the limit of 1 MiB for YAML.", "Check that it is a client config.")
    yaml = YAML(typ="safe", pure=True)
    try:
        with warnings.catch_warnings(action="ignore"):  # they quote the file
            nodes = yaml.compose(text)
            _refuse_alias_bombs(nodes, path)
            return (nodes and yaml.constructor.construct_document(nodes)) or {}
    # A tag that does not fit its value, or an unknown version, raises one of the last four.
    except (YAMLError, TypeError, LookupError, AttributeError, AssertionError) as error:
        hint = "Fix the YAML there. A value that starts with a symbol goes in quotes."
        raise AuditError(f"{path}{_yaml_problem(error, text)}.", hint) from error


def _yaml_problem(error: Exception, text: str) -> str:
    if mark := getattr(error, "problem_mark", None):
        # Whatever it quotes, beyond one symbol, comes from the file: an unquoted *password reads as an alias.
        problem = re.split(r""" ['"](?!(?:\W|\\t|<[a-z ]+>)['"])""", getattr(error, "problem", None) or "not YAML")[0]
        return f", line {mark.line + 1}, column {mark.column + 1}: {problem}"
    if hasattr(error, "position"):
        return f", {_place(text, error.position)}: YAML does not allow this character"
    return " is not valid YAML"


def _refuse_alias_bombs(root: Any, path: Path) -> None:
    pending, values, characters = [root], 0, 0
    while pending:
        node = pending.pop()
        content = node if isinstance(node, tuple) else getattr(node, "value", "")
        if isinstance(content, str):
            characters += len(content)
        else:
            pending.extend(content)
            values += len(content)
        if values > limits.YAML_VALUES or characters > limits.YAML_CHARACTERS:
            raise AuditError(
                f"{path} expands to more than the limit of {limits.YAML_VALUES:,} values"
                f" or {limits.YAML_CHARACTERS // limits.MIB} MiB.",
                "Remove the aliases that repeat or contain themselves.",
            )
