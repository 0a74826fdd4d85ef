"""`diff` between any two sources."""

from itertools import product

import pytest

from gate.builders import CURSOR, DEAD, GROWN, TOOLS, config, kinds, snapshot
from support import tool

KINDS = ("config", "snapshot", "list")


def diff(box, *arguments):
    return box.run("diff", *arguments, "--format=json")


@pytest.mark.parametrize(("old", "new"), list(product(KINDS, KINDS)))
def test_any_kind_of_source_against_any_other(box, old, new):
    def source(kind, name, tools):
        if kind == "config":
            return box.write(f"{name}.json", {"mcpServers": {"notes": box.server(name, tools)}})
        return box.write(f"{name}.json", snapshot(notes=tools) if kind == "snapshot" else {"result": {"tools": tools}})

    result = diff(box, source(old, "old", TOOLS), source(new, "new", GROWN))
    change = result.audit["change"]
    (grown,) = change["tools"]
    assert (result.code, grown["tool"], grown["fields"]) == (0, "write", {"description": change["delta"]})
    assert change["after"] == result.audit["modes"]["eager"]["tokens"] == change["before"] + change["delta"]


def test_each_change_has_its_kind_and_field(box):
    schema = {"type": "object", "properties": {"path": {"type": "string"}}}
    box.write("old.json", {"tools": [tool("gone"), tool("wider"), tool("terser", "Many more words"), tool("same")]})
    new = [tool("came"), tool("wider", schema=schema), tool("terser"), tool("same")]
    box.write("new.json", {"tools": new, "instructions": "Use these for notes."})
    result = diff(box, "old.json", "new.json", "--client=cursor")
    change = result.audit["change"]
    assert kinds(change["tools"]) == {"came": "added", "gone": "removed", "wider": "grown", "terser": "shrunk"}
    assert {each["tool"]: list(each["fields"]) for each in change["tools"] if each["fields"]} == {
        "wider": ["schema"],
        "terser": ["description"],
    }
    instructions = change["servers"][0]["fields"]["instructions"]
    assert sum(each["delta"] for each in change["tools"]) + instructions == change["delta"]
    assert "gate" not in result.audit


def test_a_dead_server_on_either_side_is_no_change_and_exit_3(box):
    box.write("whole.json", snapshot(a=TOOLS, b=TOOLS))
    config(box, a=TOOLS, b=DEAD)
    for pair in (("whole.json", CURSOR), (CURSOR, "whole.json")):
        result = diff(box, *pair)
        assert (result.code, result.audit["change"]["delta"], result.audit["change"]["unknown"]) == (3, 0, ["b"])


def test_the_report_never_replaces_a_source(box):
    path = box.write("old.json", snapshot(a=TOOLS))
    before = path.read_bytes()
    assert (diff(box, "old.json", "old.json", "--output=old.json").code, path.read_bytes()) == (2, before)


def test_snapshots_of_several_clients_are_compared_client_by_client(box):
    old = snapshot(a=TOOLS)
    old["clients"] += snapshot("zed", z=TOOLS)["clients"]
    box.write("old.json", old)
    box.write("new.json", snapshot(a=GROWN))
    audits = diff(box, "old.json", "new.json").json["audits"]
    assert {each["client"]: kinds(each["change"]["servers"]) for each in audits} == {
        "cursor": {"a": "grown"},
        "zed": {"z": "removed"},
    }
    assert kinds(diff(box, "old.json", "new.json", "--client=cursor").audit["change"]["servers"]) == {"a": "grown"}


def test_a_copy_of_a_config_is_no_change_under_the_clients_own_filters(box):
    original = config(box, ".mcp.json", notes=TOOLS)
    box.write(".claude/settings.json", {"permissions": {"deny": ["mcp__notes__write"]}})
    box.write("before.json", original.read_bytes())
    assert diff(box, "before.json", ".mcp.json").audit["change"]["delta"] == 0


def test_a_change_in_overhead_alone_has_its_cause(box):
    box.write("old.json", saved := snapshot("claude-code", notes=TOOLS))
    saved["clients"][0]["servers"][0]["listing"]["capabilities"] = {"tools": {}, "resources": {}}
    box.write("new.json", saved)
    change = diff(box, "old.json", "new.json").audit["change"]
    assert change["overhead"]["after"] - change["overhead"]["before"] == change["delta"] > 0
    for kind in ("text", "markdown"):
        assert "Resources are now offered, by notes" in box.run("diff", "old.json", "new.json", "-f", kind).words
