import re

from proxy.rig import READ_ONLY, refusal_in, value_of
from support import tool

DOORS = ("execute_tool", "execute_read_only_tool")
TOOLS = [tool("peek", **READ_ONLY), tool("wipe"), tool("add")]


def called(mock):
    return [call["name"] for call in mock.calls]


def test_a_filtered_tool_can_be_neither_found_nor_run(rig):
    on, off = rig.mock("a", tools=TOOLS), rig.mock("off")
    servers = {"a": on.entry | {"disabledTools": ["wipe", "peek"]}, "off": off.entry | {"disabled": True}}
    client = rig.start(rig.box.write("own.json", {"mcpServers": servers}), "--pin", "a/wipe")
    assert set(client.tools()) == {"search_tools", "execute_tool"}
    for name in ("a/wipe", "a/peek", "wipe", "a/WIPE", "a/wipe ", "a__wipe", "off/echo"):
        assert not {"a/wipe", "a/peek", "off/echo"} & set(client.found(name))
        for reply in (*(client.execute(name, door=door) for door in DOORS), client.call(name, {})):
            assert "There is no tool" in refusal_in(reply)
    assert on.calls == off.pids == []


def test_the_clients_own_rules_keep_working(rig):
    rules = {"deny": ["mcp__a__wipe"], "ask": ["mcp__a__peek", "mcp__b"], "allow": ["mcp__a__add"]}
    rig.box.write(".claude/settings.json", {"permissions": rules})
    mocks = {name: rig.mock(name, tools=TOOLS) for name in "abc"}
    client = rig.start(mocks, "--pin", "a/echo")
    assert set(client.tools()) == {"search_tools", *DOORS, "a__peek", "a__add", "a__echo"}
    assert client.search("a/peek")["tools"][0]["callDirectlyAs"] == "a__peek"
    assert all("a__peek directly" in refusal_in(client.execute("a/peek", door=door)) for door in DOORS)
    assert "There is no tool" in refusal_in(client.execute("a/wipe"))
    assert value_of(client.call("a__peek", {"n": 1})) == {"n": 1}
    # A server that must always ask has no way round through the read-only door.
    for name in ("b/peek", "c/peek", "c/wipe"):
        client.execute(name, door=DOORS[1])
    assert [called(mock) for mock in mocks.values()] == [["peek"], [], ["peek"]]


def test_a_tool_that_stops_being_read_only_loses_that_door(rig):
    mock = rig.mock("a", tools=TOOLS)
    client = rig.start({"a": mock})
    assert value_of(client.execute("a/peek", door=DOORS[1])) == {}
    mock.change(tools=[tool("peek")])
    client.execute("a/announce")
    assert "cannot run as read-only" in refusal_in(client.execute("a/peek", door=DOORS[1]))


def test_first_class_names_are_legal_and_distinct(rig):
    names = ("a.b", "a_b", "long" * 20)
    pins = [word for name in names for word in ("--pin", f"{name}/echo")]
    own = set(rig.start(dict.fromkeys(names, rig.mock("any")), *pins).tools()) - {"search_tools", *DOORS}
    assert len(own) == 3
    assert all(re.fullmatch(r"[\w-]{1,64}", f"mcp__mcp-audit-project__{name}") for name in own)


def installed(rig, path, servers):
    config = rig.box.write(path, {"mcpServers": servers})
    assert rig.box.run("proxy", config, "--install").code == 0
    return config.with_name(f"{config.name}.proxied")


def test_a_projects_own_entry_takes_the_place_of_a_moved_server(rig):
    served = installed(rig, "~/.cursor/mcp.json", {name: rig.mock(name).entry for name in "ab"})
    rig.box.write(".cursor/mcp.json", {"mcpServers": {"a": {"command": "other", "disabled": True}}})
    client = rig.start(served)
    assert "There is no tool" in refusal_in(client.execute("a/echo"))
    assert value_of(client.execute("b/echo")) == {}


def test_denials_of_the_folder_that_the_client_was_started_in_count(rig):
    served = installed(rig, ".mcp.json", {"a": rig.mock("a", tools=TOOLS).entry})
    folder = rig.box.write("sub/.claude/settings.json", {"permissions": {"deny": ["mcp__a__wipe"]}}).parents[1]
    assert "a/wipe" in rig.box.run("search", served, "wipe").out
    assert "a/wipe" not in rig.box.run("search", served, "wipe", cwd=folder).out


def test_a_default_survives_a_client_that_blanks_unset_variables(rig):
    entry = rig.mock("a").entry
    entry["args"][0] = "${KEY_FLAG:--S}"
    served = installed(rig, "~/.gemini/settings.json", {"a": entry})
    assert not rig.box.scan(served.with_suffix("")).findings("variable-unresolved")
    rig.box.env["KEY_FLAG"] = ""
    assert value_of(rig.start(served).execute("a/echo")) == {}
