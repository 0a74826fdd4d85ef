"""The servers of a `.proxied` file, under the rules of the folder in which the proxy was started."""

from dataclasses import replace
from pathlib import Path

from mcp_audit.config import proxied, recognition
from mcp_audit.config.dialects import DIALECTS, GENERIC, Dialect
from mcp_audit.config.discovery import declared_entries
from mcp_audit.config.entries import Entry
from mcp_audit.config.loading import Source, policy_of, source_of
from mcp_audit.config.machine import Machine
from mcp_audit.config.policy import Policy
from mcp_audit.config.variables import Syntax
from mcp_audit.model import sequence, string


def read_proxied(path: Path, machine: Machine) -> Source:
    document, config = proxied.read(path, machine), proxied.config_of(path)
    dialect = DIALECTS.get(string(document.get("client")), GENERIC)
    _, project = recognition.by_path(config, machine, dialect.client) or (None, None)
    root = project or machine.cwd
    if Syntax.BLANK_IN_MAPS in dialect.syntax:
        # The client hands the proxy an unset variable as an empty one, which would hide a server's default.
        machine = replace(machine, env={name: value for name, value in machine.env.items() if value})
    rules = policy_of(dialect.client, machine, root, config if machine.exists(config) else None)
    if project is None and "projects" not in sequence(document.get("place")):
        rules = _yielding_to_project(rules, dialect, machine)
    elif root in machine.cwd.parents:
        denials = (
            rule for rule in policy_of(dialect.client, machine, machine.cwd).permissions if rule.action == "deny"
        )
        rules = replace(rules, permissions=(*rules.permissions, *denials))
    entries = proxied.entries_in(path, Entry("", None, path, (), root, project is not None), machine)
    source = source_of(entries, dialect, rules, machine, root)
    return replace(source, specs=tuple(replace(spec, needs_consent=False) for spec in source.specs))


def _yielding_to_project(rules: Policy, dialect: Dialect, machine: Machine) -> Policy:
    """A project's entry overrides or restricts the user's of that name, and the client can no longer do that."""
    entries = declared_entries(dialect, machine)
    taken = {entry.name for entry in entries if entry.is_for_one_project and not rules.is_off(entry)}
    return replace(rules, is_off=lambda entry: entry.name in taken or rules.is_off(entry))
