"""Which client a file belongs to: by its place, else by its shape."""

from pathlib import Path
from typing import Any

from mcp_audit.config.dialects import DIALECTS, GENERIC, Dialect
from mcp_audit.config.machine import Machine
from mcp_audit.model import dig, mapping

# A root key that only one client uses.
_SHAPES = {
    "mcp_servers": "codex",
    "context_servers": "zed",
    "amp.mcpServers": "amp",
    "extensions": "goose",
    "servers": "vscode",
}


def is_user_file(path: Path, dialect: Dialect, machine: Machine) -> bool:
    return any(machine.names(template, path) for template in (*dialect.user, *dialect.system))


def by_path(path: Path, machine: Machine, client: str | None = None) -> tuple[Dialect, Path | None] | None:
    """The dialect that a file's place implies, and its project's root unless it is the user's own file.

    `client` decides between clients that read the same file.
    """
    for dialect in DIALECTS.values():
        if is_user_file(path, dialect, machine):
            return dialect, None
    lowered = Path(str(path).lower())
    matches = [(end, dialect) for dialect in DIALECTS.values() for end in _endings(dialect) if lowered.match(end)]
    if not matches:
        return None
    ending, dialect = max(matches, key=lambda match: (match[0].count("/"), match[1].client == client))
    is_in_project = ending in dialect.project or path.suffix == ".code-workspace"
    return dialect, path.parents[ending.count("/")] if is_in_project else None


def _endings(dialect: Dialect) -> list[str]:
    under_home = [template.removeprefix("~/") for template in dialect.user if template.startswith("~/")]
    return [ending.lower() for ending in (*dialect.project, *dialect.endings, *under_home)]


def by_shape(document: Any) -> Dialect | None:
    servers = dig(document, "mcpServers")
    if isinstance(servers, list):
        return DIALECTS["continue"]
    if any("mcpServers" in mapping(project) for project in mapping(dig(document, "projects")).values()):
        return DIALECTS["claude-code"]
    if "mcpServers" in mapping(document):
        is_gemini = any("httpUrl" in mapping(entry) for entry in mapping(servers).values())
        return DIALECTS["gemini-cli"] if is_gemini else GENERIC
    for key, client in _SHAPES.items():
        if isinstance(dig(document, key), dict):
            return DIALECTS[client]
    if wrapper := mapping(dig(document, "mcp")):
        types = [dig(entry, "type") for entry in mapping(wrapper.get("servers")).values()]
        return DIALECTS["vscode" if types and "local" not in types and "remote" not in types else "opencode"]
    return GENERIC if is_bare_map(document) else None


def is_bare_map(document: Any, file_name: str = "") -> bool:
    """Plugins often leave out the `mcpServers` wrapper.

    Other files hold commands and URLs too, so there every entry must look like a server.
    """
    servers = [
        any(isinstance(dig(raw, key), str) for key in ("command", "url"))
        for name, raw in mapping(document).items()
        if not is_remark(name, raw)
    ]
    return any(servers) and (file_name == ".mcp.json" or all(servers))


def is_remark(name: Any, raw: Any) -> bool:
    """JSON has no comments, so people write keys such as "//"."""
    return not isinstance(raw, dict) and str(name).startswith(("//", "_", "#", "$"))
