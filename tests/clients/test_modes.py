"""Which loading mode is in force, why, and what it costs."""

import pytest

from costing import cost, plain_tools, server
from mcp_audit.tokens import claude
from support import tool

SEARCH = "ENABLE_TOOL_SEARCH"


@pytest.mark.parametrize(
    ("value", "mode"),
    [
        *((value, "eager") for value in ("false", "FALSE", "0", "off", "no")),
        *((value, "deferred") for value in ("true", "banana", "AUTO", "Auto:5")),
        *(("auto", "auto:10"), ("auto:", "auto:10"), ("auto:abc", "auto:10"), ("auto:2.9", "auto:2")),
        *(("auto:5%", "auto:5"), ("auto:0.5", "auto:0"), ("auto:-3", "auto:0"), ("auto:250", "auto:100")),
    ],
)
def test_claude_code_reads_its_search_setting_as_the_client_does(value, mode):
    result = cost("claude-code", server("s", plain_tools(2)), env={SEARCH: value})
    assert str(result.mode) == mode
    assert f"{SEARCH}={value}" in result.loading.reason


@pytest.mark.parametrize(
    ("client", "choices", "mode", "reason"),
    [
        ("claude-code", {}, "deferred", SEARCH),
        ("claude-code", {"model": "claude-3-5-haiku-20241022", "env": {SEARCH: "true"}}, "eager", "claude-3-5-haiku"),
        ("claude-code", {"env": {"CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS": "1"}}, "eager", "BETAS"),
        ("claude-code", {"env": {"ANTHROPIC_BASE_URL": "set"}, "version": "2.1.296"}, "eager", "BASE_URL"),
        ("claude-code", {"env": {"ANTHROPIC_BASE_URL": "set"}}, "deferred", "default"),
        ("claude-code", {"mode": "eager"}, "eager", "--mode"),
        ("codex", {}, "deferred", "gpt-6.3-astra"),
        ("codex", {"model": "llama"}, "eager", "catalogue"),
        ("cursor", {}, "deferred", "default"),
        ("vscode", {"model": "gpt-4.1"}, "eager", "Claude 4.5"),
        ("opencode", {"env": {"OPENCODE_EXPERIMENTAL_CODE_MODE": "1"}}, "deferred", "CODE_MODE"),
        ("gemini-cli", {}, "eager", "up front"),
        ("api", {}, "eager", "defer_loading"),
    ],
)
def test_the_mode_names_what_decides_it(client, choices, mode, reason):
    result = cost(client, server("s", plain_tools(2)), **choices)
    assert str(result.mode) == mode
    assert reason in result.loading.reason


@pytest.mark.parametrize(
    ("mode", "window", "threshold", "defers"),
    [("auto", 200_000, 20_000, True), ("auto", 10**6, 100_000, False), ("auto:2", 10**6, 20_000, True)],
)
def test_the_threshold_moves_with_the_window(box, mode, window, threshold, defers):
    tools = box.write("s.json", plain_tools(100, words=250))
    modes = box.scan(tools, "--mode", mode, "--context-window", window).audit["modes"]
    auto = modes["auto:10" if mode == "auto" else mode]
    assert (auto["threshold"], auto["defers"]) == (threshold, defers)
    assert auto["tokens"] == modes["deferred" if defers else "eager"]["tokens"]


def test_claude_codes_own_tools_count_toward_its_threshold():
    tools = server("s", plain_tools(40, words=200))
    for client, defers in (("claude-code", True), ("cursor", False)):
        result = cost(client, tools, mode="auto", window=200_000)
        assert 9_000 < result.eager.total < 20_000
        assert result.defers(result.mode) is defers


def test_deferral_costs_names_instructions_and_the_tools_that_always_load(box):
    pinned = tool("pinned", "word " * 200, _meta={"anthropic/alwaysLoad": True})
    path = box.write("s.json", {"tools": [*plain_tools(49), pinned], "instructions": "Use it. " * 62})
    result = box.scan(path, "--client", "claude-code")
    entry = result.servers["s"]
    names = entry["tokens"]["deferred"] - entry["instruction_tokens"] - entry["tools"][-1]["tokens"]
    most_per_name = 15 if claude.is_available() else 20  # Python 3.11's estimate runs higher
    assert 49 * 5 < names < 49 * most_per_name
    assert entry["instruction_tokens"] > 100
    assert "alwaysLoad keeps 1 tool of s loaded" in result.audit["mode_reason"]


def test_an_api_program_gets_a_tools_array_with_the_kept_tool_loaded(box):
    path = box.write("s.json", plain_tools(3))
    tools = box.run("scan", path, "--mode", "deferred", "--keep", "s/report_1", "--format", "payload").json["tools"]
    assert [(each["name"], each.get("defer_loading")) for each in tools] == [
        ("tool_search_tool_bm25", None),
        ("report_1", None),
        ("report_0", True),
        ("report_2", True),
    ]


def test_five_typical_tools_are_priced_as_a_search_loads_them():
    result = cost("claude-code", server("s", plain_tools(5, words=2000)))
    assert result.typical_search_tokens > 2 * result.eager.total
