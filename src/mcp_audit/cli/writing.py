"""Writing the report to stdout or a file, and remarks to stderr."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

import typer

from mcp_audit.cli.options import Format, Output
from mcp_audit.config.loading import Source
from mcp_audit.errors import AuditError
from mcp_audit.files import write_atomically
from mcp_audit.measure import all_specs
from mcp_audit.report import Report
from mcp_audit.text import inert


def say(message: str) -> None:
    """A line for the user that is no part of the report."""
    print(inert(message), file=sys.stderr)


def finish(report: Report, output: Output) -> NoReturn:
    write(_rendered(report, output), output.output)
    # Neither a payload nor a file tells the user at the terminal why the exit code is 3.
    if output.format is Format.PAYLOAD or output.output:
        for server in (server for audit in report.audits for server in audit.unmeasured if server.error):
            say(f"Not measured, {server.name}: {server.error}")
    raise typer.Exit(report.exit_code)


def _rendered(report: Report, output: Output) -> str:
    """Each renderer is imported only if it is used."""
    if output.format is Format.TEXT:
        from mcp_audit.render import terminal

        return terminal.render(report, None if output.output else sys.stdout, output.all)
    if output.format is Format.HTML:
        from mcp_audit.render import html

        return html.render(report)
    from mcp_audit.render import json_report, markdown

    renderers = {Format.JSON: json_report.render, Format.PAYLOAD: json_report.payload, Format.MARKDOWN: markdown.render}
    return renderers[output.format](report)


def write(text: str, path: Path | None = None) -> None:
    try:
        if path is None:
            sys.stdout.write(text)
            sys.stdout.flush()
        else:
            write_atomically(path, text.encode(errors="backslashreplace"))
    except BrokenPipeError:
        # The reader has seen enough, and the exit code must still tell the truth.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        raise AuditError(f"Cannot write the report: {error.strerror}.", "Check the path and the free space.") from error


def refuse_to_overwrite(targets: Sequence[Path | None], sources: Sequence[Source]) -> None:
    """A slip such as `--output .mcp.json` must not cost the user their config."""
    declaring = [spec.server.file for source in sources for spec in all_specs(source) if spec.server.file]
    labels = [Path.home() / each[2:] if each[:2] == "~/" else each for source in sources for each in source.labels]
    read = set(map(os.path.realpath, [*declaring, *labels]))
    for target in targets:
        if target and os.path.realpath(target) in read:
            raise AuditError(f"{target} is one of the sources.", "Write to another file.")
