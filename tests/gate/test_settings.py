"""Where the settings are found, and what may and may not sway a verdict."""

import shlex
from pathlib import Path

from gate.builders import CURSOR, LONG, TOOLS, by_profile, check, config, profiles, results, snapshot
from support import tool

FORMAT_1 = Path(__file__).with_name("format-1.toml")


def test_a_format_1_file_with_every_key_still_opens(box):
    box.write("mcp-audit.toml", FORMAT_1.read_bytes())
    for name in ("team.json", "team.baseline.json"):
        box.write(name, snapshot("claude-code", notes=[*TOOLS, LONG], billing=TOOLS))
    box.write("team.json", snapshot("claude-code", notes=[*TOOLS, LONG], billing="needs-auth"))
    result = check(box, "--profile=team")
    audit = result.audit
    assert (result.code, audit["gate"]["stand_ins"], result.findings("description-truncated")) == (0, ["billing"], [])
    pins = [audit[key] for key in ("client", "client_version", "model", "context_window", "mode")]
    assert pins == ["claude-code", "2.1.358", "gpt-5", 200_000, "eager"]
    allowed = {each["kind"]: each["allowed"] for each in audit["gate"]["checks"]}
    growth = audit["change"]["before"] * 5 // 100
    assert allowed == {"budget": 20_000, "max-increase": growth, "max-server": 3000, "max-tool": 50, "fail-on": 0}


def test_each_profile_has_its_own_sources_client_and_budget(box):
    box.write("a.json", TOOLS)
    box.write("b.json", [LONG])
    profiles(box, "budget = 900", small={"sources": "a.json", "client": "codex"}, large={"sources": "b.json"})
    result = check(box)
    assert (result.code, results(result)) == (1, {"small": "pass", "large": "fail"})
    assert [audit["client"] for audit in by_profile(result).values()] == ["codex", "api"]
    assert results(check(box, "--profile=small")) == {"small": "pass"}
    assert results(check(box, "./b.json", "--budget=90000")) == {"large": "pass"}


def test_pyproject_holds_settings_unless_there_is_a_file_of_our_own(box):
    box.write("a.json", TOOLS)
    box.write("pyproject.toml", '[project]\nname = "x"\n[tool.mcp-audit]\nsources = ["a.json"]\nbudget = 1\n')
    assert check(box).code == 1
    box.write("mcp-audit.toml", '[tool.mcp-audit]\nsources = ["a.json"]\nbudget = 9000\n')
    assert check(box).code == 0
    assert check(box, "--config=pyproject.toml").code == 1


def test_a_broken_pyproject_that_is_not_about_us_is_no_obstacle(box):
    box.write("a.json", TOOLS)
    box.write("pyproject.toml", "[project\n")
    assert check(box, "a.json", "--budget=9000").code == 0


def test_a_subfolder_gets_the_verdict_of_the_top(box):
    (box.project / ".git").mkdir()
    entry = box.server("a", TOOLS)
    box.write("tools.json", {"tools": TOOLS})
    command = shlex.join([entry["command"], *entry["args"][:-1], "tools.json"])
    config(box, ".mcp.json", a=TOOLS)
    box.write(".claude/settings.json", {"permissions": {"deny": ["mcp__a__write"]}})
    profiles(box, "budget = 9000", found={"baseline": "base.json"}, command={"stdio": command})
    deep = box.write("src/deep/file", "").parent
    assert box.run("check", "--yes", "--update-baseline", "--profile=found", cwd=deep).code == 0
    top, below = check(box), check(box, cwd=deep)
    assert (top.code, below.code) == (0, 0)
    assert [each["gate"] for each in top.json["audits"]] == [each["gate"] for each in below.json["audits"]]


def test_personal_settings_change_neither_verdict_nor_baseline(box):
    config(box, ".mcp.json", a=[*TOOLS, LONG], b=TOOLS)
    box.run("init", ".mcp.json")
    baseline = box.project / "mcp-audit.baseline.json"
    plain, saved = check(box).json, baseline.read_bytes()

    box.write("~/.claude/settings.json", {"model": "haiku", "permissions": {"deny": ["mcp__a__read"]}})
    box.write(".claude/settings.local.json", {"disabledMcpjsonServers": ["b"], "env": {"ENABLE_TOOL_SEARCH": "auto:1"}})
    config(box, "~/.claude.json", mine=TOOLS)
    env = {"CLAUDE_CODE_MAX_MCP_DESCRIPTION_LENGTH": "100", "ANTHROPIC_MODEL": "claude-sonnet-4-5"}
    assert box.scan(".mcp.json", env=env).servers["b"]["status"] == "disabled"
    assert check(box, env=env).json == plain
    assert box.run("check", "--yes", "--update-baseline", env=env).code == 0
    assert baseline.read_bytes() == saved


def test_a_pinned_version_belongs_to_the_pinned_client(box):
    box.write("a.json", [tool("long", "Some words. " * 250)])
    box.write("mcp-audit.toml", 'sources = "a.json"\nclient = "codex"\nclient-version = "0.130.0"')
    assert check(box, "--client=claude-code", "--fail-on=description-truncated").code == 0


def test_sources_from_the_settings_file_need_consent_but_a_dry_run_does_not(box):
    log = box.home / "log"
    config(box, a=box.server("a", TOOLS, log=str(log)))
    box.write("mcp-audit.toml", f'sources = ["{CURSOR}"]\nbudget = 9000')
    refused, dry = box.run("check"), box.run("check", "--dry-run", "--format=json")
    assert (refused.code, "--yes" in refused.err) == (2, True)
    assert (dry.code, dry.servers["a"]["status"], log.exists()) == (0, "listed", False)
    assert box.run("check", CURSOR).code == 0
