"""Which servers must stay in the client's config, and why."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from mcp_audit.config import plugins
from mcp_audit.config.dialects import CLAUDE_CODE, Dialect
from mcp_audit.config.discovery import declared_entries
from mcp_audit.config.entries import Entry
from mcp_audit.config.loading import Source
from mcp_audit.config.machine import Machine, is_same_place
from mcp_audit.files import display
from mcp_audit.model import Json, Server, ServerSpec, dig, mapping, sequence
from mcp_audit.remedies.fixed_rules import fixed_rules, place_of_rule_on

_INPUTS = ("${input:", "${command:", "${config:", "${user_config.", "${{ inputs.")
_PLUGIN_FOLDERS = ("${CLAUDE_PLUGIN_", "${extensionPath")


def reasons_to_stay(config: Path, source: Source, servers: Mapping[str, Server], machine: Machine) -> dict[str, str]:
    dialect, root = source.dialect, source.root
    assert dialect is not None and root is not None
    document = machine.load(config)
    rules = fixed_rules(dialect, config, root, machine)
    entries = _entries_in_sight(dialect, document, root, machine)

    def reason(spec: ServerSpec) -> str | None:
        server = servers[spec.server.name]
        if own := _own_reason(spec, server, dialect):
            return own
        if spec.entry != _written(document, spec.entry_path):
            return "part of its entry is in another file"
        if rival := next((entry for entry in entries if _is_rival(entry, spec, config)), None):
            return f"{display(rival.file)} has another entry of that name, which would take its place"
        place = place_of_rule_on(server, rules)
        return place and f"{place} has a rule for it, which the proxy cannot apply"

    reasons = {spec.server.name: found for spec in source.specs if (found := reason(spec))}
    movable = [spec for spec in source.specs if spec.server.name not in reasons]
    elsewhere = [spec.server.name for spec in movable if spec.entry_path[:-1] != movable[0].entry_path[:-1]]
    return reasons | dict.fromkeys(elsewhere, "it is declared in another scope")


def _own_reason(spec: ServerSpec, server: Server, dialect: Dialect) -> str | None:
    if server.status == "disabled":
        return "it is switched off"
    try:
        text = json.dumps(spec.entry)
    except TypeError:
        return "its entry holds a date or other value that JSON lacks; put that in quotes"
    if any(mark in text for mark in _INPUTS):
        return "it needs an input that only the client can supply"
    if server.name.startswith(plugins.PREFIX) or any(mark in text for mark in _PLUGIN_FOLDERS):
        return "it belongs to a plugin"
    if server.status == "needs-auth" or any(spec.entry.get(key) for key in ("oauth", "auth", "scopes")):
        return "it uses the client's own sign-in"
    if server.status != "ok":
        return f"it could not be measured ({server.error})"
    if server.options.get("alwaysLoad") is True or server.options.get("deferTools") == "never":
        return "you chose to keep it loaded"
    if spec.entry.get("sandboxEnabled"):
        return "it runs in the client's sandbox"
    if dialect is CLAUDE_CODE and spec.in_project and _limits_copilot(spec.entry):
        return "its entry has switches for Copilot CLI, which also reads this file"
    return None


def _limits_copilot(entry: Json) -> bool:
    return bool(entry.get("disabled") or entry.get("excludeTools") or entry.get("tools", "*") not in ("*", ["*"]))


def _entries_in_sight(dialect: Dialect, document: Json, root: Path, machine: Machine) -> list[Entry]:
    """Codex lists the projects that it has seen, and any of them may amend an entry."""
    known = mapping(document.get("projects")) if dialect.merges else {}
    return [
        entry
        for folder in (root, *map(Path, known))
        for entry in declared_entries(dialect, replace(machine, cwd=folder))
    ]


def _is_rival(entry: Entry, spec: ServerSpec, config: Path) -> bool:
    return entry.name == spec.server.name and not (entry.path == spec.entry_path and is_same_place(entry.file, config))


def _written(document: Json, keys: tuple[str, ...]) -> Json:
    servers = dig(document, *keys[:-1])
    listed = (each for each in sequence(servers) if dig(each, "name") == keys[-1])
    return mapping(next(listed, dig(servers, keys[-1])))
