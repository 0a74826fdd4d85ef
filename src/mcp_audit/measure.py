"""Sources → snapshots: the one step that starts servers."""

import gc
import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from mcp_audit.clients import find_client
from mcp_audit.config.loading import Source
from mcp_audit.connect.narrow_sdk import import_client
from mcp_audit.connect.processes import Process, Processes
from mcp_audit.model import FIRST_STATELESS_VERSION, Launch, Server, ServerSpec, Snapshot

DEFAULT_TIMEOUT = 30.0


@dataclass(frozen=True)
class Progress:
    """Told the names of the servers that are still awaited."""

    waiting: Callable[[list[str]], None] = lambda names: None
    # Work to do while the servers start.
    meanwhile: Callable[[], None] = lambda: None


def all_specs(source: Source) -> Iterator[ServerSpec]:
    for spec in source.specs:
        yield spec
        yield from spec.behind


def unmeasured(sources: Sequence[Source]) -> list[Snapshot]:
    return [_snapshot(source, lambda spec: spec.server) for source in sources]


def measure(sources: Sequence[Source], timeout: float | None, progress: Progress | None = None) -> list[Snapshot]:
    live = {spec: source for source in sources for spec in all_specs(source) if spec.target}
    if not live:
        return unmeasured(sources)
    keys = {spec: key for source in sources for spec, key in _sharing_keys(source)}
    distinct = {key: spec for spec, key in reversed(keys.items())}
    found = _list_all({spec: live[spec] for spec in reversed(distinct.values())}, timeout, progress or Progress())

    def result(spec: ServerSpec) -> Server:
        if spec not in keys:
            return spec.server
        shared = found[distinct[keys[spec]]]
        return replace(
            spec.server,
            status=shared.status,
            error=shared.error,
            transport=shared.transport,
            listing=shared.listing,
        )

    return [_snapshot(source, result) for source in sources]


def relisted(
    views: Sequence[Snapshot], source: Source, timeout: float | None, progress: Progress
) -> Iterator[Snapshot]:
    """Each client's view of the source, with the lists that servers give to a client of its capabilities.

    The rounds take turns, because a server may hold a port or a lock.
    """
    first = {server.name: server for server in views[0].servers}
    fickle = tuple(spec for spec in source.specs if spec.target and _may_vary(first[spec.server.name]))
    rounds = {repr(find_client(source.client).capabilities): views[0].servers}
    for view in views:
        if (key := repr(find_client(view.client).capabilities)) not in rounds:
            (again,) = measure([replace(source, client=view.client, specs=fickle)], timeout, progress)
            changed = {server.name: server for server in again.servers if server.listing != first[server.name].listing}
            rounds[key] = tuple((first | changed).values())
            del again
            gc.collect()  # closed connections hold their replies in cycles
        yield replace(view, servers=rounds[key])


def _may_vary(server: Server) -> bool:
    """In the stateless protocol, a list must not depend on the connection."""
    return server.status == "ok" and (server.listing.protocol_version or "") < FIRST_STATELESS_VERSION


def _snapshot(source: Source, result: Callable[[ServerSpec], Server]) -> Snapshot:
    servers = tuple(
        replace(result(spec), behind=tuple(map(result, spec.behind))) if spec.behind else result(spec)
        for spec in source.specs
    )
    return Snapshot(source.client, servers, source.settings, source.labels)


def _sharing_keys(source: Source) -> Iterator[tuple[ServerSpec, tuple[str, int]]]:
    """Clients share a server's start only if nothing that it can see differs."""
    capabilities = find_client(source.client).capabilities
    repeats: Counter[str] = Counter()
    for spec in all_specs(source):
        if spec.target:
            key = json.dumps([vars(spec.target), capabilities], default=repr, sort_keys=True)
            # One client starts a repeated entry twice, and the second start may list differently.
            repeats[key] += 1
            yield spec, (key, repeats[key])


def _list_all(specs: dict[ServerSpec, Source], timeout: float | None, progress: Progress) -> dict[ServerSpec, Server]:
    waiting = {spec: spec.server.name for spec in specs}
    with Processes() as processes:
        # The SDK takes as long to import as most servers take to start, so they start first.
        started = {spec: _start_early(spec, processes) for spec in specs}
        progress.waiting(list(waiting.values()))
        import_client()
        import asyncio

        from mcp_audit.connect.session import Host
        from mcp_audit.connect.survey import Job, survey

        gc.freeze()
        jobs = [
            Job(
                spec,
                Host(find_client(source.client).capabilities, source.root or Path.cwd()),
                timeout or max(DEFAULT_TIMEOUT, spec.startup_seconds or 0),
                started[spec],
            )
            for spec, source in specs.items()
        ]

        def on_done(job: Job) -> None:
            del waiting[job.spec]
            progress.waiting(list(waiting.values()))

        async def run() -> list[Server]:
            asyncio.get_running_loop().call_later(0.05, progress.meanwhile)
            return await survey(jobs, processes, on_done)

        servers = asyncio.run(run())
    return dict(zip(specs, servers, strict=True))


def _start_early(spec: ServerSpec, processes: Processes) -> Process | None:
    # A failure is met again, and explained, when the connection opens.
    with suppress(OSError, ValueError):
        return processes.start(spec.target) if isinstance(spec.target, Launch) else None
    return None
