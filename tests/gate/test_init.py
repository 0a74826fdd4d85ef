"""`init` and `check --update-baseline`: what they write, and what they leave alone."""

import json
import shlex
import subprocess
import tomllib

import pytest

from gate.builders import CURSOR, DEAD, GROWN, LONG, TOOLS, check, config, results, snapshot
from support import COMMAND, posix_only

BASELINE = "mcp-audit.baseline.json"


def settings(box):
    return tomllib.loads((box.project / "mcp-audit.toml").read_text(encoding="utf-8"))


def contents(box):
    return {path: path.read_bytes() for path in box.project.rglob("*") if path.is_file()}


def test_init_pins_the_count_and_leaves_five_percent(box):
    config(box, ".mcp.json", a=[*TOOLS, LONG])
    assert box.run("init", ".mcp.json").code == 0
    result = check(box)
    audit, written = result.audit, settings(box)
    total = audit["modes"]["eager"]["tokens"]
    assert result.code == 0
    assert total * 1.05 <= written.pop("budget") < total * 1.05 + 1
    pins = {key: audit[key.replace("-", "_")] for key in ("client-version", "model", "context-window", "counter")}
    rest = {"sources": [".mcp.json"], "client": "claude-code", "mode": "eager", "max-increase": "5%"}
    assert written == {"format": 1, "baseline": BASELINE, **pins, **rest}
    assert check(box, "--model=gpt-5").code == 2


def test_growth_fails_until_the_baseline_is_refreshed_and_the_budget_stays(box):
    config(box, a=TOOLS)
    box.run("init", CURSOR)
    before = settings(box)
    config(box, a=GROWN)
    assert check(box, "--budget=9000").code == 1
    assert box.run("check", "--yes", "--update-baseline").code == 0
    assert (check(box, "--budget=9000").code, check(box).code, settings(box)) == (0, 1, before)


def test_the_baseline_is_the_same_bytes_in_any_order_and_changes_by_lines(box):
    def written(**servers):
        config(box, **servers)
        box.run("check", CURSOR, "--baseline=base.json", "--update-baseline")
        return (box.project / "base.json").read_text(encoding="utf-8").splitlines()

    first = written(a=TOOLS, b=TOOLS)
    assert written(b=TOOLS[::-1], a=TOOLS) == first
    changed = [new for old, new in zip(first, written(a=GROWN, b=TOOLS), strict=True) if old != new]
    assert [line.strip() for line in changed] == [f'"description": "{GROWN[1]["description"]}",']


def test_several_clients_get_a_profile_and_a_baseline_each(box):
    config(box, a=TOOLS)
    config(box, ".mcp.json", b=GROWN)
    box.write(".vscode/mcp.json", {"servers": {"c": box.server("c", TOOLS)}})
    assert box.run("init", "--yes").code == 0
    assert settings(box)["profiles"]["cursor"]["sources"] == [CURSOR]
    result = check(box)
    assert results(result) == {"claude-code": "pass", "cursor": "pass", "vscode": "pass"}
    assert [audit["change"]["servers"] for audit in result.json["audits"]] == [[], [], []]


def test_an_author_gates_one_command_and_can_start_again_without_repeating_it(box):
    entry = box.server("a", TOOLS)
    command = shlex.join([entry["command"], *entry["args"]])
    assert box.run("init", "--stdio", command, "--client=codex").code == 0
    assert (settings(box)["stdio"], check(box).code) == (command, 0)
    box.server("a", GROWN)
    assert check(box).code == 1
    assert box.run("init", "--force", "--yes").code == 0
    assert (settings(box)["stdio"], settings(box)["client"], check(box).code) == (command, "codex", 0)


def test_a_source_above_the_folder_is_written_as_a_relative_path(box):
    (box.home / "repo" / ".git").mkdir(parents=True)
    box.write("~/repo/tools.json", TOOLS)
    folder = box.write("~/repo/gate/file", "").parent
    box.run("init", "../tools.json", cwd=folder)
    assert tomllib.loads((folder / "mcp-audit.toml").read_text())["sources"] == ["../tools.json"]


@pytest.mark.parametrize("name", ["mcp-audit.toml", BASELINE, "pyproject.toml"])
def test_init_overwrites_nothing_unasked(box, name):
    box.write("tools.json", TOOLS)
    box.write(name, "[tool.mcp-audit]\nbudget = 1")
    before = contents(box)
    result = box.run("init", "tools.json")
    assert (result.code, "--force" in result.err, contents(box)) == (2, True, before)
    assert (box.run("init", "tools.json", "--force").code, check(box).code) == (0, 0)


def test_init_keeps_no_secret(box):
    result = box.run("init", "--stdio", "no-such-command --api-key sk-abcdef0123456789abcdef")
    assert (result.code, contents(box), "abcdef" in result.words) == (2, {}, False)


@pytest.mark.parametrize("servers", [{}, {"a": TOOLS, "b": DEAD}])
def test_nothing_is_written_unless_every_server_was_measured(box, servers):
    config(box, **servers)
    box.write("base.json", snapshot(a=TOOLS, b=TOOLS))
    before = contents(box)
    codes = box.run("init", CURSOR).code, box.run("check", CURSOR, "--baseline=base.json", "--update-baseline").code
    assert (codes, contents(box)) == ((3, 3), before)


def test_a_refresh_keeps_optional_servers_and_other_clients(box):
    both = snapshot(a=TOOLS, b=GROWN)
    both["clients"] += snapshot("zed", z=TOOLS)["clients"]
    path = box.write("base.json", both)
    box.write("now.json", snapshot(a=GROWN, b="needs-auth"))
    assert box.run("check", "now.json", "--baseline=base.json", "--optional=b", "--update-baseline").code == 0
    assert json.loads(path.read_text())["clients"] == [*snapshot(a=GROWN, b=GROWN)["clients"], both["clients"][1]]


@pytest.mark.parametrize("rest", ["\n<<<<<<< HEAD\n", '\n  "clients": ['])
def test_a_refresh_mends_a_damaged_baseline(box, rest):
    path = box.write("base.json", '{\n  "mcp-audit-snapshot": 1,' + rest)
    box.write("now.json", snapshot(a=TOOLS))
    assert box.run("check", "now.json", "--baseline=base.json", "--update-baseline").code == 0
    assert json.loads(path.read_text()) == snapshot(a=TOOLS)


@posix_only
def test_a_write_that_runs_out_of_room_leaves_the_old_files(box):
    box.write("tools.json", TOOLS)
    box.run("init", "tools.json")
    box.write("tools.json", [LONG])
    before = contents(box)
    for arguments in (["check", "--update-baseline"], ["init", "--force"]):
        limited = ["sh", "-c", 'ulimit -f 2 && exec "$@"', "sh", *COMMAND, *arguments]
        env = box.env | {"XDG_CACHE_HOME": str(box.home / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}
        done = subprocess.run(limited, cwd=box.project, env=env, capture_output=True, text=True, check=False)
        assert (done.returncode, "Cannot write" in done.stderr, contents(box)) == (2, True, before)


def test_settings_that_cannot_be_written_leave_no_stray_baseline(box):
    box.write("tools.json", TOOLS)
    (box.project / "mcp-audit.toml").mkdir()
    before = contents(box)
    assert (box.run("init", "tools.json").code, contents(box)) == (2, before)
