"""The interactive sign-in: connect, and let the server's challenge start the OAuth flow."""

from pathlib import Path

import anyio

from mcp_audit.connect.auth import browser_sign_in, has_tokens
from mcp_audit.connect.failures import failed
from mcp_audit.connect.http import HttpLink
from mcp_audit.connect.link import ServerError
from mcp_audit.connect.listing import list_tools
from mcp_audit.connect.session import Host, connect
from mcp_audit.errors import AuditError, Exit
from mcp_audit.model import Endpoint, ServerSpec
from mcp_audit.text import counted

_SECONDS_TO_APPROVE = 300


async def sign_in(spec: ServerSpec, timeout: float | None) -> str:
    assert isinstance(spec.target, Endpoint)
    name, auth = spec.server.name, await browser_sign_in(spec.target)
    link, tools = HttpLink(spec.target, auth), None
    problem: Exception = ServerError("it was not approved in time")
    try:
        with anyio.move_on_after(timeout or _SECONDS_TO_APPROVE):
            async with connect(link, Host({}, Path.cwd())) as connection:
                tools = (await list_tools(connection)).tools
    except Exception as error:
        problem = error
    if tools is None:
        hint = "Try again. If the server takes only registered clients, put yours under `oauth` in its entry."
        raise AuditError(f"Could not sign in to {name}: {failed(spec, link, problem).error}", hint, Exit.INCOMPLETE)
    state = f"Signed in to {name}" if await has_tokens(auth) else f"No sign-in is needed for {name}"
    return f"{state}. It lists {counted(len(tools), 'tool')}."
