"""Reading one client's config, named or discovered, into servers and settings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from mcp_audit.config import claude_code, policy, proxied
from mcp_audit.config.dialects import CLAUDE_CODE, DIALECTS, Dialect, user_files
from mcp_audit.config.entries import Entry, layered, read_entries
from mcp_audit.config.machine import Machine, git_root
from mcp_audit.config.policy import Documents, Policy
from mcp_audit.config.specs import spec_of, with_permissions
from mcp_audit.errors import AuditError
from mcp_audit.files import display
from mcp_audit.model import ClientSettings, Server, ServerSpec, mapping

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


def config_files(dialect: Dialect, machine: Machine, root: Path) -> list[tuple[Path, bool]]:
    """Each file that the client reads, in rising precedence, and whether it is the project's."""
    user = user_files(dialect, machine)
    own = {machine.path(template) for template in dialect.user}
    project = [path for template in dialect.project for path in machine.find(template, root) if path not in own]
    if dialect.client == "copilot-cli":
        project = project[-1:]  # .mcp.json shadows .github/mcp.json whole
    project = [path for path in project if machine.is_personal or ".local." not in path.name]
    system = [path for template in dialect.system for path in machine.find(template)]
    return [(path, path in project) for path in (*user, *project, *system)]


def policy_of(client: str, machine: Machine, root: Path, named: Path | None = None) -> Policy:
    if (read := _POLICIES.get(client)) is None:
        return Policy()
    paths = [] if client == "claude-code" else [path for path, _ in config_files(DIALECTS[client], machine, root)]
    paths += [named] if named and named not in paths else []
    return read(machine, root, [mapping(machine.load(path)) for path in paths])


def read_config(path: Path, dialect: Dialect, project: Path | None, machine: Machine) -> Source:
    """Only the file's own servers, under its client's settings."""
    root = project or machine.cwd
    entries = read_entries(dialect, machine, path, root, in_project=project is not None)
    if dialect is CLAUDE_CODE:
        entries += claude_code.local_entries(machine, path, root)
    elif dialect.merges and project:
        named = {entry.name for entry in entries}
        below = (
            each for file in user_files(dialect, machine) for each in read_entries(dialect, machine, file, root, False)
        )
        entries = [*(entry for entry in below if entry.name in named), *entries]
    rules = policy_of(dialect.client, machine, root, path)
    source = source_of(layered(dialect, entries), dialect, rules, machine, root)
    # Naming the user's config is no consent to the variables that the current project adds to it.
    specs = (replace(spec, needs_consent=rules.project_sets_env and not project) for spec in source.specs)
    return replace(source, specs=tuple(specs), labels=(display(path),))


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


def discover(machine: Machine, client: str | None) -> list[Source]:
    """Every client that has servers for this user and folder."""
    sources = []
    for dialect in [DIALECTS[client]] if client else DIALECTS.values():
        try:
            source = _discover(dialect, machine, is_asked_for=client is not None)
        except AuditError as error:
            if client or not machine.is_personal:
                raise
            broken = Server("(config)", status="failed", error=f"{error.message} {error.hint}")
            source = Source(dialect.client, (ServerSpec(broken),))
        sources += [source] if source.specs else []
    return sources


def _discover(dialect: Dialect, machine: Machine, is_asked_for: bool) -> Source:
    root = machine.cwd if dialect is CLAUDE_CODE else _project_root(dialect, machine)
    rules = policy_of(dialect.client, machine, root)
    if dialect is CLAUDE_CODE:
        return source_of(claude_code.discover(machine, rules), dialect, rules, machine, root)
    files = config_files(dialect, machine, root)
    # .mcp.json is Claude Code's file first. Others that read it count only where they are installed.
    has_copilot = machine.is_personal and machine.path("{copilot}").is_dir()
    if dialect.client == "copilot-cli" and not (is_asked_for or has_copilot):
        files = [(path, in_project) for path, in_project in files if path.name != ".mcp.json"]
    entries = [entry for path, in_project in files for entry in read_entries(dialect, machine, path, root, in_project)]
    if dialect.client == "vscode" and (is_asked_for or entries):
        for path in machine.find(".mcp.json", root):
            shared = read_entries(CLAUDE_CODE, machine, path, root, in_project=True)
            entries = [*(replace(entry, syntax=CLAUDE_CODE.syntax) for entry in shared), *entries]
    return source_of(layered(dialect, entries), dialect, rules, machine, root)


def _project_root(dialect: Dialect, machine: Machine) -> Path:
    """The nearest folder with one of the client's project files, within this git repository."""
    top = git_root(machine.cwd) or machine.cwd
    folders = [folder for folder in (machine.cwd, *machine.cwd.parents) if folder.is_relative_to(top)]
    has_files = (each for each in folders if any(mine for _, mine in config_files(dialect, machine, each)))
    return next(has_files, machine.cwd)
