"""Exit 2: each names its cause and its remedy, and comes before any server starts."""

import pytest

from gate.builders import CURSOR, TOOLS, check, config, snapshot
from mcp_audit.config.machine import Machine
from mcp_audit.errors import AuditError
from mcp_audit.settings import read_settings

TWO_CLIENTS = {"mcp-audit-snapshot": 1, "clients": [{"client": "codex"}, {"client": "zed"}]}
GATE = "--budget=9 --baseline=base.json"


@pytest.mark.parametrize(
    ("arguments", "settings", "baseline", "cause", "remedy"),
    [
        ("", "", None, "No limit is set", "--budget"),
        ("--baseline=base.json", "", snapshot(), "No limit is set", "--max-increase"),
        ("--max-increase=5%", "", None, "needs a baseline", "--baseline FILE"),
        ("--max-increase=0.05", "", None, "no clear unit", '"5%"'),
        ("--fail-on=description-cut", "", None, "Unknown rule", "description-truncated"),
        ("--budget=9 --ignore=warning", "", None, "Unknown rule", "description-truncated"),
        (GATE, "", None, "does not exist", "--update-baseline"),
        (GATE, "", {"mcp-audit-snapshot": 2}, "format 2", "Upgrade"),
        (GATE, "", {"tools": []}, "not a snapshot", "--update-baseline"),
        (GATE, "", "{\n<<<<<<< HEAD\n", "merge conflicts", "--update-baseline"),
        (GATE, "", TWO_CLIENTS, "cursor is not one", "codex, zed"),
        (f"{GATE} --output=base.json", "", snapshot(), "settings or baseline", "another file"),
        ("--update-baseline", "", None, "no baseline to update", "--baseline FILE"),
        ("--update-baseline --baseline=base.json", "", {"mcp-audit-snapshot": 2}, "format 2", "Upgrade"),
        (f"--update-baseline --baseline={CURSOR}", "", None, "not a snapshot", "another path"),
        ("", "max_increase = 5", None, "unknown key max_increase", "Did you mean max-increase?"),
        ("--model=gemini-3-pro", 'budget = 9\ncounter = "o200k-typescript"', None, "would use o200k-json", "pinned"),
        ("", "[ceilings]\nnotez = 5", None, "ceiling for notez", "Correct the name"),
        ("--profile=fll", "[profiles.full]\nbudget = 9", None, "no profile named fll", "Did you mean full?"),
        ("", "[profiles.a]\nbudget = 9\n[profiles.b]", None, "No limit is set for the profile b", "--budget"),
        ("", 'baseline = "b"\n[profiles.a]\n[profiles.b]', None, "same baseline", "its own"),
    ],
)
def test_refused_before_any_server_starts(box, arguments, settings, baseline, cause, remedy):
    log = box.home / "log"
    config(box, notes=box.server("notes", TOOLS, log=str(log)))
    box.write("mcp-audit.toml", f'sources = ["{CURSOR}"]\n{settings}')
    if baseline:
        box.write("base.json", baseline)
    result = check(box, *arguments.split())
    assert (result.code, result.out, log.exists()) == (2, "", False)
    assert cause in result.words
    assert remedy in result.words


def test_a_ceiling_on_a_tool_that_no_server_lists_is_refused(box):
    config(box, notes=TOOLS)
    box.write("mcp-audit.toml", '[ceilings]\n"notes/wirte" = 5')
    result = check(box, CURSOR)
    assert (result.code, "ceiling for notes/wirte" in result.words) == (2, True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("format = 2\nnew-key = 1", "format 2"),
        ('format = "1"', "format must be a positive whole number"),
        ("format = true", "format must be"),
        ("budget = 0.05", "no clear unit"),
        ("budget = -1", "no clear unit"),
        ("budget = 5%", "line 1"),
        ("timeout = inf", "timeout must be"),
        ('context-window = "200k"', "context-window must be"),
        ('counter = ""', "counter must be"),
        ("sources = [1]", "sources must be"),
        ('client = "cursr"', "Unknown client"),
        ('mode = "lazy"', "Unknown mode"),
        ("ignore = [{}]", "is empty"),
        ('ignore = [{ rules = "x" }]', "unknown key rules"),
        ('ignore = [{ rule = "x*" }]', "Unknown rule"),
        ("[[profiles]]", "profiles must be a table"),
        ("[profiles.full]\nbugdet = 5", "profile full: unknown key bugdet"),
        ("budget = 1\n[tool.mcp-audit]\nbugdet = 5", "unknown key bugdet"),
    ],
)
def test_a_fault_in_the_settings_names_the_file_and_the_cause(box, text, cause):
    with pytest.raises(AuditError) as raised:
        read_settings(box.write("mcp-audit.toml", text), Machine())
    assert "mcp-audit.toml" in raised.value.message
    assert cause in raised.value.message
