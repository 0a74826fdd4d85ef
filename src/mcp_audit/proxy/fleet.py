"""All the servers behind the proxy, and getting to know those that no catalog remembers."""

import asyncio
import time
from collections.abc import Iterable, Sequence

from mcp_audit.connect.processes import Processes
from mcp_audit.connect.session import Host
from mcp_audit.model import Server, ServerSpec
from mcp_audit.proxy.upstream import Upstream


class Fleet:
    def __init__(self, specs: Sequence[ServerSpec], host: Host, processes: Processes, timeout: float) -> None:
        self.upstreams = {spec.server.name: Upstream(spec, host, processes, timeout, self._on_change) for spec in specs}
        # Counts the changes to any listing.
        self.edition = 0
        self.has_changed = asyncio.Event()
        self._cataloguing: dict[str, asyncio.Task[None]] = {}
        self._last_start = 0.0

    @property
    def servers(self) -> dict[str, Server]:
        return {name: upstream.server for name, upstream in self.upstreams.items()}

    def catalogue(self, names: Iterable[str]) -> None:
        """Start to list those of these servers whose tools are unknown."""
        for name in names:
            upstream, earlier = self.upstreams.get(name), self._cataloguing.get(name)
            if upstream and upstream.server.is_unknown and (earlier is None or earlier.done()):
                self._cataloguing[name] = asyncio.create_task(upstream.catalogue())
                self._last_start = time.monotonic()

    async def catalogued(self, patience: float) -> None:
        """Wait for those listings, until `patience` seconds after the last one began. Slower servers join later."""
        remaining = self._last_start + patience - time.monotonic()
        if remaining > 0 and (pending := [task for task in self._cataloguing.values() if not task.done()]):
            await asyncio.wait(pending, timeout=remaining)

    def close(self) -> None:
        for upstream in self.upstreams.values():
            upstream.close()

    def _on_change(self) -> None:
        self.edition += 1
        self.has_changed.set()
