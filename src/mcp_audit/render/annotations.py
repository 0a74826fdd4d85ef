"""GitHub Actions annotations, each on the line of the config that declares the server."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mcp_audit import files
from mcp_audit.errors import AuditError
from mcp_audit.render import phrases
from mcp_audit.report import Audit, Report
from mcp_audit.text import inert

_MOST = 10  # GitHub shows no more of each level per step


def render(report: Report, workspace: Path) -> Iterator[str]:
    notes = [(audit, *note) for audit in report.audits for note in _notes(audit)]
    for level in ("error", "warning"):
        for audit, _, server, message in [note for note in notes if note[1] == level][:_MOST]:
            properties = ",".join(
                f"{key}={_property(value)}" for key, value in _place(audit, server, workspace).items()
            )
            yield f"::{level} {properties}::{inert(message).replace('%', '%25')}"


def _notes(audit: Audit) -> Iterator[tuple[str, str | None, str]]:
    if audit.verdict is None:
        return
    grown = audit.comparison.servers if audit.comparison else []
    suspect = next((change.server for change in grown if change.delta > 0), None)
    for check in audit.verdict.checks:
        if not check.holds and check.limit:
            yield "error", check.server or suspect, phrases.check(check)
    for server in audit.unmeasured:
        if server.is_unknown:
            level = "warning" if server.name in audit.verdict.stand_ins else "error"
            yield level, server.name, f"{server.name} was not measured: {audit.trouble(server)}"
    for finding in audit.comparison.new_findings if audit.comparison else audit.findings:
        fails = finding in audit.verdict.failing_findings
        if fails or (finding.severity != "info" and not finding.is_echo):
            yield (
                "error" if fails else "warning",
                finding.server,
                f"{finding.rule} {finding.subject}: {finding.message}",
            )


def _place(audit: Audit, name: str | None, workspace: Path) -> dict[str, str]:
    declared = [server for server in audit.snapshot.servers if server.file and name in (None, server.name)]
    file = declared[0].file if declared else None
    if file is None or not file.is_relative_to(workspace):
        return {"title": "mcp-audit"}
    line = _line_of(declared[0].name, file)
    return {"file": file.relative_to(workspace).as_posix(), "line": str(line), "title": "mcp-audit"}


def _line_of(name: str, file: Path) -> int:
    quoted, bare = re.escape(json.dumps(name, ensure_ascii=False)), re.escape(name)
    patterns = (
        rf"{quoted}\s*:\s*\{{",
        rf"\.[\"']?{bare}[\"']?\]",
        rf"(?m)^[ \t-]*(?:name: *[\"']?{bare}\b|{bare}:)",
    )
    with suppress(AuditError):
        text = files.decode(files.read_bytes(file), file)
        for match in filter(None, (re.search(pattern, text) for pattern in patterns)):
            return text.count("\n", 0, match.start()) + 1
    return 1


def _property(value: str) -> str:
    return re.sub("[%:,]", lambda match: f"%{ord(match[0]):02X}", inert(value))
