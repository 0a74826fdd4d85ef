"""What is known about servers: how to reach them, and what they listed."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from mcp_audit.text import identifier

Json = dict[str, Any]
Transport = Literal["stdio", "http", "sse"]
Status = Literal["ok", "failed", "needs-auth", "needs-input", "disabled", "listed"]
Action = Literal["allow", "ask", "deny"]

FIRST_STATELESS_VERSION = "2026-07-28"


def dig(value: Any, *keys: str) -> Any:
    """Follow keys through untrusted JSON; None where the path ends early."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def mapping(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def sequence(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def string(value: Any) -> str:
    return value if isinstance(value, str) else ""


def scalar(value: Any) -> str | None:
    """A string, number or boolean as the text that a program would be given; None for anything else."""
    if value is None or isinstance(value, dict | list):
        return None
    return str(value).lower() if isinstance(value, bool) else str(value)


def scalars(value: Any) -> dict[str, str]:
    return {str(name): text for name, each in mapping(value).items() if (text := scalar(each)) is not None}


def tool_name(tool: Any) -> str:
    return string(dig(tool, "name"))


def is_option_value(value: Any) -> bool:
    """What `Server.options` may hold."""
    return all(isinstance(each, str) for each in value) if isinstance(value, list) else isinstance(value, int | str)


def is_read_only(tool: Json) -> bool:
    """The server's own claim."""
    return dig(tool, "annotations", "readOnlyHint") is True


@dataclass(frozen=True)
class Permission:
    pattern: str
    action: Action

    @cached_property
    def stem(self) -> str:
        """The pattern up to its first wildcard."""
        return re.split(r"[*?]", self.pattern, maxsplit=1)[0]

    @property
    def is_exact(self) -> bool:
        return self.stem == self.pattern


@dataclass(frozen=True)
class ToolFilter:
    """The user's choices about one server's tools.

    `include` and `exclude` hold tool names. Permissions are globs over `prefix` + the sanitised
    name, and the last one that matches wins.
    """

    include: frozenset[str] | None = None
    exclude: frozenset[str] = frozenset()
    prefix: str = ""
    permissions: tuple[Permission, ...] = ()

    def hides(self, tool: str) -> bool:
        if tool in self.exclude or (self.include is not None and tool not in self.include):
            return True
        permission = self.permission(tool)
        return permission is not None and permission.action == "deny"

    def permission(self, tool: str) -> Permission | None:
        if not self.permissions:
            return None
        name = self.prefix + identifier(tool)
        exact, globs = self._positions
        matches = [at for at in globs if fnmatchcase(name, self.permissions[at].pattern)]
        last = max([exact.get(name, -1), *matches])
        return self.permissions[last] if last >= 0 else None

    @cached_property
    def _positions(self) -> tuple[dict[str, int], list[int]]:
        numbered = list(enumerate(self.permissions))
        return (
            {rule.pattern: at for at, rule in numbered if rule.is_exact},
            [at for at, rule in numbered if not rule.is_exact],
        )


@dataclass(frozen=True)
class Listing:
    """What a server says before any tool is called. Tools are raw JSON and may be malformed."""

    pages: tuple[tuple[Json, ...], ...]
    instructions: str = ""
    capabilities: Json = field(default_factory=dict)
    protocol_version: str | None = None
    lists_resources: bool = False
    repeats_cursor: bool = False

    @cached_property
    def tools(self) -> tuple[Json, ...]:
        return tuple(tool for page in self.pages for tool in page)


@dataclass(frozen=True, eq=False)
class Server:
    """One server in a snapshot. Holds no secret. Compared by identity, so results can be memoised."""

    name: str
    transport: Transport | None = None
    status: Status = "ok"
    listing: Listing = field(default_factory=lambda: Listing(()))
    filter: ToolFilter = ToolFilter()
    # The entry's keys that change what a client sends, such as `alwaysLoad`.
    options: Json = field(default_factory=dict)
    # The servers for which this one, our own proxy, stands in.
    behind: tuple["Server", ...] = ()
    # The rest describes this run on this machine, and is never saved.
    error: str | None = None
    reach: str = ""
    file: Path | None = None
    unset_variables: tuple[str, ...] = ()

    @property
    def is_unknown(self) -> bool:
        return self.status not in ("ok", "disabled")


@dataclass(frozen=True)
class ClientSettings:
    version: str | None = None
    model: str | None = None
    values: Mapping[str, str] = field(default_factory=dict)
    # Where each value was set, for the report. Never saved.
    origins: Mapping[str, str] = field(default_factory=dict)

    def cite(self, key: str) -> str:
        where = f" in {self.origins[key]}" if key in self.origins else ""
        return f"{key}={self.values[key]}{where}"


@dataclass(frozen=True)
class Snapshot:
    """One client's servers. Nothing after this needs a running server."""

    client: str
    servers: tuple[Server, ...]
    settings: ClientSettings = field(default_factory=ClientSettings)
    sources: tuple[str, ...] = ()

    @property
    def is_complete(self) -> bool:
        return bool(self.servers) and not any(server.is_unknown for server in self.servers)


@dataclass(frozen=True)
class Launch:
    command: str
    args: tuple[str, ...]
    env: Mapping[str, str] = field(repr=False)
    cwd: Path


@dataclass(frozen=True)
class OAuthClient:
    """A client that the user registered with the server's authorization server."""

    client_id: str = ""
    client_secret: str = field(default="", repr=False)
    scopes: tuple[str, ...] = ()
    redirect_uri: str = ""


@dataclass(frozen=True)
class Endpoint:
    url: str = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)
    is_sse: bool = False
    oauth: OAuthClient = OAuthClient()
    # Prints further headers as a JSON object.
    headers_helper: Launch | None = None


@dataclass(frozen=True, eq=False)
class ServerSpec:
    """A server and how to reach it. Holds secrets, so it is never saved or shown."""

    server: Server
    # None when there is nothing to connect to: the server's status says why.
    target: Launch | Endpoint | None = field(default=None, repr=False)
    # Every value that the config supplied, by variable or header name.
    values: Mapping[str, str] = field(default_factory=dict, repr=False)
    # The environment variables that the entry refers to.
    variables: frozenset[str] = frozenset()
    needs_consent: bool = False
    in_project: bool = False
    is_for_one_project: bool = False
    startup_seconds: float | None = None
    entry: Json = field(default_factory=dict, repr=False)
    entry_path: tuple[str, ...] = ()
    behind: tuple["ServerSpec", ...] = ()
