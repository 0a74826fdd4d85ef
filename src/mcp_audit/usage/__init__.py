"""Which tools were used, from the history that clients keep. Returns names and counts, never text."""

from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path

from mcp_audit.config.machine import Machine
from mcp_audit.usage import claude_code, codex, gemini_cli, opencode
from mcp_audit.usage.catalog import Catalog, KnownTool
from mcp_audit.usage.conversations import Evidence
from mcp_audit.usage.ledger import History, Ledger, ToolUse

__all__ = ["READERS", "Evidence", "History", "KnownTool", "ToolUse", "read_history"]

READERS: Mapping[str, Callable[[Machine, Ledger], None]] = {
    "claude-code": claude_code.read,
    "codex": codex.read,
    "gemini-cli": gemini_cli.read,
    "opencode": opencode.read,
}


def read_history(
    client: str,
    machine: Machine,
    tools: Sequence[KnownTool],
    projects: Mapping[str, Path],
    since: datetime | None,
) -> History:
    """`projects` maps project-scoped servers to their root. `since` drops whatever ended before it."""
    ledger = Ledger(Catalog(tools), since.astimezone(UTC) if since else None)
    READERS[client](machine, ledger)
    return ledger.history(projects)
