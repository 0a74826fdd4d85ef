"""The proxy's entry in each client's config, and the rules that follow its tools to their new names."""

import sys
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from mcp_audit.clients.claude_code import tool_prefix
from mcp_audit.config import claude_code
from mcp_audit.config.dialects import Dialect
from mcp_audit.config.machine import Machine
from mcp_audit.config.policy import names
from mcp_audit.config.variables import Syntax
from mcp_audit.edit import Append, Remove, Set
from mcp_audit.model import Json, Permission, ServerSpec, dig, mapping, tool_name
from mcp_audit.remedies.proposal import Placed
from mcp_audit.remedies.switches import OPENCODE_PERMISSION_MAP
from mcp_audit.shrink.facade import Door, Route
from mcp_audit.text import compact_json, identifier


def entry(
    name: str, dialect: Dialect, moving: Sequence[ServerSpec], routes: Sequence[Route], arguments: Sequence[str]
) -> Json:
    # A desktop client's PATH rarely holds our script. -P keeps the project's folder off the import path.
    command, args = sys.executable, ["-P", "-m", "mcp_audit", "proxy", *arguments]
    shapes: dict[str, Json] = {
        "opencode": {"type": "local", "command": [command, *args]},
        "goose": {"name": name, "type": "stdio", "enabled": True, "cmd": command, "args": args},
        "copilot-cli": {"type": "local", "command": command, "args": args, "tools": ["*"]},
        "vscode": {"type": "stdio", "command": command, "args": args},
    }
    launch = shapes.get(dialect.client, {"command": command, "args": args})
    # Codex waits at its start only for servers that are required.
    required = {"required": True} if any(spec.entry.get("required") is True for spec in moving) else {}
    return launch | required | _variables(dialect, moving) | _approvals(dialect, moving, routes)


def _variables(dialect: Dialect, moving: Sequence[ServerSpec]) -> Json:
    """The variables that the moved servers refer to, for a client that would not hand them to the proxy."""
    needed = sorted({name for spec in moving for name in spec.variables})
    if dialect.inherits:
        needed = [name for name in needed if not dialect.inherits.fullmatch(name)]
    if not needed:
        return {}
    if dialect.client in ("codex", "goose"):
        return {"env_vars" if dialect.client == "codex" else "env_keys": needed}
    if dialect.inherits:
        written = compact_json([spec.entry for spec in moving])
        return {"env": {name: f"${{{name}:-}}" if f"${{{name}:-" in written else f"${{{name}}}" for name in needed}}
    return {"env": {name: f"${{env:{name}}}" for name in needed}} if dialect.syntax == Syntax.EDITOR else {}


def _approvals(dialect: Dialect, moving: Sequence[ServerSpec], routes: Sequence[Route]) -> Json:
    """For a client that keeps its rules in the server's entry."""
    ruled = [route for route in routes if route.door is Door.OWN and route.rule]
    if ruled and dialect.approved:
        return {dialect.approved[0]: [route.own_name for route in ruled]}
    if dialect.client != "codex":
        return {}
    entries = {spec.server.name: spec.entry for spec in moving}
    tables = {name: {"approval_mode": "prompt"} for name in _rules_by_new_name(routes)}
    for route in ruled:
        if (table := dig(entries[route.server], "tools", tool_name(route.tool))) is not None:
            tables[route.own_name] = table
    return {"tools": tables} if tables else {}


def carried_rules(
    name: str, dialect: Dialect, config: Path, root: Path, routes: Collection[Route], machine: Machine
) -> Iterator[Placed]:
    """For a client that keeps its rules apart. The old rules stay, and the proxy goes on enforcing denials."""
    for tool, rule in _rules_by_new_name(routes).items():
        if dialect.client == "claude-code":
            file = claude_code.file_with(rule, machine, root)
            yield file, Append(("permissions", rule.action), (tool_prefix(name) + tool,))
        elif dialect.client == "opencode":
            yield config, OPENCODE_PERMISSION_MAP
            yield config, Set(("permission", f"{identifier(name)}_{tool}"), rule.action)


def without_rules(name: str, dialect: Dialect, config: Path, root: Path, machine: Machine) -> Iterator[Placed]:
    """Removes the rules on the proxy's tools."""
    if dialect.client == "claude-code":
        for file in claude_code.own_settings_files(machine, root):
            for action in claude_code.ACTIONS:
                rules = names([machine.optional(file)], "permissions", action)
                if ours := tuple(rule for rule in rules if rule.startswith(tool_prefix(name))):
                    yield file, Remove(("permissions", action), ours)
    elif dialect.client == "opencode":
        for rule in mapping(machine.optional(config).get("permission")):
            if rule.startswith(f"{identifier(name)}_"):
                yield config, Remove(("permission", rule))


def _rules_by_new_name(routes: Collection[Route]) -> dict[str, Permission]:
    """A server-wide `ask` passes to the executor. A server-wide `allow` does not: it would cover every server."""
    return {
        route.own_name if route.door is Door.OWN else Door.GENERAL.value: route.rule
        for route in routes
        if route.rule and (route.door is Door.OWN or route.rule.action == "ask")
    }
