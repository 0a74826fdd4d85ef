"""From a file's text to plain data, with errors that give the line and column and never quote the file."""

import json
import re
import warnings
from pathlib import Path
from typing import Any

from mcp_audit import jsonc, limits
from mcp_audit.errors import AuditError

YAML_SUFFIXES = (".yaml", ".yml")
# What pasting and merging leave on a line, each with its remedy.
_SLIPS = {
    r"^(<{7}|={7}|>{7})": "Resolve the merge conflict.",
    r"^\s*```": "Remove the Markdown fence.",
    r"[\u2018\u2019\u201c\u201d]": "Replace the curly quotes with straight ones.",
    r"[\u00a0\u2000-\u200b\u202f\u3000]": "The line holds a special space, as web pages have. Make it a plain one.",
}
# tomllib takes quadratic time and memory over a dotted key.
_DEEP_TOML_KEY = rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{limits.NESTING}}}"""


def parse(text: str, path: Path) -> Any:
    suffix = path.suffix.lower()
    reader = _toml if suffix == ".toml" else _yaml if suffix in YAML_SUFFIXES else _json
    try:
        return reader(text, path)
    except RecursionError as error:
        raise _too_deep(path) from error
    except (ValueError, OverflowError) as error:
        raise AuditError(
            f"{path} holds a number, date or escape that is out of range.", "Correct it, or make it text."
        ) from error


def _too_deep(path: Path) -> AuditError:
    return AuditError(
        f"{path} nests deeper than the limit of {limits.NESTING} levels.", "Check that it is the right file."
    )


def _position(text: str, offset: int) -> tuple[int, int]:
    return text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)


def _syntax_error(path: Path, text: str, position: tuple[int, int], problem: str, hint: str) -> AuditError:
    line, column = position
    written = "".join(text.split("\n", line)[line - 1 : line])
    hint = next((remedy for slip, remedy in _SLIPS.items() if re.search(slip, written)), hint)
    return AuditError(f"{path}, line {line}, column {column}: {problem}.", hint)


def _json(text: str, path: Path) -> Any:
    try:
        return jsonc.loads(text)
    except json.JSONDecodeError as error:
        hint = "Fix the JSON there. It takes double quotes; comments and trailing commas are fine."
        if "escape" in error.msg:
            hint = "Double each backslash in a Windows path, or use forward slashes."
        raise _syntax_error(path, text, (error.lineno, error.colno), error.msg.removesuffix(" at"), hint) from error


def _toml(text: str, path: Path) -> Any:
    import tomllib

    if re.search(_DEEP_TOML_KEY, text):
        raise _too_deep(path)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        problem, _, place = str(error).rpartition(" (at ")
        line, column = map(int, re.findall(r"\d+", place) or _position(text, len(text)))
        hint = "Fix the TOML there. A Windows path goes in single quotes."
        raise _syntax_error(path, text, (line, column), problem, hint) from error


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
        raise _yaml_error(error, text, path) from error


def _yaml_error(error: Exception, text: str, path: Path) -> AuditError:
    hint = "Fix the YAML there. Indent with spaces, and quote a value that starts with a symbol."
    if mark := getattr(error, "problem_mark", None):
        # Whatever it quotes, beyond one symbol, comes from the file: an unquoted *password reads as an alias.
        problem = re.split(r""" ['"](?!(?:\W|\\t|<[a-z ]+>)['"])""", getattr(error, "problem", None) or "not YAML")[0]
        return _syntax_error(path, text, (mark.line + 1, mark.column + 1), problem, hint)
    if hasattr(error, "position"):
        return _syntax_error(path, text, _position(text, error.position), "a control character", "Remove it.")
    return AuditError(f"{path} is not valid YAML.", "Check its tags, such as !!bool, and its %YAML line.")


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
