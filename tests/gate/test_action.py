"""action.yml's own scripts, run as a runner would run them, and the workflows that use it."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from gate.builders import CURSOR, DEAD, GROWN, TOOLS, config, snapshot
from gate.github_stand_in import TOKEN, environment
from support import ROOT, posix_only

ACTION = YAML(typ="safe").load(ROOT / "action.yml")
STEPS = ACTION["runs"]["steps"]
WORKFLOW = ROOT / "docs" / "examples" / "mcp-audit.yml"
pytestmark = posix_only


class Runner:
    """Runs every step but those that install, for which the installed command stands in."""

    def __init__(self, box, api):
        self.box, self.summary, self.log = box, box.write("~/summary.md", ""), ""
        self.env = box.env | environment(box, api) | {"GITHUB_EVENT_NAME": "pull_request"}
        self.env |= {"RUNNER_TEMP": str(box.home), "GITHUB_STEP_SUMMARY": str(self.summary)}

    def run(self, **inputs):
        given = {name: each["default"] for name, each in ACTION["inputs"].items()} | {"token": TOKEN} | inputs
        values = {f"inputs.{name}": value for name, value in given.items()}
        values["steps.install.outputs.command"] = str(Path(sys.executable).with_name("mcp-audit"))
        for step in STEPS:
            condition = step.get("if", "").partition(" == ")
            if step["id"] in ("python", "install") or (condition[0] and repr(values[condition[0]]) != condition[2]):
                continue
            if (code := self._step(step, values)) and not step.get("continue-on-error"):
                return code
        return 0

    def _step(self, step, values):
        def filled(text):
            return re.sub(r"\$\{\{ (\S+) }}", lambda match: values.get(match[1], ""), text)

        output = self.box.write("~/output", "")
        done = subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
            cwd=self.box.project / filled(step.get("working-directory", ".")),
            env=self.env | {"GITHUB_OUTPUT": str(output)} | {key: filled(v) for key, v in step.get("env", {}).items()},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            check=False,
        )
        self.log += done.stdout + done.stderr
        for name, value in (line.split("=", 1) for line in output.read_text().splitlines()):
            values[f"steps.{step['id']}.outputs.{name}"] = value
        return done.returncode


@pytest.fixture
def runner(box, api):
    box.write("base.json", snapshot(a=TOOLS))
    box.write("mcp-audit.toml", f'sources = ["{CURSOR}"]\nbaseline = "base.json"\nmax-increase = "5%"')
    return Runner(box, api)


def test_one_comment_follows_the_pull_request_among_pages_of_others(box, api, runner):
    for number in range(230):
        api.add(f"Comment {number}", {"login": "someone", "type": "User"})
    config(box, a=TOOLS)
    assert (runner.run(), api.writes) == (0, [])
    assert "Passed" in runner.summary.read_text(encoding="utf-8")

    config(box, a=GROWN)
    assert (runner.run(), api.writes) == (1, ["POST"])
    assert "`a/write`" in api.comments[230]["body"]
    assert f"::error file={CURSOR},line=3," in runner.log

    config(box, a=TOOLS)
    assert (runner.run(), api.writes) == (0, ["POST", "PATCH"])
    assert "no change" in api.comments[230]["body"]

    assert (runner.run(budget="0.05"), api.writes) == (2, ["POST", "PATCH", "PATCH"])
    assert "could not run" in api.comments[230]["body"]
    assert "no clear unit" in runner.log


@pytest.mark.parametrize(
    ("server", "code", "word"), [(GROWN, 1, "Failed"), (DEAD, 3, "Incomplete"), (TOOLS[:1], 0, "Passed")]
)
def test_a_read_only_token_still_gates(box, api, runner, server, code, word):
    api.write_status = 403
    config(box, a=server)
    assert runner.run() == code
    assert word in runner.summary.read_text(encoding="utf-8")
    assert "cannot write (HTTP 403)" in runner.log


def test_no_server_sees_the_token_and_inputs_stay_data(box, api, runner):
    log, name = box.home / "log", "my $(touch ran) *.json"
    config(box, f"sub/{name}", a=box.server("a", TOOLS, log=str(log)))
    inputs = {"sources": f"{name}\n", "arguments": "--client=claude code\n--max-tool\n900", "working-directory": "sub"}
    assert (runner.run(**inputs), api.writes) == (0, [])
    assert "Claude Code" in runner.log
    assert TOKEN not in log.read_text() + runner.log
    assert not list(box.project.rglob("ran"))
    assert not any("${{" in step.get("run", "") for step in STEPS)


def test_commenting_can_be_off_or_broken_and_the_gate_stands(box, api, runner):
    config(box, a=GROWN)
    assert (runner.run(comment="false"), runner.run(token=""), api.writes) == (1, 1, [])


def test_pull_request_target_is_refused_before_anything_runs(box, runner):
    log = box.home / "log"
    config(box, a=box.server("a", TOOLS, log=str(log)))
    runner.env["GITHUB_EVENT_NAME"] = "pull_request_target"
    assert (runner.run(), log.exists()) == (2, False)


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on PATH")
def test_actionlint_accepts_the_workflow_and_the_local_action(box):
    (box.project / ".git").mkdir()
    box.write("action.yml", (ROOT / "action.yml").read_bytes())
    box.write(".github/workflows/copied.yml", WORKFLOW.read_bytes())
    inputs = "".join(f"\n          {name}: x" for name in ACTION["inputs"])
    local = WORKFLOW.read_text().replace("OWNER/mcp-audit@main", f"./\n        with:{inputs}")
    box.write(".github/workflows/local.yml", local)
    done = subprocess.run(["actionlint"], cwd=box.project, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


@pytest.mark.skipif(not shutil.which("shellcheck"), reason="shellcheck is not on PATH")
def test_shellcheck_accepts_the_actions_scripts(box):
    scripts = [box.write(f"{step['id']}.sh", step["run"]) for step in STEPS if "run" in step]
    done = subprocess.run(["shellcheck", "--shell=bash", *scripts], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (0, "")
