"""Servers and tool lists for the benchmarks, made from the real ones in ../shared/data."""

import json
import random
import re
from itertools import cycle, islice
from pathlib import Path

HERE = Path(__file__).resolve().parent
DATA = HERE.parents[1] / "shared" / "data" / "servers"
TEN = (
    *("everything", "filesystem", "memory", "sequential-thinking", "github-legacy"),
    *("slack", "playwright", "chrome-devtools", "notion", "context7"),
)
_TOOLS_PER_SERVER = 50


def real(name):
    return json.loads((DATA / f"{name}.json").read_text(encoding="utf-8"))


def replayed(folder, name, server, delay=0):
    """A config entry for a server that replays this list."""
    opening = {
        "protocolVersion": "2025-11-25",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": name, "version": "1"},
    }
    instructions = {"instructions": server["instructions"]} if server.get("instructions") else {}
    (folder / f"{name}.initialize").write_text(json.dumps(opening | instructions))
    (folder / f"{name}.tools").write_text(json.dumps({"tools": server["tools"]}, separators=(",", ":")))
    return {"command": str(HERE / "replay.sh"), "args": [str(folder / name), *([str(delay)] if delay else [])]}


def copies_of_ten(folder, count, delay=0):
    names = [f"{name}-{at // len(TEN)}" for at, name in enumerate(islice(cycle(TEN), count))]
    return {name: replayed(folder, name, real(name.rpartition("-")[0]), delay) for name in names}


def distinct_tools(folder, count, seed=0):
    """Real tools from the whole corpus, each reworded so that no two texts are the same."""
    chance = random.Random(seed)
    corpus = [json.dumps(tool) for path in sorted(DATA.glob("*.json")) for tool in real(path.stem)["tools"]]
    words = sorted(set(re.findall(r" ([a-z]{4,12}) ", " ".join(corpus))))

    def reworded(at):
        text = re.sub(r'"description": "', lambda match: f"{match[0]}{chance.choice(words)} ", chance.choice(corpus))
        tool = json.loads(text)
        return tool | {"name": f"{tool['name']}_{at}"}

    starts = range(0, count, _TOOLS_PER_SERVER)
    lists = {
        f"server{start}": [reworded(at) for at in range(start, min(start + _TOOLS_PER_SERVER, count))]
        for start in starts
    }
    return {name: replayed(folder, name, {"tools": tools}) for name, tools in lists.items()}
