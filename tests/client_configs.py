"""One set of servers written as each observed client's user config, with a comment where the format has them."""

import json

import tomli_w

from support import tool

CLIENTS = ("claude-code", "codex", "gemini-cli", "opencode", "copilot-cli")


def two_servers(box):
    schema = {"type": "object", "properties": {"text": {"type": "string", "description": "What to look for or store"}}}
    names = ("search_issues", "get_issue", "create_issue", "close_issue")
    tools = [tool(name, f"Does {name} in the tracker.", schema) for name in names]
    return {
        "tracker": box.server("tracker", tools, instructions="Use these tools for issues."),
        "notes": box.server("notes", [tool("read_note", "Reads a note.", schema)], instructions="Notes."),
    }


def write_config(box, client, servers):
    if client == "codex":
        return box.write("~/.codex/config.toml", "# mine\n" + tomli_w.dumps({"mcp_servers": servers}))
    if client == "opencode":
        local = {name: {"type": "local", "command": [each["command"], *each["args"]]} for name, each in servers.items()}
        return box.write("~/.config/opencode/opencode.json", "// mine\n" + json.dumps({"mcp": local}, indent=2))
    path = {
        "claude-code": "~/.claude.json",
        "gemini-cli": "~/.gemini/settings.json",
        "copilot-cli": "~/.copilot/mcp-config.json",
    }[client]
    return box.write(path, {"mcpServers": servers})


def write_history(box, conversations, days, calls=("mcp__tracker__get_issue",)):
    """Claude Code conversations spread over `days`, each making the same calls."""
    for number in range(conversations):
        stamp = f"2026-11-{1 + number * days // max(conversations - 1, 1):02}T09:00:00Z"
        base = {"sessionId": f"s{number}", "timestamp": stamp, "cwd": str(box.project)}
        lines = [base | {"type": "user", "message": {"role": "user", "content": "PRIVATE question"}}]
        for at, name in enumerate(calls):
            use = {"type": "tool_use", "id": f"c{number}-{at}", "name": name, "input": {"text": "PRIVATE input"}}
            result = {"type": "tool_result", "tool_use_id": use["id"], "content": "PRIVATE " * 35}
            lines.append(base | {"type": "assistant", "message": {"id": f"m{number}", "content": [use]}})
            lines.append(base | {"type": "user", "message": {"role": "user", "content": [result]}})
        box.write(f"~/.claude/projects/p/s{number}.jsonl", "".join(json.dumps(line) + "\n" for line in lines))
