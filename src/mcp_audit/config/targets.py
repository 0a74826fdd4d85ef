"""From an entry to the command or URL that its client would use."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mcp_audit.config.dialects import Dialect
from mcp_audit.config.variables import Expander
from mcp_audit.errors import AuditError
from mcp_audit.model import Endpoint, Json, Launch, OAuthClient, Transport, dig, mapping, scalar, sequence, string

_TYPES: dict[str, Transport] = {
    "stdio": "stdio",
    "local": "stdio",
    "http": "http",
    "streamablehttp": "http",
    "remote": "http",
    "sse": "sse",
}
_URL_KEYS = ("httpUrl", "url", "serverUrl", "uri")
# A URL up to its path, where a slash inside a variable does not count.
_ORIGIN = re.compile(r"\s*(?:\w+://)?(?:\{[^{}]*\}|[^/?#])*")


class UnusableEntryError(Exception):
    """Says what is wrong with one entry. It never quotes a value."""


def flattened(raw: Any) -> Json:
    """Some clients nest the connection keys under `transport`, and older Zed under `command`."""
    if not isinstance(raw, dict):
        raise UnusableEntryError("its entry is not an object")
    entry = raw | mapping(raw.get("transport"))
    if isinstance(command := entry.get("command"), dict):
        entry |= command | {"command": command.get("path")}
    return entry


def declared_type(entry: Json) -> str:
    """Clients and people spell one type in many ways: streamable-http, streamableHttp, STREAMABLE_HTTP."""
    return re.sub(r"[-_\s]", "", scalar(_first(entry, "type", "transportType", "transport")) or "").lower()


def transport_of(entry: Json, dialect: Dialect) -> Transport:
    kind = declared_type(entry)
    if kind and kind not in _TYPES:
        raise UnusableEntryError(f"its type, {kind:.16}, is not supported; use stdio, http or sse")
    if entry.get("httpUrl"):
        return "http"
    if kind:
        return _TYPES[kind]
    if _first(entry, "command", "cmd"):
        return "stdio"
    if _first(entry, *_URL_KEYS):
        return dialect.untyped_url
    if "settings" in entry or "uses" in entry:
        raise UnusableEntryError("only its client can start it; measure its command with --stdio")
    raise UnusableEntryError("its entry has neither a command nor a url")


def split_command(line: str, platform: str) -> list[str]:
    try:
        words = shlex.split(line, posix=platform != "win32")
    except ValueError as error:
        raise UnusableEntryError("its command has a quote that is never closed") from error
    return [word.strip('"') for word in words] if platform == "win32" else words


@dataclass(frozen=True)
class TargetReader:
    entry: Json
    dialect: Dialect
    expander: Expander

    def launch(self) -> Launch:
        cwd = self.expander.root
        if not self.dialect.ignores_cwd:
            cwd /= self.expander.text(string(self.entry.get("cwd")))
        program, *args = self._command(cwd) + _strings(self.entry.get("args") or [], "args")
        self.expander.require(program)
        command = self._present(self.expander.text(program), "command")
        return Launch(command, tuple(map(self.expander.text, args)), self._environment(), cwd)

    def _command(self, cwd: Path) -> list[str]:
        """Its words, not yet expanded."""
        command = _first(self.entry, "command", "cmd")
        words = _strings(command if isinstance(command, list) else [command], "command")
        if self.dialect.splits_command and " " in string(command) and not _is_file(cwd / self.expander.text(command)):
            words = split_command(command, self.expander.machine.platform)
        return words or [""]

    def _present(self, value: str, key: str) -> str:
        if not value.strip() and not self.expander.essential:
            raise UnusableEntryError(f"its entry has no {key}")
        return value.strip()

    def endpoint(self, is_sse: bool) -> Endpoint:
        written = string(_first(self.entry, *_URL_KEYS))
        self.expander.require(_ORIGIN.findall(written)[0])
        url = self._present(self.expander.url(written), "url")
        declared = _first(self.entry, "headers", "http_headers") or dig(self.entry, "requestOptions", "headers")
        headers = self._map(declared, "headers")
        for header, variable in mapping(self.entry.get("env_http_headers")).items():
            headers[header] = self.expander.variable(str(variable), "")
        if variable := string(self.entry.get("bearer_token_env_var")):
            token = self.expander.variable(variable, "")
            headers["Authorization"] = token and f"Bearer {token}"
        sent = {name: value.strip() for name, value in headers.items() if value and value.strip()}
        return Endpoint(url, sent, is_sse, self._oauth(), self._headers_helper())

    def _environment(self) -> dict[str, str]:
        inherits, available = self.dialect.inherits, self.expander.env
        env = {name: value for name, value in available.items() if not inherits or inherits.fullmatch(name)}
        env |= self.dialect.adds
        for passed in sequence(_first(self.entry, "env_vars", "env_keys")):
            name = string(dig(passed, "name") or passed)
            if value := self.expander.variable(name, ""):
                env[name] = value
        declared = self._env_file() | self._map(_first(self.entry, "env", "environment", "envs"), "env")
        return {name: value for name, value in (env | declared).items() if value is not None}

    def _env_file(self) -> dict[str, str]:
        if not (self.dialect.reads_env_file and (name := string(self.entry.get("envFile")))):
            return {}
        path = self.expander.root / self.expander.text(name)
        if self.expander.conceals or self.expander.missing_inputs:
            return {}
        if not self.expander.machine.exists(path):
            raise UnusableEntryError(f"its envFile, {path.name}, does not exist; create it")
        try:
            values = self.expander.machine.dotenv(path)
        except AuditError as error:
            raise UnusableEntryError(f"its envFile cannot be used: {error.message} {error.hint}") from error
        self.expander.values.update({f"env {name}": value for name, value in values.items()})
        return values

    def _oauth(self) -> OAuthClient:
        oauth = mapping(_first(self.entry, "oauth", "auth"))
        client_id, secret = (
            self.expander.map_value(string(_first(oauth, *keys)))
            for keys in (
                ("clientId", "client_id", "CLIENT_ID"),
                ("clientSecret", "client_secret", "CLIENT_SECRET"),
            )
        )
        self.expander.values["client secret"] = secret
        scopes = _first(oauth, "scopes", "scope") or self.entry.get("scopes")
        port = scalar(_first(oauth, "callbackPort", "callback_port"))
        redirect = string(_first(oauth, "redirectUri", "redirect_uri")) or (
            port and f"http://localhost:{port}/callback"
        )
        return OAuthClient(
            client_id, secret, tuple(string(scopes).split() or map(str, sequence(scopes))), redirect or ""
        )

    def _headers_helper(self) -> Launch | None:
        if not (self.dialect.headers_helper and (script := string(self.entry.get(self.dialect.headers_helper)))):
            return None
        shell, flag = ("cmd", "/c") if self.expander.machine.platform == "win32" else ("sh", "-c")
        return Launch(shell, (flag, script), self.expander.env, self.expander.root)

    def _map(self, values: Any, key: str) -> dict[str, str | None]:
        """A null value removes the variable."""
        if not isinstance(values or {}, dict) or any(map(_is_nested, mapping(values).values())):
            raise UnusableEntryError(f'its "{key}" must map names to strings')
        texts = {str(name): scalar(value) for name, value in mapping(values).items()}
        expanded = {name: text and self.expander.map_value(text) for name, text in texts.items()}
        self.expander.values.update({f"{key} {name}": value for name, value in expanded.items() if value})
        return expanded


def _first(entry: Json, *keys: str) -> Any:
    return next((entry[key] for key in keys if entry.get(key)), None)


def _strings(values: Any, key: str) -> list[str]:
    if not isinstance(values, list) or any(map(_is_nested, values)):
        raise UnusableEntryError(f'its "{key}" must be a list of strings')
    return [text for text in map(scalar, values) if text is not None]


def _is_nested(value: Any) -> bool:
    return isinstance(value, dict | list)


def _is_file(path: Path) -> bool:
    try:
        return path.is_file() or path.with_name(f"{path.name}.exe").is_file()
    except (OSError, ValueError):
        return False
