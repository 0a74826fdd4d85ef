"""Slimming makes schemas smaller, and never changes which arguments validate."""

import jsonschema_rs
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from costing import obj
from mcp_audit.shrink.slim import slim_tool
from support import DATA, needs_ctok, needs_data, tool

NULL, STRING = {"type": "null"}, {"type": "string"}
DRAFTS = ["http://json-schema.org/draft-07/schema#", "https://json-schema.org/draft/2020-12/schema"]
names = st.sampled_from(["a", "title", "default"])
values = st.recursive(
    st.sampled_from([None, True, 0, 1.5, "", "ab"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(names, inner, max_size=3),
    max_leaves=5,
)
LEAVES = [
    *({"type": kind} for kind in ("string", "integer", "number", "object", "array", "null")),
    *({}, {"enum": ["ab", 0]}, {"const": {"default": None, "title": "a"}}, STRING | {"minLength": 1}),
    *(STRING | {"enum": ["ab"]}, STRING | {"format": "email"}, {"required": ["a"]}),
]
EXTRAS = [
    *({}, {"title": "A"}, {"default": None}, {"description": ""}, {"required": []}, {"maxLength": 1}, {"minimum": 1}),
    *({"additionalProperties": value} for value in (True, False, {})),
    {"unevaluatedProperties": False},
]


def schemas(leaves):
    def decorated(nodes):
        return st.builds(lambda node, extra: extra | node, nodes, st.sampled_from(EXTRAS))

    def compound(inner):
        return decorated(
            st.dictionaries(names, inner, max_size=3).map(lambda properties: obj(**properties))
            | inner.map(lambda each: {"anyOf": [each, NULL]})
            | inner.map(lambda each: {"type": "array", "items": each})
            | st.builds(lambda each, other: {"anyOf": [other, each]}, inner, st.sampled_from(LEAVES[:6]))
            | inner.map(lambda each: {"not": each})
            | st.dictionaries(st.sampled_from(["oneOf", "allOf", "anyOf"]), st.lists(inner, min_size=1, max_size=2))
        )

    return st.recursive(decorated(st.sampled_from(leaves)), compound, max_leaves=4)


def reference(name):
    return {"$ref": f"#/$defs/{name}"}


roots = st.builds(
    lambda properties, x, y, z, draft: obj(**properties) | {"$defs": {"x": x, "twin": x, "y": y, "z": z}} | draft,
    st.dictionaries(names, schemas([*LEAVES, *map(reference, ["x", "twin", "y", "z"] * 2)]), min_size=1),
    schemas(LEAVES),
    schemas([*LEAVES, reference("x")]),
    schemas([*LEAVES, reference("y"), reference("y")]),
    st.sampled_from([{}, *({"$schema": draft} for draft in DRAFTS)]),
)
SIMPLE = [None, True, 0, 0.5, "", "ab", [], [None], ["ab"], {}, {"a": None}, {"a": "ab"}, {"title": 0}]


@settings(max_examples=400)
@given(roots, st.lists(values, max_size=6))
def test_slimming_never_changes_which_arguments_validate(schema, drawn):
    slimmed = slim_tool(tool("t", schema=schema))[0]["inputSchema"]
    before, after = map(jsonschema_rs.validator_for, (schema, slimmed))
    for arguments in ({name: value} for name in schema["properties"] for value in SIMPLE + drawn):
        assert before.is_valid(arguments) == after.is_valid(arguments), arguments


@pytest.mark.parametrize(
    ("wasteful", "slim"),
    [
        (obj() | {"$defs": {"x": reference("x")}}, obj()),
        (obj(a=reference("x")) | {"$defs": {"x": STRING}}, obj(a=STRING)),
        (
            obj(a=reference("x"), b=reference("y")) | {"$defs": {"x": STRING, "y": STRING}},
            obj(a=reference("x"), b=reference("x")) | {"$defs": {"x": STRING}},
        ),
        (obj(user_id={"title": "User Id"}, title={"title": "Heading"}), obj(user_id={}, title={"title": "Heading"})),
        (obj(a={"anyOf": [STRING, NULL], "default": None}), obj(a={"type": ["string", "null"]})),
        (obj(a=reference("x")) | {"$defs": {"x": obj(b=reference("y")), "y": STRING}}, obj(a=obj(b=STRING))),
        (obj(a={"anyOf": [STRING, {"anyOf": [STRING, obj()]}]}), obj(a=obj() | {"type": ["string", "object"]})),
        (obj(a={"default": 0}) | {"required": [], "$schema": DRAFTS[0]}, obj(a={"default": 0})),
    ],
)
def test_each_kind_of_waste_goes(wasteful, slim):
    assert slim_tool(tool("t", schema=wasteful))[0] == tool("t", schema=slim)


def test_definitions_stay_where_a_reference_cannot_be_followed():
    anchored = tool("t", schema=obj(a={"$ref": "#x"}) | {"$defs": {"x": STRING | {"$anchor": "x"}}})
    assert slim_tool(anchored) == (anchored, [])


@needs_data
@needs_ctok
def test_notion_loses_three_quarters(box):
    original, slimmed = DATA / "servers" / "notion.json", box.project / "notion.json"
    box.run("slim", original, "--output", slimmed)
    before, after = (box.scan(path).audit["modes"]["eager"]["tokens"] for path in (original, slimmed))
    assert after <= before * 0.25


def test_a_source_with_several_servers_needs_one_named(box):
    entries = {name: box.server(name, [tool(name, schema=obj() | {"required": []})]) for name in ("a", "b")}
    config = box.write("mcp.json", {"mcpServers": entries})
    refused = box.run("slim", config)
    assert (refused.code, "a, b" in refused.words) == (2, True)
    assert box.run("slim", config, "b").json == {"tools": [tool("b")]}


def test_routers_that_save_nothing_are_left_out(box):
    result = box.run("slim", box.write("s.json", [tool("a")]), "--routers")
    assert (result.json, "No routers" in result.err) == ({"tools": [tool("a")]}, True)


def test_definitions_that_a_discriminator_points_at_stay():
    pet = {"oneOf": [{"$ref": "#/$defs/Cat"}], "discriminator": {"mapping": {"cat": "#/$defs/Cat"}}}
    schema = obj(pet=pet) | {"$defs": {"Cat": obj(name=STRING)}}
    assert "Cat" in slim_tool(tool("adopt", schema=schema))[0]["inputSchema"]["$defs"]
