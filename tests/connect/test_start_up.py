import re

from support import tool


def imported(box, *arguments):
    result = box.run(*arguments, env={"PYTHONVERBOSE": "1"})
    assert result.code == 0
    return set(re.findall(r"^import '([\w.]+)'", result.err, re.MULTILINE))


def test_each_run_imports_no_more_of_the_sdk_than_it_needs(box):
    config = box.write("own.json", {"mcpServers": {"notes": box.server("notes", [tool("read_note")])}})
    live = imported(box, "scan", config, "--save", "saved.json")
    assert "mcp.client.session" in live
    assert not live & {"mcp.server", "starlette", "httpx2"}
    for arguments in (["--help"], ["scan", config, "--dry-run"], ["scan", "saved.json"]):
        assert not imported(box, *arguments) & {"mcp_types", "ctok", "tiktoken"}
