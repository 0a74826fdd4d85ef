"""`check --github`: annotations in the log, and the job summary."""

import os
from pathlib import Path

from mcp_audit.cli import writing
from mcp_audit.cli.options import Format, Output
from mcp_audit.render import annotations, markdown
from mcp_audit.report import Report


def tell_github(report: Report, output: Output) -> None:
    # The runner reads both streams, and a report for a program must have its stream to itself.
    is_stdout_taken = output.format is not Format.TEXT and output.output is None
    for line in annotations.render(report, Path(os.environ.get("GITHUB_WORKSPACE") or Path.cwd())):
        if is_stdout_taken:
            writing.say(line)
        else:
            writing.write(f"{line}\n")
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        _append(Path(summary), markdown.render(report))


def _append(summary: Path, text: str) -> None:
    try:
        with summary.open("a", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        writing.say(f"The job summary could not be written: {error.strerror}.")
