"""No tool list, however odd or large, stops a count."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from costing import MODELS, any_tool, cost, obj, server
from mcp_audit.clients import CLIENTS
from mcp_audit.rules import Depth, findings
from mcp_audit.shrink.fold import fold
from mcp_audit.shrink.slim import slim_tool
from support import tool

# One client of each kind: the others differ from Cursor only in data.
KINDS = [*{type(client): client.id for client in CLIENTS.values()}.values()]
# Makes the set too large to be left alone, so that every advice rule runs.
BALLAST = [tool(f"get_item_{letter}", schema=obj(a={"type": "string"})) for letter in "abcdefghijklmnop"]


@settings(max_examples=60)
@given(st.lists(any_tool, max_size=5), st.text(max_size=30), st.sampled_from(["s", "é 😀", "mcp__", ""]))
def test_any_json_is_counted_and_the_rows_add_up(tools, instructions, name):
    fold([slim_tool(each)[0] for each in tools])
    servers = [server(name, tools, instructions), server("other", [*tools[:1], *BALLAST])]
    for client in KINDS:
        for model in MODELS:
            result = cost(client, *servers, model=model)
            findings(result, (), Depth.EVERYTHING)
            assert all(min(result.meter.fields(each)) >= 0 for each in result.tools)
            for bill in (result.eager, result.deferred):
                assert min(bill.overhead, *bill.servers.values()) >= 0


def nested(levels):
    schema = {"type": "string"}
    for _ in range(levels):
        schema = {"type": "array", "items": schema}
    return obj(a=schema)


def reference(number):
    return {"$ref": f"#/$defs/d{number}"}


MANY = [f"p{number}" for number in range(5000)]
EXTREMES = {
    "cycle": obj(a=reference(0), b={"$ref": "#"}) | {"$defs": {"d0": reference(1), "d1": reference(0)}},
    "bomb": obj(a=reference(0)) | {"$defs": {f"d{n}": obj(a=reference(n + 1), b=reference(n + 1)) for n in range(60)}},
    "wide_bomb": obj(**dict.fromkeys(MANY[:1500], reference(0)))
    | {"$defs": {"d0": obj(a={"type": "string", "description": "word " * 50_000})}},
    "branches": obj() | {"allOf": [reference(0)] * 2000, "$defs": {"d0": obj(**{name: {} for name in MANY[:2000]})}},
    "repeats": obj() | {"required": [*MANY, MANY[-1]], "allOf": [{"required": MANY}]},
    "deep": nested(390),
}


@pytest.mark.parametrize("model", ["claude-opus-5", "gpt-5.5", "gemini-2.5-pro"])
def test_reference_bombs_and_deep_schemas_are_counted_for_every_client(box, model):
    path = box.write("s.json", [tool(name, schema=schema) for name, schema in EXTREMES.items()])
    for client in ("api", "claude-code", "codex", "opencode", "copilot-cli"):
        result = box.scan(path, "--client", client, "--model", model)
        assert result.code == 0
        assert result.servers["s"]["tools"][0]["tokens"] > 0


def test_huge_texts_and_long_runs_are_counted_and_cut(box):
    runs = [
        tool(f"run_{number}", each * 60_000)
        for number, each in enumerate(["a", " ", "\n", "<1", "語", "A'", "\u0301\u0316"])
    ]
    odd_name = "".join(map(chr, range(0x4E00, 0x9000)))
    listed = {"tools": [tool("big", "word " * 200_000), *runs, tool(odd_name)], "instructions": "<1\n \x1b[" * 20_000}
    audits = {each["client"]: each for each in box.scan(box.write("s.json", listed), "--client", "all").json["audits"]}
    assert audits["api"]["servers"][0]["tools"][0]["tokens"] > 200_000
    assert audits["claude-code"]["servers"][0]["tools"][0]["tokens"] < 2_000
