"""Saved tool lists, files recognised by shape, and several sources at once."""

import pytest

from mcp_audit.errors import AuditError
from mcp_audit.sources import one_per_client, read_source
from support import tool
from tests.config.reading import by_name, commands, machine_of, named, servers

TOOL = tool("get", "Gets a thing.", {"type": "object", "properties": {"id": {"type": "string"}}})


def test_every_shape_of_tool_list_costs_the_same(box):
    flat = {"name": "get", "description": TOOL["description"]}
    shapes = {
        "object": {"tools": [TOOL], "nextCursor": None},
        "reply": {"jsonrpc": "2.0", "id": 1, "result": {"tools": [TOOL], "nextCursor": ""}},
        "array": [TOOL],
        "sdk": [flat | {"input_schema": TOOL["inputSchema"], "meta": None}],
        "openai": [{"type": "function", "function": flat | {"parameters": TOOL["inputSchema"]}}],
    }
    result = box.scan(*(box.write(f"{name}.json", shape) for name, shape in shapes.items()))
    assert (result.code, result.audit["client"], set(result.servers)) == (0, "api", set(shapes))
    (schema_cost,) = {server["tools"][0]["fields"]["schema"] for server in result.servers.values()}
    assert schema_cost > 10
    assert {server["transport"] for server in result.servers.values()} == {None}


def test_instructions_are_kept_and_one_page_of_many_is_not_the_whole(box):
    assert named(box, "a.json", {"tools": [], "instructions": "Hi"})["a"].server.listing.instructions == "Hi"
    assert "one page" in named(box, "a.json", {"tools": [TOOL], "nextCursor": "2"})["a"].server.error


@pytest.mark.parametrize(
    "document",
    [
        [1, 2],
        {"tools": ["*"]},
        {"jsonrpc": "2.0", "id": 1, "error": {"code": -1}},
        {"name": "a-package", "repository": {"url": "http://127.0.0.1:1"}},
        {"model": "opus", "formatter": {"command": "prettier"}},
    ],
)
def test_other_json_is_not_taken_for_servers_or_tools(box, document):
    with pytest.raises(AuditError, match="is not a client config"):
        named(box, "other.json", document)


@pytest.mark.parametrize(
    ("document", "client"),
    [
        (servers(s="x"), "api"),
        ({"$schema": "x", "s": {"command": "x"}}, "api"),
        ({"servers": {"s": {"command": "x"}}}, "vscode"),
        ({"mcp": {"servers": {"s": {"command": "x"}}}}, "vscode"),
        ({"mcp": {"servers": {"s": {"type": "local", "command": ["x"]}}}}, "opencode"),
        ({"mcp": {"s": {"type": "local", "command": ["x"]}}, "tools": {}}, "opencode"),
        ({"mcpServers": [{"name": "s", "command": "x"}]}, "continue"),
        (servers(s="x") | {"projects": {"/a": {"mcpServers": {}}}}, "claude-code"),
    ],
)
def test_a_file_in_no_known_place_is_read_by_its_shape(box, document, client):
    sources = read_source(box.write("copy.json", document), machine_of(box))
    assert (sources[0].client, commands(by_name(sources))) == (client, {"s": "x"})


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (".cursor/mcp.json", "~/.cursor/mcp.json", {"s": "first", "same": "x"}),
        ("~/.cursor/mcp.json", ".cursor/mcp.json", {"s": "second", "same": "x"}),
        ("a.json", "b.json", {"s": "first", "same": "x", "s-2": "second"}),
        ("a/.mcp.json", "b/.mcp.json", {"s": "first", "same": "x", "s-2": "second", "same-2": "x"}),
    ],
)
def test_of_two_configs_only_a_higher_scope_hides_a_server(box, first, second, expected):
    paths = [box.write(first, servers(s="first", same="x")), box.write(second, servers(s="second", same="x"))]
    merged = one_per_client(read_source(path, machine_of(box))[0] for path in paths)
    assert commands(by_name(merged)) == expected


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--stdio", " "], "--stdio needs a command"),
        (["--url", "127.0.0.1:1"], "--url needs an http"),
        (["--url", "http://127.0.0.1:1", "--header", "CANARY123"], "--header needs a name"),
        (["--input", "CANARY123"], "--input needs an id"),
        (["~nobody-here/mcp.json"], "Cannot read"),
    ],
)
def test_a_bad_argument_is_named(box, arguments, cause):
    result = box.scan(*arguments)
    assert (result.code, cause in result.words, "CANARY123" in result.words) == (2, True, False)


def test_a_pinned_version_does_not_carry_over_to_another_client(box):
    box.write("s.json", [tool("long", "a" * 3000)])
    box.write("mcp-audit.toml", 'sources = ["s.json"]\nclient = "codex"\nclient-version = "0.100.0"')
    result = box.scan("--client", "claude-code")
    assert (len(result.findings("description-at-risk")), result.findings("description-truncated")) == (1, [])


@pytest.mark.parametrize(
    ("keys", "remedy"), [('command = "x"', "keep one"), ('bearer_token = "t"', "use bearer_token_env_var")]
)
def test_an_entry_that_codex_refuses_is_not_counted(box, keys, remedy):
    config = box.write("~/.codex/config.toml", f'[mcp_servers.s]\nurl = "https://mcp.invalid"\n{keys}\n')
    server = box.scan(config, "--dry-run").servers["s"]
    assert server["status"] == "failed"
    assert server["error"].endswith(remedy)


def test_servers_under_another_clients_key_are_pointed_out(box):
    result = box.run("scan", box.write(".cursor/mcp.json", {"servers": {"s": {"command": "x"}}}))
    assert result.code == 3
    assert 'no servers under "mcpServers"' in result.words


def test_gemini_cli_takes_a_models_short_name(box):
    config = box.write("~/.gemini/settings.json", {"mcpServers": {}, "model": {"name": "flash"}})
    assert box.scan(config).audit["model"] == "flash"
