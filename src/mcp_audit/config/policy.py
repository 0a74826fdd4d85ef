"""A client's settings outside its server entries: the loading mode, switches and tool rules."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from mcp_audit.config.entries import Entry
from mcp_audit.config.machine import Machine
from mcp_audit.files import display
from mcp_audit.model import Action, ClientSettings, Json, Permission, dig, mapping, sequence, string
from mcp_audit.text import identifier

Documents = list[Json]


@dataclass(frozen=True)
class Policy:
    settings: ClientSettings = field(default_factory=ClientSettings)
    # Variables that the settings add for expansion and for servers.
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    project_sets_env: bool = False
    # The same for folders, which are no secret.
    folders: Mapping[str, str] = field(default_factory=dict)
    # Values that reach a server only where its entry asks for them.
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)
    is_off: Callable[[Entry], bool] = lambda entry: False
    # What the settings add to a server's options.
    options: Callable[[str], Json] = lambda server: {}
    prefix: Callable[[str], str] = lambda server: ""
    permissions: tuple[Permission, ...] = ()

    def permissions_for(self, server: str) -> tuple[Permission, ...]:
        prefix = self.prefix(server)
        return tuple(rule for stem, rule in self._stems if stem.startswith(prefix) or prefix.startswith(stem))

    @cached_property
    def _stems(self) -> list[tuple[str, Permission]]:
        return [(rule.stem, rule) for rule in self.permissions]


def last(documents: Documents, *keys: str) -> Any:
    """The value in the document of highest precedence that has one."""
    return next((value for each in reversed(documents) if (value := dig(each, *keys)) is not None), None)


def names(documents: Iterable[Json], *keys: str) -> list[str]:
    return [name for each in documents for name in sequence(dig(each, *keys)) if isinstance(name, str)]


def codex(machine: Machine, root: Path, documents: Documents) -> Policy:
    profile = string(last(documents, "profile"))
    model = last(documents, "profiles", profile, "model") or last(documents, "model")
    direct = sequence(last(documents, "features", "code_mode", "direct_only_tool_namespaces"))

    def options(server: str) -> Json:
        namespace = "mcp__" + identifier(server).replace("-", "_").removeprefix("mcp__")
        return {"omit_tools_from": ["deferred", "code_mode"]} if namespace in direct else {}

    return Policy(ClientSettings(model=string(model) or None), options=options)


def gemini_cli(machine: Machine, root: Path, documents: Documents) -> Policy:
    toggles = [machine.optional(path) for path in machine.find("{gemini}/mcp-server-enablement.json")]
    excluded, allowed = names(documents, "mcp", "excluded"), sequence(last(documents, "mcp", "allowed"))

    def is_off(entry: Entry) -> bool:
        is_toggled = any(last(toggles, name, "enabled") is False for name in (entry.name, entry.name.lower()))
        return is_toggled or entry.name in excluded or (bool(allowed) and entry.name not in allowed)

    model = string(last(documents, "model", "name") or last(documents, "model"))
    return Policy(ClientSettings(model=model if model.startswith(("gemini", "pro", "flash")) else None), is_off=is_off)


def copilot_cli(machine: Machine, root: Path, documents: Documents) -> Policy:
    paths = machine.find("{copilot}/settings.json")
    settings = [machine.optional(path) for path in paths]
    values = {"toolSearch": "false"} if last(settings, "toolSearch") is False else {}
    model = string(last(settings, "model")) or None
    disabled = names(settings, "disabledMcpServers")
    return Policy(
        ClientSettings(model=model, values=values, origins={key: display(paths[0]) for key in values}),
        is_off=lambda entry: entry.name in disabled,
    )


def opencode(machine: Machine, root: Path, documents: Documents) -> Policy:
    rules: list[tuple[str, Any]] = []
    for document in [*documents, *(mapping(dig(each, "agent", "build")) for each in documents)]:
        rules += [(name, "allow" if on else "deny") for name, on in mapping(document.get("tools")).items()]
        permission = document.get("permission")
        rules += [("*", permission)] if isinstance(permission, str) else mapping(permission).items()
    variable = "OPENCODE_EXPERIMENTAL_CODE_MODE"
    values = {variable: machine.env[variable]} if machine.is_personal and variable in machine.env else {}
    return Policy(
        ClientSettings(model=string(last(documents, "model")) or None, values=values),
        prefix=lambda server: f"{identifier(server)}_",
        permissions=tuple(
            Permission(str(name), action) for name, action in rules if action in ("allow", "ask", "deny")
        ),
    )


def zed_profile(documents: Documents) -> str:
    return string(last(documents, "agent", "default_profile")) or "write"


def zed(machine: Machine, root: Path, documents: Documents) -> Policy:
    profile = ("agent", "profiles", zed_profile(documents))
    rules = [Permission("*", "deny")] if last(documents, *profile, "enable_all_context_servers") is False else []
    for document in documents:
        for server, choices in mapping(dig(document, *profile, "context_servers")).items():
            for tool, is_on in mapping(dig(choices, "tools")).items():
                action: Action = "allow" if is_on else "deny"
                rules.append(Permission(f"{identifier(str(server))}/{identifier(str(tool))}", action))
    return Policy(prefix=lambda server: f"{identifier(server)}/", permissions=tuple(rules))


def amp(machine: Machine, root: Path, documents: Documents) -> Policy:
    rules = tuple(Permission(pattern, "deny") for pattern in names(documents, "amp.tools.disable"))
    return Policy(prefix=lambda server: f"mcp__{identifier(server)}__", permissions=rules)


def continue_(machine: Machine, root: Path, documents: Documents) -> Policy:
    paths = [
        *machine.find("~/.continue/.env"),
        *machine.find(".continue/.env", root),
        *machine.find(".env", root),
    ]
    return Policy(secrets={name: value for path in paths for name, value in machine.dotenv(path).items()})
