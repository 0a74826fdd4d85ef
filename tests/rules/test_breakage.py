"""Findings about what breaks: each fires just past its limit, and not at it."""

import re

import pytest

from costing import found, obj, plain_tools, real_servers, server
from mcp_audit.clients import CLIENTS
from mcp_audit.rules import ADVICE_RULES, FAULT_RULES
from support import ROOT, needs_data, tool

UNION = {"oneOf": [{"required": ["id"]}, {"required": ["slug"]}]}
BRANCH = obj(a={"type": "string", "description": "x" * 330})
GPT = {"model": "gpt-5.5"}


def named(name, server_name="s"):
    return server(server_name, [tool(name)])


def shaped(schema):
    return server("s", [tool("good"), tool("odd", schema=schema)])


def operations(count):
    return shaped(obj(ops={"type": "array", "items": {"oneOf": [BRANCH] * count}}))


def many(count, **options):
    return server("s", plain_tools(count, words=0), **options)


CASES = [
    ("name-too-long", "claude-code", {}, named("x" * 121), named("x" * 120)),
    ("name-too-long", "gemini-cli", {}, named("x" * 58), named("x" * 57)),
    ("name-too-long", "copilot-cli", {}, named("x" * 63), named("x" * 62)),
    ("name-too-long", "codex", {}, named("x" * 121), named("x" * 120)),
    ("name-too-long", "vscode", {}, named("x" * 59), named("x" * 58)),
    ("name-too-long", "claude-desktop", {}, named("x" * 63), named("x" * 62)),
    ("name-too-long", "opencode", GPT, named("x" * 63), named("x" * 62)),
    ("name-at-risk", "claude-code", {}, named("x" * 38, "s" * 20), named("x" * 37, "s" * 20)),
    ("name-illegal", "api", {}, named("a.b"), named("a-b")),
    ("name-illegal", "claude-code", {}, named("a.b"), named("a-b")),
    (
        "name-collision",
        "claude-code",
        {},
        server("s", [tool("a.b"), tool("a_b")]),
        server("s", [tool("a-b"), tool("a_b")]),
    ),
    ("name-collision", "codex", {}, server("s", [tool("a-b"), tool("a_b")]), server("s", [tool("ab"), tool("a_b")])),
    ("name-collision", "api", {}, server("s", [tool("a"), tool("a")]), server("s", [tool("a"), tool("A")])),
    ("schema-rejected", "api", {}, shaped(obj() | UNION), shaped(obj(a=UNION))),
    ("schema-rejected", "api", {}, shaped({}), shaped(obj())),
    ("schema-rejected", "api", GPT, shaped(obj(a={"type": "array"})), shaped(obj(a={"type": "array", "items": {}}))),
    ("schema-rejected", "claude-code", {}, shaped(obj(**{"$filter": {}})), shaped(obj(filter={}))),
    ("schema-rejected", "claude-code", {}, shaped(obj(a={"type": "text"})), shaped(obj(a={"type": "string"}))),
    ("schema-rejected", "codex", {}, shaped(obj(a={"items": [{}]})), shaped(obj(a={"items": {}}))),
    ("schema-hollowed", "codex", {}, operations(20), operations(10)),
    ("schema-hollowed", "claude-code", {}, shaped(obj() | UNION), shaped(obj(a=UNION))),
    ("server-dropped", "gemini-cli", {}, shaped(obj(v=True)), shaped(obj(v={}))),
    ("server-dropped", "opencode", {}, shaped({}), shaped(obj())),
    ("server-dropped", "codex", {}, server("s", [tool("a"), {"name": "b"}]), shaped({})),
    ("tool-dropped", "claude-code", {}, shaped({}), shaped(obj(v=True))),
]
ABOUT_MANY_TOOLS = [
    ("pages-unread", "gemini-cli", {}, many(3, page_size=2), many(2, page_size=2)),
    ("pages-unread", "claude-code", {}, many(21, page_size=1), many(20, page_size=1)),
    ("server-dropped", "codex", {}, many(2049), many(2048)),
    ("too-many-tools", "windsurf", {}, many(101), many(100)),
    ("too-many-tools", "vscode", {"model": "gpt-4.1"}, many(129), many(128)),
    ("too-many-tools", "gemini-cli", {}, many(513), many(512)),
]


@pytest.mark.parametrize(("rule", "client", "choices", "broken", "sound"), CASES + ABOUT_MANY_TOOLS)
def test_a_fault_is_named_with_its_client_and_fix_and_its_near_miss_is_not(rule, client, choices, broken, sound):
    finding = found(client, broken, rule=rule, **choices)[0]
    assert CLIENTS[client].title in finding.message
    assert finding.fix
    if (rule, client, choices, broken, sound) in CASES:
        assert finding.tool in [each["name"] for each in broken.listing.tools if each["name"] != "good"]
    assert found(client, sound, rule=rule, **choices) == []


def test_a_long_name_gets_a_server_alias_that_fits():
    (finding,) = found("amp", named("x" * 38, "abcdefghijklmnopqrst"), rule="name-too-long", **GPT)
    assert 'call the server "abcdefghijklmnopqrs"' in finding.fix


def test_an_illegal_server_name_is_one_finding_for_people():
    findings = found("cursor", server("My Server", plain_tools(9)), rule="name-illegal")
    assert [(each.tool, each.severity) for each in findings if not each.is_echo] == [(None, "warning")]


def test_tools_meant_for_an_app_are_one_note_for_people():
    tools = [tool(name, _meta={"ui": {"visibility": ["app"]}}) for name in "abc"]
    findings = found("claude-code", server("s", tools), rule="tool-dropped")
    assert [(each.tool, each.severity) for each in findings] == [(name, "info") for name in "abc"]
    assert [each.tool for each in findings if not each.is_echo] == ["a"]


def test_odd_schemas_are_all_counted_and_each_client_says_what_it_does(box):
    path = box.write("s.json", [tool("good"), tool("boolean", schema=obj(v=True)), tool("empty", schema={})])
    audits = {each["client"]: each for each in box.scan(path, "--client", "all").json["audits"]}

    def sent(client):
        return [each["name"] for each in audits[client]["servers"][0]["tools"] if each["tokens"]]

    assert audits.keys() == CLIENTS.keys()
    assert sent("api") == sent("copilot-cli") == ["good", "boolean", "empty"]
    assert (sent("claude-code"), sent("gemini-cli")) == (["good", "boolean"], [])
    assert {each["tool"] for each in audits["api"]["findings"]} == {"boolean", "empty"}


@needs_data
@pytest.mark.parametrize("client", ["api", "cursor", "claude-code", "codex", "gemini-cli", "opencode", "copilot-cli"])
def test_real_servers_raise_no_error_but_for_text_that_is_really_cut(client):
    errors = {each.rule for listed in real_servers() for each in found(client, listed) if each.severity == "error"}
    assert errors <= {"description-truncated"}


def test_the_manual_has_an_entry_for_every_rule_and_no_other():
    documented = re.findall(r"^### `(.+)`", (ROOT / "docs" / "rules.md").read_text(encoding="utf-8"), re.M)
    assert sorted(documented) == sorted(FAULT_RULES + ADVICE_RULES)
