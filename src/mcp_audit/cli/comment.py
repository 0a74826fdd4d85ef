from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mcp_audit import files
from mcp_audit.cli import writing
from mcp_audit.config.machine import Machine
from mcp_audit.errors import AuditError
from mcp_audit.model import dig


def comment(
    report: Annotated[Path, Argument(metavar="REPORT", help="A report written with --format markdown.")],
    key: Annotated[str, Option(help="Tells apart the comments of several jobs.")] = "default",
    number: Annotated[
        int | None, Option("--pull-request", metavar="N", min=1, help="Default: the one that started the workflow.")
    ] = None,
) -> None:
    """Post or update a report on the pull request.

    For GitHub Actions: it reads GITHUB_TOKEN, GITHUB_REPOSITORY and GITHUB_EVENT_PATH.
    It is a step of its own so that no server ever sees the token.

    \b
    Example:
      mcp-audit comment report.md
    """
    from mcp_audit.github import PullRequest

    machine = Machine()
    env = machine.env
    if missing := [name for name in ("GITHUB_TOKEN", "GITHUB_REPOSITORY", "GITHUB_EVENT_PATH") if not env.get(name)]:
        raise AuditError(f"{' and '.join(missing)} must be set.", "Run this in GitHub Actions, with the token in env.")
    text = files.decode(files.read_bytes(report), report)
    number = number or dig(machine.load(Path(env["GITHUB_EVENT_PATH"])), "pull_request", "number")
    if not isinstance(number, int):
        writing.write("No comment: this is not a pull request.\n")
        return
    api = (env.get("GITHUB_API_URL") or "https://api.github.com").rstrip("/")
    pull_request = PullRequest(api, env["GITHUB_REPOSITORY"], number, env["GITHUB_TOKEN"])
    writing.write(f"{pull_request.publish(text, key)}\n")
