"""Servers that die, come, go or only move never make the gate lie."""

import pytest

from gate.builders import CURSOR, DEAD, GROWN, TOOLS, by_profile, check, config, kinds, profiles, results, snapshot
from support import tool

GATE = ("--baseline=base.json", "--max-increase=0")


def test_what_happened_to_a_server_decides_the_verdict(box):
    cases = {
        "same": ({"b": TOOLS}, "pass", {}),
        "dead": ({"b": "failed"}, "incomplete", {}),
        "signed_out": ({"b": "needs-auth"}, "incomplete", {}),
        "disabled": ({"b": "disabled"}, "pass", {"b": "removed"}),
        "removed": ({}, "pass", {"b": "removed"}),
        "added": ({"b": TOOLS, "c": TOOLS}, "fail", {"c": "added"}),
        "added_dead": ({"b": TOOLS, "c": "failed"}, "incomplete", {}),
        "renamed": ({"c": TOOLS}, "pass", {"b": "removed", "c": "added"}),
        "dead_and_grown": ({"a": GROWN, "b": "failed"}, "fail", {"a": "grown"}),
    }
    for name, (servers, _, _) in cases.items():
        box.write(f"{name}.json", snapshot(**{"a": TOOLS} | servers))
        box.write(f"{name}.base", snapshot(a=TOOLS, b=TOOLS))
    profiles(
        box, "max-increase = 0", **{name: {"sources": f"{name}.json", "baseline": f"{name}.base"} for name in cases}
    )
    result = check(box)
    assert (result.code, result.json["complete"]) == (1, False)
    assert results(result) == {name: verdict for name, (_, verdict, _) in cases.items()}
    audits = by_profile(result)
    assert {name: kinds(audit["change"]["servers"]) for name, audit in audits.items()} == {
        name: changes for name, (_, _, changes) in cases.items()
    }
    assert audits["dead"]["change"]["delta"] == 0


def test_a_dead_server_is_exit_3_and_is_not_counted_as_unchanged(box):
    box.write("base.json", snapshot(a=TOOLS, b=TOOLS))
    config(box, a=TOOLS, b=DEAD)
    result = box.run("check", CURSOR, *GATE)
    assert result.code == 3
    assert "b was not measured" in result.words
    assert "Unchanged: 1 server and 2 tools" in result.words
    assert "ok max-increase" not in result.words


def test_an_optional_server_takes_its_baseline_figure_and_the_report_says_so(box):
    box.write("base.json", snapshot(a=TOOLS, b=GROWN))
    config(box, a=TOOLS, b=DEAD | {"env": {"KEY": "${env:NOT_ON_A_FORK}"}})
    total = box.scan("base.json").audit["modes"]["eager"]["tokens"]
    result = box.run("check", CURSOR, *GATE, "--optional=b", "--fail-on=warning,variable-unresolved")
    assert result.code == 0
    assert "b is optional and was not measured, so its baseline figure stands in" in result.words
    over = check(box, CURSOR, *GATE, "--optional=b", f"--budget={total - 1}")
    assert (over.code, over.audit["gate"]["stand_ins"], over.servers["b"]["tokens"]) == (1, ["b"], None)


@pytest.mark.parametrize("baseline", [snapshot(a=TOOLS), snapshot(a=TOOLS, b="failed")])
def test_an_optional_server_with_no_baseline_figure_is_incomplete(box, baseline):
    box.write("base.json", baseline)
    box.write("now.json", snapshot(a=TOOLS, b="needs-auth"))
    assert check(box, "now.json", *GATE, "--optional=b").code == 3


def test_growth_over_a_server_that_the_baseline_did_not_measure_is_unknown(box):
    box.write("base.json", snapshot(a="failed"))
    box.write("now.json", snapshot(a=GROWN))
    result = check(box, "now.json", *GATE)
    assert (result.code, result.audit["change"]["unknown"]) == (3, ["a"])


def test_a_config_with_no_servers_is_no_saving(box):
    box.write("base.json", snapshot(a=TOOLS))
    config(box)
    for sources in ([CURSOR], []):
        result = check(box, *sources, *GATE)
        assert (result.code, result.audit["gate"]["checks"], result.audit.get("change")) == (3, [], None)
    assert check(box, "--budget=100").code == 3


def test_a_client_that_vanishes_is_incomplete_and_one_that_appears_is_growth(box):
    config(box, a=TOOLS)
    box.run("check", "--yes", "--baseline=base.json", "--update-baseline")
    other = config(box, ".mcp.json", a=TOOLS)
    assert check(box, *GATE).code == 1
    box.run("check", "--yes", "--baseline=base.json", "--update-baseline")
    other.unlink()
    result = check(box, *GATE)
    assert result.code == 3
    assert {each["client"]: each["gate"]["result"] for each in result.json["audits"]} == {
        "cursor": "pass",
        "claude-code": "incomplete",
    }
    assert check(box, CURSOR, *GATE).code == 0


def test_order_alone_is_no_change_for_any_client(box):
    def server(order):
        names = order(["q", "a_b", "limit", "x-y", "_id"])
        schema = {"type": "object", "properties": {name: {"type": "string"} for name in names}, "required": names}
        return order([tool("find", "Find.", schema), *TOOLS])

    def backwards(items):
        return items[::-1]

    box.write("base.json", snapshot(a=server(list), b=TOOLS))
    box.write("now.json", snapshot(b=backwards(TOOLS), a=server(backwards)))
    result = check(box, "now.json", *GATE, "--client=all")
    assert result.code == 0
    assert [each["change"]["tools"] + each["change"]["servers"] for each in result.json["audits"]] == [
        [] for _ in result.json["audits"]
    ]


def test_an_unset_variable_is_no_new_finding_but_can_be_gated_by_name(box):
    box.write("base.json", snapshot(a=TOOLS))
    config(box, a=box.server("a", TOOLS) | {"env": {"KEY": "${env:NOT_SET}"}})
    result = check(box, CURSOR, *GATE, "--fail-on=warning,variable-unresolved")
    assert [each["holds"] for each in result.audit["gate"]["checks"]] == [True, True, False]
    assert result.audit["change"]["new_findings"] == []


def test_both_sides_are_counted_for_one_model_and_version(box):
    old = snapshot("claude-code", a=[tool("long", "Some words. " * 300)])
    box.write("now.json", old)
    old["clients"][0] |= {"model": "gpt-5", "version": "2.1.200"}
    box.write("base.json", old)
    assert check(box, "now.json", *GATE).audit["change"]["delta"] == 0


def test_keys_that_only_change_their_order_leave_the_baseline_alone(box):
    written = []
    for properties in ({"a": {}, "b": {}}, {"b": {}, "a": {}}):
        config(box, notes=[tool("read", schema={"type": "object", "properties": properties})])
        assert box.run("check", CURSOR, "--baseline=base.json", "--update-baseline").code == 0
        written.append((box.project / "base.json").read_bytes())
    assert written[0] == written[1]
