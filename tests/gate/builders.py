"""Sources for the gate's tests, and ways to read its verdict."""

import json

from support import tool

TOOLS = [tool("read", "Read one note."), tool("write", "Write one note, or replace it.")]
GROWN = [TOOLS[0], tool("write", "Write one note, or replace it. " + "It keeps a backup. " * 20)]
LONG = tool("long", "Some words. " * 500)
DEAD = {"command": "no-such-command-anywhere"}
CURSOR = ".cursor/mcp.json"


def snapshot(client="cursor", **servers):
    """A server is a list of tools, or the status that it had in place of one."""

    def entry(name, tools):
        state = {"status": tools} if isinstance(tools, str) else {"status": "ok", "listing": {"pages": [tools]}}
        return {"name": name, "transport": "stdio", **state}

    entries = [entry(name, tools) for name, tools in servers.items()]
    return {"mcp-audit-snapshot": 1, "clients": [{"client": client, "servers": entries}]}


def config(box, path=CURSOR, **servers):
    """A server is a list of tools to replay, or a config entry."""
    entries = {name: box.server(name, each) if isinstance(each, list) else each for name, each in servers.items()}
    return box.write(path, {"mcpServers": entries})


def profiles(box, shared="", **tables):
    text = "".join(
        f"[profiles.{name}]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in table.items())
        for name, table in tables.items()
    )
    box.write("mcp-audit.toml", f"{shared}\n{text}")


def check(box, *arguments, **options):
    return box.run("check", "--yes", "--format", "json", *arguments, **options)


def by_profile(result):
    return {audit["profile"]: audit for audit in result.json["audits"]}


def results(result):
    return {name: audit["gate"]["result"] for name, audit in by_profile(result).items()}


def breaches(audit):
    return [(each["kind"], each["subject"]) for each in audit["gate"]["checks"] if not each["holds"]]


def kinds(changes):
    return {each["tool"] or each["server"]: each["kind"] for each in changes}
