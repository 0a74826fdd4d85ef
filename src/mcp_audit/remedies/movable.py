"""Which servers must stay in the client's config, and why."""

from collections.abc import Mapping, Sequence

from mcp_audit.model import Json, Server, ServerSpec, dig, mapping, sequence
from mcp_audit.text import compact_json

_INPUTS = ("${input:", "${command:", "${config:", "${user_config.", "${{ inputs.")
_PLUGIN_FOLDERS = ("${CLAUDE_PLUGIN_", "${extensionPath")


def reasons_to_stay(specs: Sequence[ServerSpec], servers: Mapping[str, Server], document: Json) -> dict[str, str]:
    reasons = {
        spec.server.name: reason for spec in specs if (reason := _reason(spec, servers[spec.server.name], document))
    }
    movable = [spec for spec in specs if spec.server.name not in reasons]
    elsewhere = [spec.server.name for spec in movable if spec.entry_path[:-1] != movable[0].entry_path[:-1]]
    return reasons | dict.fromkeys(elsewhere, "it is declared in another scope")


def _reason(spec: ServerSpec, server: Server, document: Json) -> str | None:
    text = compact_json(spec.entry)
    if server.status == "disabled":
        return "it is switched off"
    if any(mark in text for mark in _INPUTS):
        return "it needs an input that only the client can supply"
    if any(mark in text for mark in _PLUGIN_FOLDERS):
        return "it belongs to a plugin"
    if server.status == "needs-auth" or any(spec.entry.get(key) for key in ("oauth", "auth", "scopes")):
        return "it uses the client's own sign-in"
    if server.status != "ok":
        return f"it could not be measured ({server.error})"
    if server.options.get("alwaysLoad") is True or server.options.get("deferTools") == "never":
        return "you chose to keep it loaded"
    return "part of its entry is in another file" if spec.entry != _written(document, spec.entry_path) else None


def _written(document: Json, keys: tuple[str, ...]) -> Json:
    servers = dig(document, *keys[:-1])
    listed = (each for each in sequence(servers) if dig(each, "name") == keys[-1])
    return mapping(next(listed, dig(servers, keys[-1])))
