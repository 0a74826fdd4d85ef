"""From a file's bytes and a list of changes to its new bytes, checked before anyone writes them."""

import json
from collections.abc import Callable, Sequence
from functools import reduce
from pathlib import Path
from typing import Any

from mcp_audit import files
from mcp_audit.config import syntax
from mcp_audit.edit import json_text, toml_text, yaml_text
from mcp_audit.edit.changes import Change, WrongType, applied
from mcp_audit.edit.compare import Keys, delta, dotted, first_mismatch
from mcp_audit.errors import AuditError
from mcp_audit.text import inert

_BOM = "\ufeff"
_REWRITERS: dict[str, Callable[[str, Any, Any], str]] = {
    ".toml": toml_text.rewritten,
    **dict.fromkeys(syntax.YAML_SUFFIXES, yaml_text.rewritten),
}


def edited(data: bytes | None, path: Path, changes: Sequence[Change]) -> bytes:
    """No data, or empty data, stands for a new file."""
    data = data or b""
    text = files.decode(data, path)
    old = syntax.parse(text, path)
    try:
        new = reduce(applied, changes, old)
        if _is_unchanged(old, new):
            return data
        result = _encoded_like(data, _REWRITERS.get(path.suffix.lower(), json_text.rewritten)(text, old, new))
    except WrongType as error:
        raise AuditError(
            f"Cannot edit {path}: {inert(dotted(error.keys))} is not {error.expected}.",
            "Correct it in the file, then run this again.",
        ) from error
    except (ValueError, RecursionError) as error:
        raise _unsafe(path, changes[0].keys) from error
    _verify(result, new, path, changes[0].keys)
    return result


def parsed(data: bytes | None, path: Path) -> Any:
    return syntax.parse(files.decode(data or b"", path), path)


def _is_unchanged(old: Any, new: Any) -> bool:
    if old is new:
        return True
    steps = delta(old or {}, new)
    return not (steps.dropped or steps.changed or steps.added)


def _encoded_like(original: bytes, text: str) -> bytes:
    encoding = json.detect_encoding(original).removesuffix("-sig")
    if encoding in ("utf-16", "utf-32"):
        # These codecs would write this machine's byte order.
        encoding += "-le" if original.startswith(b"\xff") else "-be"
    bom = _BOM if original.startswith(_BOM.encode(encoding)) else ""
    # Half a surrogate pair can only stand in a string, where its escape means the same.
    return (bom + text).encode(encoding, "backslashreplace")


def _verify(result: bytes, expected: Any, path: Path, keys: Keys) -> None:
    try:
        actual = parsed(result, path)
    except AuditError as error:
        raise _unsafe(path, keys) from error
    if (mismatch := first_mismatch(expected, actual)) is not None:
        raise _unsafe(path, mismatch)


def _unsafe(path: Path, keys: Keys) -> AuditError:
    return AuditError(
        f"Cannot edit {path} safely: {inert(dotted(keys))} would not read back as intended.",
        "Make this change by hand. The file was left as it was.",
    )
