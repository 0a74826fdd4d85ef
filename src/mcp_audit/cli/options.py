"""Options that several commands share, in groups."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from enum import StrEnum
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from mcp_audit.clients import CLIENTS

Sources = Annotated[
    list[str] | None,
    Argument(metavar="[SOURCE]...", show_default=False, help="Client configs, snapshots or saved tool lists."),
]
OneSource = Annotated[str, Argument(metavar="SOURCE", help="A client config, a snapshot or a saved tool list.")]
ConfigSource = Annotated[str, Argument(metavar="SOURCE", help="A client's config.")]
Config = Annotated[Path | None, Option(metavar="FILE", help="Settings file. Default: the nearest mcp-audit.toml.")]
Keep = Annotated[list[str] | None, Option(metavar="SERVER/TOOL", help="Leave this tool loaded. Repeatable.")]
Since = Annotated[str | None, Option(metavar="WHEN", help="Only history since a date, or a span such as 30d.")]
Semantic = Annotated[bool, Option("--semantic", help="Also rank by meaning, with a local model (the semantic extra).")]


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"
    MARKDOWN = "markdown"
    HTML = "html"
    PAYLOAD = "payload"


class PlainFormat(StrEnum):
    TEXT = "text"
    JSON = "json"


@dataclass(frozen=True)
class SingleServer:
    stdio: Annotated[str | None, Option(metavar="COMMAND", help="Measure the server that this command starts.")] = None
    url: Annotated[str | None, Option("--url", metavar="URL", help="Measure the server at this address.")] = None
    header: Annotated[list[str] | None, Option(metavar='"NAME: VALUE"', help="A header for --url. Repeatable.")] = None


@dataclass(frozen=True)
class Connecting:
    timeout: Annotated[float | None, Option(metavar="SECONDS", min=0.01, help="Per server. Default: 30.")] = None
    input: Annotated[list[str] | None, Option(metavar="ID=VALUE", help="The value of ${input:ID}. Repeatable.")] = None
    yes: Annotated[
        bool, Option("--yes", "-y", help="Run the commands of a project config that was found, not named.")
    ] = False


@dataclass(frozen=True)
class Counting:
    client: Annotated[
        str | None,
        Option(
            metavar="ID",
            autocompletion=lambda: [*CLIENTS, "all"],
            help=f"Whose behaviour to model: {', '.join(CLIENTS)}, or all.",
        ),
    ] = None
    client_version: Annotated[str | None, Option(metavar="VERSION", help="Default: the newest observed.")] = None
    model: Annotated[str | None, Option(metavar="ID", help="Default: the client's own, else claude-opus-5.")] = None
    mode: Annotated[
        str | None,
        Option(
            "--mode",
            metavar="MODE",
            autocompletion=lambda: ["eager", "deferred", "auto"],
            help="eager, deferred, auto or auto:N.",
        ),
    ] = None
    context_window: Annotated[int | None, Option(metavar="N", min=1, help="Default: the client's or the model's.")] = (
        None
    )


@dataclass(frozen=True)
class Output:
    format: Annotated[Format, Option("--format", "-f", case_sensitive=False, help="The report's format.")] = Format.TEXT
    output: Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="Write the report here.")] = None
    all: Annotated[bool, Option("--all", help="List every row and finding, and examine every server.")] = False


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Let a command take a dataclass of options as one parameter."""
    parameters = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: each.annotation for name, each in parameters.items() if is_dataclass(each.annotation)
    }
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @wraps(command)
    def run(**values: Any) -> None:
        built = {name: group(**{key: values.pop(key) for key in members[name]}) for name, group in groups.items()}
        command(**values, **built)

    flat = [each for name, each in parameters.items() if name not in groups]
    flat += [each for group in members.values() for each in group.values()]
    run.__signature__ = inspect.Signature([each.replace(kind=each.KEYWORD_ONLY) for each in flat])  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in flat}
    return run
