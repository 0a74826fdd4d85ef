from typing import Annotated

from typer import Argument

from mcp_audit.cli import plan, writing
from mcp_audit.cli.options import Connecting, Counting, SingleServer, grouped
from mcp_audit.errors import AuditError
from mcp_audit.model import Endpoint, ServerSpec
from mcp_audit.text import inert

_Source = Annotated[str | None, Argument(metavar="SOURCE", help="A client config; or use --url.")]
_Server = Annotated[str | None, Argument(metavar="SERVER", help="The remote server's name in it.")]


@grouped
def login(source: _Source = None, server: _Server = None, *, single: SingleServer, connecting: Connecting) -> None:
    """Sign in to a remote server in the browser. Later scans use and refresh the tokens.

    \b
    Examples:
      mcp-audit login ~/.cursor/mcp.json linear
      mcp-audit login --url https://mcp.example.com/mcp
    """
    import asyncio

    from mcp_audit.connect.sign_in import sign_in

    spec, _ = _remote(source, server, single, connecting)
    outcome = asyncio.run(sign_in(spec, connecting.timeout))
    writing.write(inert(outcome) + "\n")


@grouped
def logout(source: _Source = None, server: _Server = None, *, single: SingleServer, connecting: Connecting) -> None:
    """Revoke and forget a sign-in.

    \b
    Example:
      mcp-audit logout ~/.cursor/mcp.json linear
    """
    import asyncio

    from mcp_audit.connect.auth import sign_out

    _, endpoint = _remote(source, server, single, connecting)
    writing.write("Signed out.\n" if asyncio.run(sign_out(endpoint)) else "There was no sign-in to forget.\n")


def _remote(
    source: str | None, name: str | None, single: SingleServer, connecting: Connecting
) -> tuple[ServerSpec, Endpoint]:
    if (single.url is None) == (source is None or name is None):
        raise AuditError("Name a config and a server, or a URL.", "Try mcp-audit login SOURCE SERVER, or --url URL.")
    machine = plan.this_machine(connecting)
    found = plan.resolve(plan.from_flags(Counting(), connecting, machine), machine, [source] if source else [], single)[
        0
    ]
    specs = {each.server.name: each for spec in found.specs for each in (spec, *spec.behind)}
    if (spec := specs.get(name) if name else found.specs[0]) is None:
        raise plan.unknown("server", name or "", list(specs))
    if not isinstance(spec.target, Endpoint):
        cause = spec.server.error or "it is not a remote server that is switched on"
        raise AuditError(
            f"There is no sign-in for {spec.server.name}: {cause}.", "Sign-ins are for servers with a url."
        )
    return spec, spec.target
