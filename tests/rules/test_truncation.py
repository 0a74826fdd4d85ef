"""Where text is cut, by version, mode and override."""

import pytest

from costing import cost, found, server
from support import tool

OVERRIDE = "CLAUDE_CODE_MAX_MCP_DESCRIPTION_LENGTH"
TEXTS = {str(length): "a" * length for length in (2048, 2049, 4096, 4097, 16384, 16385)}
TEXTS |= {"cjk": "語" * 1500, "emoji": "😀" * 1025}
LENGTHS = {name: int(name) for name in TEXTS if name.isdigit()} | {"cjk": 1500, "emoji": 2050}
LISTED = server("s", [tool(name, text) for name, text in TEXTS.items()])


@pytest.mark.parametrize(
    ("client", "choices", "limit"),
    [
        ("claude-code", {"mode": "eager"}, 4096),
        ("claude-code", {}, 16384),
        ("claude-code", {"mode": "auto:100"}, 4096),
        ("claude-code", {"version": "2.1.296", "mode": "eager"}, 4096),
        ("claude-code", {"version": "2.1.295", "mode": "eager"}, 2048),
        ("claude-code", {"version": "2.1.295"}, 16384),
        ("claude-code", {"version": "2.1.294"}, 2048),
        ("claude-code", {"env": {OVERRIDE: "1000"}}, 1000),
        ("claude-code", {"env": {OVERRIDE: "20000"}, "mode": "eager"}, 20000),
        ("claude-code", {"env": {OVERRIDE: "9000"}, "version": "2.1.279"}, 2048),
        *(("claude-code", {"env": {OVERRIDE: bad}, "mode": "eager"}, 4096) for bad in ("0", "-1", "abc", "1e3")),
        ("vscode", {"model": "gpt-4.1"}, 1024),
        *((client, {}, 10**6) for client in ("api", "cursor", "codex", "gemini-cli")),
    ],
)
def test_text_is_truncated_over_the_limit_in_force_and_else_at_risk_over_2048(client, choices, limit):
    cuts = {
        each.tool: (each.rule, each.cut.limit, each.cut.length) for each in found(client, LISTED, **choices) if each.cut
    }
    expected = {name: ("description-at-risk", 2048, size) for name, size in LENGTHS.items() if size > 2048}
    expected |= {name: ("description-truncated", limit, size) for name, size in LENGTHS.items() if size > limit}
    assert cuts == expected


def test_a_tool_that_always_loads_gets_the_shorter_limit():
    (finding,) = found(
        "claude-code", server("s", [tool("t", "a" * 5000)], alwaysLoad=True), rule="description-truncated"
    )
    assert finding.cut.limit == 4096


def test_the_cost_is_taken_after_the_cut():
    long, longer = (cost("claude-code", server("s", [tool("t", "word " * n)])).eager.total for n in (900, 9000))
    assert long == longer


def test_cut_instructions_are_a_finding_about_the_server_that_quotes_the_lost_words(box):
    path = box.write("s.json", {"tools": [tool("t")], "instructions": "word " * 836 + "Never delete drafts."})
    result = box.scan(path, "--client", "claude-code")
    (cut,), (guidance,) = result.findings("instructions-truncated"), result.findings("guidance-after-cut")
    assert (cut["tool"], cut["cut"]["length"], cut["cut"]["limit"]) == (None, 4200, 4096)
    assert "Never delete drafts." in cut["message"]
    assert "Never delete drafts" in guidance["message"]
    older = box.scan(path, "--client", "claude-code", "--client-version", "2.1.114")
    assert older.findings("instructions-truncated")[0]["cut"]["limit"] == 2048
    assert box.scan(path, "--client", "cursor").findings("instructions-at-risk")


@pytest.mark.parametrize("text", ["Never do it. " + "a " * 2000, "a " * 2000 + "It shows critical patterns."])
def test_early_guidance_and_plain_prose_are_not_guidance_after_a_cut(text):
    assert found("api", server("s", [tool("t", text)]), rule="guidance-after-cut") == []


def test_codex_cuts_instructions_at_its_byte_limit():
    (finding,) = found("codex", server("s", [tool("t")], "é " * 180_000), rule="instructions-truncated")
    assert len(finding.cut.kept.encode()) == 524_288


@pytest.mark.parametrize(("client", "words"), [("claude-code", "the rest is lost"), ("cursor", "sends the rest")])
def test_show_tells_a_cut_from_the_risk_of_one(box, client, words):
    source = box.write("s.json", [tool("long", "Some words. " * 500)])
    assert words in box.run("show", source, "s/long", "--client", client, "--mode", "eager").words
