"""Finds known tools by the names in a log. A logged name is never split: `a_b_c` has two readings."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from mcp_audit.model import dig, string
from mcp_audit.usage.values import parse_object

_PROXY_TOOLS = ("execute_tool", "execute_read_only_tool")

ToolKey = tuple[str, str]  # server, name


@dataclass(frozen=True)
class KnownTool:
    server: str
    name: str
    # The name that the client gives the model, such as `mcp__memory__read_graph`.
    logged_name: str


class Catalog:
    def __init__(self, tools: Sequence[KnownTool]) -> None:
        self.servers = list(dict.fromkeys(tool.server for tool in tools))
        self._by_path = {f"{tool.server}/{tool.name}": (tool.server, tool.name) for tool in tools}
        self._servers_by_namespace: dict[str, set[str]] = {}
        # Tools that share a name are all credited, because a wrong "never used" is the costlier error.
        self._by_logged_name: dict[str, tuple[ToolKey, ...]] = defaultdict(tuple)
        for tool in dict.fromkeys(tools):
            self._by_logged_name[tool.logged_name] += ((tool.server, tool.name),)

    def by_logged_name(self, name: Any, arguments: Any) -> tuple[ToolKey, ...]:
        """The tools that a call counts for."""
        if not isinstance(name, str):
            return ()
        tools = self._by_logged_name.get(name, ())
        return self._with_target(tools, arguments) if name.endswith(_PROXY_TOOLS) else tools

    def by_server_and_name(self, server: Any, name: Any, arguments: Any) -> tuple[ToolKey, ...]:
        if not isinstance(server, str) or not isinstance(name, str):
            return ()
        tool = self._by_path.get(f"{server}/{name}")
        tools = (tool,) if tool else ()
        return self._with_target(tools, arguments) if name.endswith(_PROXY_TOOLS) else tools

    def servers_of(self, logged_names: Iterable[Any]) -> set[str]:
        return {server for name in logged_names for server, _ in self._by_logged_name.get(string(name), ())}

    def servers_in(self, namespace: str) -> set[str]:
        if namespace not in self._servers_by_namespace:
            names = (name for name in self._by_logged_name if name.startswith(namespace))
            self._servers_by_namespace[namespace] = self.servers_of(names)
        return self._servers_by_namespace[namespace]

    def _with_target(self, tools: tuple[ToolKey, ...], arguments: Any) -> tuple[ToolKey, ...]:
        """A call through our proxy also counts for the tool that it names."""
        if isinstance(arguments, str):
            arguments = parse_object(arguments)
        target = self._by_path.get(string(dig(arguments, "name")))
        return (*tools, target) if target and target not in tools else tools
