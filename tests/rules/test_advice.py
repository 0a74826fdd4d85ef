"""Advice: when it is given, what it promises, and in what order."""

import pytest

from costing import cost, found, obj, plain_tools, server
from mcp_audit.cost import Saving
from mcp_audit.rules import ADVICE_RULES, Depth, findings
from mcp_audit.shrink import facade
from support import tool

BIG = server("big", plain_tools(40), "Use these tools for reports.")
PROSE = "The identifier of the workspace, as it is shown in the address bar of the browser. " * 3
WASTE = {"$defs": {"unused": {"description": "word " * 200}}}


def listing(schema, name="s"):
    return server(name, [tool(f"{name}_item_{number}", schema=schema) for number in range(16)], "Use it for an item.")


def advice(client, *servers, **choices):
    return [each for each in found(client, *servers, **choices) if each.rule in ADVICE_RULES]


def recount(client, before, after, **choices):
    old, new = cost(client, *before, **choices), cost(client, *after, **choices)
    return Saving(old.up_front.total - new.up_front.total, old.eager.total - new.eager.total)


@pytest.mark.parametrize("client", ["api", "zed", "claude-code"])
def test_a_small_set_is_left_alone(client):
    small = server("s", [tool(f"item_{n}", schema=obj() | WASTE) for n in range(8)], "Use it for an item.")
    (finding,) = advice(client, small)
    assert "nothing needs doing" in finding.message
    assert "search round trip" in finding.fix


def test_a_few_heavy_tools_are_not_a_small_set():
    assert [each.rule for each in advice("api", server("s", plain_tools(3, words=6000)))] == ["deferral-off"]


@pytest.mark.parametrize(
    ("client", "choices", "fix"),
    [
        ("claude-code", {"env": {"ENABLE_TOOL_SEARCH": "false"}}, "ENABLE_TOOL_SEARCH=true"),
        ("claude-code", {"env": {"ENABLE_TOOL_SEARCH": "auto"}}, "ENABLE_TOOL_SEARCH=true"),
        ("copilot-cli", {"env": {"toolSearch": "false"}}, "toolSearch"),
        ("claude-desktop", {}, "On demand"),
        ("api", {}, "--mode deferred --format payload"),
    ],
)
def test_a_client_that_could_defer_is_told_the_setting(client, choices, fix):
    (finding,) = advice(client, BIG, **choices)
    eager, deferred = (cost(client, BIG, mode=mode, **choices).up_front.total for mode in ("eager", "deferred"))
    assert (finding.rule, finding.saving.up_front) == ("deferral-off", eager - deferred)
    assert fix in finding.fix


@pytest.mark.parametrize(
    ("client", "option"),
    [
        ("claude-code", {"alwaysLoad": True}),
        ("codex", {"omit_tools_from": ["deferred"]}),
        ("copilot-cli", {"deferTools": "never"}),
    ],
)
def test_a_heavy_server_that_is_exempt_from_deferral_is_named(client, option):
    pinned = server("big", BIG.listing.tools, BIG.listing.instructions, **option)
    (finding,) = advice(client, pinned)
    assert (finding.server, finding.saving) == ("big", recount(client, [pinned], [BIG]))
    assert all(setting in finding.fix for setting in option)


@pytest.mark.parametrize("choices", [{}, {"mode": "eager"}])
def test_a_client_that_defers_is_not_told_to(choices):
    assert advice("claude-code", BIG, **choices) == []


def test_a_client_that_cannot_defer_is_offered_the_proxy_with_its_price():
    servers = [BIG, listing(obj())]
    (finding,) = advice("gemini-cli", *servers)
    assert finding.saving == recount("gemini-cli", servers, [facade.as_server(servers)])
    assert (finding.rule, finding.fix) == ("use-proxy", "mcp-audit proxy tools.json --install")
    assert "permission" in finding.message


def said_once():
    first, *rest = listing(obj(a={"type": "string"})).listing.tools
    return server(
        "s", [first | {"inputSchema": obj(a={"type": "string", "description": PROSE})}, *rest], "Use it for an item."
    )


FIXES = {
    "schema-waste": (listing(obj() | WASTE), listing(obj())),
    "long-enum": (
        listing(obj(a={"type": "string", "enum": [f"v{n}" for n in range(31)]})),
        listing(obj(a={"type": "string"})),
    ),
    "repeated-prose": (listing(obj(a={"type": "string", "description": PROSE})), said_once()),
    "instructions-overlong": (server("s", [tool("t")], "word " * 800), server("s", [tool("t")], "word " * 200)),
}


@pytest.mark.parametrize("client", ["cursor", "claude-code", "gemini-cli"])
@pytest.mark.parametrize("mode", ["eager", "deferred"])
@pytest.mark.parametrize("rule", FIXES)
def test_a_saving_is_what_the_fixed_servers_save_on_a_recount(rule, mode, client):
    before, after = FIXES[rule]
    (finding,) = found(client, BIG, before, rule=rule, mode=mode)
    assert finding.saving == recount(client, [BIG, before], [BIG, after], mode=mode)
    assert found(client, BIG, after, rule=rule, mode=mode) == []


@pytest.mark.parametrize("client", ["api", "claude-code", "codex", "copilot-cli"])
def test_duplicates_are_charged_to_the_smaller_server_without_the_shared_overhead(client):
    copy = server("copy", BIG.listing.tools[:20])
    (finding,) = found(client, copy, BIG, rule="duplicate-tools")
    assert (finding.server, finding.saving) == ("copy", recount(client, [copy, BIG], [server("copy", []), BIG]))


def test_a_change_that_would_switch_deferral_off_is_not_advised():
    assert found("cursor", listing(obj() | WASTE), rule="schema-waste", mode="auto", window=20_000) == []


def test_small_change_goes_unmentioned():
    assert advice("zed", server("s", [*plain_tools(20), tool("t", schema=obj(a={"default": None}))])) == []


def test_advice_is_ranked_by_what_it_saves_in_the_mode_in_force():
    servers = [FIXES["schema-waste"][0], server("wordy", [tool("t")], "word " * 800)]
    assert [each.rule for each in advice("cursor", *servers)] == ["instructions-overlong", "schema-waste"]
    assert [each.rule for each in advice("cursor", *servers, mode="eager")] == ["schema-waste", "instructions-overlong"]


@pytest.mark.parametrize(("depth", "examined"), [(Depth.HEAVIEST, 10), (Depth.EVERYTHING, 12), (Depth.FAULTS, 0)])
def test_only_the_heaviest_servers_are_examined_unless_all_are_asked_for(depth, examined):
    result = cost("api", *(listing(obj() | WASTE, f"s{number}") for number in range(12)))
    assert sum(each.rule == "schema-waste" for each in findings(result, (), depth)) == examined


@pytest.mark.parametrize(
    ("instructions", "rules"),
    [
        ("", ["instructions-missing"]),
        ("Welcome to Acme™ 2.0 — enjoy!", ["instructions-unclear"]),
        ("Use these tools when the user asks for a report.", []),
        ("报告工具。", []),
    ],
)
def test_instructions_should_say_what_the_tools_are_for(instructions, rules):
    listed = server("s", plain_tools(5), instructions)
    assert [each.rule for each in advice("claude-code", listed)] == ["small-set", *rules]
    assert [each.rule for each in advice("gemini-cli", listed)] == ["small-set"]


def test_names_that_say_nothing_are_flagged_as_a_heuristic():
    findings = found("api", server("s", [*map(tool, ["run", "doAction2", "run_query", "搜索"])]), rule="name-vague")
    assert [each.tool for each in findings if "heuristic" in each.message] == ["run", "doAction2"]
