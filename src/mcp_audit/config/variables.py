"""Variables in a config's strings, expanded by the rules of the client that owns the file."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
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
    file: Path
    # Folders that the client defines for this file, such as CLAUDE_PLUGIN_ROOT.
    folders: Mapping[str, str]
    input_defaults: Mapping[str, str]
    # For display: variables that could hold a secret stay as written.
    conceals: bool = False
    values: dict[str, str] = field(default_factory=dict)
    referenced: set[str] = field(default_factory=set)
    unset: set[str] = field(default_factory=set)
    missing_inputs: set[str] = field(default_factory=set)

    def text(self, text: str) -> str:
        return _VARIABLE.sub(lambda match: self._replace(match, in_map=False), text)

    def map_value(self, text: str) -> str:
        return _VARIABLE.sub(lambda match: self._replace(match, in_map=True), text)

    def variable(self, name: str, fallback: str, default: str | None = None) -> str:
        self.referenced.add(name)
        if name not in self.env and default is None:
            self.unset.add(name)
            return fallback
        return self._supplied(name, self.env.get(name, default or ""))

    def _replace(self, match: re.Match[str], in_map: bool) -> str:
        blanks = in_map and Syntax.BLANK_IN_MAPS in self.syntax
        fallback = "" if blanks else match[0]
        if match["bare"] or match["windows"]:
            applies = Syntax.BARE in self.syntax if match["bare"] else blanks and self.machine.platform == "win32"
            return self.variable(match["bare"] or match["windows"], fallback) if applies else match[0]
        if match["secret"] and Syntax.SECRETS in self.syntax:
            return self.variable(match["secret"], "") if match["secret"] in self.env else self._input(match["secret"])
        if match["kind"] and (Syntax.EDITOR if match["dollar"] else Syntax.UNMARKED) in self.syntax:
            return self._qualified(match["kind"], match["argument"])
        if name := match["name"]:
            if (folder := self._folder(name)) is not None:
                return folder
            if name.startswith("user_config."):
                return self._input(name.removeprefix("user_config."))
            if Syntax.BRACED in self.syntax:
                return self.variable(name, fallback, match["default"])
        # Another client's syntax. In arguments it may well be meant for a shell.
        if in_map and match[0].startswith("$"):
            self.unset.add(match["name"] or match["argument"] or match["secret"])
        return match[0]

    def _qualified(self, kind: str, argument: str) -> str:
        if kind == "env":
            return self.variable(argument, "")
        if kind == "workspaceFolder":
            return str(self.root)
        if kind != "file":
            return self._input(argument)
        path = self.file.parent / re.sub(r"^~", lambda _: str(self.machine.home), argument)
        try:
            return self._supplied("secret file", files.decode(files.read_bytes(path), path).strip())
        except AuditError:
            return self._input(argument)

    def _folder(self, name: str) -> str | None:
        editor = {
            "userHome": str(self.machine.home),
            "workspaceFolder": str(self.root),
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
