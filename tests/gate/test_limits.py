"""Each kind of limit, failing and passing."""

import subprocess

import pytest

from gate.builders import GROWN, LONG, TOOLS, breaches, by_profile, check, kinds, profiles, results, snapshot
from mcp_audit.errors import AuditError
from mcp_audit.gate.limits import Limit
from support import COMMAND, posix_only, tool


@pytest.fixture
def grown(box):
    """A source that grew over its baseline, and its figures as `scan` gives them."""
    box.write("old.json", snapshot(notes=TOOLS, other=TOOLS[:1]))
    box.write("new.json", snapshot(notes=GROWN, other=TOOLS[:1]))
    old, new = box.scan("old.json"), box.scan("new.json")
    before, after = (each.audit["modes"]["eager"]["tokens"] for each in (old, new))
    notes = new.servers["notes"]
    return {
        "budget": after,
        "max-increase": after - before,
        "max-server": notes["tokens"]["eager"],
        "max-tool": notes["tools"][1]["tokens"],
    }


def test_each_flag_holds_at_exactly_its_value_and_fails_one_below(box, grown):
    def gate(slack):
        return check(box, "new.json", "--baseline=old.json", *(f"--{k}={v + slack}" for k, v in grown.items()))

    at, below = gate(0), gate(-1)
    assert (at.code, at.audit["gate"]["result"]) == (0, "pass")
    assert {each["kind"]: each["actual"] for each in at.audit["gate"]["checks"]} == grown
    assert (below.code, below.json["complete"]) == (1, True)
    assert breaches(below.audit) == [
        ("budget", None),
        ("max-increase", None),
        ("max-server", "notes"),
        ("max-tool", "notes/write"),
    ]


def test_each_limit_fails_the_gate_by_itself(box, grown):
    tables = {}
    for kind, value in grown.items():
        for name, limit in ((f"{kind}-at", value), (f"{kind}-below", value - 1)):
            tables[name] = {
                kind: limit,
                "baseline": box.write(f"{name}.json", snapshot(notes=TOOLS, other=TOOLS[:1])).name,
            }
    profiles(box, 'sources = "new.json"', **tables)
    assert results(check(box)) == {name: "pass" if name.endswith("-at") else "fail" for name in tables}


