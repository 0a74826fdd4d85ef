"""GitHub Actions annotations, each on the line of the config that declares the server."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mcp_audit import files
from mcp_audit.errors import AuditError
from mcp_audit.render import phrases
from mcp_audit.report import Audit, Report
from mcp_audit.text import excerpt, inert

_MOST = 10  # GitHub shows no more of each level per step


class _Note(NamedTuple):
    level: str
    server: str | None
    message: str


def render(report: Report, workspace: Path) -> Iterator[str]:
    # What several clients say alike is said once.
    notes = {note: audit for audit in report.audits for note in _notes(audit)}
    for level in ("error", "warning"):
        for note in [each for each in notes if each.level == level][:_MOST]:
            audit = notes[note]
            properties = _place(audit, note.server, workspace) | {"title": f"mcp-audit, {phrases.title(audit)}"}
            listed = ",".join(f"{key}={_property(value)}" for key, value in properties.items())
            yield f"::{level} {listed}::{inert(excerpt(note.message, 1000)).replace('%', '%25')}"


def _notes(audit: Audit) -> Iterator[_Note]:
    verdict, comparison = audit.verdict, audit.comparison
    if verdict is None:
        return
    if not audit.snapshot.servers:
        yield _Note("error", None, "There are no servers to measure.")
    most_grown = next((each.server for each in (comparison.servers if comparison else ()) if each.delta > 0), None)
    for check in verdict.checks:
        if not check.holds and check.limit:
            yield _Note("error", check.server or most_grown or _heaviest(audit), phrases.check(check))
    for server in audit.unmeasured:
        if server.is_unknown:
            level = "warning" if server.name in verdict.stand_ins else "error"
            yield _Note(level, server.name, f"{server.name} was not measured: {audit.trouble(server)}")
    others = verdict.passing(comparison.new_findings if comparison else audit.findings)
    warnings = [each for each in others if each.severity != "info"]
    for level, findings in (("error", verdict.failing_findings), ("warning", warnings)):
        yield from (_Note(level, each.server, f"{each.rule} {each.subject}: {each.message}") for each in findings)


def _heaviest(audit: Audit) -> str | None:
    servers = audit.cost.up_front.servers
    return max(servers, key=servers.__getitem__, default=None)


def _place(audit: Audit, name: str | None, workspace: Path) -> dict[str, str]:
    file = next((server.file for server in audit.snapshot.servers if server.name == name), None)
    if name is None or file is None or not file.resolve().is_relative_to(workspace.resolve()):
        return {}
    return {"file": file.resolve().relative_to(workspace.resolve()).as_posix(), "line": str(_line_of(name, file))}


def _line_of(name: str, file: Path) -> int:
    quoted, bare = re.escape(json.dumps(name, ensure_ascii=False)), re.escape(name)
    in_json = rf"{quoted}\s*:\s*(?:\{{|$)"
    in_toml = rf"\.[\"']?{bare}[\"']?\]|^\s*[\"']?{bare}[\"']?\s*=\s*\{{"
    in_yaml = rf"^[ \t-]*(?:name: *[\"']?{bare}[\"']?\s*$|{bare}:)"
    with suppress(AuditError):
        for number, line in enumerate(files.decode(files.read_bytes(file), file).split("\n"), start=1):
            if not line.lstrip().startswith(("//", "#")) and re.search(f"{in_json}|{in_toml}|{in_yaml}", line):
                return number
    return 1


def _property(value: str) -> str:
    return re.sub("[%:,]", lambda match: f"%{ord(match[0]):02X}", inert(value))
