"""From a file's text to plain data, with errors that give the line and column and never quote the file."""

import json
import re
from pathlib import Path
from typing import Any

from mcp_audit import jsonc, limits
from mcp_audit.errors import AuditError

YAML_SUFFIXES = (".yaml", ".yml")


def parse(text: str, path: Path) -> Any:
    suffix = path.suffix.lower()
    reader = _toml if suffix == ".toml" else _yaml if suffix in YAML_SUFFIXES else _json
    try:
        return reader(text, path)
    except RecursionError as error:
        raise AuditError(
            f"{path} nests deeper than the limit of {limits.NESTING} levels.",
            "Check that it is the right file.",
        ) from error
    except ValueError as error:
        raise AuditError(f"{path} holds a number or date that is out of range.", "Put it in quotes.") from error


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
    if character.isspace() and not character.isascii():
        return "That is a special space, as pasted from a web page. Replace it with a plain one."
    return "Fix the JSON there. Comments and trailing commas are fine."


def _toml(text: str, path: Path) -> Any:
    import tomllib

    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        hint = "Fix the TOML there. A Windows path goes in single quotes."
        raise AuditError(f"{path}: {error}.", hint) from error


def _yaml(text: str, path: Path) -> Any:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    if len(text) > limits.YAML_BYTES:
        raise AuditError(f"{path} is larger than the limit of 1 MiB for YAML.", "Check that it is a client config.")
    try:
        nodes = YAML(typ="safe", pure=True).compose(text)
        _refuse_alias_bombs(nodes, path)
        return YAML(typ="safe", pure=True).load(text) or {}
    except (YAMLError, TypeError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f", line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        problem = re.sub(
            r'(found duplicate key "[^"]*").*',
            r"\1",
            getattr(error, "problem", None) or "not YAML",
            flags=re.DOTALL,
        )
        raise AuditError(f"{path}{place}: {problem}.", "Fix the YAML there.") from error


def _refuse_alias_bombs(root: Any, path: Path) -> None:
    pending, seen = [root], 0
    while pending:
        node = pending.pop()
        children = node if isinstance(node, tuple) else getattr(node, "value", None)
        if isinstance(children, list | tuple):
            pending.extend(children)
            seen += len(children)
        if seen > limits.YAML_VALUES:
            raise AuditError(
                f"{path} expands to more than the limit of {limits.YAML_VALUES:,} values.",
                "Remove the aliases that repeat or contain themselves.",
            )
