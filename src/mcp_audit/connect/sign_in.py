"""The interactive sign-in: connect, and let the server's challenge start the OAuth flow."""

import sys
import threading
import webbrowser
from pathlib import Path

import anyio

from mcp_audit.connect.auth import browser_sign_in, has_own_authorization, has_tokens
from mcp_audit.connect.failures import failed
from mcp_audit.connect.http import HttpLink
from mcp_audit.connect.link import ServerError
from mcp_audit.connect.links import with_helper_headers
from mcp_audit.connect.listing import list_tools
from mcp_audit.connect.processes import Processes
from mcp_audit.connect.session import Host, connect
from mcp_audit.errors import AuditError, Exit
from mcp_audit.model import Endpoint, ServerSpec
from mcp_audit.text import counted

_SECONDS_TO_APPROVE = 300
_REDIRECT_HINT = "If the redirect address was refused, put the one that you registered under `oauth`, as `redirectUri`."


async def sign_in(spec: ServerSpec, timeout: float | None) -> str:
    name, spec = spec.server.name, await _with_its_headers(spec)
    assert isinstance(spec.target, Endpoint)
    if has_own_authorization(spec.target):
        raise AuditError(
            f"{name} has its own Authorization header, which is sent in place of a sign-in.",
            "Correct that header, or remove it and sign in.",
        )
    auth = await browser_sign_in(spec.target, _open_browser)
    link, tools = HttpLink(spec.target, auth), None
    problem: Exception = ServerError("it was not approved in time")
    try:
        with anyio.move_on_after(timeout or _SECONDS_TO_APPROVE):
            async with connect(link, Host({}, Path.cwd())) as connection:
                tools = (await list_tools(connection)).tools
    except Exception as error:
        problem = error
    if tools is None:
        hint = _REDIRECT_HINT if spec.target.oauth.client_id else "Mend that, or try again."
        raise AuditError(f"Could not sign in to {name}: {failed(spec, link, problem).error}", hint, Exit.INCOMPLETE)
    state = f"Signed in to {name}" if await has_tokens(auth) else f"No sign-in is needed for {name}"
    return f"{state}. It lists {counted(len(tools), 'tool')}."


async def _with_its_headers(spec: ServerSpec) -> ServerSpec:
    try:
        with Processes() as processes:
            return await with_helper_headers(spec, processes)
    except ServerError as error:
        hint = "Run the helper yourself to see why."
        raise AuditError(f"Could not sign in to {spec.server.name}: {error}.", hint, Exit.INCOMPLETE) from error


async def _open_browser(url: str) -> None:
    """`url` is a redirect on loopback. Its target is not shown, as it repeats any secret in the server's URL."""
    print(f"Approve the sign-in in your browser. If none opens, go to {url}", file=sys.stderr)
    # Some browsers return only when they are closed.
    threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
