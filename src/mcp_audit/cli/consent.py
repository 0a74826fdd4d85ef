"""Asking the user before running what a project's files name."""

import sys
from collections.abc import Sequence
from dataclasses import replace

from mcp_audit.cli.writing import say
from mcp_audit.config.loading import Source
from mcp_audit.errors import AuditError
from mcp_audit.files import display
from mcp_audit.model import ServerSpec


def can_ask() -> bool:
    return bool(sys.stdin) and sys.stdin.isatty()


def agrees(question: str) -> bool:
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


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
