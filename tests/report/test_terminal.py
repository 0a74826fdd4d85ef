import os
import re
import subprocess

import pytest

from support import COMMAND, ROOT, needs_ctok, posix_only, tool

DEMO = "fixtures/demo/.cursor/mcp.json"
HOSTILE = [
    "[/bold]x",
    "\x1b[2Jwipe\x1b]0;title\x07",
    "a\nb\rc",
    "::error::boom",
    "##[error]boom",
    "\u202egnp",
    "\ud800",
]
SAMPLES = {
    "scan.txt": ["scan", DEMO],
    "scan.json": ["scan", DEMO, "--format", "json"],
    "scan.html": ["scan", DEMO, "--format", "html"],
    "all-clients.txt": ["scan", DEMO, "--client", "all"],
    "show.txt": ["show", DEMO, "warehouse/run_query", "--client", "claude-code", "--mode", "eager"],
}


@needs_ctok
@pytest.mark.parametrize("name", SAMPLES)
def test_the_sample_reports_are_current(box, name):
    text = box.run(*SAMPLES[name], cwd=ROOT).out.replace(str(ROOT), ".")
    if os.environ.get("UPDATE_DOCS"):
        (ROOT / "reports" / name).write_text(text, encoding="utf-8")
    assert (ROOT / "reports" / name).read_text(encoding="utf-8") == text, "run the tests with UPDATE_DOCS=1"


@pytest.mark.parametrize("columns", [40, 60, 80])
def test_the_first_screen_fits_the_terminal_however_many_tools(box, columns):
    lists = [
        box.write(f"server-with-a-long-name-{n}.json", [tool(f"list_things_{n}_{m}") for m in range(40)])
        for n in range(30)
    ]
    lines = box.run("scan", *lists, "--client", "cursor", env={"COLUMNS": str(columns)}).out.splitlines()
    assert max(map(len, lines)) <= columns
    assert "tokens in every request" in " ".join(lines[:8])
    assert len(lines) < (70 if columns == 80 else 130)


def test_text_from_servers_stays_text(box):
    tools = [tool(name, f"{name} " * 400) for name in HOSTILE]
    config = box.write(
        "own.json", {"mcpServers": {name: box.server("odd", tools, instructions="\x1b[2J") for name in HOSTILE[:5]}}
    )
    commands = (
        ["scan", config, "--all"],
        ["scan", config, "--dry-run"],
        ["show", config, HOSTILE[0]],
        ["show", config, f"{HOSTILE[0]}/{HOSTILE[1]}"],
    )
    for command in commands:
        result = box.run(*command)
        assert result.code == 0 and "[/bold]x" in result.out
        assert not re.search(r"[\x00-\x09\x0b-\x1f\u202e]|##\[|^\s*::", result.out, re.MULTILINE)
    assert [each["name"] for each in box.scan(config).servers[HOSTILE[0]]["tools"]] == HOSTILE


def test_colour_is_for_terminals_that_want_it(box):
    source = box.write("tools.json", [tool("list_things")])
    colour = re.compile(r"\x1b\[[\d;]*3\dm")
    assert "\x1b" not in box.run("scan", source).out
    assert colour.search(box.run("scan", source, env={"FORCE_COLOR": "1", "TERM": "xterm"}).out)
    assert not colour.search(box.run("scan", source, env={"FORCE_COLOR": "1", "TERM": "xterm", "NO_COLOR": "1"}).out)


def test_show_marks_where_the_cut_falls(box):
    source = box.write("docs.json", [tool("get_doc", "word " * 819 + "xLOST WORDS")])
    out = box.run("show", source, "docs/get_doc", "--client", "claude-code", "--mode", "eager").out
    assert re.search(r"x\n.*the cut at 4,096 falls here.*\n\s*LOST WORDS", out)
    assert "Did you mean get_doc?" in box.run("show", source, "docs/get_docs").err


@posix_only
@pytest.mark.parametrize(("budget", "code"), [("1", 1), ("100000", 0)])
def test_a_closed_pipe_changes_no_exit_code(box, budget, code):
    reader, writer = os.pipe()
    os.close(reader)
    command = [*COMMAND, "check", box.write("tools.json", [tool("a")]), "--budget", budget]
    done = subprocess.run(command, env=box.env, cwd=box.project, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (done.returncode, done.stderr) == (code, b"")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")  # noqa: PTH110
def test_a_full_disk_is_a_clear_error(box):
    result = box.run("scan", box.write("tools.json", [tool("a")]), "--output", "/dev/full")
    assert result.code == 2 and "No space left" in result.err


@pytest.mark.parametrize("flag", ["--output", "--save"])
def test_a_report_never_replaces_its_source(box, flag):
    source = box.project / "saved.json"
    box.run("scan", box.write("tools.json", [tool("a")]), "--save", source)
    before = source.read_bytes()
    assert box.run("scan", source, flag, source).code == 2
    assert source.read_bytes() == before


def test_two_runs_at_once_agree_with_one_alone(box):
    source = box.write("tools.json", [tool(f"tool_{n}", f"Describes thing{n} at length") for n in range(200)])
    command = [*COMMAND, "scan", source, "--format", "json"]
    runs = [
        subprocess.Popen(command, env=box.env, cwd=box.project, stdout=subprocess.PIPE, text=True) for _ in range(3)
    ]
    assert {run.communicate()[0] for run in runs} == {box.scan(source).out}


def test_every_command_has_an_example_and_completes(box):
    names = re.findall(r"^  (\w+)  ", box.run("--help").out.partition("Commands:")[2], re.MULTILINE)
    assert {"scan", "show", "check", "init", "diff", "usage", "trim", "proxy", "search", "login", "logout"} <= set(
        names
    )
    for name in names:
        assert f"mcp-audit {name} " in box.run(name, "--help").out.partition("Example")[2]
    words = {"_MCP_AUDIT_COMPLETE": "complete_bash", "COMP_WORDS": "mcp-audit scan --client cl", "COMP_CWORD": "3"}
    assert set(box.run(env=words).out.split()) == {"claude-code", "claude-desktop", "cline"}


def test_a_scan_shows_the_clients_own_mode_and_not_the_gates(box):
    assert box.run("init", box.write("tools.json", [tool("read_note")]), "--client", "cursor").code == 0
    assert box.scan().audit["mode"] == "deferred"
