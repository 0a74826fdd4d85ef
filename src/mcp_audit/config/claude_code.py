"""Claude Code's scopes and settings, which no table row can hold."""

from collections.abc import Callable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from mcp_audit.clients.claude_code import tool_prefix
from mcp_audit.config.dialects import CLAUDE_CODE
from mcp_audit.config.entries import Entry, entries_at, layered, read_entries
from mcp_audit.config.machine import Machine, git_root, is_same_place
from mcp_audit.config.plugins import installed_entries
from mcp_audit.config.policy import Documents, Policy, last, names
from mcp_audit.files import display
from mcp_audit.model import Action, ClientSettings, Json, Permission, dig, mapping, scalars, sequence, string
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
    return own_settings_files(machine, root) + machine.find("{claude_system}/managed-settings.json")


def own_settings_files(machine: Machine, root: Path) -> list[Path]:
    """Those that the user may edit."""
    local = machine.find(LOCAL_SETTINGS, root) if machine.is_personal else []
    return list(dict.fromkeys([*machine.find(USER_SETTINGS), *machine.find(PROJECT_SETTINGS, root), *local]))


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
    user, project, local = scopes(machine)
    # A project server that is switched off gives way to the user's server of that name.
    off = [entry for entry in project if policy.is_off(entry)]
    on = [entry for entry in project if not policy.is_off(entry)]
    own = layered(CLAUDE_CODE, [*off, *user, *on, *local])
    reached = [_reach(entry) for entry in own if not policy.is_off(entry)]
    return own + [entry for entry in plugin_entries(machine) if _reach(entry) not in reached]


def plugin_entries(machine: Machine) -> list[Entry]:
    settings = {path: machine.optional(path) for path in settings_files(machine, machine.cwd)}
    personal = [each for path, each in settings.items() if path not in _project_settings(machine, machine.cwd)]
    return list(installed_entries(machine, list(settings.values()), personal))


def scopes(machine: Machine) -> tuple[list[Entry], list[Entry], list[Entry]]:
    """The user's, the project's and the local entries."""
    states, root = machine.find(STATE), machine.cwd
    user = [entry for file in states for entry in read_entries(CLAUDE_CODE, machine, file, root, in_project=False)]
    local = [entry for file in states for entry in local_entries(machine, file, root)]
    return user, _project_entries(machine), local


def _project_entries(machine: Machine) -> list[Entry]:
    """The client looks past the git root, and starts every server in the folder where it was launched.

    The gate stays within the repository, and must give one verdict from any folder in it.
    """
    here = machine.cwd
    top = Path(here.anchor) if machine.is_personal else git_root(here) or here
    return [
        entry
        for folder in (*reversed(here.parents), here)
        if folder.is_relative_to(top)
        for file in machine.find(".mcp.json", folder)
        for entry in read_entries(CLAUDE_CODE, machine, file, here if machine.is_personal else folder, in_project=True)
    ]


def _project_settings(machine: Machine, root: Path) -> set[Path]:
    return set() if is_same_place(root, machine.home) else {root / PROJECT_SETTINGS, root / LOCAL_SETTINGS}


def _reach(entry: Entry) -> Any:
    return dig(entry.raw, "url") or [dig(entry.raw, "command"), *sequence(dig(entry.raw, "args"))]


def policy(machine: Machine, root: Path, documents: Documents) -> Policy:
    files = {path: machine.optional(path) for path in settings_files(machine, root)}
    settings = list(files.values())
    states = [machine.optional(path) for path in machine.find(STATE)]
    projects = [mapping(dig(state, *_project_keys(state, root))) for state in states]
    env = {path: scalars(each.get("env")) for path, each in files.items()}
    return Policy(
        settings=_settings(machine, files),
        env={name: value for each in env.values() for name, value in each.items()},
        project_sets_env=any(
            env.get(path, {}).keys() - _DECIDING_VARIABLES for path in _project_settings(machine, root)
        ),
        folders={"CLAUDE_PROJECT_DIR": str(root)},
        is_off=_switches(settings, projects),
        prefix=tool_prefix,
        permissions=tuple(
            Permission(_glob(rule), action)
            for action in ACTIONS
            for rule in sorted(set(names(settings, "permissions", action)))
            if rule.startswith(("mcp_", "*")) and "(" not in rule
        ),
    )


def _switches(settings: Documents, projects: Documents) -> Callable[[Entry], bool]:
    off = set(names(projects, "disabledMcpServers"))
    off_in_project = set(names(settings + projects, "disabledMcpjsonServers"))
    has_allow_list = isinstance(last(settings, "allowedMcpServers"), list)

    def is_listed(entry: Entry, key: str) -> bool:
        return any(_describes(mapping(rule), entry) for each in settings for rule in sequence(each.get(key)))

    return lambda entry: (
        entry.name in off
        or (entry.in_project and entry.name in off_in_project)
        or is_listed(entry, "deniedMcpServers")
        or (has_allow_list and not is_listed(entry, "allowedMcpServers"))
    )


def _describes(rule: Json, entry: Entry) -> bool:
    reach = _reach(entry)
    if isinstance(reach, str) and fnmatchcase(reach, string(rule.get("serverUrl"))):
        return True
    return bool(rule.get("serverName") == entry.name or rule.get("serverCommand") == reach)


def file_with(rule: Permission, machine: Machine, root: Path) -> Path:
    """The settings file that holds a rule, or the user's own if only an administrator's does."""
    for path in own_settings_files(machine, root):
        if rule.pattern in map(_glob, names([machine.optional(path)], "permissions", rule.action)):
            return path
    return machine.path(USER_SETTINGS)


def _glob(rule: str) -> str:
    """`mcp__server` alone means every tool of that server."""
    pattern = "*".join(map(identifier, rule.split("*")))
    return f"{pattern}__*" if "*" not in rule and rule.count("__") == 1 else pattern


def _settings(machine: Machine, files: dict[Path, Json]) -> ClientSettings:
    layers = [("the environment", machine.env)] if machine.is_personal else []
    layers += [(display(path), scalars(settings.get("env"))) for path, settings in files.items()]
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
