"""Folding tools into routers."""

import re

import pytest

from costing import found, obj, real_servers, server
from mcp_audit.model import is_read_only
from mcp_audit.shrink.fold import fold
from mcp_audit.shrink.subjects import effect_of
from support import needs_data, tool

SCHEMA = obj(id={"type": "string", "description": "The id of the thing, as another tool returned it. " * 4})
VERBS = ("get", "list", "create", "update", "delete", "remove")
CRUD = [tool(f"{verb}_{noun}", schema=SCHEMA) for noun in ("pull_request", "status", "user") for verb in VERBS]


@pytest.mark.parametrize(
    ("name", "hint", "effect"),
    [
        ("getUser", None, "read"),
        ("git_list_tags", None, "read"),
        ("user_get", None, "read"),
        ("get_merge_request", True, "read"),
        ("click", False, "write"),
        ("user_delete", None, "delete"),
        *((name, None, None) for name in ("get_or_create_user", "search_and_replace", "reset_count", "reorder_list")),
        ("check_merge", None, None),
        ("get_token", False, None),
        ("delete_user", True, None),
    ],
)
def test_an_effect_is_given_only_where_name_and_annotations_leave_no_doubt(name, hint, effect):
    assert effect_of(tool(name, annotations={"readOnlyHint": hint}), "git") == effect


def test_routers_are_named_for_their_subject_and_keep_effects_apart():
    _, members = fold(CRUD)
    assert len(members) == 9
    assert members["pull_request_read"] == ["get_pull_request", "list_pull_request"]
    assert members["status_write"] == ["create_status", "update_status"]
    assert members["user_delete"] == ["delete_user", "remove_user"]


@pytest.mark.parametrize(
    "schema", [obj(op={}), obj(a={"$ref": "#"}), obj(**{"$top": {}}), obj(a={"type": "text"}), obj() | {"oneOf": [{}]}]
)
def test_a_tool_whose_schema_would_spoil_a_router_stays_as_it_is(schema):
    odd = tool("find_user", schema=schema)
    assert odd in fold([*CRUD, odd])[0]


def test_the_advised_saving_is_the_one_that_a_scan_of_the_printed_routers_shows(box):
    path, folded = box.write("s.json", CRUD), box.write("folded/s.json", "")
    before = box.scan(path)
    said = box.run("slim", path, "--routers", "--output", folded)
    old, new = (each.servers["s"]["tokens"]["eager"] for each in (before, box.scan(folded)))
    assert before.findings("fold-tools")[0]["saves"]["up_front"] == old - new > 0
    assert f"{old:,} → {new:,}" in said.words


def test_a_tool_that_the_client_drops_is_not_brought_back_in_a_router(box):
    hidden = tool("find_user", schema=SCHEMA, _meta={"ui": {"visibility": ["app"]}})
    result = box.run("slim", box.write("s.json", [*CRUD, hidden]), "--routers", "--client", "claude-code")
    assert hidden in result.json["tools"]


def test_routers_are_not_advised_under_deferral():
    assert found("claude-code", server("s", CRUD), rule="fold-tools") == []


@needs_data
def test_routers_of_real_servers_lose_no_tool_mix_no_effects_and_break_no_limit():
    for real in real_servers():
        originals = {each["name"]: each for each in real.listing.tools}
        tools, members = fold(real.listing.tools)
        assert sorted(name for each in tools for name in members.get(each["name"], [each["name"]])) == sorted(originals)
        for router, names in members.items():
            assert re.fullmatch(r"[a-z_]+_(read|write|delete)(_\d+)?", router)
            assert "_read" in router or not any(is_read_only(originals[name]) for name in names)
        routers = server("s", [each for each in tools if each["name"] in members])
        for client in ("claude-code", "codex", "gemini-cli", "api"):
            assert [
                each for each in found(client, routers, mode="deferred") if each.severity == "error" or each.cut
            ] == []
        assert found("codex", routers, rule="schema-hollowed") == []
