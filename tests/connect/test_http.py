"""Listing over Streamable HTTP and legacy SSE."""

import json
import socket

import pytest

from servers.connecting import awkward, cursor_config, names, sdk_server
from servers.loopback import serving
from support import Sandbox, posix_only, tool

MEASURED = ["json", "events", "session", "modern", "gzip", "moved", "legacy"]
BROKEN = {
    "403": "it answered HTTP 403 Forbidden: No.",
    "404": "it answered HTTP 404 Not Found",
    "500": "it answered HTTP 500 Internal Server Error",
    "explained": "it answered HTTP 400 Bad Request: The workspace header is missing",
    "html": "text/html",
    "garbage": "its reply does not follow the protocol",
    "away": "it redirects elsewhere (HTTP 307)",
    "legacy_away": "it asks for messages at another origin",
    "legacy_empty": "its event stream ended before",
    "legacy_broken": "it answered HTTP 500",
}


@pytest.fixture(scope="module")
def web():
    with serving() as server, serving() as other:
        server.elsewhere, server.other = other.url, other
        yield server


@pytest.fixture(scope="module")
def scanned(web, tmp_path_factory):
    box = Sandbox(tmp_path_factory.mktemp("http"))
    servers = {habit: {"url": f"{web.url}/{habit}"} for habit in [*MEASURED, *BROKEN, "401"]}
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        servers |= {
            "refused": {"url": f"http://127.0.0.1:{closed.getsockname()[1]}/mcp"},
            "declared-sse": {"type": "sse", "url": f"{web.url}/legacy/declared"},
            "bad-url": {"url": "http://127.0.0.1:canary/mcp"},
            "bad-token": {"url": f"{web.url}/401", "headers": {"authorization": "Bearer old"}},
            "bad-header": {"url": f"{web.url}/json", "headers": {"X-Key": "one\ntwo"}},
        }
        return box.scan(cursor_config(box, servers)).servers


@pytest.mark.parametrize("habit", [*MEASURED, "declared-sse"])
def test_each_way_of_answering_is_measured(scanned, habit):
    assert names(scanned[habit]) == ["a"]
    assert scanned[habit]["instruction_tokens"] > 0
    assert scanned[habit]["transport"] == ("sse" if habit in ("legacy", "declared-sse") else "http")


@pytest.mark.parametrize("habit", BROKEN)
def test_each_failure_is_named(scanned, habit):
    assert scanned[habit]["status"] == "failed"
    assert BROKEN[habit] in scanned[habit]["error"]


def test_a_401_needs_sign_in_and_its_cost_is_unknown(scanned):
    assert (scanned["401"]["status"], scanned["401"]["tokens"]) == ("needs-auth", None)
    assert "refused its Authorization header" in scanned["bad-token"]["error"]


def test_failures_before_any_answer_are_named(scanned):
    assert scanned["bad-url"]["error"] == "its url is not valid"
    assert "could not be reached" in scanned["refused"]["error"]
    assert "a character that HTTP does not allow" in scanned["bad-header"]["error"]


def test_nothing_goes_to_another_origin(scanned, web):
    assert web.other.requests == []


def test_a_session_is_closed(scanned, web):
    assert [each.headers["Mcp-Session-Id"] for each in web.requests if each.command == "DELETE"] == ["s1"]


def test_a_silent_server_times_out(box, web):
    result = box.scan("--url", f"{web.url}/hang", "--timeout", 0.5)
    assert (result.code, result.servers["server"]["error"][:12]) == (3, "it timed out")


def test_an_odd_list_measures_the_same_over_every_transport(box, web):
    deep = {"type": "string"}
    for _ in range(150):
        deep = {"type": "object", "properties": {"p": deep}}
    odd = [tool("lone", "half \ud83d"), tool("deep", schema=deep), tool("nan", schema={"default": float("nan")})]
    web.results["odd"] = json.dumps({"tools": odd})
    servers = {habit: {"url": f"{web.url}/{habit}/odd"} for habit in ("json", "events", "legacy")}
    servers["stdio"] = awkward("raw", box.write("odd.json", web.results["odd"]))
    result = box.scan(cursor_config(box, servers), "--save", "saved.json")
    assert [names(server) for server in result.servers.values()] == [["lone", "deep", "nan"]] * 4
    costs = {tuple(each["fields"]["schema"] for each in server["tools"]) for server in result.servers.values()}
    assert len(costs) == 1
    assert "NaN" not in (box.project / "saved.json").read_text()


def test_servers_built_with_the_sdk_are_measured(box):
    with sdk_server("http") as http, sdk_server("sse") as sse:
        servers = box.scan(cursor_config(box, {"http": {"url": f"{http}/mcp"}, "sse": {"url": f"{sse}/sse"}})).servers
    assert [(names(each), each["transport"]) for each in servers.values()] == [(["add"], "http"), (["add"], "sse")]


@posix_only
def test_a_headers_helper_adds_headers_that_stay_secret(box, web):
    printed = box.write("headers.json", {"x-custom": "helped-canary"})
    entry = {"type": "http", "url": f"{web.url}/echo", "headers": {"X-Custom": "old"}}
    helpers = {"helped": f"cat {printed}", "failing": "echo helped-canary; exit 1", "flooding": "yes"}
    servers = {name: entry | {"headersHelper": helper} for name, helper in helpers.items()}
    result = box.scan(box.write(".mcp.json", {"mcpServers": servers}), "--save", "saved.json")
    assert names(result.servers["helped"]) == ["a"]
    assert {tuple(each.headers.get_all("X-Custom")) for each in web.requests if each.path == "/echo"} == {
        ("helped-canary",)
    }
    assert "canary" not in (box.project / "saved.json").read_text()
    for name in ("failing", "flooding"):
        assert result.servers[name]["error"] == "its headers helper did not print a JSON object of headers"


def test_the_environments_proxy_and_certificate_settings(box, web):
    url = f"{web.url}/json"
    bypassed = {"ALL_PROXY": web.other.url.replace("http", "socks5"), "NO_PROXY": "127.0.0.1"}
    assert names(box.scan("--url", url, env=bypassed).servers["server"]) == ["a"]
    assert "check SSL_CERT_FILE" in box.run("scan", "--url", url, env={"SSL_CERT_FILE": "missing.pem"}).words
