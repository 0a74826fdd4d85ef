"""Each client's own way to switch off a server or a tool."""

from collections.abc import Sequence
from pathlib import Path

from mcp_audit.clients.claude_code import tool_prefix
from mcp_audit.config import claude_code, plugins, proxied
from mcp_audit.config.dialects import Dialect
from mcp_audit.config.machine import Machine
from mcp_audit.edit import Append, Expand, Remove, Set
from mcp_audit.model import Server, ServerSpec, tool_name
from mcp_audit.remedies.proposal import Placed
from mcp_audit.text import identifier

# `"permission": "ask"` is short for `{"*": "ask"}`.
OPENCODE_PERMISSION_MAP = Expand(("permission",), "*")
# Where to click, for what a client's file cannot say.
_CLICKS = {
    "cursor": "Cursor Settings > Tools & MCP",
    "claude-desktop": "Settings > Connectors",
    "vscode": "the Chat view's Configure Tools button",
    "zed": "the Agent panel's profile, under Configure MCP Tools",
}


def where_to_click(client: str) -> str:
    return _CLICKS.get(client, "the client's MCP settings")


def claude_settings(spec: ServerSpec, root: Path, machine: Machine) -> Path:
    """The settings file of the same scope as the server."""
    if spec.in_project:
        return root / claude_code.PROJECT_SETTINGS
    return root / claude_code.LOCAL_SETTINGS if spec.is_for_one_project else machine.path(claude_code.USER_SETTINGS)


def server_off(spec: ServerSpec, dialect: Dialect, root: Path, machine: Machine) -> list[Placed]:
    """Empty where the client has no such key."""
    name, (file, config) = spec.server.name, _files(spec)
    if dialect.client == "claude-code":
        return [(claude_settings(spec, root, machine), _claude_server_off(spec))]
    if dialect.client == "gemini-cli":
        settings = config if config.name != "gemini-extension.json" else machine.path("{gemini}/settings.json")
        return [(settings, Append(("mcp", "excluded"), (name,)))]
    # Cursor does not document the `disabled` key that people write.
    if not dialect.off or dialect.client == "cursor":
        return []
    key, value = next((pair for pair in dialect.off if pair[0] in spec.entry), dialect.off[0])
    return [(file, Set((*spec.entry_path, key), value))]


def _claude_server_off(spec: ServerSpec) -> Append:
    name = spec.server.name
    if spec.in_project:
        return Append(("disabledMcpjsonServers",), (name,))
    if name.startswith(plugins.PREFIX):  # no list of servers is known to take such a name
        return Append(("permissions", "deny"), (f"{tool_prefix(name)}*",))
    return Append(("deniedMcpServers",), ({"serverName": name},))


def tools_off(
    spec: ServerSpec, server: Server, names: Sequence[str], dialect: Dialect, root: Path, machine: Machine
) -> list[Placed]:
    file, config = _files(spec)
    if dialect.client == "claude-code":
        rules = tuple(tool_prefix(server.name) + identifier(name) for name in names)
        return [(claude_settings(spec, root, machine), Append(("permissions", "deny"), rules))]
    if dialect.client == "opencode":
        return [placed for name in names for placed in _opencode_tool_off(server, name, config)]
    if dialect.client == "amp":
        rules = tuple(f"mcp__{identifier(server.name)}__{identifier(name)}" for name in names)
        return [(config, Append(("amp.tools.disable",), rules))]
    if dialect.exclude:
        key = (*spec.entry_path, dialect.exclude[0])
        if isinstance(spec.entry.get(key[-1]), str):
            return [(file, Set(key, [*sorted(server.filter.exclude), *names]))]
        return [(file, Append(key, tuple(names)))]
    listed = map(tool_name, server.listing.tools)
    kept = [name for name in listed if name not in names and not server.filter.hides(name)]
    return [(file, Set((*spec.entry_path, dialect.include[0]), kept))] if dialect.include and kept else []


def _opencode_tool_off(server: Server, tool: str, config: Path) -> list[Placed]:
    name = f"{identifier(server.name)}_{identifier(tool)}"
    # The last matching rule wins, and permissions come after `tools`.
    key, value = (("permission", name), "deny") if server.filter.permission(tool) else (("tools", name), False)
    return [(config, change) for change in (OPENCODE_PERMISSION_MAP, Remove(key), Set(key, value))]


def _files(spec: ServerSpec) -> tuple[Path, Path]:
    """The file with the server's entry, and the client's own: they differ for a proxied server."""
    assert spec.server.file is not None
    return spec.server.file, proxied.config_of(spec.server.file)
