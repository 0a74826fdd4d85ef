"""Variables in a config's strings, expanded by the rules of the client that owns the file."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import Flag, auto
from pathlib import Path

from mcp_audit import files
from mcp_audit.config.machine import Machine
from mcp_audit.errors import AuditError

_VARIABLE = re.compile(
    r"\$\{\{\s*(?:secrets|inputs)\.(?P<secret>[\w.-]{1,200})\s*\}\}"
    r"|(?P<dollar>\$)?\{(?P<kind>env|file|input|config|command|workspaceFolder):(?P<argument>[^{}]*)\}"
    r"|\$\{(?P<name>[\w./]+)(?::-(?P<default>[^{}]*))?\}"
    r"|\$(?P<bare>[A-Za-z_]\w*)|%(?P<windows>[A-Za-z_]\w*)%"
)


class Syntax(Flag):
    NONE = 0
    BRACED = auto()  # ${NAME} and ${NAME:-default}; an unset one stays as written
    BARE = auto()  # $NAME
    BLANK_IN_MAPS = auto()  # in env and headers an unset variable is empty; on Windows, %NAME% too
    EDITOR = auto()  # ${env:NAME}, ${input:id}, ${workspaceFolder}; an unset one is empty
    UNMARKED = auto()  # {env:NAME} and {file:path}
    SECRETS = auto()  # ${{ secrets.NAME }}


def input_variable(name: str) -> str:
    return "MCP_AUDIT_INPUT_" + re.sub(r"\W", "_", name).upper()


@dataclass
class Expander:
    """Expands one server's entry, and notes what it used and what it lacked."""

    syntax: Syntax
    machine: Machine
    env: Mapping[str, str]
    root: Path
    # The files that the entry comes from. `{file:path}` is relative to one of them.
    configs: tuple[Path, ...]
    # Folders that the client defines for this file, such as CLAUDE_PLUGIN_ROOT.
    folders: Mapping[str, str]
    input_defaults: Mapping[str, str] = field(repr=False)
    # For display: variables that could hold a secret stay as written.
    conceals: bool = False
    values: dict[str, str] = field(default_factory=dict)
    referenced: set[str] = field(default_factory=set)
    unset: set[str] = field(default_factory=set)
    # Written in another client's syntax, and so left as they are.
    foreign: set[str] = field(default_factory=set)
    missing_inputs: set[str] = field(default_factory=set)
    # Those of `unset` and `foreign` without which the server cannot be found.
    essential: set[str] = field(default_factory=set)

    def text(self, text: str) -> str:
        return _VARIABLE.sub(lambda match: match[0] if (value := self._replace(match, False)) is None else value, text)

    def map_value(self, text: str) -> str:
        return self._checked(text, blanks=Syntax.BLANK_IN_MAPS in self.syntax)

    def url(self, text: str) -> str:
        return self._checked(text, blanks=False)

    def require(self, text: str) -> None:
        """Without a part of its host or program, a server would be looked for in the wrong place."""
        trial = replace(self, unset=set(), foreign=set())
        trial.url(text)
        self.essential |= trial.unset | trial.foreign
        self.foreign |= trial.foreign

    def variable(self, name: str, fallback: str, default: str | None = None) -> str:
        self.referenced.add(name)
        known = name if name in self.env or self.machine.platform != "win32" else name.upper()
        if known not in self.env and default is None:
            self.unset.add(name)
            return f"${{{name}}}" if self.conceals else fallback
        return self._supplied(name, self.env.get(known, default or ""))

    def _checked(self, text: str, blanks: bool) -> str:
        """No shell will see this text, so a variable that the client leaves alone is a mistake."""

        def expand(match: re.Match[str]) -> str:
            value = self._replace(match, blanks)
            if value is None and match[0].startswith("${"):
                self.foreign.add(f"${{{match['name']}}}" if match["name"] else match[0])
            return match[0] if value is None else value

        return _VARIABLE.sub(expand, text)

    def _replace(self, match: re.Match[str], blanks: bool) -> str | None:
        """None for a syntax that the client lacks."""
        fallback = "" if blanks else match[0]
        if match["bare"] and Syntax.BARE in self.syntax:
            return self.variable(match["bare"], fallback)
        if match["windows"] and blanks and self.machine.platform == "win32":
            return self.variable(match["windows"], fallback)
        if (secret := match["secret"]) and Syntax.SECRETS in self.syntax:
            is_exported = secret in self.env and secret not in {**self.machine.inputs, **self.input_defaults}
            return self.variable(secret, "") if is_exported else self._input(secret)
        if match["kind"] and (Syntax.EDITOR if match["dollar"] else Syntax.UNMARKED) in self.syntax:
            return self._qualified(match["kind"], match["argument"])
        return self._named(match["name"], fallback, match["default"]) if match["name"] else None

    def _named(self, name: str, fallback: str, default: str | None) -> str | None:
        if (folder := self._folder(name)) is not None:
            return folder
        if name.startswith("user_config."):
            return self._input(name.removeprefix("user_config."))
        return self.variable(name, fallback, default) if Syntax.BRACED in self.syntax else None

    def _qualified(self, kind: str, argument: str) -> str:
        if kind == "env":
            return self.variable(argument, "")
        if kind == "workspaceFolder":
            return str(self.root)
        return self._file(argument) if kind == "file" else self._input(argument)

    def _file(self, name: str) -> str:
        relative = re.sub(r"^~", lambda _: str(self.machine.home), name)
        for path in filter(self.machine.exists, (config.parent / relative for config in self.configs)):
            with suppress(AuditError):
                return self._supplied(f"secret file:{name}", files.decode(self.machine.read(path), path).strip())
        return self._input(name)

    def _folder(self, name: str) -> str | None:
        editor = {
            "userHome": str(self.machine.home),
            "workspaceFolder": str(self.root),
            "workspaceRoot": str(self.root),
            "workspaceFolderBasename": self.root.name,
            "pathSeparator": os.sep,
            "/": os.sep,
        }
        return self.folders.get(name, editor.get(name) if Syntax.EDITOR in self.syntax else None)

    def _input(self, name: str) -> str:
        given = self.machine.inputs.get(name, self.env.get(input_variable(name)) or self.input_defaults.get(name))
        if given is None:
            self.missing_inputs.add(name)
            return f"${{input:{name}}}"
        return self._supplied(f"input:{name}", given)

    def _supplied(self, name: str, value: str) -> str:
        self.values[name] = value
        return f"${{{name}}}" if self.conceals else value
