"""Measuring with the user's consent and a progress line, and writing the report."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import NoReturn

import typer

from mcp_audit.cli.options import Connecting, Format, Output
from mcp_audit.cli.plan import choices
from mcp_audit.config.loading import Source
from mcp_audit.cost import Meter
from mcp_audit.errors import AuditError, Exit
from mcp_audit.files import display, write_atomically
from mcp_audit.measure import Progress, all_specs, measure, unmeasured
from mcp_audit.model import Server, ServerSpec, Snapshot
from mcp_audit.report import Report
from mcp_audit.settings import Profile
from mcp_audit.text import counted, inert, some


def say(message: str) -> None:
    """A line for the user that is no part of the report."""
    print(inert(message), file=sys.stderr)


def can_ask() -> bool:
    return bool(sys.stdin) and sys.stdin.isatty()


def agrees(question: str) -> bool:
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def measured(sources: Sequence[Source], profile: Profile, connecting: Connecting) -> list[Snapshot]:
    sources = consented(sources, connecting.yes)
    with _progress_line() as progress:
        return measure(sources, profile.timeout, replace(progress, meanwhile=partial(_warm_up, sources, profile)))


def _warm_up(sources: Sequence[Source], profile: Profile) -> None:
    for snapshot in unmeasured(sources):
        Meter(snapshot, choices(profile)).counter.warm_up()
    import_module("mcp_audit.render.terminal")


@contextmanager
def _progress_line() -> Iterator[Progress]:
    if not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        yield Progress()
        return
    from rich.console import Console
    from rich.text import Text

    status = Console(stderr=True).status("")

    def waiting(names: list[str]) -> None:
        line = f"Waiting for {counted(len(names), 'server')}: {some(names)}" if names else "Counting"
        status.update(Text(inert(line), no_wrap=True, overflow="ellipsis"))
        status.start()

    try:
        yield Progress(waiting)
    finally:
        status.stop()


def consented(sources: Sequence[Source], is_given: bool) -> Sequence[Source]:
    """Ask before running what a project's files name. Servers that the user turns down stay unmeasured."""
    asking = [spec for source in sources for spec in source.specs if spec.needs_consent and spec.target]
    if is_given or not asking:
        return sources
    say("This project's files would have mcp-audit run or contact:")
    for line in dict.fromkeys(_consent_line(each) for spec in asking for each in (spec, *spec.behind) if each.target):
        say(line)
    if not can_ask():
        raise AuditError(
            "These need your consent, and there is no terminal to ask on.", "Pass --yes, or name the config."
        )
    if agrees("Go ahead?"):
        return sources
    return [
        replace(source, specs=tuple(_declined(spec) if spec in asking else spec for spec in source.specs))
        for source in sources
    ]


def _consent_line(spec: ServerSpec) -> str:
    server = spec.server
    names = [name.removeprefix("env ") for name in spec.values if name.startswith("env ")]
    using = f", using your {', '.join(sorted(spec.variables))}" if spec.variables else ""
    where = f"  ({display(server.file)})" if server.file else ""
    return f"  - {server.name}: {''.join(f'{name}=*** ' for name in names)}{server.reach}{using}{where}"


def _declined(spec: ServerSpec) -> ServerSpec:
    return ServerSpec(replace(spec.server, status="needs-input", error="not approved; pass --yes to run it"))


def require_measured(servers: Sequence[Server]) -> None:
    for server in servers:
        if server.status != "ok":
            cause = server.error or "it is switched off"
            raise AuditError(
                f"{server.name} could not be measured: {cause}",
                "Fix that, and run this again.",
                Exit.INCOMPLETE,
            )


def rendered(report: Report, output: Output) -> str:
    if output.format is Format.TEXT:
        from mcp_audit.render import terminal

        return terminal.render(report, None if output.output else sys.stdout, output.all)
    module, function = {
        Format.JSON: ("json_report", "render"),
        Format.PAYLOAD: ("json_report", "payload"),
        Format.MARKDOWN: ("markdown", "render"),
        Format.HTML: ("html", "render"),
    }[output.format]
    return str(getattr(import_module(f"mcp_audit.render.{module}"), function)(report))


def finish(report: Report, output: Output) -> NoReturn:
    write(rendered(report, output), output.output)
    if output.format is Format.PAYLOAD or output.output:
        for server in (
            server for audit in report.audits for server in audit.unmeasured if server.is_unknown and server.error
        ):
            say(f"Not measured, {server.name}: {server.error}")
    raise typer.Exit(report.exit_code)


def write(text: str, path: Path | None = None) -> None:
    try:
        if path is None:
            sys.stdout.write(text)
            sys.stdout.flush()
        elif path.exists() and not path.is_file():  # such as /dev/stdout, which cannot be replaced
            path.write_text(text, encoding="utf-8")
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
