"""The file beside a client's config that holds the servers which `proxy --install` moved out of it."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from mcp_audit.config.entries import Entry, entries_at
from mcp_audit.config.machine import Machine
from mcp_audit.errors import AuditError
from mcp_audit.model import Json, Launch, ServerSpec, mapping

MARKER = "mcp-audit-proxy"
VERSION = 1
SUFFIX = ".proxied"


def file_beside(config: Path) -> Path:
    return config.with_name(config.name + SUFFIX)


def is_proxied_file(document: Any) -> bool:
    return MARKER in mapping(document)


def config_of(path: Path) -> Path:
    return path.with_name(path.name.removesuffix(SUFFIX))


def read(path: Path, machine: Machine) -> Json:
    document = machine.optional(path)
    if not is_proxied_file(document):
        raise AuditError(f"{path} is not a file of proxied servers.", "Restore it from its backup.")
    if document[MARKER] != VERSION:
        raise AuditError(f"{path} is in a format that this mcp-audit does not read.", "Upgrade mcp-audit.")
    return document


def proxy_arguments(spec: ServerSpec) -> tuple[str, ...] | None:
    """What follows `mcp-audit proxy`, if that is what this server runs."""
    if not isinstance(spec.target, Launch) or "proxy" not in spec.target.args:
        return None
    words = (spec.target.command, *spec.target.args)
    at = words.index("proxy", 1)
    return words[at + 1 :] if re.search(r"(^|[\\/])mcp[-_]audit(\.exe)?$", words[at - 1]) else None


def entries_behind(spec: ServerSpec, proxy: Entry, machine: Machine) -> list[Entry]:
    for argument in proxy_arguments(spec) or ():
        if argument.endswith(SUFFIX) and machine.exists(path := proxy.root / argument):
            return entries_in(path, proxy, machine)
    return []


def entries_in(path: Path, template: Entry, machine: Machine) -> list[Entry]:
    return list(entries_at(read(path, machine), ("servers",), replace(template, file=path)))
