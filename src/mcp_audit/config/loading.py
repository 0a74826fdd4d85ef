"""Reading one client's config into servers and settings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from mcp_audit.config import claude_code, plugins, policy, proxied
from mcp_audit.config.dialects import CLAUDE_CODE, DIALECTS, Dialect
from mcp_audit.config.entries import Entry, layered, read_entries
from mcp_audit.config.machine import Machine, is_same_place
from mcp_audit.config.policy import Documents, Policy
from mcp_audit.config.recognition import is_user_file
from mcp_audit.config.specs import spec_of, with_permissions
from mcp_audit.files import display
from mcp_audit.model import ClientSettings, ServerSpec, mapping

_POLICIES: dict[str, Callable[[Machine, Path, Documents], Policy]] = {
    "claude-code": claude_code.policy,
    "codex": policy.codex,
    "gemini-cli": policy.gemini_cli,
    "copilot-cli": policy.copilot_cli,
    "opencode": policy.opencode,
    "zed": policy.zed,
    "amp": policy.amp,
    "continue": policy.continue_,
}


@dataclass(frozen=True)
class Source:
    """One client's servers, not yet measured."""

    client: str
    specs: tuple[ServerSpec, ...]
    settings: ClientSettings = field(default_factory=ClientSettings)
    labels: tuple[str, ...] = ()
    # For a config: how it was read, and the project that it applies to.
    dialect: Dialect | None = None
    root: Path | None = None


def user_files(dialect: Dialect, machine: Machine) -> list[Path]:
    return list(dict.fromkeys(path for template in dialect.user for path in machine.find(template)))


def config_files(dialect: Dialect, machine: Machine, root: Path) -> list[tuple[Path, bool]]:
    """Each file that the client reads, in rising precedence, and whether it is the project's."""
    user = user_files(dialect, machine)
    project = [path for template in dialect.project for path in machine.find(template, root)]
    project = [path for path in project if not is_user_file(path, dialect, machine)]
    if dialect.client == "copilot-cli":
        project = project[-1:]  # .mcp.json shadows .github/mcp.json whole
    project = [path for path in project if machine.is_personal or ".local." not in path.name]
    system = [path for template in dialect.system for path in machine.find(template)]
    return [(path, path in project) for path in (*user, *project, *system)]


def policy_of(client: str, machine: Machine, root: Path, named: Path | None = None) -> Policy:
    if (read := _POLICIES.get(client)) is None:
        return Policy()
    return read(machine, root, [] if client == "claude-code" else documents_of(DIALECTS[client], machine, root, named))


def documents_of(dialect: Dialect, machine: Machine, root: Path, named: Path | None) -> Documents:
    paths = [path for path, _ in config_files(dialect, machine, root)]
    return [mapping(machine.load(path)) for path in dict.fromkeys([*paths, *filter(None, [named])])]


def read_config(path: Path, dialect: Dialect, project: Path | None, machine: Machine) -> Source:
    """Only the file's own servers, under its client's settings."""
    root = project or machine.cwd
    entries = _named_entries(path, dialect, project, machine)
    rules = policy_of(dialect.client, machine, root, path)
    source = source_of(layered(dialect, entries), dialect, rules, machine, root)
    # Naming the user's config is no consent to the variables that the current project adds to it.
    specs = (replace(spec, needs_consent=rules.project_sets_env and not project) for spec in source.specs)
    return replace(source, specs=tuple(specs), labels=(display(path),))


def read_installed_plugin(path: Path, machine: Machine) -> Source | None:
    """A plugin's file, with the names and settings that its servers have in Claude Code."""
    if not plugins.is_installed_file(path, machine):
        return None
    entries = [entry for entry in claude_code.plugin_entries(machine) if is_same_place(entry.file, path)]
    rules = policy_of(CLAUDE_CODE.client, machine, machine.cwd)
    return source_of(entries, CLAUDE_CODE, rules, machine, machine.cwd) if entries else None


def _named_entries(path: Path, dialect: Dialect, project: Path | None, machine: Machine) -> list[Entry]:
    if path.match(plugins.MANIFEST):
        return plugins.entries_of(path.parents[1], machine)
    root = project or machine.cwd
    entries = read_entries(dialect, machine, path, root, in_project=project is not None)
    if dialect is CLAUDE_CODE:
        return entries + claude_code.local_entries(machine, path, root)
    if not (dialect.merges and project):
        return entries
    # A project's entry may only amend the user's entry of that name.
    named = {entry.name for entry in entries}
    below = (
        each for file in user_files(dialect, machine) for each in read_entries(dialect, machine, file, root, False)
    )
    return [*(entry for entry in below if entry.name in named), *entries]


def source_of(entries: Sequence[Entry], dialect: Dialect, rules: Policy, machine: Machine, root: Path) -> Source:
    def read(entry: Entry) -> ServerSpec:
        spec = spec_of(entry, dialect, rules, machine)
        spec = replace(spec, needs_consent=entry.in_project or rules.project_sets_env)
        return replace(spec, server=with_permissions(spec.server, rules))

    specs = [read(entry) for entry in entries]
    specs = [
        replace(spec, behind=tuple(map(read, proxied.entries_behind(spec, entry, machine))))
        for spec, entry in zip(specs, entries, strict=True)
    ]
    labels = tuple(dict.fromkeys(display(entry.file) for entry in entries))
    return Source(dialect.client, tuple(specs), rules.settings, labels, dialect, root)
