"""A client's tool rules that cannot follow a tool behind the proxy: those of one agent, profile or policy file."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from mcp_audit.config.dialects import Dialect
from mcp_audit.config.loading import documents_of
from mcp_audit.config.machine import Machine
from mcp_audit.config.policy import Documents, zed_profile
from mcp_audit.model import Server, dig, mapping, sequence, string, tool_name
from mcp_audit.shrink import facade
from mcp_audit.text import identifier

# Globs over tool names, each with the place of its rule.
FixedRules = dict[str, str]


def fixed_rules(dialect: Dialect, config: Path, root: Path, machine: Machine) -> FixedRules:
    readers = {
        "gemini-cli": lambda _: _gemini_policies(root, machine),
        "opencode": _opencode_agents,
        "zed": _zed_profiles,
    }
    if dialect.client not in readers:
        return {}
    found = readers[dialect.client](documents_of(dialect, machine, root, config))
    # A rule that also covers the proxy's executor keeps working.
    return {glob: place for glob, place in found if not _matches(glob, facade.NAME, facade.Door.GENERAL.value)}


def place_of_rule_on(server: Server, rules: FixedRules) -> str | None:
    tools = [tool_name(tool) for tool in server.listing.tools]
    return next((place for glob, place in rules.items() for tool in tools if _matches(glob, server.name, tool)), None)


def _matches(glob: str, server: str, tool: str) -> bool:
    spellings = (f"{server}__{tool}", f"mcp_{server}_{tool}", f"{identifier(server)}_{identifier(tool)}")
    return any(fnmatchcase(name, glob) for name in spellings)


def _gemini_policies(root: Path, machine: Machine) -> Iterator[tuple[str, str]]:
    paths = [
        *machine.find("{gemini}/policies/*.toml"),
        *machine.find("{gemini_system}/policies/*.toml"),
        *machine.find(".gemini/policies/*.toml", root),
    ]
    for path in paths:
        for rule in map(mapping, sequence(machine.optional(path).get("rule"))):
            if rule.get("decision") != "allow":
                prefix = f"{rule['mcpName']}__" if rule.get("mcpName") else ""
                for tool in sequence(rule.get("toolName")) or [rule.get("toolName")]:
                    yield prefix + (string(tool) or "*"), f"the policy file {path.name}"


def _opencode_agents(documents: Documents) -> Iterator[tuple[str, str]]:
    for document in documents:
        for name, agent in mapping(document.get("agent")).items():
            for glob in (*mapping(dig(agent, "tools")), *mapping(dig(agent, "permission"))):
                yield glob, f"the agent {name}"


def _zed_profiles(documents: Documents) -> Iterator[tuple[str, str]]:
    for document in documents:
        for name, profile in mapping(dig(document, "agent", "profiles")).items():
            if name != zed_profile(documents):
                for server in mapping(dig(profile, "context_servers")):
                    yield f"{server}__*", f"the profile {name}"
