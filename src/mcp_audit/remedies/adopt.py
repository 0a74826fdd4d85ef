"""Moving a config's servers behind the proxy, and back."""

import subprocess
import sys
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from mcp_audit.clients.claude_code import tool_prefix
from mcp_audit.config import claude_code, proxied
from mcp_audit.config.dialects import Dialect
from mcp_audit.config.loading import Source
from mcp_audit.config.machine import Machine, git_root
from mcp_audit.config.variables import Syntax
from mcp_audit.cost import Cost
from mcp_audit.edit import Append, FileEdit, Remove, Set, reversal
from mcp_audit.errors import AuditError
from mcp_audit.files import display
from mcp_audit.model import Json, Server, ServerSpec, dig, mapping, sequence, tool_name
from mcp_audit.remedies.proposal import Placed, Proposal, file_edits
from mcp_audit.shrink import facade
from mcp_audit.shrink.facade import NAME, Door, Route
from mcp_audit.text import identifier, readable_json, some

_LOST_CONTROL = (
    "What you give up: one permission, execute_tool, covers every tool without a rule of its own, and hooks "
    "and server-wide rules no longer see which tool runs. Read-only is each server's own claim, and a "
    "read-only tool can still read secrets. Prompts and resources do not pass through."
)


def journal(config: Path) -> str:
    return f"proxy {config.resolve()}"


def refuse_second_install(config: Path, source: Source, machine: Machine) -> None:
    is_taken = any(spec.server.name == NAME or proxied.proxy_arguments(spec) is not None for spec in source.specs)
    if is_taken or machine.exists(proxied.file_beside(config)) or config.name.endswith(proxied.SUFFIX):
        raise AuditError(
            f"The proxy is already installed in {config}, and will not wrap itself.", "Run --uninstall first."
        )


def install(
    config: Path, source: Source, cost: Cost, pinned: Sequence[str], flags: Sequence[str], machine: Machine
) -> Proposal:
    assert source.dialect is not None and source.root is not None
    servers = {server.name: server for server in cost.servers}
    reasons = _reasons_to_stay(source.specs, servers)
    moving = [spec for spec in source.specs if spec.server.name not in reasons]
    notes = [f"{name} stays: {reason}." for name, reason in reasons.items()]
    if not moving:
        raise AuditError("No server can move behind the proxy.", " ".join(notes) or "The config has none.")
    moved = [servers[spec.server.name] for spec in moving]
    routes = facade.routes(moved, pinned)
    if missing := [name for name in pinned if name not in routes]:
        raise AuditError(
            f"There is no tool {missing[0]} to pin.", "Write it as SERVER/TOOL; mcp-audit show lists them."
        )
    own = [route for route in routes.values() if route.door is Door.OWN]
    place, beside = moving[0].entry_path[:-1], proxied.file_beside(config)
    entry = _proxy_entry(source.dialect, moving, own, ["proxy", str(beside), *flags])
    changes: list[Placed] = [
        (config, Set((*place, NAME), entry)),
        *((config, Remove(spec.entry_path)) for spec in moving),
    ]
    changes += _carried_rules(source, config, own, machine)
    document = {
        proxied.MARKER: proxied.VERSION,
        "client": source.dialect.client,
        "place": list(place),
        "pinned": list(pinned),
    }
    document["servers"] = {spec.server.name: _entry_at(machine.load(config), spec.entry_path) for spec in moving}
    created = FileEdit(beside, None, readable_json(document).encode(), config.stat().st_mode & 0o777)
    after = cost.meter.cost([*(servers[name] for name in reasons), facade.as_server(moved, pinned)])
    notes.insert(0, f"Move to {display(beside)}: {some([server.name for server in moved], 40)}.")
    notes += (
        [f"These keep a name of their own, and their rules: {some([route.id for route in own], 40)}."] if own else []
    )
    edits = [*_kept_from_git(config, beside, machine), created, *file_edits(changes, machine)]
    return Proposal(edits, cost, after, [*notes, _LOST_CONTROL])


def _entry_at(document: Json, keys: tuple[str, ...]) -> Json:
    servers = dig(document, *keys[:-1])
    return mapping(next((each for each in sequence(servers) if dig(each, "name") == keys[-1]), dig(servers, keys[-1])))


def _reasons_to_stay(specs: Collection[ServerSpec], servers: dict[str, Server]) -> dict[str, str]:
    reasons = {
        spec.server.name: reason for spec in specs if (reason := _reason_to_stay(spec, servers[spec.server.name]))
    }
    places = [spec.entry_path[:-1] for spec in specs if spec.server.name not in reasons]
    others = [spec.server.name for spec in specs if places and spec.entry_path[:-1] != places[0]]
    return dict.fromkeys(others, "it is declared in another scope") | reasons


