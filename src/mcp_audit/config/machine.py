"""The files, folders and environment that a client would see here."""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from io import StringIO
from pathlib import Path
from typing import Any

from mcp_audit import files
from mcp_audit.config.syntax import parse
from mcp_audit.errors import AuditError
from mcp_audit.model import Json, mapping, scalars

_SYSTEM_FOLDERS = {
    "darwin": ("/Library/Application Support/ClaudeCode", "/Library/Application Support/GeminiCli"),
    "win32": ("C:/Program Files/ClaudeCode", "C:/ProgramData/gemini-cli"),
}


@dataclass(frozen=True)
class Machine:
    home: Path = field(default_factory=Path.home)
    cwd: Path = field(default_factory=Path.cwd)
    env: Mapping[str, str] = field(default_factory=lambda: dict(os.environ))
    platform: str = sys.platform
    # The gate leaves out whatever is not committed, so that its verdict is the same everywhere.
    is_personal: bool = True
    inputs: Mapping[str, str] = field(default_factory=dict)
    # Contents to read in place of those on disk, to price an edit before it is written.
    drafts: Mapping[Path, bytes] = field(default_factory=dict)

    def exists(self, path: Path) -> bool:
        # `Path.is_file` raises on a folder that we may not enter.
        return path in self.drafts or os.path.isfile(path)  # noqa: PTH113

    def read(self, path: Path) -> bytes:
        """The bytes as first read in this run, so that an edit can tell if they have changed since."""
        if path not in self._contents:
            self._contents[path] = files.read_bytes(path)
        return self._contents[path]

    def load(self, path: Path) -> Any:
        if path not in self._documents:
            try:
                self._documents[path] = parse(files.decode(self.read(path), path), path)
            except MemoryError as error:
                raise AuditError(f"{path} does not fit in memory.", "Check that it is the right file.") from error
        return self._documents[path]

    def optional(self, path: Path) -> Json:
        return mapping(self.load(path)) if self.exists(path) else {}

    def dotenv(self, path: Path) -> dict[str, str]:
        from dotenv import dotenv_values

        text = StringIO(files.decode(self.read(path), path), newline=None)
        return scalars(dotenv_values(stream=text, interpolate=False))

    def path(self, template: str) -> Path:
        """As in `{codex}/config.toml`."""
        folder, _, rest = template.partition("/")
        return self._folders[folder.strip("{}")] / rest

    def find(self, template: str, root: Path | None = None) -> list[Path]:
        """The files that a user template, or a project template under `root`, names."""
        if root is None and not self.is_personal:
            return []
        folder, _, rest = template.partition("/")
        base, pattern = (root, template) if root else (self.path(folder), rest)
        found = sorted(base.glob(pattern)) if "*" in pattern else [base / pattern]
        return [path for path in found if self.exists(path)]

    def names(self, template: str, path: Path) -> bool:
        """Whether a user template names this file, even if the home folder is reached through a link."""
        folder, _, rest = template.partition("/")
        if "*" in rest:
            return path.match(rest) and is_same_place(path.parents[rest.count("/")], self.path(folder))
        own = self.path(template)
        return path.name == own.name and is_same_place(path.parent, own.parent)

    @cached_property
    def _contents(self) -> dict[Path, bytes]:
        return dict(self.drafts)

    @cached_property
    def _documents(self) -> dict[Path, Any]:
        return {}

    @cached_property
    def _folders(self) -> dict[str, Path]:
        def moved(variable: str, default: Path) -> Path:
            return Path(self.env.get(variable) or default).absolute()

        home, config = self.home, moved("XDG_CONFIG_HOME", self.home / ".config")
        roaming = moved("APPDATA", home / "AppData/Roaming")
        app = {"darwin": home / "Library/Application Support", "win32": roaming}.get(self.platform, config)
        claude_system, gemini_system = _SYSTEM_FOLDERS.get(self.platform, ("/etc/claude-code", "/etc/gemini-cli"))
        cline = moved("CLINE_DATA_DIR", home / ".cline/data") / "settings/cline_mcp_settings.json"
        return {
            "~": home,
            "app": app,
            "config": config,
            "data": moved("XDG_DATA_HOME", home / ".local/share"),
            "roaming": roaming,
            "local": moved("LOCALAPPDATA", home / "AppData/Local"),
            "claude": moved("CLAUDE_CONFIG_DIR", home / ".claude"),
            "claude_home": moved("CLAUDE_CONFIG_DIR", home),
            "claude_system": Path(claude_system),
            "cline_file": moved("CLINE_MCP_SETTINGS_PATH", cline),
            "codex": moved("CODEX_HOME", home / ".codex"),
            "copilot": moved("COPILOT_HOME", home / ".copilot"),
            "gemini": moved("GEMINI_CLI_HOME", home) / ".gemini",
            "gemini_system": Path(gemini_system),
            "opencode_file": moved("OPENCODE_CONFIG", config / "opencode/opencode.json"),
        }


def is_same_place(one: Path, other: Path) -> bool:
    return os.path.realpath(one) == os.path.realpath(other)


def git_root(folder: Path) -> Path | None:
    return next((each for each in (folder, *folder.parents) if os.path.lexists(each / ".git")), None)
