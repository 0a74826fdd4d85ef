"""Our payloads against what the real clients sent."""

import json
import re

import pytest

from costing import cost
from mcp_audit.clients import wire
from mcp_audit.model import Listing, Server
from mcp_audit.text import canonical_json
from support import DATA, needs_data

pytestmark = needs_data

CAPTURES = sorted(f"{path.parent.name}/{path.stem}" for path in DATA.glob("captures/*/*.json"))
HALF_SURROGATE = "claude-code/limit-2048-eager-v2.1.114"
AFTER_SEARCH = ["claude-code/limit-16384-after-search", "claude-code/search-default-5"]
AT_THRESHOLD = ["claude-code/auto-count-100499", "claude-code/auto-count-100500"]
# Lines that a client writes whatever the servers are.
OWN_LINE = re.compile(
    r"The following (deferred tools|MCP tools|tools)|(Cron|Task|Web)[A-Z]\w+$|(Enter|Exit)\w+$|Monitor$|NotebookEdit$"
    r"|SendMessage$|(List|Read)McpResource\w+$|</?(tools|system.reminder)>|Deferred tool namespaces"
    r"|- (goals|message_user|multi_agent_v1):|IMPORTANT: The|# Unavailable MCP Tools|This is ambient"
)


def load(name):
    capture = json.loads((DATA / "captures" / f"{name}.json").read_bytes())
    for key, spec in capture["servers"].items():
        capture["servers"][key] = json.loads((DATA / "servers" / spec).read_bytes()) if isinstance(spec, str) else spec
    return capture


def as_server(name, spec, capture):
    tools, options = spec["tools"], capture.get("options", {})
    size = spec.get("pageSize") or len(tools) or 1
    pages = tuple(tuple(tools[start : start + size]) for start in range(0, len(tools), size))
    instructions, capabilities = spec.get("instructions") or "", spec.get("capabilities") or {}
    entry = (
        capture.get("server_config", {}).get(name)
        or options.get("server_config")
        or options.get("config", {}).get("mcpServers", {}).get(name, {})
    )
    listing = Listing(pages, instructions, capabilities, lists_resources=bool(spec.get("resources")))
    return Server(name, listing=listing, options=entry)


def priced(capture, **choices):
    env, options = dict(capture.get("env", {})), capture.get("options", {})
    if options.get("config", {}).get("toolSearch") is False:
        env["toolSearch"] = "false"
    env |= {flag.removeprefix("--"): "true" for flag in options.get("args", [])}
    servers = [as_server(name, spec, capture) for name, spec in capture["servers"].items()]
    return cost(capture["client"], *servers, model=capture["model"], version=capture["version"], env=env, **choices)


def first_request(cost):
    return cost.payload(cost.mode).as_json()


def assert_matches(payload, sent):
    # As text, because Python takes 1.0 for 1 and a tokenizer does not.
    assert list(map(canonical_json, payload["tools"])) == list(map(canonical_json, sent["tools"]))
    ours, theirs = (set("\n".join(each["texts"]).split("\n")) - {""} for each in (payload, sent))
    assert ours <= theirs
    assert [line for line in theirs - ours if not OWN_LINE.match(line)] == []


def is_plain(name):
    return "corpus" in name or "basic" in name


@pytest.mark.parametrize("name", [*filter(is_plain, CAPTURES)])
def test_the_payload_of_real_servers_is_what_the_client_sent(box, name):
    capture = load(name)
    lists = [box.write(f"{key}.json", spec) for key, spec in capture["servers"].items()]
    choices = ("--client", capture["client"], "--model", capture["model"], "--format", "payload")
    assert_matches(box.run("scan", *lists, *choices, env=capture.get("env")).json, capture["sent"])


EDGES = [name for name in CAPTURES if not is_plain(name) and name not in (HALF_SURROGATE, *AFTER_SEARCH, *AT_THRESHOLD)]


@pytest.mark.parametrize("name", EDGES)
def test_the_payload_of_edge_cases_is_what_the_client_sent(name):
    capture = load(name)
    assert_matches(first_request(priced(capture)), capture["sent"])


def test_an_old_claude_code_differs_only_by_half_a_surrogate_pair():
    capture = load(HALF_SURROGATE)
    for tool in capture["sent"]["tools"]:
        tool["description"] = re.sub("[\ud800-\udbff\ufffd](?=… )", "", tool["description"])
    assert_matches(first_request(priced(capture)), capture["sent"])


@pytest.mark.parametrize("name", AFTER_SEARCH)
def test_tools_loaded_by_a_search_are_what_the_client_sent(name):
    capture = load(name)
    result = priced(capture)
    loaded = {tool.alias: wire.anthropic(result.after_search(tool)) | wire.DEFER for tool in result.tools}
    assert [loaded[tool["name"]] for tool in capture["sent"]["tools"]] == capture["sent"]["tools"]


@pytest.mark.parametrize("name", AT_THRESHOLD)
def test_auto_switches_on_the_very_token_that_the_client_does(name):
    capture = load(name)
    plain = priced(capture)
    # The capture's count was staged, so put the threshold as far from our count as it was from that one.
    short_by = 100_000 - (capture["count_tokens_answer"] - 500)
    window = 10 * (plain.deferrable_tokens + plain.own_share_of_threshold + short_by)
    sent = capture["sent"]
    if sent["tools"]:
        # An exception: this request also lists the loaded tools by name.
        sent["texts"] = sent["texts"][1:]
    assert_matches(first_request(priced(capture, window=window)), sent)
