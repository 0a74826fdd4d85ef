"""Claude Code's scopes, plugins and settings, which no table row can hold."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from mcp_audit.clients.claude_code import tool_prefix
from mcp_audit.config.dialects import CLAUDE_CODE
from mcp_audit.config.entries import Entry, entries_at, layered, read_entries
from mcp_audit.config.machine import Machine, git_root
from mcp_audit.config.policy import Documents, Policy, last, names
from mcp_audit.files import display
from mcp_audit.model import Action, ClientSettings, Json, Permission, dig, mapping, sequence, string
from mcp_audit.text import identifier

STATE = "{claude_home}/.claude.json"
USER_SETTINGS = "{claude}/settings.json"
PROJECT_SETTINGS = ".claude/settings.json"
LOCAL_SETTINGS = ".claude/settings.local.json"
ACTIONS: tuple[Action, ...] = ("allow", "ask", "deny")
_DECIDING_VARIABLES = (
    "ENABLE_TOOL_SEARCH",
    "CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS",
    "CLAUDE_CODE_DISABLE_1M_CONTEXT",
    "CLAUDE_CODE_MAX_MCP_DESCRIPTION_LENGTH",
)


def settings_files(machine: Machine, root: Path) -> list[Path]:
    """In rising precedence."""
    local = machine.find(LOCAL_SETTINGS, root) if machine.is_personal else []
    managed = machine.find("{claude_system}/managed-settings.json")
    return list(dict.fromkeys([*machine.find(USER_SETTINGS), *machine.find(PROJECT_SETTINGS, root), *local, *managed]))


def _project_keys(state: Json, root: Path) -> tuple[str, str]:
    folder = git_root(root) or root
    return "projects", str(folder) if str(folder) in mapping(state.get("projects")) else folder.as_posix()


def local_entries(machine: Machine, file: Path, root: Path) -> list[Entry]:
    """The servers that `~/.claude.json` holds for this project alone."""
    state = machine.optional(file)
    keys = (*_project_keys(state, root), "mcpServers")
    return list(entries_at(state, keys, Entry("", None, file, (), root, in_project=False)))


def discover(machine: Machine, policy: Policy) -> list[Entry]:
    root = machine.cwd
    for managed in machine.find("{claude_system}/managed-mcp.json"):
        return read_entries(CLAUDE_CODE, machine, managed, root, in_project=False)
    states = machine.find(STATE)
    user = [entry for file in states for entry in read_entries(CLAUDE_CODE, machine, file, root, in_project=False)]
    # The client looks past the git root, where the files are this machine's own.
    top = Path(root.anchor) if machine.is_personal else git_root(root) or root
    folders = [folder for folder in (*reversed(root.parents), root) if folder.is_relative_to(top)]
    project = [
        entry
        for folder in folders
        for file in machine.find(".mcp.json", folder)
        for entry in read_entries(CLAUDE_CODE, machine, file, folder, in_project=True)
    ]
    local = [entry for file in states for entry in local_entries(machine, file, root)]
    # A project server that is switched off gives way to the user's server of that name.
    off = [entry for entry in project if policy.is_off(entry)]
    own = layered(CLAUDE_CODE, [*off, *user, *(entry for entry in project if entry not in off), *local])
    reached = [_reach(entry) for entry in own]
    return own + [entry for entry in _plugin_entries(machine, root) if _reach(entry) not in reached]


def _reach(entry: Entry) -> Any:
    return dig(entry.raw, "url") or [dig(entry.raw, "command"), dig(entry.raw, "args") or []]


def _plugin_entries(machine: Machine, root: Path) -> Iterator[Entry]:
    settings = [machine.optional(path) for path in settings_files(machine, root)]
    for registry in machine.find("{claude}/plugins/installed_plugins.json"):
        for plugin, installs in mapping(machine.optional(registry).get("plugins")).items():
            places = [
                Path(string(dig(install, "installPath")))
                for install in sequence(installs) or [installs]
                if root.is_relative_to(string(dig(install, "projectPath")) or root)
            ]
            if places and last(settings, "enabledPlugins", plugin) is True:
                options = mapping(last(settings, "pluginConfigs", plugin, "options"))
                yield from _entries_of_plugin(machine, plugin, places[-1], root, options)


def _entries_of_plugin(machine: Machine, plugin: str, folder: Path, root: Path, options: Json) -> Iterator[Entry]:
    manifest = folder / ".claude-plugin/plugin.json"
    declared = machine.optional(manifest).get("mcpServers")
    named = [
        path.replace("${CLAUDE_PLUGIN_ROOT}", ".") for path in map(string, sequence(declared) or [declared]) if path
    ]
    paths = [
        folder / ".mcp.json",
        *(folder / path for path in named),
        *([manifest] if mapping(declared) else []),
    ]
    entries = (
        entry
        for path in filter(machine.exists, paths)
        for entry in read_entries(CLAUDE_CODE, machine, path, root, False)
    )
    data = machine.path("{claude}/plugins/data") / re.sub(r"[^\w-]", "-", plugin)
    for entry in layered(CLAUDE_CODE, entries):
        yield replace(
            entry,
            name=f"plugin:{plugin.partition('@')[0]}:{entry.name}",
            folders={"CLAUDE_PLUGIN_ROOT": str(folder), "CLAUDE_PLUGIN_DATA": str(data)},
            input_defaults={name: str(value) for name, value in options.items()},
        )


def policy(machine: Machine, root: Path, documents: Documents) -> Policy:
    files = {path: machine.optional(path) for path in settings_files(machine, root)}
    settings = list(files.values())
    states = [machine.optional(path) for path in machine.find(STATE)]
    projects = [mapping(dig(state, *_project_keys(state, root))) for state in states]
    denied = [dig(rule, "serverName") for each in settings for rule in sequence(each.get("deniedMcpServers"))]
    off, off_in_project = (
        denied + names(projects, "disabledMcpServers"),
        names(settings + projects, "disabledMcpjsonServers"),
    )
    theirs = {root / PROJECT_SETTINGS, root / LOCAL_SETTINGS} if root != machine.home else set()
    return Policy(
        settings=_settings(machine, files),
        env={name: value for each in settings for name, value in _env(each).items()}
        | {"CLAUDE_PROJECT_DIR": str(root)},
        project_sets_env=any(_env(files.get(path, {})).keys() - _DECIDING_VARIABLES for path in theirs),
        is_off=lambda entry: entry.name in off or (entry.in_project and entry.name in off_in_project),
        prefix=tool_prefix,
        permissions=tuple(
            Permission(_glob(rule), action)
            for action in ACTIONS
            for rule in names(settings, "permissions", action)
            if rule.startswith(("mcp_", "*")) and "(" not in rule
        ),
    )


def file_with(rule: Permission, machine: Machine, root: Path) -> Path:
    """The settings file that holds a rule, or the user's own if only an administrator's does."""
    for path in settings_files(machine, root):
        patterns = map(_glob, names([machine.optional(path)], "permissions", rule.action))
        if rule.pattern in patterns and path.name != "managed-settings.json":
            return path
    return machine.path(USER_SETTINGS)


def _glob(rule: str) -> str:
    """`mcp__server` alone means every tool of that server."""
    pattern = "*".join(map(identifier, rule.split("*")))
    return f"{pattern}__*" if "*" not in rule and rule.count("__") == 1 else pattern


def _env(settings: Json) -> dict[str, str]:
    values = mapping(settings.get("env")).items()
    return {name: str(value).lower() if isinstance(value, bool) else str(value) for name, value in values}


def _settings(machine: Machine, files: dict[Path, Json]) -> ClientSettings:
    layers = [("the environment", machine.env)] if machine.is_personal else []
    layers += [(display(path), _env(settings)) for path, settings in files.items()]
    values, origins, model = {}, {}, string(last(list(files.values()), "model"))
    for origin, env in layers:
        model = env.get("ANTHROPIC_MODEL") or model
        for name in env.keys() & _DECIDING_VARIABLES:
            values[name], origins[name] = env[name], origin
        if env.get("ANTHROPIC_BASE_URL") and "api.anthropic.com" not in env["ANTHROPIC_BASE_URL"]:
            values["ANTHROPIC_BASE_URL"] = "custom"
    for path, settings in files.items():
        if "ToolSearch" in names([settings], "permissions", "deny"):
            values["permissions.deny"], origins["permissions.deny"] = "ToolSearch", display(path)
    return ClientSettings(model=None if model in ("", "default") else model, values=values, origins=origins)
