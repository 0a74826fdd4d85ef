"""The snapshot file: what `--save` and baselines store, and how saved tool lists are read."""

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
    dig,
    mapping,
    string,
    tool_name,
)
from mcp_audit.text import readable_json

MARKER = "mcp-audit-snapshot"
VERSION = 1
_LEADING_KEYS = ("name", "description", "inputSchema")


def save(snapshots: Sequence[Snapshot], path: Path) -> None:
    clients = [_dump_client(snapshot) for snapshot in sorted(snapshots, key=lambda each: each.client)]
    write_atomically(path, readable_json({MARKER: VERSION, "clients": clients}).encode())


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
    return _without_blanks(
        name=server.name,
        transport=server.transport,
        status=server.status,
        options=dict(sorted(server.options.items())),
        filter=_dump_filter(server.filter),
        listing=dump_listing(server.listing) if server.status == "ok" else None,
        behind=_dump_servers(server.behind),
    )


def dump_listing(listing: Listing) -> Json:
    pages = [sorted(page, key=lambda tool: _order(tool_name(tool))) for page in listing.pages]
    return _without_blanks(
        protocol_version=listing.protocol_version,
        capabilities=dict(sorted(listing.capabilities.items())),
        lists_resources=listing.lists_resources,
        repeats_cursor=listing.repeats_cursor,
        instructions=listing.instructions,
        pages=[[_name_first(tool) for tool in page] for page in pages],
    )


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
    except (KeyError, TypeError, ValueError) as error:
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
    servers = tuple(map(_load_server, _field(entry, "servers", list)))
    return Snapshot(_typed(entry["client"], str), servers, settings)


def _load_server(entry: Json) -> Server:
    status = _one_of(entry["status"], get_args(Status))
    return Server(
        name=_typed(entry["name"], str),
        transport=_one_of(entry.get("transport"), (*get_args(Transport), None)),
        status=status,
        listing=load_listing(entry["listing"]) if status == "ok" else Listing(()),
        filter=_load_filter(_field(entry, "filter", dict)),
        options=_field(entry, "options", dict),
        behind=tuple(map(_load_server, _field(entry, "behind", list))),
        error=None if status in ("ok", "disabled") else "it was not measured when the snapshot was saved",
    )


def load_listing(entry: Json) -> Listing:
    return Listing(
        pages=tuple(checked_page(_typed(page, list)) for page in _typed(entry["pages"], list)),
        instructions=_field(entry, "instructions", str),
        capabilities=_field(entry, "capabilities", dict),
        protocol_version=_field(entry, "protocol_version", str) or None,
        lists_resources=_field(entry, "lists_resources", bool),
        repeats_cursor=_field(entry, "repeats_cursor", bool),
    )


def _load_filter(entry: Json) -> ToolFilter:
    return ToolFilter(
        include=frozenset(_field(entry, "include", list)) if "include" in entry else None,
        exclude=frozenset(_field(entry, "exclude", list)),
        prefix=_field(entry, "prefix", str),
        permissions=tuple(
            Permission(_typed(pattern, str), _one_of(action, get_args(Action)))
            for action, pattern in _field(entry, "permissions", list)
        ),
    )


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
        raise ValueError(f"it lists more than the limit of {limits.TOOLS:,} tools")
    if limits.nests_too_deep(tools):
        raise ValueError(f"a tool nests deeper than the limit of {limits.NESTING} levels")
    return tuple(map(mapping, tools))


def load_tool_list(document: Any, path: Path) -> Server | None:
    """A bare array, `{"tools": [...]}` or a JSON-RPC reply, as a server named after the file."""
    body = {"tools": document} if isinstance(document, list) else dig(document, "result") or document
    if not isinstance(dig(body, "tools"), list):
        return None
    try:
        page = checked_page([_from_api_shape(tool) for tool in body["tools"]])
    except ValueError as error:
        raise AuditError(f"Cannot use {path}: {error}.", "Check that it is a tool list.") from error
    listing = Listing(
        pages=(page,),
        instructions=string(body.get("instructions")),
        capabilities=mapping(body.get("capabilities")),
        protocol_version=string(body.get("protocolVersion")) or None,
        lists_resources=bool(body.get("resources")),
    )
    if body.get("nextCursor") is not None:
        error_text = "the file holds one page of a longer list; save all pages in one `tools` array"
        return Server(path.stem, status="failed", error=error_text, file=path)
    return Server(path.stem, listing=listing, file=path)


def _from_api_shape(tool: Any) -> Any:
    """The Python SDK's `model_dump()` and the providers' APIs name the schema differently."""
    tool = dig(tool, "function") or tool
    for key in ("input_schema", "parameters"):
        if key in mapping(tool) and "inputSchema" not in tool:
            return {("inputSchema" if name == key else name): value for name, value in tool.items()}
    return tool
