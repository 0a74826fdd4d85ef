"""What the command line names, as sources: configs, snapshots, saved tool lists, commands and URLs."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from mcp_audit import snapshot
from mcp_audit.config import dialects, proxied, recognition
from mcp_audit.config.entries import Entry
from mcp_audit.config.loading import Source, policy_of, read_config, read_installed_plugin, source_of
from mcp_audit.config.machine import Machine
from mcp_audit.config.policy import Policy
from mcp_audit.config.served import read_proxied
from mcp_audit.config.specs import with_permissions
from mcp_audit.config.targets import UnusableEntryError, split_command
from mcp_audit.config.tool_lists import read_tool_list
from mcp_audit.config.variables import Syntax
from mcp_audit.errors import AuditError
from mcp_audit.files import display
from mcp_audit.model import Json, ServerSpec, Snapshot, dig

SINGLE_SERVER = "server"
_SHELL_OPERATORS = frozenset({"&&", "||", "|"})


def absolute(name: str | Path, machine: Machine) -> Path:
    return Path(os.path.normpath(machine.cwd / os.path.expanduser(name)))  # noqa: PTH111 (pathlib raises on ~stranger)


def read_source(name: str | Path, machine: Machine, client: str | None = None) -> list[Source]:
    """Several only for a snapshot of several clients. `client` picks one of those."""
    path = absolute(name, machine)
    document = machine.load(path)
    if snapshot.is_snapshot(document):
        saved = entries_for(snapshot.load(document, path), client, path) or [Snapshot("api", ())]
        return [_saved(each, path) for each in saved]
    if proxied.is_proxied_file(document):
        return [read_proxied(path, machine)]
    if plugin := read_installed_plugin(path, machine):
        return [plugin]
    if placed := recognition.by_path(path, machine, client):
        return [read_config(path, *placed, machine)]
    if not _has_servers(document) and (server := read_tool_list(document, path)):
        return [Source("api", (ServerSpec(server),), labels=(display(path),))]
    if dialect := recognition.by_shape(document):
        return [read_config(path, dialect, None, machine)]
    raise AuditError(
        f"{path} is {'empty' if document == {} else 'not a client config, a snapshot or a tool list'}.",
        'A config has a key such as "mcpServers"; a tool list is {"tools": [...]}.',
    )


def entries_for(saved: list[Snapshot], client: str | None, path: Path) -> list[Snapshot]:
    matching = [each for each in saved if each.client == client]
    if client and not matching and len(saved) > 1:
        held = ", ".join(each.client for each in saved)
        raise AuditError(
            f"{path} holds several clients, and {client} is not one.", f"Use --client with one of: {held}."
        )
    return matching or saved


def _has_servers(document: Any) -> bool:
    return any(dig(document, key) is not None for key in ("mcpServers", "mcp_servers", "mcp"))


def _saved(saved: Snapshot, path: Path) -> Source:
    return Source(saved.client, tuple(map(ServerSpec, saved.servers)), saved.settings, (display(path),))


def command_source(line: str, machine: Machine) -> Source:
    try:
        command, *args = split_command(line, machine.platform)
    except (UnusableEntryError, ValueError) as error:
        raise AuditError("--stdio needs a command, with its quotes closed.", 'Try --stdio "node server.js".') from error
    if re.match(r"\w+=", command) or _SHELL_OPERATORS.intersection(args):
        raise AuditError(
            "--stdio runs one program, with no shell.", """Try --stdio "sh -c 'cd app && X=1 node s.js'"."""
        )
    command, *args = (os.path.expanduser(word) for word in (command, *args))  # noqa: PTH111
    return _single({"command": [command], "args": args}, machine)


def url_source(url: str, headers: Sequence[str], machine: Machine) -> Source:
    if not re.match(r"https?://[^/]", url, re.IGNORECASE):
        raise AuditError("--url needs an http or https URL.", "Try --url https://HOST/mcp.")
    if not all(re.match(r"\s*[\w-]+\s*:", header) for header in headers):
        raise AuditError("--header needs a name and a value.", 'Write it as --header "Name: value".')
    pairs = (header.split(":", 1) for header in headers)
    entry = {"url": url, "headers": {name.strip(): value for name, value in pairs}}
    return _single(entry, machine)


def _single(raw: Json, machine: Machine) -> Source:
    root = machine.cwd
    # The shell has expanded the variables already.
    dialect = replace(dialects.GENERIC, syntax=Syntax.NONE, splits_command=False)
    source = source_of([Entry(SINGLE_SERVER, raw, root, (), root, False)], dialect, Policy(), machine, root)
    spec = replace(source.specs[0], server=replace(source.specs[0].server, file=None))
    return Source("api", (spec,), labels=(spec.server.reach,), root=root)


def for_client(source: Source, client: str | None, machine: Machine) -> Source:
    """The same servers under another client's settings."""
    if client is None or client == source.client:
        return source
    rules = policy_of(client, machine, source.root or machine.cwd)
    specs = tuple(replace(spec, server=with_permissions(spec.server, rules)) for spec in source.specs)
    return replace(source, client=client, specs=specs, settings=rules.settings)


def one_per_client(sources: Iterable[Source]) -> list[Source]:
    merged: dict[str, Source] = {}
    for source in sources:
        merged[source.client] = combined(merged[source.client], source) if source.client in merged else source
    return list(merged.values())


def combined(first: Source, second: Source) -> Source:
    """The servers of both. Where two different ones have one name, the second gets a number."""
    specs = {spec.server.name: spec for spec in first.specs}
    dialect = first.dialect if first.dialect is second.dialect else None
    for spec in second.specs:
        name = spec.server.name
        if (rival := specs.get(name)) is None:
            specs[name] = spec
        elif dialect and rival.in_project != spec.in_project:  # two scopes of one client
            specs[name] = spec if spec.in_project else rival
        elif _is_same(rival, spec) and not (dialect and rival.target != spec.target):
            specs[name] = spec if spec.target and not rival.target else rival
        else:
            name = next(numbered for number in count(2) if (numbered := f"{name}-{number}") not in specs)
            specs[name] = replace(spec, server=replace(spec.server, name=name))
    return replace(first, specs=tuple(specs.values()), labels=tuple(dict.fromkeys(first.labels + second.labels)))


def _is_same(one: ServerSpec, other: ServerSpec) -> bool:
    return (one.server.reach, one.server.listing) == (other.server.reach, other.server.listing)
