"""Off switches, tool filters and entry shapes, each only where its client has it."""

import pytest
import tomli_w

from mcp_audit.sources import read_source
from tests.config.reading import machine_of, named, nested, servers

FILES = {
    "claude-code": (".mcp.json", "mcpServers"),
    "cursor": (".cursor/mcp.json", "mcpServers"),
    "vscode": (".vscode/mcp.json", "servers"),
    "copilot-cli": (".github/mcp.json", "mcpServers"),
    "codex": (".codex/config.toml", "mcp_servers"),
    "gemini-cli": (".gemini/settings.json", "mcpServers"),
    "opencode": ("opencode.json", "mcp"),
    "windsurf": ("~/.codeium/windsurf/mcp_config.json", "mcpServers"),
    "zed": (".zed/settings.json", "context_servers"),
    "cline": ("cline_mcp_settings.json", "mcpServers"),
    "roo": (".roo/mcp.json", "mcpServers"),
    "goose": ("~/.config/goose/config.yaml", "extensions"),
    "kiro": (".kiro/settings/mcp.json", "mcpServers"),
    "amp": (".amp/settings.json", "amp.mcpServers"),
}


def read(box, client, entry, **settings):
    file, key = FILES[client]
    document = {key: {"s": entry}} | settings
    return named(box, file, tomli_w.dumps(document) if file.endswith("toml") else document)["s"]


def shown(spec):
    return "".join(name for name in "abc" if not spec.server.filter.hides(name))


@pytest.mark.parametrize(
    ("switch", "clients"),
    [
        ({"disabled": True}, {"cursor", "copilot-cli", "opencode", "windsurf", "cline", "roo", "kiro"}),
        ({"enabled": False}, {"codex", "opencode", "zed", "goose"}),
        ({"enabled": True, "disabled": False}, set()),
    ],
)
def test_off_switches(box, switch, clients):
    assert {client for client in FILES if read(box, client, {"command": "x"} | switch).target is None} == clients


@pytest.mark.parametrize(
    ("keys", "tools", "clients"),
    [
        ({"disabledTools": ["a"]}, "bc", {"windsurf", "roo", "kiro"}),
        ({"includeTools": ["a(x)", "b"]}, "ab", {"gemini-cli", "amp"}),
        ({"excludeTools": ["a"]}, "bc", {"gemini-cli", "copilot-cli"}),
        ({"enabled_tools": ["a", "b"], "disabled_tools": ["a"]}, "b", {"codex"}),
        ({"enabled_tools": [], "available_tools": [], "tools": []}, "", {"codex", "copilot-cli"}),
        ({"available_tools": ["c"], "tools": "c"}, "c", {"goose", "copilot-cli"}),
        ({"enabled_tools": ["*"]}, "", {"codex"}),
        ({"includeTools": ["*"]}, "", {"gemini-cli"}),
        ({"tools": ["*"], "autoApprove": ["a"], "alwaysAllow": ["a"], "includeTools": True}, "abc", set()),
    ],
)
def test_tool_filters(box, keys, tools, clients):
    expected = {client: tools if client in clients else "abc" for client in FILES}
    assert {client: shown(read(box, client, {"command": "x"} | keys)) for client in FILES} == expected


@pytest.mark.parametrize(
    ("client", "settings", "tools"),
    [
        ("opencode", {"tools": {"s_*": False, "s_b": True}}, "b"),
        ("opencode", {"permission": {"s_*": "deny", "s_c": "allow", "other_*": "allow"}}, "c"),
        ("amp", {"amp.tools.disable": ["mcp__s__a*"]}, "bc"),
        ("zed", nested(["agent", "profiles", "write", "context_servers", "s", "tools", "b"], False), "ac"),
    ],
)
def test_tool_rules_outside_the_entry(box, client, settings, tools):
    assert shown(read(box, client, {"command": "x"}, **settings)) == tools


def test_codex_can_keep_a_server_out_of_code_mode_from_outside_its_entry(box):
    features = {"code_mode": {"direct_only_tool_namespaces": ["mcp__s"]}}
    assert "deferred" in read(box, "codex", {"command": "x"}, features=features).server.options["omit_tools_from"]
    assert read(box, "codex", {"command": "x"}).server.options == {}


def test_switches_outside_the_entry(box):
    box.write("~/.gemini/mcp-server-enablement.json", {"a": {"enabled": False}})
    policy = {"mcp": {"excluded": ["b"], "allowed": ["a", "b", "c"]}}
    gemini = named(box, ".gemini/settings.json", servers(a="x", b="x", c="x", d="x") | policy)
    box.write("~/.copilot/settings.json", {"disabledMcpServers": ["a"], "toolSearch": False})
    copilot = named(box, "~/.copilot/mcp-config.json", servers(a="x", b="x"))
    assert [[name for name, spec in specs.items() if spec.target] for specs in (gemini, copilot)] == [["c"], ["b"]]
    assert read_source(box.home / ".copilot/mcp-config.json", machine_of(box))[0].settings.values == {
        "toolSearch": "false"
    }


@pytest.mark.parametrize(
    ("client", "entry", "transport"),
    [
        ("cline", {"url": "http://127.0.0.1:1"}, "sse"),
        ("cline", {"transport": {"type": "streamableHttp", "url": "http://127.0.0.1:1"}}, "http"),
        ("windsurf", {"serverUrl": "http://127.0.0.1:1"}, "http"),
        ("gemini-cli", {"httpUrl": "http://127.0.0.1:1", "url": "http://127.0.0.1:2", "type": "sse"}, "http"),
        ("zed", {"command": {"path": "x", "args": ["y"]}}, "stdio"),
        ("cursor", {"command": "x y"}, "stdio"),
        ("opencode", {"type": "LOCAL", "command": ["x", "y"]}, "stdio"),
    ],
)
def test_entry_shapes(box, client, entry, transport):
    spec = read(box, client, entry)
    assert (spec.server.transport, spec.server.reach) == (
        transport,
        "x y" if transport == "stdio" else "http://127.0.0.1:1",
    )


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("text", "not an object"),
        ({}, "neither a command nor a url"),
        ({"type": "ws", "url": "ws://127.0.0.1:1"}, "ws, is not supported"),
        ({"command": "x", "args": "y"}, '"args" must be a list'),
        ({"command": "x", "env": {"A": {}}}, '"env" must map names to strings'),
        ({"command": "x 'y"}, "never closed"),
    ],
)
def test_an_unusable_entry_says_why(box, entry, cause):
    assert cause in read(box, "cursor", entry).server.error
