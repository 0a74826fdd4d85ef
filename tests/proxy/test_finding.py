import asyncio
import json

from mcp import Client, StdioServerParameters

from benchmarks.workloads import TEN, real
from mcp_audit.text import compact_json
from mcp_audit.tokens import o200k
from npm_servers import OFFLINE, entries, needs_npm
from proxy.rig import text_of
from support import COMMAND, needs_data, tool


def test_one_search_is_enough_to_call_and_brings_the_instructions_once(rig):
    add = tool("add", schema={"type": "object", "required": ["text"]})
    client = rig.start({"notes": rig.mock("notes", tools=[add], instructions="Mind the gap.")})
    assert "\nnotes: " in client.tools()["search_tools"]["description"]
    first, second = client.search("add", limit=1), client.search("add", limit=1)
    assert [(each["name"], each["inputSchema"]["required"]) for each in first["tools"]] == [("notes/add", ["text"])]
    assert first["instructions"] == {"notes": "Mind the gap."} and "instructions" not in second


def test_a_reply_stays_under_its_cap_and_the_best_match_stays_callable(rig):
    fields = {f"field{n}": {"type": "string", "description": "語" * 300} for n in range(200)}
    schema = {"type": "object", "properties": fields, "required": ["field7"]}
    tools = [tool(f"export_{n}", "Export a report. " * 3000, schema) for n in range(30)]
    client = rig.start({"big": rig.box.server("big", tools, instructions="Read this. " * 5000)})
    reply = text_of(client.call("search_tools", {"query": "export_3", "limit": 1000}))
    best = json.loads(reply)["tools"][0]
    assert len(reply.encode()) <= 24_000
    assert (best["name"], best["inputSchema"]["required"]) == ("big/export_3", ["field7"])


@needs_data
def test_its_own_cost_over_ten_real_servers_is_at_most_400_tokens(rig):
    client = rig.start({name: rig.box.server(name, real(name)["tools"]) for name in TEN})
    tools = client.tools()
    assert o200k.count(compact_json(list(tools.values())) + client.opening.get("instructions", "")) <= 400
    assert all(f"\n{name}" in tools["search_tools"]["description"] for name in TEN)


def test_an_author_can_ask_whether_a_query_finds_a_tool(box):
    source = box.write(
        "rooms.json", [tool("createBooking", "Reserve a meeting room"), tool("list_floors", "All floors")]
    )
    assert box.run("search", source, "book rooms", "--limit", "1", "--expect", "createBooking").code == 0
    assert box.run("search", source, "floor", "--limit", "1", "--expect", "createBooking").code == 1
    assert box.run("search", source, "floor", "-f", "json").json["tools"][0]["name"] == "rooms/list_floors"


@needs_npm
def test_the_sdks_client_searches_and_calls_through_to_real_servers(box):
    config = box.write(".cursor/mcp.json", {"mcpServers": entries()})
    command, *args = [*OFFLINE, *COMMAND, "proxy", str(config)]

    async def use(query, server, arguments):
        async with Client(StdioServerParameters(command=command, args=args, env=box.env)) as client:
            await client.call_tool("search_tools", {"query": server})  # waits for a slow start
            found = json.loads((await client.call_tool("search_tools", {"query": query})).content[0].text)
            name = next(each["name"] for each in found["tools"] if each["name"].startswith(server))
            return await client.call_tool("execute_tool", {"name": name, "arguments": arguments})

    assert "5" in asyncio.run(use("sum of two numbers", "everything", {"a": 2, "b": 3})).content[0].text
    listing = asyncio.run(use("list allowed directories", "filesystem", {}))
    assert not listing.is_error and "npm" in listing.structured_content["content"]
