"""Going past a limit is a clear refusal, within bounded memory."""

import subprocess
import sys

import pytest

from servers.connecting import awkward, cursor_config, names
from servers.loopback import serving
from support import COMMAND, Result

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory works on Linux")

TOO_LARGE, TOO_DEEP = "than the limit of 64 MiB", "deeper than the limit of 400 levels"


def errors_under_a_cap(box, servers):
    config = cursor_config(box, servers | {"good": awkward("plain")})
    capped = ["sh", "-c", 'ulimit -d 1000000; exec "$@"', "sh", *COMMAND, "scan", config, "--format", "json"]
    done = subprocess.run([*capped, "--timeout", "100"], env=box.env, capture_output=True, text=True, timeout=150)
    result = Result(done.returncode, done.stdout, done.stderr)
    assert (result.code, result.err, names(result.servers["good"])) == (3, "", ["a"])
    return {name: result.servers[name]["error"] for name in servers}


def test_too_much_over_stdio(box):
    expected = {"endless-line": TOO_LARGE, "heavy-pages": TOO_LARGE, "too-many-tools": "the limit of 20,000 tools"}
    for habit, error in errors_under_a_cap(box, {habit: awkward(habit) for habit in expected}).items():
        assert expected[habit] in error


def test_too_much_over_http(box):
    with serving() as web:
        servers = {habit: {"url": f"{web.url}/{habit}"} for habit in ("endless", "endless_event", "bomb")}
        errors = errors_under_a_cap(box, servers)
    assert errors == dict.fromkeys(servers, f"its reply is larger {TOO_LARGE}")


def test_too_deep_over_every_transport(box):
    servers = {}
    with serving() as web:
        for depth in (500, 200_000):
            listed = '{"tools":[{"name":"a","inputSchema":' + "[" * depth + "]" * depth + "}]}"
            web.results[str(depth)] = listed
            servers[f"stdio-{depth}"] = awkward("raw", box.write(f"{depth}.json", listed))
            servers |= {f"{way}-{depth}": {"url": f"{web.url}/{way}/{depth}"} for way in ("json", "events", "legacy")}
        errors = errors_under_a_cap(box, servers)
    assert {name: error for name, error in errors.items() if TOO_DEEP not in error} == {}
