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
        self.tools = list(self._by_path.values())
        # Thousands of sessions share a few offers.
        self._offers: dict[frozenset[ToolKey], frozenset[ToolKey]] = {}
        self._by_namespaces: dict[tuple[str, ...], frozenset[ToolKey]] = {}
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

    def named(self, logged_names: Iterable[Any]) -> frozenset[ToolKey]:
        tools = frozenset(tool for name in logged_names for tool in self._by_logged_name.get(string(name), ()))
        return self._offers.setdefault(tools, tools)

    def within(self, namespaces: Iterable[str]) -> frozenset[ToolKey]:
        if (key := tuple(namespaces)) not in self._by_namespaces:
            self._by_namespaces[key] = self.named(name for name in self._by_logged_name if name.startswith(key))
        return self._by_namespaces[key]

    def _with_target(self, tools: tuple[ToolKey, ...], arguments: Any) -> tuple[ToolKey, ...]:
        """A call through our proxy also counts for the tool that it names."""
        if isinstance(arguments, str):
            arguments = parse_object(arguments)
        target = self._by_path.get(string(dig(arguments, "name")))
        return (*tools, target) if target and target not in tools else tools
