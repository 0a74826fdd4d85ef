"""The servers that Claude Code's plugins bring."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from mcp_audit.config.dialects import CLAUDE_CODE
from mcp_audit.config.entries import Entry, layered, read_entries
from mcp_audit.config.machine import Machine
from mcp_audit.config.policy import Documents, last
from mcp_audit.model import dig, mapping, scalars, sequence, string

MANIFEST = ".claude-plugin/plugin.json"
PREFIX = "plugin:"


def installed_entries(machine: Machine, settings: Documents, personal: Documents) -> Iterator[Entry]:
    """Options come from the `personal` settings alone: a project must not choose a plugin's arguments."""
    for plugin, folder in _installed(machine):
        if last(settings, "enabledPlugins", plugin) is not True:
            continue
        options = scalars(last(personal, "pluginConfigs", plugin, "options"))
        data = machine.path("{claude}/plugins/data") / re.sub(r"[^\w-]", "-", plugin)
        for entry in entries_of(folder, machine):
            yield replace(
                entry,
                name=f"{PREFIX}{plugin.partition('@')[0]}:{entry.name}",
                folders={**entry.folders, "CLAUDE_PLUGIN_DATA": str(data)},
                input_defaults={**entry.input_defaults, **options},
            )


def is_installed_file(path: Path, machine: Machine) -> bool:
    return path.is_relative_to(machine.path("{claude}/plugins"))


def _installed(machine: Machine) -> Iterator[tuple[str, Path]]:
    for registry in machine.find("{claude}/plugins/installed_plugins.json"):
        for plugin, installs in mapping(machine.optional(registry).get("plugins")).items():
            folders = [
                Path(string(dig(install, "installPath")))
                for install in sequence(installs) or [installs]
                if machine.cwd.is_relative_to(string(dig(install, "projectPath")) or machine.cwd)
            ]
            if folders and folders[-1].is_absolute():
                yield plugin, folders[-1]


def entries_of(folder: Path, machine: Machine) -> list[Entry]:
    """From `.mcp.json`, and from the manifest, whose `mcpServers` is a path, a list of paths or the servers."""
    manifest = machine.optional(folder / MANIFEST)
    declared = manifest.get("mcpServers")
    named = [string(path).replace("${CLAUDE_PLUGIN_ROOT}", ".") for path in sequence(declared) or [declared]]
    paths = [folder / name for name in (".mcp.json", *named, MANIFEST if mapping(declared) else "")]
    defaults = scalars({name: dig(option, "default") for name, option in mapping(manifest.get("userConfig")).items()})
    entries = (
        replace(entry, folders={"CLAUDE_PLUGIN_ROOT": str(folder)}, input_defaults=defaults)
        for path in filter(machine.exists, paths)
        for entry in read_entries(CLAUDE_CODE, machine, path, machine.cwd, in_project=False)
    )
    return layered(CLAUDE_CODE, entries)
