"""What each client sends to the model."""

from mcp_audit.clients import api, claude_code, codex, copilot_cli, documented, gemini_cli, opencode
from mcp_audit.clients.base import Client
from mcp_audit.errors import AuditError

CLIENTS = {
    client.id: client
    for client in (
        claude_code.CLIENT,
        codex.CLIENT,
        gemini_cli.CLIENT,
        opencode.CLIENT,
        copilot_cli.CLIENT,
        *documented.CLIENTS,
        api.CLIENT,
    )
}
_ALIASES = {"gemini": "gemini-cli", "copilot": "copilot-cli", "vs-code": "vscode", "lmstudio": "lm-studio"}


def find_client(name: str) -> Client:
    key = name.strip().lower().replace("_", "-").replace(" ", "-")
    if client := CLIENTS.get(_ALIASES.get(key, key)):
        return client
    raise AuditError(f"Unknown client: {name}.", f"Use one of: {', '.join(CLIENTS)}.")
