"""Measuring, with the user's consent and a progress line."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from importlib import import_module

from mcp_audit.cli.consent import consented
from mcp_audit.cli.options import Connecting
from mcp_audit.cli.plan import choices
from mcp_audit.config.loading import Source
from mcp_audit.cost import Meter
from mcp_audit.errors import AuditError, Exit
from mcp_audit.measure import Progress, measure, relisted, unmeasured
from mcp_audit.model import Server, Snapshot
from mcp_audit.settings import Profile
from mcp_audit.text import counted, inert, some


def measured(sources: Sequence[Source], profile: Profile, connecting: Connecting) -> list[Snapshot]:
    sources = consented(sources, connecting.yes)
    with _progress_line() as progress:
        return measure(sources, profile.timeout, replace(progress, meanwhile=partial(_warm_up, sources, profile)))


def as_listed_to_each(views: Sequence[Snapshot], source: Source, profile: Profile) -> list[Snapshot]:
    with _progress_line() as progress:
        return list(relisted(views, source, profile.timeout, progress))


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


def require_measured(servers: Sequence[Server]) -> None:
    for server in servers:
        if server.status != "ok":
            cause = server.error or "it is switched off"
            raise AuditError(
                f"{server.name} could not be measured: {cause}",
                "Fix that, and run this again.",
                Exit.INCOMPLETE,
            )