def _reason_to_stay(spec: ServerSpec, server: Server) -> str | None:
    text = readable_json(spec.entry)
    if server.status == "disabled":
        return "it is switched off"
    if any(mark in text for mark in ("${input:", "${command:", "${config:", "${user_config.", "${{ inputs.")):
        return "it needs an input that only the client can supply"
    if any(mark in text for mark in ("${CLAUDE_PLUGIN_", "${extensionPath")):
        return "it belongs to a plugin"
    if server.status == "needs-auth" or any(spec.entry.get(key) for key in ("oauth", "auth", "scopes")):
        return "it uses the client's own sign-in"
    if server.status != "ok":
        return f"it could not be measured ({server.error})"
    if server.options.get("alwaysLoad") is True or server.options.get("deferTools") == "never":
        return "you chose to keep it loaded"
    return None


def _proxy_entry(dialect: Dialect, moving: Sequence[ServerSpec], own: Sequence[Route], arguments: list[str]) -> Json:
    # A desktop client's PATH rarely holds our script, so the interpreter is named in full.
    command, args = sys.executable, ["-m", "mcp_audit", *arguments]
    variables = sorted({name for spec in moving for name in spec.variables})
    shapes: dict[str, Json] = {
        "opencode": {"type": "local", "command": [command, *args]},
        "goose": {"name": NAME, "type": "stdio", "enabled": True, "cmd": command, "args": args},
        "copilot-cli": {"type": "local", "command": command, "args": args, "tools": ["*"]},
        "vscode": {"type": "stdio", "command": command, "args": args},
    }
    entry = shapes.get(dialect.client, {"command": command, "args": args})
    # These clients hand the proxy only the variables that its entry names.
    if variables and dialect.client in ("codex", "goose"):
        entry["env_vars" if dialect.client == "codex" else "env_keys"] = variables
    elif variables and dialect.client == "gemini-cli":
        entry["env"] = {name: f"${{{name}}}" for name in variables}
    elif variables and dialect.syntax == Syntax.EDITOR:
        entry["env"] = {name: f"${{env:{name}}}" for name in variables}
    ruled = {route.own_name: route for route in own if route.rule}
    if ruled and dialect.approved:
        entry[dialect.approved[0]] = list(ruled)
    elif ruled and dialect.client == "codex":
        entries = {spec.server.name: spec.entry for spec in moving}
        entry["tools"] = {
            name: dig(entries[each.server], "tools", tool_name(each.tool)) or {} for name, each in ruled.items()
        }
    return entry


def _carried_rules(source: Source, config: Path, own: Sequence[Route], machine: Machine) -> Iterator[Placed]:
    """Each rule again under the tool's new name. The old one stays, and the proxy goes on enforcing denials."""
    assert source.dialect is not None and source.root is not None
    for route in own:
        if route.rule and source.dialect.client == "claude-code":
            file = claude_code.file_with(route.rule, machine, source.root)
            yield file, Append(("permissions", route.rule.action), (tool_prefix(NAME) + route.own_name,))
        elif route.rule and source.dialect.client == "opencode":
            yield config, Set(("permission", f"{identifier(NAME)}_{route.own_name}"), route.rule.action)


def _kept_from_git(config: Path, beside: Path, machine: Machine) -> list[FileEdit]:
    """If git ignores the config, it must ignore the servers that leave it."""
    if git_root(config.parent) is None:
        return []

    def git(*arguments: str) -> str:
        done = subprocess.run(["git", *arguments], cwd=config.parent, capture_output=True, text=True, check=False)
        return done.stdout.strip()

    try:
        if not git("check-ignore", config.name) or git("check-ignore", beside.name):
            return []
        exclude = config.parent / git("rev-parse", "--git-path", "info/exclude")
        pattern = f"/{git('rev-parse', '--show-prefix')}{beside.name}"
    except OSError:  # without git, nothing can be committed from here
        return []
    before = machine.read(exclude) if machine.exists(exclude) else None
    return [FileEdit(exclude.resolve(), before, (before or b"") + f"\n{pattern}\n".encode())]


def uninstall(config: Path, source: Source, machine: Machine) -> Proposal:
    """Byte for byte if nothing has changed since the install; otherwise the entries move back."""
    beside = proxied.file_beside(config)
    if not machine.exists(beside):
        raise AuditError(f"The proxy is not installed in {config}.", f"There is no {beside.name} beside it.")
    notes = [f"Move the servers back from {display(beside)}."]
    try:
        if exact := reversal(journal(config)):
            return Proposal(exact, notes=notes)
    except AuditError:
        notes.append(
            "The files have changed since the install, so later changes are kept and entries are written anew."
        )
    document = proxied.read(beside, machine)
    place, servers = tuple(map(str, sequence(document.get("place")))), mapping(document.get("servers"))
    if taken := [spec.server.name for spec in source.specs if spec.server.name in servers]:
        raise AuditError(
            f"{config} has a new server named {taken[0]}, and so does {beside.name}.", "Remove or rename one."
        )
    changes: list[Placed] = [(config, Set((*place, name), entry)) for name, entry in servers.items()]
    changes += [(config, Remove(spec.entry_path)) for spec in source.specs if spec.behind or spec.server.name == NAME]
    return Proposal([*file_edits(changes, machine), FileEdit(beside, machine.read(beside), None)], notes=notes)
