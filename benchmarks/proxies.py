"""Time the lazy proxy beside lazy-mcp and fastmcp's search proxy, each in an empty home and without a network."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(ROOT), str(ROOT / "tests")]

from benchmarks import workloads  # noqa: E402
from benchmarks.speed import AUDIT, header, install, row  # noqa: E402
from mcp_audit.text import compact_json  # noqa: E402
from mcp_audit.tokens.o200k import encoding  # noqa: E402
from proxy.rig import Client, text_of  # noqa: E402

FASTMCP = """
import json, sys
from fastmcp.server import create_proxy
from fastmcp.server.transforms.search import BM25SearchTransform
proxy = create_proxy(json.load(open(sys.argv[1])))
proxy.add_transform(BM25SearchTransform())
proxy.run(show_banner=False)
"""
QUERY = "read the whole knowledge graph"
QUERIES = (QUERY, "create an issue", "take a screenshot of the page", "search files by name", "send a message")


def tokens(text):
    return len(encoding().encode_ordinary(text))


def median_ms(action, times):
    seconds = []
    for turn in range(times):
        start = time.perf_counter()
        result = action(turn)["result"]
        seconds.append(time.perf_counter() - start)
        assert not result.get("isError"), result
    return statistics.median(seconds) * 1000


@contextmanager
def started(command, folder):
    env = {"HOME": str(folder), "PATH": os.environ["PATH"]}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(["unshare", "-rn", *command], env=env, cwd=folder, **pipes)
    client = Client(process, BytesIO(), is_modern=False)
    client.answer = lambda question: {"roots": []}
    try:
        yield client
    finally:
        client.close()


def contenders(folder, servers, peers):
    """For each: its command, the calls that reach one tool, and the call that runs it."""
    config, lazy = folder / "ten.json", folder / "lazy.json"
    config.write_text(json.dumps({"mcpServers": servers}))
    listed = [
        {"name": name, "description": name, "command": [each["command"], *each["args"]]}
        for name, each in servers.items()
    ]
    lazy.write_text(json.dumps({"servers": listed}))
    memory = {"server": "memory-0"}
    return {
        "mcp-audit": (
            [AUDIT, "proxy", config],
            [("search_tools", {"query": QUERY})],
            ("execute_tool", {"name": "memory-0/read_graph", "arguments": {}}),
        ),
        "lazy-mcp": (
            [peers / "lazy-mcp/bin/lazy-mcp", "--config", lazy],
            [
                ("list_servers", {}),
                ("list_commands", memory),
                ("describe_commands", memory | {"command_names": ["read_graph"]}),
            ],
            ("invoke_command", memory | {"command_name": "read_graph", "parameters": {}}),
        ),
        "fastmcp": (
            [peers / "fastmcp/bin/python", "-c", FASTMCP, config],
            [("search_tools", {"query": QUERY})],
            ("call_tool", {"name": "memory-0_read_graph", "arguments": {}}),
        ),
    }


def compare(folder, peers):
    servers = workloads.copies_of_ten(folder, 10)
    with started([servers["memory-0"]["command"], *servers["memory-0"]["args"]], folder) as direct:
        floor = median_ms(lambda _: direct.call("read_graph", {}), 500)
    header("Proxy", "Own tokens", "Start, s", "Calls to reach a tool", "Their tokens", "Added per call, ms")
    for name, (command, steps, (tool, arguments)) in contenders(folder, servers, peers).items():
        for _ in range(2):  # the second start has whatever the first one cached
            start = time.perf_counter()
            with started(command, folder) as client:
                own = tokens(compact_json(list(client.tools().values())) + client.opening.get("instructions", ""))
                seconds = time.perf_counter() - start
                replies = [text_of(client.call(step, given)) for step, given in steps]
                assert "read_graph" in replies[-1]
                times = 20 if name == "fastmcp" else 500
                each = median_ms(lambda _, c=client, t=tool, a=arguments: c.call(t, a), times)
        row(name, f"{own}", f"{seconds:.2f}", f"{len(steps)}", f"{sum(map(tokens, replies)):,}", f"{each - floor:.2f}")


def search_at_scale(folder):
    config = folder / "many.json"
    config.write_text(json.dumps({"mcpServers": workloads.distinct_tools(folder, 10_000)}))
    with started([AUDIT, "proxy", config], folder) as client:
        assert "unavailable" not in client.search(QUERY)
        each = median_ms(lambda turn: client.call("search_tools", {"query": QUERIES[turn % len(QUERIES)]}), 200)
    print(f"\nA search through the proxy at 10,000 tools: {each:.1f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path, default=ROOT / ".peers", help="where the peers are installed")
    peers = parser.parse_args().peers.resolve()
    install(peers / "lazy-mcp", "lazy-mcp==2.7.2")
    install(peers / "fastmcp", "fastmcp==4.2.12")
    with tempfile.TemporaryDirectory() as folder:
        compare(Path(folder), peers)
        search_at_scale(Path(folder))


if __name__ == "__main__":
    main()
