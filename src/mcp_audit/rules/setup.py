"""Faults in how a server is configured or lists, which did not stop it being measured."""

from collections.abc import Iterator

from mcp_audit.rules.finding import Finding, Scene


def check(scene: Scene) -> Iterator[Finding]:
    for server in scene.cost.servers:
        if server.listing.repeats_cursor:
            message = "its last page repeats a cursor; a client that follows it may loop"
            yield Finding("cursor-repeats", "warning", server.name, None, message, "Omit nextCursor on the last page.")
        if server.unset_variables and server.status in ("ok", "listed"):
            message = f"not set, or not in this client's syntax: {', '.join(server.unset_variables)}"
            fix = "Set the variable, or correct it in the config. The tool list may differ without it."
            yield Finding("variable-unresolved", "warning", server.name, None, message, fix)
