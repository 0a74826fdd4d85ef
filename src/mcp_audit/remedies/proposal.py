"""Edits to a config, priced by reading the edited files as a new scan would."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from mcp_audit.config.machine import Machine
from mcp_audit.cost import Cost
from mcp_audit.edit import Change, FileEdit, edited

Placed = tuple[Path, Change]


@dataclass(frozen=True)
class Proposal:
    edits: list[FileEdit]
    before: Cost | None = None
    after: Cost | None = None
    # What is done, and what the user must know or do by hand.
    notes: list[str] = field(default_factory=list)

    @property
    def costs_more(self) -> bool:
        return bool(self.before and self.after and self.after.up_front.total > self.before.up_front.total)


def file_edits(changes: Iterable[Placed], machine: Machine) -> list[FileEdit]:
    by_file: dict[Path, list[Change]] = {}
    for path, change in changes:
        by_file.setdefault(path, []).append(change)
    contents: Mapping[Path, bytes | None] = {
        path: machine.read(path) if machine.exists(path) else None for path in by_file
    }
    edits = [FileEdit(path, before, edited(before, path, by_file[path])) for path, before in contents.items()]
    return [edit for edit in edits if edit.after != (edit.before or b"")]


def with_drafts(machine: Machine, edits: Iterable[FileEdit]) -> Machine:
    return replace(machine, drafts={edit.path: edit.after for edit in edits if edit.after is not None})
