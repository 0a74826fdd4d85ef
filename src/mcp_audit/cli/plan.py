"""From the command line and the settings file to what gets measured."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import reduce
from pathlib import Path

from mcp_audit import sources
from mcp_audit.cli.options import Connecting, Counting, SingleServer
from mcp_audit.cli.writing import say
from mcp_audit.clients import CLIENTS
from mcp_audit.clients.base import Mode
from mcp_audit.config.discovery import discover
from mcp_audit.config.loading import Source
from mcp_audit.config.machine import Machine
from mcp_audit.config.recognition import is_user_file
from mcp_audit.cost import Choices
from mcp_audit.errors import AuditError
from mcp_audit.model import ClientSettings, Server, Snapshot
from mcp_audit.settings import ALL_CLIENTS, Profile, Settings, client_id, find_settings, read_settings


def this_machine(connecting: Connecting, is_personal: bool = True) -> Machine:
    if not all("=" in pair for pair in connecting.input or ()):
        raise AuditError("--input needs an id and a value.", "Write it as --input ID=VALUE.")
    inputs = dict(pair.split("=", 1) for pair in connecting.input or ())
    try:
        return Machine(is_personal=is_personal, inputs=inputs)
    except FileNotFoundError as error:
        raise AuditError("The current folder no longer exists.", "Change to another folder.") from error


def settings_of(config: Path | None, machine: Machine) -> Settings | None:
    path = sources.absolute(config, machine) if config else find_settings(machine)
    return read_settings(path, machine) if path else None


def overridden(profile: Profile, counting: Counting, connecting: Connecting) -> Profile:
    """Flags beat the settings file."""
    client = client_id(counting.client) if counting.client else profile.client
    # A version belongs to the client that it was pinned for.
    version = counting.client_version or (profile.client_version if profile.client in (None, client) else None)
    if version and not re.match(r"v?\d+\.\d+", version):
        raise AuditError(f"{version} is not a client version.", "Write it as 2.1.358.")
    return replace(
        profile,
        client=client,
        client_version=version,
        model=counting.model or profile.model,
        mode=Mode.parse(counting.mode) if counting.mode else profile.mode,
        context_window=counting.context_window or profile.context_window,
        timeout=connecting.timeout or profile.timeout,
    )


def from_flags(counting: Counting, connecting: Connecting, machine: Machine) -> Profile:
    return overridden(Profile(machine.cwd), counting, connecting)


def since(text: str | None) -> datetime | None:
    try:
        if span := re.fullmatch(r"([0-9]{1,4}) ?([hdw])(?:ours?|ays?|eeks?)?", text or ""):
            return datetime.now(UTC) - timedelta(hours=int(span[1]) * {"h": 1, "w": 168}.get(span[2], 24))
        return None if text is None else datetime.fromisoformat(text).astimezone(UTC)
    except (ValueError, OverflowError, OSError) as error:
        raise AuditError(
            f"--since cannot read {text}.", "Give a date such as 2027-01-31, or a span such as 30d."
        ) from error


def choices(profile: Profile) -> Choices:
    return Choices(profile.model, profile.mode, profile.context_window, profile.client_version)


def names_sources(names: Sequence[str] | None, single: SingleServer) -> bool:
    return bool(names) or single.stdio is not None or single.url is not None


def resolve(
    profile: Profile, machine: Machine, names: Sequence[str] | None, single: SingleServer | None = None
) -> list[Source]:
    """One source per client: those named, else the profile's, else those found."""
    single = single or SingleServer()
    client = None if profile.client == ALL_CLIENTS else profile.client
    if names_sources(names, single):
        found = _read(names or (), single, client, machine)
    elif profile.has_sources:
        listed = SingleServer(profile.stdio, profile.url, single.header)
        found = _read(profile.sources, listed, client, replace(machine, cwd=profile.folder))
        found = [_unnamed(source, machine) for source in found]
    else:
        found = discover(machine, client)
    if profile.client == ALL_CLIENTS:
        return found and [reduce(sources.combined, found)]
    return sources.one_per_client(sources.for_client(source, client, machine) for source in found)


def _read(names: Sequence[str], single: SingleServer, client: str | None, machine: Machine) -> list[Source]:
    found = [source for name in names for source in sources.read_source(name, machine, client)]
    for source in found:
        if source.dialect and not source.specs:
            say(
                f'{source.labels[0]} has no servers under "{".".join(source.dialect.maps[0])}", where its client looks.'
            )
    if single.stdio is not None:
        found.append(sources.command_source(single.stdio, machine))
    if single.url is not None:
        found.append(sources.url_source(single.url, single.header or (), machine))
    return found


def _unnamed(source: Source, machine: Machine) -> Source:
    """What the settings file lists needs consent, unless it is the user's own config."""

    def is_own(file: Path | None) -> bool:
        return bool(file and source.dialect and is_user_file(file, source.dialect, machine))

    specs = (spec if is_own(spec.server.file) else replace(spec, needs_consent=True) for spec in source.specs)
    return replace(source, specs=tuple(specs))


def one_source(name: str, profile: Profile, machine: Machine) -> Source:
    found = resolve(profile, machine, [name])
    if len(found) != 1 or profile.client == ALL_CLIENTS:
        clients = ", ".join(source.client for source in found)
        raise AuditError("This command works on one client at a time.", f"Choose one with --client: {clients}.")
    return found[0]


def views(snapshots: Sequence[Snapshot], profile: Profile) -> list[Snapshot]:
    """For `--client all`, the same servers under every client's defaults."""
    if profile.client != ALL_CLIENTS:
        return list(snapshots)
    return [replace(each, client=client, settings=ClientSettings()) for each in snapshots for client in CLIENTS]


def split_subject(subject: str, servers: Sequence[Server]) -> tuple[str, str | None]:
    """`SERVER[/TOOL]`, where either name may hold a slash."""
    for server in sorted(servers, key=lambda each: -len(each.name)):
        if subject == server.name:
            return subject, None
        if subject.startswith(f"{server.name}/"):
            return server.name, subject.removeprefix(f"{server.name}/")
    raise unknown("server", subject.partition("/")[0], [server.name for server in servers])


def only_server(source: Source, name: str) -> Source:
    return replace(source, specs=tuple(spec for spec in source.specs if spec.server.name == name))


def unknown(noun: str, name: str, known: Sequence[str]) -> AuditError:
    from difflib import get_close_matches

    close = get_close_matches(name, known, n=1)
    listing = ", ".join(known[:20]) + (", …" if len(known) > 20 else "") or "none"
    return AuditError(
        f"There is no {noun} named {name}.",
        f"Did you mean {close[0]}?" if close else f"Its {noun}s: {listing}.",
    )
