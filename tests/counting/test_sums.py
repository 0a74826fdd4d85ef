"""Rows add up, and only what the model sees counts."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from costing import MODELS, any_tool, cost, obj, plain_tools, real_servers, server
from mcp_audit.clients import CLIENTS
from mcp_audit.cost import Choices
from mcp_audit.model import Snapshot
from mcp_audit.render.json_report import as_json
from mcp_audit.report import Report, audit
from mcp_audit.rules import Depth
from support import needs_data, tool

REJECTED = tool("rejected", schema=obj(**{"$filter": {}}))


@settings(max_examples=20)
@given(st.lists(any_tool, max_size=3), st.text(max_size=30), st.sampled_from(MODELS))
def test_fields_add_up_to_tools_tools_to_servers_and_servers_to_the_total(tools, instructions, model):
    servers = (
        server("a", [*tools, *plain_tools(2), REJECTED], instructions),
        server("b", plain_tools(1, "other"), "Use it."),
    )
    audits = [audit(Snapshot(client, servers), Choices(model), Depth.FAULTS) for client in CLIENTS]
    for each in as_json(Report(audits))["audits"]:
        for mode in ("eager", "deferred"):
            total = each["modes"][mode]
            assert total["tokens"] == total["overhead"] + sum(row["tokens"][mode] for row in each["servers"])
        for row in each["servers"]:
            assert all(entry["tokens"] == sum(entry["fields"].values()) for entry in row["tools"])
            assert row["tokens"]["eager"] == row["instruction_tokens"] + sum(entry["tokens"] for entry in row["tools"])


def reversed_keys(value):
    if isinstance(value, dict):
        return {key: reversed_keys(value[key]) for key in reversed(value)}
    return list(map(reversed_keys, value)) if isinstance(value, list) else value


@needs_data
@pytest.mark.parametrize("model", MODELS)
def test_the_order_of_servers_tools_and_keys_changes_no_count(model):
    servers = [each for each in real_servers() if each.name in ("aws-pricing", "everything", "playwright", "lark-zh")]
    flipped = [
        server(each.name, reversed_keys([*each.listing.tools[::-1]]), each.listing.instructions)
        for each in servers[::-1]
    ]
    for client in CLIENTS:
        env = {"OPENCODE_EXPERIMENTAL_CODE_MODE": "1"}
        one, other = (cost(client, *each, model=model, env=env) for each in (servers, flipped))
        assert (one.eager.servers, one.deferred.servers) == (other.eager.servers, other.deferred.servers), client


@pytest.mark.parametrize("client", ["claude-code", "gemini-cli", "opencode"])
def test_a_javascript_client_writes_whole_numbers_without_a_fraction(client):
    (sent,) = cost(client, server("s", [tool("t", schema=obj(a={"type": "number", "default": 1.0}))])).tools
    assert repr(sent.schema["properties"]["a"]["default"]) == "1"


def test_the_tool_prompt_is_charged_once(box):
    result = box.scan(box.write("a.json", plain_tools(20)), box.write("b.json", plain_tools(20, "other")))
    assert result.audit["modes"]["eager"]["overhead"] == 286
    assert max(each["tokens"] for each in result.servers["a"]["tools"]) < 286


def test_fields_that_the_model_never_sees_cost_nothing(box):
    extras = {"icons": [{"src": "data:," + "A" * 20_000}], "_meta": {"a": 1}, "outputSchema": obj(a={}), "title": "T"}
    paths = box.write("a.json", [tool("t")]), box.write("b.json", [tool("t", **extras)])
    plain, laden = box.scan(*paths, "--client", "claude-code").servers.values()
    assert plain["tokens"] == laden["tokens"]
    assert laden["wire_bytes"] > plain["wire_bytes"] + 20_000


def test_the_price_is_per_thousand_requests_and_dated(box):
    result = box.scan(box.write("a.json", plain_tools(20))).audit
    tokens, price = result["modes"]["eager"]["tokens"], result["price_per_1000_requests"]
    assert (price["uncached"], price["cached"]) == pytest.approx((tokens * 0.005, tokens * 0.0005))
    assert price["as_of"] == "2026-08"
