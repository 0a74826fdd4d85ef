"""From an entry to a ServerSpec: its state, its tool filter and its target."""

from dataclasses import replace

from mcp_audit.config.dialects import CLAUDE_CODE, Dialect
from mcp_audit.config.entries import Entry
from mcp_audit.config.machine import Machine
from mcp_audit.config.policy import Policy
from mcp_audit.config.targets import TargetReader, UnusableEntryError, flattened, transport_of
from mcp_audit.config.variables import Expander, input_variable
from mcp_audit.model import (
    Endpoint,
    Json,
    Launch,
    Permission,
    Server,
    ServerSpec,
    ToolFilter,
    Transport,
    dig,
    is_option_value,
    mapping,
    scalar,
    sequence,
    string,
)
from mcp_audit.redact import Redactor
from mcp_audit.text import identifier

# An entry's keys that change what some client sends.
_OPTIONS = ("alwaysLoad", "deferTools", "omit_tools_from", "tool_input_schema_max_bytes")


def spec_of(entry: Entry, dialect: Dialect, policy: Policy, machine: Machine) -> ServerSpec:
    raw = mapping(entry.raw)
    is_off = policy.is_off(entry) or any(_is(raw.get(key), value) for key, value in dialect.off)
    server = Server(
        entry.name,
        status="listed",
        filter=_filter(raw, dialect),
        options={key: raw[key] for key in _OPTIONS if is_option_value(raw.get(key))} | policy.options(entry.name),
        file=entry.file,
    )
    spec = ServerSpec(
        server,
        in_project=entry.in_project,
        is_for_one_project=entry.is_for_one_project,
        entry=raw,
        entry_path=entry.path,
    )
    try:
        server = replace(server, transport=transport_of(flattened(entry.raw), dialect))
        spec = _with_target(replace(spec, server=server), entry, dialect, policy, machine)
    except UnusableEntryError as error:
        spec = replace(spec, server=replace(server, status="failed", error=str(error)))
    if is_off:
        return replace(spec, server=replace(spec.server, status="disabled", error=None), target=None)
    return spec


def with_permissions(server: Server, policy: Policy) -> Server:
    if not (rules := policy.permissions_for(server.name)):
        return server
    return replace(server, filter=replace(server.filter, prefix=policy.prefix(server.name), permissions=rules))


def _expander(entry: Entry, dialect: Dialect, policy: Policy, machine: Machine) -> Expander:
    return Expander(
        entry.syntax or dialect.syntax,
        machine,
        {**machine.env, **policy.env, **policy.folders},
        entry.root,
        (entry.file, *entry.amends),
        {**policy.folders, **entry.folders},
        {**policy.secrets, **entry.input_defaults},
    )


def _with_target(spec: ServerSpec, entry: Entry, dialect: Dialect, policy: Policy, machine: Machine) -> ServerSpec:
    raw, transport = flattened(entry.raw), spec.server.transport
    if dialect is CLAUDE_CODE and transport != "stdio" and "type" not in raw:
        raise UnusableEntryError('Claude Code skips an entry with a url and no type; add "type": "http"')
    for keys, remedy in dialect.refuses.items():
        if all(key in raw for key in keys):
            raise UnusableEntryError(f"its client refuses an entry with {' and '.join(keys)}; {remedy}")
    expander, concealer = (_expander(entry, dialect, policy, machine) for _ in range(2))
    concealer.conceals = True
    target, shown = (_target(TargetReader(raw, dialect, each), transport) for each in (expander, concealer))
    spec = replace(
        spec,
        target=target,
        values={f"env {name}": value for name, value in policy.env.items()} | expander.values,
        variables=frozenset(expander.referenced),
        startup_seconds=_startup_seconds(raw),
    )
    reach, unset = Redactor(spec).reach(shown), (*sorted(expander.unset), *sorted(expander.foreign))
    server = replace(spec.server, reach=reach, unset_variables=unset)
    if lacking := _lacking(expander):
        return replace(spec, server=replace(server, status="needs-input", error=lacking), target=None)
    return replace(spec, server=server)


def _target(reader: TargetReader, transport: Transport | None) -> Launch | Endpoint:
    return reader.launch() if transport == "stdio" else reader.endpoint(is_sse=transport == "sse")


def _lacking(expander: Expander) -> str | None:
    if names := sorted(expander.missing_inputs):
        flags = " ".join(f"--input {name}=VALUE" for name in names)
        return f"pass {flags}, or set {' and '.join(map(input_variable, names))}"
    if names := sorted(expander.essential & expander.foreign):
        return f"this client does not expand {' or '.join(names)}; write the value in its place"
    return f"set {' and '.join(sorted(expander.essential))}" if expander.essential else None


def _is(value: object, expected: bool) -> bool:
    return (scalar(value) or "").lower() == scalar(expected)


def _startup_seconds(raw: Json) -> float | None:
    for key, unit in (("startup_timeout_sec", 1), ("startup_timeout_ms", 1000)):
        if isinstance(raw.get(key), int | float) and 0 < raw[key] < 3600 * unit:
            return float(raw[key] / unit)
    return None


def _filter(raw: Json, dialect: Dialect) -> ToolFilter:
    include = next((_tool_names(raw[key]) for key in dialect.include if isinstance(raw.get(key), list | str)), None)
    # For Goose alone, an empty list means every tool.
    if include is not None and (
        ("*" in include and dialect.includes_by_star) or (not include and dialect.client == "goose")
    ):
        include = None
    exclude = frozenset(name for key in dialect.exclude for name in _tool_names(raw.get(key)))
    approved = [name for key in dialect.approved for name in sorted(_tool_names(raw.get(key)))]
    rules = [Permission(name if name == "*" else identifier(name), "allow") for name in approved]
    if dialect.client == "codex":
        rules += [Permission("*", "ask")] if raw.get("default_tools_approval_mode") == "prompt" else []
        modes = {str(name): dig(table, "approval_mode") for name, table in mapping(raw.get("tools")).items()}
        rules += [Permission(identifier(name), "allow" if mode == "approve" else "ask") for name, mode in modes.items()]
    return ToolFilter(include, exclude, permissions=tuple(rules))


def _tool_names(value: object) -> frozenset[str]:
    """Gemini CLI allows `name(...)`."""
    names = string(value).split(",") if isinstance(value, str) else map(string, sequence(value))
    return frozenset(name.partition("(")[0].strip() for name in names) - {""}
