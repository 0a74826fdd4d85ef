"""From whatever went wrong with a server to a status and a cause that is safe to show."""

import re
from dataclasses import replace

import httpx2
from mcp.shared.exceptions import ConnectionClosedError, MCPError
from mcp_types import PARSE_ERROR

from mcp_audit.connect.http_body import TOO_LARGE
from mcp_audit.connect.link import Link, ServerError
from mcp_audit.connect.messages import MALFORMED
from mcp_audit.model import Server, ServerSpec
from mcp_audit.redact import Redactor
from mcp_audit.text import excerpt

_COLOUR = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
_QUOTED_LINES = 8
# Failures to which the SDK gives no error type of their own.
_UNTYPED = {
    "Server-sent event exceeded": TOO_LARGE,
    "ServerSettings(client=": 'it takes only registered clients; put yours in its entry as "oauth": {"clientId": ...}',
    "task_status.started": "its event stream ended before it said where to send messages",
}


def failed(spec: ServerSpec, link: Link, error: BaseException) -> Server:
    leaf = innermost(error)
    is_specific = isinstance(leaf, ServerError) or type(leaf).__module__.startswith("mcp.client.oauth")
    failure = (None if is_specific else link.diagnosis()) or _translated(leaf)
    redactor, status = Redactor(spec, link.credentials), failure.status
    cause = excerpt(redactor.message(str(failure)), 400)
    if unset := spec.server.unset_variables:
        cause += f"; not set: {', '.join(unset)}"
        status = "needs-input" if status == "needs-auth" else status
    for stream, words in link.last_words().items():
        if quote := _quote(redactor.message(_COLOUR.sub("", words))):
            cause += f"; {stream}: {quote}"
    return replace(spec.server, status=status, error=cause)


def innermost(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    cause = error.__cause__
    return innermost(cause) if isinstance(error, MCPError) and cause is not None else error


def _translated(error: BaseException) -> ServerError:
    if isinstance(error, ServerError):
        return error
    # By name, because importing the SDK's OAuth package would slow every scan.
    if type(error).__name__ == "AuthorizationRequiredError":
        return ServerError("its sign-in has expired", "needs-auth")
    if known := next((cause for sign, cause in _UNTYPED.items() if sign in str(error)), None):
        return ServerError(known)
    if isinstance(error, ConnectionClosedError):
        return ServerError("it closed the connection without answering")
    if isinstance(error, httpx2.InvalidURL):  # its message quotes pieces that redaction would not recognise
        return ServerError("its url is not valid")
    if type(error).__name__ == "ValidationError" or (isinstance(error, MCPError) and error.code == PARSE_ERROR):
        return ServerError(MALFORMED)
    if isinstance(error, MCPError):
        return ServerError(f"it answered with error {error.code}: {error.message}")
    if isinstance(error, httpx2.LocalProtocolError | UnicodeEncodeError):
        return ServerError("one of its headers holds a character that HTTP does not allow")
    if isinstance(error, httpx2.TransportError):
        return ServerError(f"it could not be reached: {str(error) or 'the connection was broken off'}")
    return ServerError(str(error) or type(error).__name__)


def _quote(words: str) -> str:
    """The last lines that say something: a stack trace's frames would push the message out."""
    lines = [line.strip() for line in words.splitlines()]
    telling = [line for line in lines if re.search(r"\w", line) and not line.startswith(("at ", 'File "'))]
    return " | ".join(excerpt(line, 240) for line in telling[-_QUOTED_LINES:])
