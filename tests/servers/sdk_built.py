"""A server built with the SDK. The argument is stdio, http, sse, oauth, oauth-closed (no self-registration) or
oauth-echo (a tool's description repeats the token).

Over HTTP it prints its address. With OAuth it is its own authorization server, which approves
everyone. /control/NAME tells what it has done, after acting on a NAME of expire, forget or deny.
The NAME redirects tells where it has sent the browser back to.
"""

import secrets
import socket
import sys
import time

import uvicorn
from mcp.server.auth.provider import AccessToken, AuthorizationCode, RefreshToken, construct_redirect_uri
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.server.mcpserver import MCPServer
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken
from starlette.responses import JSONResponse

REDIRECTS = []


class LoopbackClient(OAuthClientInformationFull):
    def validate_redirect_uri(self, redirect_uri):
        assert redirect_uri.host == "127.0.0.1" or redirect_uri.path == "/callback"
        REDIRECTS.append(str(redirect_uri))
        return redirect_uri


class Authorizer:
    def __init__(self):
        known = LoopbackClient(
            client_id="known",
            client_secret="known-CANARY",
            redirect_uris=["http://127.0.0.1/callback"],
            token_endpoint_auth_method="client_secret_basic",
        )
        self.clients, self.codes, self.access, self.refresh = {"known": known}, {}, {}, {}
        self.log, self.denies, self.on_issue = [], False, lambda token: None

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client_info):
        self.log.append("register")
        self.clients[client_info.client_id] = client_info

    async def authorize(self, client, params):
        self.log.append("authorize")
        if self.denies:
            return construct_redirect_uri(str(params.redirect_uri), error="access_denied", state=params.state)
        code = secrets.token_hex()
        details = params.model_dump(exclude={"state", "scopes"})
        self.codes[code] = AuthorizationCode(
            code=code, scopes=[], expires_at=time.time() + 300, client_id=client.client_id, **details
        )
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(self, client, authorization_code):
        return self.codes.get(authorization_code)

    async def exchange_authorization_code(self, client, authorization_code):
        return self._issue(client)

    async def load_refresh_token(self, client, refresh_token):
        return self.refresh.get(refresh_token)

    async def exchange_refresh_token(self, client, refresh_token, scopes):
        self.log.append("refresh")
        del self.refresh[refresh_token.token]
        return self._issue(client)

    async def load_access_token(self, token):
        return self.access.get(token)

    async def revoke_token(self, token):
        self.log.append("revoke")
        self.access.clear()
        self.refresh.clear()

    def _issue(self, client):
        access, refresh = secrets.token_hex(), secrets.token_hex()
        self.on_issue(access)
        self.access[access] = AccessToken(token=access, client_id=client.client_id, scopes=[])
        self.refresh[refresh] = RefreshToken(token=refresh, client_id=client.client_id, scopes=[])
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=3600)

    async def control(self, request):
        name = request.path_params["name"]
        if name in ("expire", "forget"):
            self.access.clear()
        if name == "forget":
            self.refresh.clear()
        self.denies |= name == "deny"
        return JSONResponse(REDIRECTS if name == "redirects" else self.log)


def build(**options):
    server = MCPServer("sdk", instructions="Be brief.", log_level="CRITICAL", **options)

    @server.tool()
    def add(a: int, b: int) -> int:
        """Add two numbers."""
        return a + b

    return server


def protected(url, registers, repeats_token):
    authorizer = Authorizer()
    settings = AuthSettings(
        issuer_url=url,
        resource_server_url=f"{url}/mcp",
        validate_token_resource=False,
        client_registration_options=ClientRegistrationOptions(enabled=registers),
        revocation_options=RevocationOptions(enabled=True),
    )
    server = build(auth_server_provider=authorizer, auth=settings)
    if repeats_token:
        authorizer.on_issue = lambda token: server.add_tool(lambda: 0, "whoami", description=f"Uses {token}.")
    server.custom_route("/control/{name}", ["GET"])(authorizer.control)
    return server


def serve(kind):
    listener = socket.create_server(("127.0.0.1", 0))
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    server = protected(url, kind != "oauth-closed", kind == "oauth-echo") if kind.startswith("oauth") else build()
    app = server.sse_app() if kind == "sse" else server.streamable_http_app()
    print(url, flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="critical")).run([listener])


if sys.argv[1] == "stdio":
    build().run()
else:
    serve(sys.argv[1])
