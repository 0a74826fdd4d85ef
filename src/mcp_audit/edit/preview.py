"""An edit as a diff that is safe to print.

It compares parsed data and not text, so no comment or neighbouring value can show. Each hunk is headed
by its keys in place of line numbers, and values are written as JSON whatever the file's syntax.
"""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from mcp_audit import files
from mcp_audit.edit.compare import Keys, are_alike, delta, dotted, keys_of, name_of
from mcp_audit.edit.disk import FileEdit
from mcp_audit.edit.document import parsed
from mcp_audit.edit.masking import masked
from mcp_audit.errors import AuditError
from mcp_audit.redact import masked_url
from mcp_audit.text import compact_json, inert

_LONGEST_LINE = 200
_NO_FILE = "/dev/null"


class _Side(NamedTuple):
    """The real data decides what changed, so that a new secret is a change too."""

    real: Any
    shown: Any

    def at(self, key: Any) -> "_Side":
        return _Side(self.real[key], self.shown[key])


def diff(edit: FileEdit) -> list[str]:
    if edit.before == edit.after:
        return []
    name = files.display(edit.path)
    header = [
        f"--- {_NO_FILE if edit.before is None else name}",
        f"+++ {_NO_FILE if edit.after is None else name}",
    ]
    return [*map(inert, header), *(_shortened(inert(line)) for line in _body(edit))]


def _body(edit: FileEdit) -> list[str]:
    try:
        old, new = parsed(edit.before, edit.path), parsed(edit.after, edit.path)
        if are_alike(old, new):
            hunks = list(_hunks((), _Side(old, masked(old)), _Side(new, masked(new))))
            return hunks or ["@@ only comments or layout change @@"]
    except (AuditError, RecursionError):
        pass
    return ["@@ not shown: this file cannot be searched for secrets @@"]


def _hunks(keys: Keys, old: _Side, new: _Side) -> Iterator[str]:
    steps = delta(old.real, new.real)
    deeper = {key: to for key, to in steps.changed.items() if are_alike(old.real[key], new.real[to])}
    replaced = {key: to for key, to in steps.changed.items() if key not in deeper}
    removed = [key for key in keys_of(old.real) if key in steps.dropped or key in replaced]
    added = [*replaced.values(), *steps.added]
    if removed or added:
        yield f"@@ {dotted(keys)} @@"
        yield from _members(old.shown, removed, "-")
        yield from _members(new.shown, added, "+")
    for key, to in deeper.items():
        step = name_of(new.shown[to]) or to if isinstance(new.real, list) else masked_url(str(key))
        yield from _hunks((*keys, step), old.at(key), new.at(to))


def _members(container: Any, keys: Iterable[Any], margin: str) -> Iterator[str]:
    for key in keys:
        label = f"{compact_json(masked_url(str(key)))}: " if isinstance(container, dict) else ""
        value = container[key]
        if value and isinstance(value, dict | list):
            opening, closing = "{}" if isinstance(value, dict) else "[]"
            yield f"{margin} {label}{opening}"
            yield from _members(value, keys_of(value), margin + "  ")
            yield f"{margin} {closing}"
        else:
            yield f"{margin} {label}{compact_json(value)}"


def _shortened(line: str) -> str:
    return line if len(line) <= _LONGEST_LINE else line[: _LONGEST_LINE - 1] + "…"
