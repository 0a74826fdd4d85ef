"""Finding the servers of every client, for this user and folder."""

from dataclasses import replace
from pathlib import Path

from mcp_audit.config import claude_code
from mcp_audit.config.dialects import CLAUDE_CODE, DIALECTS, Dialect
from mcp_audit.config.entries import Entry, layered, read_entries
from mcp_audit.config.loading import Source, config_files, policy_of, source_of, user_files
from mcp_audit.config.machine import Machine, git_root
from mcp_audit.errors import AuditError
from mcp_audit.model import Server, ServerSpec


def discover(machine: Machine, client: str | None) -> list[Source]:
    """One client's broken file does not cost the others their report. With no others, it is an error."""
    sources, errors = [], {}
    for dialect in [DIALECTS[client]] if client else DIALECTS.values():
        try:
            sources.append(_discover(dialect, machine, is_asked_for=client is not None))
        except AuditError as error:
            errors[dialect.client] = error
    sources = [source for source in sources if source.specs]
    if errors and not (sources and machine.is_personal):
        raise next(iter(errors.values()))
    return sources + [_broken(client, error) for client, error in errors.items()]


def _broken(client: str, error: AuditError) -> Source:
    return Source(client, (ServerSpec(Server("(config)", status="failed", error=f"{error.message} {error.hint}")),))


def _discover(dialect: Dialect, machine: Machine, is_asked_for: bool) -> Source:
    if dialect is CLAUDE_CODE:
        rules = policy_of(dialect.client, machine, machine.cwd)
        return source_of(claude_code.discover(machine, rules), dialect, rules, machine, machine.cwd)
    root = _project_root(dialect, machine)
    if not (entries := layered(dialect, _entries(dialect, machine, root, is_asked_for))):
        return Source(dialect.client, ())
    return source_of(entries, dialect, policy_of(dialect.client, machine, root), machine, root)


def declared_entries(dialect: Dialect, machine: Machine) -> list[Entry]:
    """Every entry that the client reads in this folder, the shadowed ones too."""
    try:
        if dialect is CLAUDE_CODE:
            return [entry for scope in claude_code.scopes(machine) for entry in scope]
        return _entries(dialect, machine, _project_root(dialect, machine), is_asked_for=True)
    except AuditError:  # the client gets nothing from a broken file either
        return []


def _entries(dialect: Dialect, machine: Machine, root: Path, is_asked_for: bool) -> list[Entry]:
    files = config_files(dialect, machine, root)
    # .mcp.json is Claude Code's file first. Others that read it count only where they are in use.
    has_copilot = machine.is_personal and machine.path("{copilot}").is_dir()
    if dialect.client == "copilot-cli" and not (is_asked_for or has_copilot):
        files = [(path, in_project) for path, in_project in files if path.name != ".mcp.json"]
    entries = [entry for path, in_project in files for entry in read_entries(dialect, machine, path, root, in_project)]
    if dialect.client == "vscode" and (is_asked_for or entries):
        return _borrowed_by_vscode(machine, root) + entries
    return entries


def _borrowed_by_vscode(machine: Machine, root: Path) -> list[Entry]:
    files = [(path, False) for path in user_files(DIALECTS["copilot-cli"], machine)]
    files += [(path, True) for path in machine.find(".mcp.json", root)]
    return [
        replace(entry, syntax=CLAUDE_CODE.syntax)
        for path, in_project in files
        for entry in read_entries(CLAUDE_CODE, machine, path, root, in_project)
    ]


def _project_root(dialect: Dialect, machine: Machine) -> Path:
    """The nearest folder with one of the client's project files, within this git repository."""
    top = git_root(machine.cwd) or machine.cwd
    folders = [folder for folder in (machine.cwd, *machine.cwd.parents) if folder.is_relative_to(top)]
    has_files = (each for each in folders if any(mine for _, mine in config_files(dialect, machine, each)))
    return next(has_files, machine.cwd)
