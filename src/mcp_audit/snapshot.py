"""The snapshot file: what `--save` and baselines store."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

from mcp_audit import limits
from mcp_audit.errors import AuditError
from mcp_audit.files import write_atomically
from mcp_audit.model import (
    Action,
    ClientSettings,
    Json,
    Listing,
    Permission,
    Server,
    Snapshot,
    Status,
    ToolFilter,
    Transport,
    is_option_value,
    mapping,
    tool_name,
)
from mcp_audit.text import readable_json_bytes

MARKER = "mcp-audit-snapshot"
VERSION = 1
_TOO_MANY_TOOLS = f"it lists more than the limit of {limits.TOOLS:,} tools"
_LEADING_KEYS = ("name", "description", "inputSchema")


def save(snapshots: Sequence[Snapshot], path: Path) -> None:
    clients = [_dump_client(snapshot) for snapshot in sorted(snapshots, key=lambda each: each.client)]
    write_atomically(path, readable_json_bytes({MARKER: VERSION, "clients": clients}))


def _dump_client(snapshot: Snapshot) -> Json:
    settings = snapshot.settings
    return _without_blanks(
        client=snapshot.client,
        version=settings.version,
        model=settings.model,
        settings=dict(sorted(settings.values.items())),
        servers=_dump_servers(snapshot.servers),
    )


def _dump_servers(servers: Sequence[Server]) -> list[Json]:
    return [_dump_server(server) for server in sorted(servers, key=lambda each: _order(each.name))]


def _dump_server(server: Server) -> Json:
    return {"name": server.name} | _without_blanks(
        transport=server.transport,
        status=server.status,
        options=dict(sorted(server.options.items())),
        filter=_dump_filter(server.filter),
        listing=dump_listing(server.listing) if server.status == "ok" else None,
        behind=_dump_servers(server.behind),
    )


def dump_listing(listing: Listing) -> Json:
    pages = [sorted(page, key=lambda tool: _order(tool_name(tool))) for page in listing.pages]
    about = _without_blanks(
        protocol_version=listing.protocol_version,
        capabilities=dict(sorted(listing.capabilities.items())),
        lists_resources=listing.lists_resources,
        repeats_cursor=listing.repeats_cursor,
        instructions=listing.instructions,
    )
    return about | {"pages": [[_name_first(tool) for tool in page] for page in pages]}


def _dump_filter(choices: ToolFilter) -> Json:
    dumped = _without_blanks(exclude=sorted(choices.exclude))
    if choices.include is not None:
        dumped["include"] = sorted(choices.include)
    if any(rule.action == "deny" for rule in choices.permissions):
        dumped["prefix"] = choices.prefix
        dumped["permissions"] = [[rule.action, rule.pattern] for rule in choices.permissions]
    return dumped


def _order(name: str) -> str:
    # Names that a client could merge tie, and so keep their order: it decides which one survives.
    return re.sub(r"[^A-Za-z0-9]", "_", name)


def _name_first(tool: Json) -> Json:
    return {key: tool[key] for key in (*_LEADING_KEYS, *sorted(tool)) if key in tool}


def _without_blanks(**fields: Any) -> Json:
    return {key: value for key, value in fields.items() if value}


def is_snapshot(document: Any) -> bool:
    return MARKER in mapping(document)


def load(document: Json, path: Path) -> list[Snapshot]:
    version = document[MARKER]
    if type(version) is int and version > VERSION:
        raise AuditError(
            f"{path} is in snapshot format {version}; this mcp-audit reads up to {VERSION}.",
            "Upgrade mcp-audit.",
        )
    try:
        _one_of(version, (VERSION,))
        return [_load_client(entry) for entry in _typed(document["clients"], list)]
    except (KeyError, TypeError, ValueError, RecursionError) as error:
        problem = f"{error} is missing" if isinstance(error, KeyError) else error
        raise AuditError(
            f"{path} is a damaged snapshot: {problem}.",
            "Restore it from version control, or write it again with --save or --update-baseline.",
        ) from error


def _load_client(entry: Json) -> Snapshot:
    settings = ClientSettings(
        version=_field(entry, "version", str) or None,
        model=_field(entry, "model", str) or None,
        values={key: _typed(value, str) for key, value in _field(entry, "settings", dict).items()},
    )
    return Snapshot(_typed(entry["client"], str), _load_servers(_field(entry, "servers", list)), settings)


def _load_servers(entries: list[Any]) -> tuple[Server, ...]:
    if len(entries) > limits.SERVERS:
        raise ValueError(f"it holds more than the limit of {limits.SERVERS:,} servers")
    servers = tuple(_load_server(_typed(entry, dict)) for entry in entries)
    if len({server.name for server in servers}) < len(servers):
        raise ValueError("two servers have one name")
    return servers


def _load_server(entry: Json) -> Server:
    status = _one_of(entry["status"], get_args(Status))
    return Server(
        name=_typed(entry["name"], str),
        transport=_one_of(entry.get("transport"), (*get_args(Transport), None)),
        status=status,
        listing=load_listing(entry["listing"]) if status == "ok" else Listing(()),
        filter=_load_filter(_field(entry, "filter", dict)),
        options=_load_options(_field(entry, "options", dict)),
        behind=_load_servers(_field(entry, "behind", list)),
        error=None if status in ("ok", "disabled") else "it was not measured when the snapshot was saved",
    )


def _load_options(options: Json) -> Json:
    if not all(map(is_option_value, options.values())) or not isinstance(options.get("keep", []), list):
        raise ValueError("a server's options are not valid")
    return options


def load_listing(entry: Json) -> Listing:
    pages = [_typed(page, list) for page in _typed(_typed(entry, dict)["pages"], list)]
    if limits.nests_too_deep(_field(entry, "capabilities", dict)):
        raise ValueError(f"it nests deeper than the limit of {limits.NESTING} levels")
    if sum(map(len, pages)) > limits.TOOLS:
        raise ValueError(_TOO_MANY_TOOLS)
    return Listing(
        pages=tuple(map(checked_page, pages)),
        instructions=_field(entry, "instructions", str),
        capabilities=_field(entry, "capabilities", dict),
        protocol_version=_field(entry, "protocol_version", str) or None,
        lists_resources=_field(entry, "lists_resources", bool),
        repeats_cursor=_field(entry, "repeats_cursor", bool),
    )


def _load_filter(entry: Json) -> ToolFilter:
    return ToolFilter(
        include=_names(entry, "include") if "include" in entry else None,
        exclude=_names(entry, "exclude"),
        prefix=_field(entry, "prefix", str),
        permissions=tuple(
            Permission(_typed(pattern, str), _one_of(action, get_args(Action)))
            for action, pattern in _field(entry, "permissions", list)
        ),
    )


def _names(entry: Json, key: str) -> frozenset[str]:
    return frozenset(_typed(name, str) for name in _field(entry, key, list))


def _field(entry: Any, key: str, kind: type) -> Any:
    return _typed(_typed(entry, dict).get(key, kind()), kind)


def _typed(value: Any, kind: type) -> Any:
    if not isinstance(value, kind):
        raise TypeError(f"found {type(value).__name__} where {kind.__name__} belongs")
    return value


def _one_of(value: Any, allowed: tuple[Any, ...]) -> Any:
    if value not in allowed:
        raise ValueError(f"{value!r:.40} is not a known value")
    return value


def checked_page(tools: list[Any]) -> tuple[Json, ...]:
    """Tools that the rest of the program can walk. One that is not an object becomes a nameless one."""
    if len(tools) > limits.TOOLS:
        raise ValueError(_TOO_MANY_TOOLS)
    if limits.nests_too_deep(tools):
        raise ValueError(f"a tool nests deeper than the limit of {limits.NESTING} levels")
    return tuple(map(mapping, tools))
