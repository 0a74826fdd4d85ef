"""The entry point, and the one mapping from errors to exit codes."""

import gc
import io
import os
import signal
import sys
import warnings
from importlib import import_module
from typing import Annotated, NoReturn

import typer

from mcp_audit import __version__
from mcp_audit.errors import AuditError, Exit
from mcp_audit.text import inert

# Each command, and the module that holds a function of that name.
_COMMANDS = {
    "scan": "scan",
    "show": "show",
    "check": "check",
    "init": "init",
    "diff": "diff",
    "slim": "slim",
    "usage": "usage",
    "trim": "trim",
    "proxy": "proxy",
    "search": "search",
    "login": "login",
    "logout": "login",
    "comment": "comment",
}


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"mcp-audit {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """What your MCP servers cost in context tokens, and how to pay less.

    \b
    Examples:
      mcp-audit scan                       every client on this machine
      mcp-audit scan ~/.cursor/mcp.json    one config
      mcp-audit init .mcp.json             set up the CI gate

    Exit codes: 0 done, 1 over budget, 2 bad input, 3 incomplete, 70 a bug.
    """


def _app(arguments: list[str]) -> typer.Typer:
    app = typer.Typer(
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_root)
    # Importing only the command that runs lets its servers start sooner.
    for name in [name for name in arguments[:1] if name in _COMMANDS] or _COMMANDS:
        app.command(name)(getattr(import_module(f"mcp_audit.cli.{_COMMANDS[name]}"), name))
    return app


def _prepare_process() -> None:
    # A run is short and builds little garbage; collecting would cost a tenth of its time.
    gc.set_threshold(1_000_000)
    sys.setrecursionlimit(10_000)
    # anyio leaves one behind when a connection is cancelled while it opens.
    warnings.filterwarnings("ignore", "coroutine .* was never awaited")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda *_: signal.raise_signal(signal.SIGINT))


def _refuse_repeats(arguments: list[str]) -> None:
    """The parser would keep only the last, and so leave a server out unseen."""
    for flag in ("--stdio", "--url"):
        if [argument.partition("=")[0] for argument in arguments].count(flag) > 1:
            raise AuditError(f"{flag} names one server.", "To measure several, list them in a config.")


def _run() -> int:
    try:
        _refuse_repeats(sys.argv[1:])
        _app(sys.argv[1:])(prog_name="mcp-audit")
    except SystemExit as stop:
        return stop.code if isinstance(stop.code, int) else Exit.OK
    except AuditError as error:
        print(f"Error: {inert(error.message)}\n{inert(error.hint)}", file=sys.stderr)
        return error.code
    except Exception:
        import traceback

        print(f"{traceback.format_exc()}This is a bug in mcp-audit. Please report it.", file=sys.stderr)
        return Exit.BUG
    return Exit.OK


def main() -> NoReturn:
    code: int = Exit.INTERRUPTED
    try:
        _prepare_process()
        code = _run()
        if cache := sys.modules.get("mcp_audit.tokens.cache"):
            cache.save_counts()
        sys.stderr.flush()
        sys.stdout.flush()
    finally:
        # Tearing down the SDK's modules would take longer than counting did.
        # No Python call comes before this one, so a second interrupt has nowhere to raise a traceback.
        os._exit(code)