def test_a_percent_is_of_the_window_for_a_budget_and_of_the_baseline_for_growth(box, grown):
    total, growth = grown["budget"], grown["max-increase"]
    hundredths = -(-growth * 10_000 // (total - growth))
    box.write("old2.json", (box.project / "old.json").read_text())
    profiles(
        box,
        'sources = "new.json"',
        fits={"budget": "10%", "context-window": total * 10},
        over={"budget": "10%", "context-window": total * 10 - 1},
        enough={"max-increase": f"{hundredths / 100}%", "baseline": "old.json"},
        short={"max-increase": f"{(hundredths - 1) / 100}%", "baseline": "old2.json"},
    )
    assert results(check(box)) == {"fits": "pass", "over": "fail", "enough": "pass", "short": "fail"}


def test_a_named_ceiling_replaces_the_general_one(box, grown):
    ceilings = f'[ceilings]\nnotes = {grown["max-server"]}\n"notes/write" = {grown["max-tool"]}\n"other/read" = 1'
    box.write("mcp-audit.toml", f'sources = "new.json"\nmax-server = 100\nmax-tool = 100\n{ceilings}')
    assert breaches(check(box).audit) == [("max-tool", "other/read")]


def test_the_eager_cost_is_gated_unless_a_mode_is_chosen(box, grown):
    limit = f"--budget={grown['budget'] - 1}"
    eager, deferred = check(box, "new.json", limit), check(box, "new.json", limit, "--mode=deferred")
    assert (eager.code, eager.audit["mode"], deferred.code) == (1, "eager", 0)
    assert deferred.audit["gate"]["checks"][0]["actual"] == deferred.audit["modes"]["deferred"]["tokens"]


def test_the_terminal_report_names_the_breach_the_field_and_the_way_out(box, grown):
    result = box.run("check", "new.json", "--baseline=old.json", "--max-increase=0")
    growth = grown["max-increase"]
    assert result.out.startswith("Failed")
    assert f"FAIL max-increase: +{growth} of 0 tokens, {growth} over" in result.words
    assert f"description +{growth}" in result.words
    assert "--update-baseline" in result.words


def test_findings_fail_only_if_the_baseline_lacks_them(box):
    box.write("now.json", snapshot("claude-code", notes=[*TOOLS, LONG]))
    box.write("had.json", snapshot("claude-code", notes=[LONG]))
    box.write("lacked.json", snapshot("claude-code", notes=[tool("long")]))
    profiles(
        box,
        'sources = "now.json"\nfail-on = "description-truncated"',
        alone={},
        known={"baseline": "had.json"},
        new={"baseline": "lacked.json"},
        another={"fail-on": "tool-dropped"},
        severity={"fail-on": "warning"},
    )
    result = check(box)
    assert results(result) == {"alone": "fail", "known": "pass", "new": "fail", "another": "pass", "severity": "fail"}
    assert [each["tool"] for each in by_profile(result)["new"]["change"]["new_findings"]] == ["long"]


def test_every_client_is_judged_against_its_own_view_of_the_baseline(box):
    box.write("old.json", snapshot(notes=TOOLS))
    cutting = snapshot("claude-code", notes=[LONG])
    cutting["clients"][0]["settings"] = {"CLAUDE_CODE_MAX_MCP_DESCRIPTION_LENGTH": "100"}
    box.write("new.json", cutting)
    flags = ("new.json", "--client=all", "--fail-on=description-truncated")
    audits = check(box, *flags, "--baseline=old.json").json["audits"]
    verdicts = {audit["client"]: audit["gate"]["result"] for audit in audits}
    assert (verdicts["claude-code"], verdicts["api"]) == ("fail", "pass")
    same = check(box, *flags, "--baseline=new.json", "--max-increase=0")
    assert (same.code, {audit["change"]["delta"] for audit in same.json["audits"]}) == (0, {0})


def test_a_finding_is_ignored_by_rule_server_and_tool(box):
    box.write("now.json", snapshot("claude-code", a=[LONG], b=[LONG, LONG | {"name": "more"}]))
    ignores = {"rule": 'rule = "description-*"', "server": 'server = "b"', "tool": 'server = "b", tool = "long"'}
    tables = "".join(f"[profiles.{name}]\nignore = [{{ {keys} }}]\n" for name, keys in ignores.items())
    box.write("mcp-audit.toml", f'sources = "now.json"\nfail-on = "description-truncated"\n{tables}')
    left = {name: audit["gate"]["checks"][0]["actual"] for name, audit in by_profile(check(box)).items()}
    assert left == {"rule": 0, "server": 1, "tool": 2}
    assert check(box, "--profile=server", "--ignore=description-truncated:a/long").code == 0


def test_an_ignored_finding_is_not_reported_as_fixed(box):
    box.write("now.json", snapshot("claude-code", a=[LONG]))
    result = box.run("check", "now.json", "--baseline=now.json", "--max-increase=0", "--ignore=description-truncated")
    assert (result.code, "fixed" in result.out) == (0, False)


def test_a_saved_list_is_compared_with_its_baseline_whatever_its_file_is_called(box):
    box.write("v1.json", TOOLS)
    box.write("a-much-longer-file-name.json", GROWN)
    box.run("check", "v1.json", "--baseline=base.json", "--update-baseline")
    result = check(box, "a-much-longer-file-name.json", "--baseline=base.json", "--max-increase=0")
    assert kinds(result.audit["change"]["tools"]) == {"write": "grown"}


@pytest.mark.parametrize(
    ("text", "tokens"),
    [(500, 500), ("0", 0), ("20,000", 20_000), ("20_000 tokens", 20_000), ("5%", 50), (" 0.7 % ", 7), ("0.05%", 0)],
)
def test_limits_with_a_clear_unit(text, tokens):
    assert Limit.parse(text, "budget").tokens(1000) == tokens


@pytest.mark.parametrize("text", [0.05, "0.05", "1.000", "1,5", "1,5%", "-5", "20k", "5 kB", "", "%", True, [5], "nan"])
def test_limits_without_one(text):
    with pytest.raises(AuditError, match="no clear unit"):
        Limit.parse(text, "budget")


def test_a_gate_on_the_risk_of_a_cut_fails_on_the_cut_itself(box):
    box.write("new.json", snapshot("claude-code", notes=[LONG]))
    result = check(box, "new.json", "--fail-on=description-at-risk")
    assert (result.code, result.findings("description-at-risk")) == (1, [])


@posix_only
def test_the_baseline_may_be_a_pipe(box, grown):
    command = [*COMMAND, "check", "new.json", "--baseline=/dev/stdin", "--max-increase=0"]
    old = (box.project / "old.json").read_bytes()
    done = subprocess.run(command, input=old, cwd=box.project, env=box.env, capture_output=True, check=False)
    assert done.returncode == 1
    assert f"+{grown['max-increase']}".encode() in done.stdout
