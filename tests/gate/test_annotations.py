"""`check --github`: the job summary, and annotations on the config's lines."""

import json
import re

import pytest

from gate.builders import CURSOR, DEAD, TOOLS, config
from support import tool

ENTRY = json.dumps(DEAD)


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        (CURSOR, f'{{"mcpServers": {{\r\n// "b": {{}},\r\n"ab": {ENTRY},\r\n"b":\r\n{ENTRY}}}}}', 4),
        (".codex/config.toml", '[mcp_servers.ab]\ncommand = "no-such"\n[mcp_servers.b]\ncommand = "no-such"\n', 3),
        (
            ".continue/mcpServers/a.yaml",
            "mcpServers:\n- name: b-2\n  command: no-such\n- name: b\n  command: no-such",
            4,
        ),
    ],
)
def test_an_annotation_is_on_the_line_that_declares_the_server(box, name, text, line):
    box.write(name, text)
    out = box.run("check", name, "--budget=9", "--github").out
    assert re.findall(r"(?m)^::error file=(.*),line=(\d+),title=.*::b was not measured", out) == [(name, str(line))]


def test_the_summary_is_appended_and_json_stays_json(box):
    config(box, small=TOOLS[:1], big=TOOLS)
    summary = box.write("~/summary.md", "Earlier\n")
    env = {"GITHUB_STEP_SUMMARY": str(summary), "GITHUB_WORKSPACE": str(box.project.parent)}
    result = box.run("check", CURSOR, "--budget=9", "--github", "--format=json", env=env)
    line = (box.project / CURSOR).read_text().split("\n").index('    "big": {') + 1
    assert (result.code, result.audit["gate"]["result"]) == (1, "fail")
    assert result.err.startswith(f"::error file=project/{CURSOR},line={line},")
    assert re.match(r"Earlier\n.*\n\n## ❌", summary.read_text(encoding="utf-8"))


def test_servers_cannot_issue_workflow_commands_or_flood_the_annotations(box):
    command = "::stop-commands::x\n::add-mask::y %0A ##[group]z"
    tools = [tool(f"{command}{number}", "." * 3000 + command) for number in range(30)]
    config(box, **{"::notice::a": box.server("a", tools), "\n::notice::b": {"command": command}})
    result = box.run("check", CURSOR, "--max-tool=1", "--fail-on=description-at-risk", "--github")
    commands = re.findall(r"(?m)^\s*::([\w-]+)", result.out + result.err)
    assert (commands.count("error"), set(commands) - {"error", "warning"}) == (10, set())
    assert "##[" not in result.out + result.err
