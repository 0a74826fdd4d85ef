"""Measure tool search on LiveMCPBench: how often it finds a relevant tool, and how fast.

Even tasks are for tuning and odd ones for scoring. Run: python benchmarks/retrieval.py [--semantic]
"""

import argparse
import json
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from itertools import count, islice
from pathlib import Path
from typing import Any, Protocol

from mcp_audit.search import Index

DATA = Path(__file__).resolve().parents[2] / "shared" / "data" / "retrieval"
HALVES = {"tuning": 0, "scoring": 1}
KINDS = [("step",), ("agent",), ("step", "agent"), ("task",)]
LARGE_CATALOG = 10_000

Row = dict[str, Any]


class Searchable(Protocol):
    def search(self, query: str, limit: int) -> list[str]: ...


Builder = Callable[[dict[str, list[Row]]], Searchable]


def load_servers() -> dict[str, list[Row]]:
    return _by_server(_load_tools())


def load_queries(half: str, kinds: tuple[str, ...]) -> list[Row]:
    return [row for row in _load_queries() if row["task"] % 2 == HALVES[half] and row["kind"] in kinds]


def hit_rate(index: Searchable, queries: list[Row], depth: int) -> float:
    """The share of queries with a relevant tool among the first `depth` results."""
    return statistics.fmean(not set(row["relevant"]).isdisjoint(index.search(row["query"], depth)) for row in queries)


def report_quality(build: Builder) -> None:
    index = build(load_servers())
    print(f"{'half':9}{'queries':12}{'n':>4}{'hit@1':>8}{'hit@5':>8}")
    for half in HALVES:
        for kinds in KINDS:
            queries = load_queries(half, kinds)
            first, top_five = hit_rate(index, queries, 1), hit_rate(index, queries, 5)
            print(f"{half:9}{'+'.join(kinds):12}{len(queries):4}{first:8.3f}{top_five:8.3f}")


def report_speed(build: Builder) -> None:
    """The catalog is the real one repeated, so its vocabulary is smaller than that of distinct tools."""
    tools = _load_tools()
    copies = (tool | {"server": f"{tool['server']}-{copy}"} for copy in count() for tool in tools)
    servers = _by_server(list(islice(copies, LARGE_CATALOG)))
    started = time.perf_counter()
    index = build(servers)
    print(f"build, {LARGE_CATALOG:,} tools: {time.perf_counter() - started:.2f} s")
    queries = [row["query"] for row in _load_queries()]
    long_queries = [" ".join(queries[start : start + 20]) for start in range(len(queries) - 20)]
    for label, texts in [("search", queries), ("search, 20 queries in one", long_queries)]:
        times = [_search_milliseconds(index, text) for text in texts]
        median, p95 = statistics.median(times), statistics.quantiles(times, n=20)[-1]
        print(f"{label}: median {median:.1f} ms, p95 {p95:.1f} ms")


def _search_milliseconds(index: Searchable, query: str) -> float:
    started = time.perf_counter()
    index.search(query, 5)
    return (time.perf_counter() - started) * 1000


def _by_server(tools: list[Row]) -> dict[str, list[Row]]:
    servers = defaultdict(list)
    for tool in tools:
        servers[tool["server"]].append(tool)
    return servers


def _load_tools() -> list[Row]:
    tools: list[Row] = json.loads((DATA / "tools.json").read_text(encoding="utf-8"))
    return tools


def _load_queries() -> list[Row]:
    with (DATA / "queries.jsonl").open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def _builder(semantic: bool, cache: Path) -> Builder:
    if not semantic:
        return Index
    from mcp_audit.search.semantic import SemanticIndex

    return partial(SemanticIndex, cache=cache)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--semantic", action="store_true", help="add the embedding model (needs the extra)")
    arguments = parser.parse_args()
    if not DATA.is_dir():
        sys.exit(f"The retrieval data is not at {DATA}")
    with tempfile.TemporaryDirectory() as cache:
        build = _builder(arguments.semantic, Path(cache))
        report_speed(build)  # first, so that the build finds no cache warm
        print()
        report_quality(build)


if __name__ == "__main__":
    main()
