import json
import shutil

import pytest

from client_configs import two_servers, write_config, write_history
from support import DATA, needs_data


def calls(result):
    return {
        f"{name}/{each['name']}": each["calls"] for name, server in result.servers.items() for each in server["tools"]
    }


@needs_data
@pytest.mark.parametrize("client", ["claude-code", "codex", "gemini-cli", "opencode"])
def test_real_logs_give_the_calls_that_the_servers_received(box, client):
    sample = DATA / "history" / client
    shutil.copytree(sample / "home", box.home, dirs_exist_ok=True, copy_function=shutil.copyfile)
    lists = [DATA / "servers" / f"{name}.json" for name in ("memory", "playwright", "github-legacy")]
    result = box.run("usage", *lists, "--client", client, "--format", "json")
    expected = json.loads((sample / "expected.json").read_text())
    assert {name: count for name, count in calls(result).items() if count} == expected["calls"]
    assert result.audit["history"]["conversations"] == expected["conversations"]
    assert {each["calls"] for each in result.servers["github-legacy"]["tools"]} == {0}
    assert result.findings("unused-tools") == []


@pytest.mark.parametrize("conversations", [0, 25])
def test_without_any_call_on_record_calls_are_unknown(box, conversations):
    config = write_config(box, "claude-code", two_servers(box))
    write_history(box, conversations, 10, calls=())
    result = box.run("usage", config, "--format", "json")
    assert set(calls(result).values()) == {None}
    assert result.findings("unused-tools") == []
    assert "unknown" in box.run("usage", config).out


def test_it_prices_what_was_never_called_and_prints_no_conversation_text(box):
    config = write_config(box, "claude-code", two_servers(box))
    write_history(box, 20, 10)
    outputs = {
        name: box.run("usage", config, "--mode", "eager", "--format", name)
        for name in ("json", "text", "markdown", "html")
    }
    tracker = {each["name"]: each for each in outputs["json"].servers["tracker"]["tools"]}
    used = tracker.pop("get_issue")
    assert (used["calls"], used["last_used"], used["result_tokens"]) == (20, "2026-11-11T09:00:00+00:00", 2000)
    finding = next(each for each in outputs["json"].findings("unused-tools") if each["server"] == "tracker")
    assert finding["saves"]["up_front"] == sum(each["tokens"] for each in tracker.values())
    assert "20 conversations, 2026-11-01 to 2026-11-11" in outputs["text"].words
    assert not [name for name, result in outputs.items() if "PRIVATE" in result.words]


def test_since_narrows_the_history(box):
    config = write_config(box, "claude-code", two_servers(box))
    write_history(box, 11, 10)
    assert calls(box.run("usage", config, "--since", "2026-11-09T00:00Z", "--format", "json"))["tracker/get_issue"] == 3
    assert box.run("usage", config, "--since", "last week").code == 2


def test_a_program_on_the_api_leaves_its_most_used_tools_loaded(box):
    config = write_config(box, "claude-code", two_servers(box))
    write_history(box, 2, 1)
    tools = box.run("usage", config, "--client", "api", "--mode", "deferred", "--format", "payload").json["tools"]
    assert [each["name"] for each in tools if not each.get("defer_loading")] == ["tool_search_tool_bm25", "get_issue"]


def unused(box, config):
    servers = box.run("usage", config, "--format", "json").servers
    return {each["name"] for server in servers.values() for each in server["tools"] if each["unused"]}


def test_a_tool_that_was_never_on_offer_is_not_unused(box):
    config = write_config(box, "claude-code", two_servers(box))
    write_history(box, 20, 10)
    offer = {"type": "deferred_tools_delta", "addedNames": ["mcp__tracker__get_issue", "mcp__tracker__close_issue"]}
    for log in box.home.glob(".claude/projects/p/*.jsonl"):
        log.write_text(log.read_text() + json.dumps({"type": "attachment", "attachment": offer}) + "\n")
    assert unused(box, config) == {"close_issue"}


def test_other_projects_are_no_evidence_about_a_server_of_this_one(box):
    write_history(box, 20, 10, calls=["Read"])
    servers = {"mcpServers": two_servers(box)}
    config = box.write("~/.claude.json", {"projects": {str(box.project): servers}})
    assert "read_note" in unused(box, config)
    for log in box.home.glob(".claude/projects/p/*.jsonl"):
        log.write_text(log.read_text().replace(json.dumps(str(box.project)), '"/elsewhere"'))
    assert unused(box, config) == set()


def test_markdown_has_the_calls(box):
    config = write_config(box, "claude-code", two_servers(box))
    write_history(box, 20, 10)
    assert "| `tracker/get_issue` | 20 | 2026-11-11 |" in box.run("usage", config, "--format", "markdown").out
