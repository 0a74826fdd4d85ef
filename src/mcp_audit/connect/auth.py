"""Our own OAuth sign-ins, kept by the SDK in a file that only the user can read."""

import math
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from mcp_audit.errors import AuditError
from mcp_audit.files import display, make_private, state_dir
from mcp_audit.model import Endpoint

if TYPE_CHECKING:
    from mcp.client.oauth import AuthorizationHandler, UserAuth


def _folder() -> Path:
    return state_dir() / "sign-ins"


def has_own_authorization(endpoint: Endpoint) -> bool:
    return any(name.lower() == "authorization" for name in endpoint.headers)


async def stored_sign_in(endpoint: Endpoint) -> "UserAuth | None":
    """Sends and refreshes stored tokens. It has no handler, so it can never open a browser."""
    if has_own_authorization(endpoint) or not _folder().is_dir():
        return None
    # A damaged store must not fail the servers that need no sign-in.
    with suppress(AuditError):
        auth = _auth(endpoint, None)
        return auth if await has_tokens(auth) else None
    return None


async def has_tokens(auth: "UserAuth") -> bool:
    from mcp.client.oauth import OAuthError

    try:
        return await auth.get_tokens() is not None
    except OAuthError as error:
        hint = f"Try again. If the files in {display(_folder())} are damaged, delete them and sign in anew."
        raise AuditError(f"Cannot look up the sign-in: {error}.", hint) from error


async def browser_sign_in(endpoint: Endpoint, open_url: Callable[[str], Awaitable[None]]) -> "UserAuth":
    """Runs the authorization flow in a browser when the server asks for one. The caller keeps the deadline."""
    from mcp.client.oauth import authorize_in_browser

    make_private(_folder())
    auth = _auth(endpoint, partial(authorize_in_browser, open_url=open_url, timeout=math.inf))
    await has_tokens(auth)  # better to learn of a damaged store before the browser opens
    return auth


async def sign_out(endpoint: Endpoint) -> bool:
    """Revoke and forget the tokens. False if there were none."""
    if not _folder().is_dir() or not await has_tokens(auth := _auth(endpoint, None)):
        return False
    await auth.delete_tokens()
    return True


def _auth(endpoint: Endpoint, handler: "AuthorizationHandler | None") -> "UserAuth":
    from mcp.client.oauth import AuthContext, FileOAuthStore, OAuthApp, RegisteredClient, ServerSettings

    declared = endpoint.oauth
    store = FileOAuthStore(_folder(), encryption_key=None)

    async def settings(context: AuthContext) -> ServerSettings:
        client = None
        if declared.client_id:
            # The SDK ties a registered client to its issuer, which configs do not name.
            discovery = await OAuthApp("mcp-audit", store=store).auth(endpoint.url, user_id="local").discover()
            client = RegisteredClient(
                issuer=discovery.authorization_server.issuer,
                client_id=declared.client_id,
                client_secret=declared.client_secret or None,
            )
        redirect = declared.redirect_uri if client else ""
        return ServerSettings(
            client=client,
            scopes=declared.scopes or None,
            redirect_uri=redirect or None,
            allow_fixed_redirect_uri=bool(redirect),
        )

    app = OAuthApp("mcp-audit", store=store, authorization_handler=handler, server_settings=settings)
    return app.auth(endpoint.url, user_id="local")
