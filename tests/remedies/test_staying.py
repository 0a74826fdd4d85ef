"""Servers that `proxy --install` must leave alone, because the move would lift a restriction."""

import json

import pytest
import tomli_w

from client_configs import two_servers, write_config


def assert_only_tracker_moves(box, config, reason):
    result = box.run("proxy", config, "--install")
    assert f"notes stays: {reason}" in result.words
    assert list(json.loads(config.with_name(f"{config.name}.proxied").read_text())["servers"]) == ["tracker"]


def test_an_entry_that_a_known_project_amends(box):
    config = write_config(box, "codex", two_servers(box))
    other = box.write("~/other/.codex/config.toml", '[mcp_servers.notes]\ndisabled_tools = ["read_note"]\n').parents[1]
    config.write_text(config.read_text() + tomli_w.dumps({"projects": {str(other): {"trust_level": "trusted"}}}))
    assert_only_tracker_moves(box, config, "~/other/.codex/config.toml has another entry of that name")


def test_an_entry_that_shadows_the_users(box):
    servers = two_servers(box)
    write_config(box, "claude-code", {"notes": {"command": "production"}})
    assert_only_tracker_moves(box, box.write(".mcp.json", {"mcpServers": servers}), "~/.claude.json has another entry")


@pytest.mark.parametrize(
    "rule",
    [
        {"mcpName": "notes"},
        {"mcpName": "notes", "toolName": ["read_note"]},
        {"mcpName": "*", "toolName": "read_note"},
        {"toolName": "mcp_notes_*"},
    ],
)
def test_a_rule_in_a_gemini_policy_file(box, rule):
    harmless = [{"mcpName": "*", "decision": "ask_user"}, {"mcpName": "tracker", "decision": "allow"}]
    box.write("~/.gemini/policies/mine.toml", tomli_w.dumps({"rule": [*harmless, rule | {"decision": "deny"}]}))
    assert_only_tracker_moves(box, write_config(box, "gemini-cli", two_servers(box)), "the policy file mine.toml")


def test_a_rule_of_one_opencode_agent(box):
    config = write_config(box, "opencode", two_servers(box))
    agent = '"agent": {"plan": {"permission": {"*": "ask", "notes_read_note": "deny"}}},'
    config.write_text(config.read_text().replace("{", "{" + agent, 1))
    assert_only_tracker_moves(box, config, "the agent plan has a rule for it")


def test_a_rule_of_another_zed_profile(box):
    profiles = {"ask": {"context_servers": {"notes": {"tools": {"read_note": False}}}}}
    config = box.write(".zed/settings.json", {"context_servers": two_servers(box), "agent": {"profiles": profiles}})
    assert_only_tracker_moves(box, config, "the profile ask has a rule for it")


@pytest.mark.parametrize(
    ("path", "key", "switch", "reason"),
    [
        (".vscode/mcp.json", "servers", {"sandboxEnabled": True}, "it runs in the client's sandbox"),
        (".mcp.json", "mcpServers", {"tools": []}, "its entry has switches for Copilot CLI"),
        (".mcp.json", "mcpServers", {"disabled": True}, "its entry has switches for Copilot CLI"),
    ],
)
def test_a_switch_in_its_entry(box, path, key, switch, reason):
    servers = two_servers(box)
    servers["notes"] |= switch
    assert_only_tracker_moves(box, box.write(path, {key: servers}), reason)


def test_a_yaml_date(box):
    entries = [
        f"  {name}:\n    type: stdio\n    cmd: {json.dumps(each['command'])}\n    args: {json.dumps(each['args'])}\n"
        for name, each in two_servers(box).items()
    ]
    config = box.write("~/.config/goose/config.yaml", f"extensions:\n{''.join(entries)}    envs: {{V: 2024-06-01}}\n")
    assert_only_tracker_moves(box, config, "its entry holds a date")
