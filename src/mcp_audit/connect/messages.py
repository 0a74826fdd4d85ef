"""JSON-RPC messages from text.

The SDK's own parser loses a reply that nests deeply or holds a lone surrogate, and lets NaN through.
"""

import re
from itertools import islice

from mcp_types import (
    PARSE_ERROR,
    ErrorData,
    JSONRPCError,
    JSONRPCMessage,
    JSONRPCNotification,
    JSONRPCRequest,
    JSONRPCResponse,
)

from mcp_audit import limits
from mcp_audit.connect.link import ServerError
from mcp_audit.jsonc import DECODER
from mcp_audit.model import Json

MALFORMED = "its reply does not follow the protocol"
_MESSAGE_START = re.compile(r'\{\s*"(?:jsonrpc|id|result|error|method)"')
# Each try may read to the end of the text, so their number is bounded.
_MOST_TRIES = 8


def find_message(text: str) -> JSONRPCMessage | None:
    """None for noise. A message may follow noise."""
    if '"jsonrpc"' not in text:
        return None
    later = (match.start() for match in islice(_MESSAGE_START.finditer(text), _MOST_TRIES))
    if message := _message_at(text, text.find("{")):
        return message
    return next(filter(None, (_message_at(text, start) for start in later)), None)


def _message_at(text: str, start: int) -> JSONRPCMessage | None:
    try:
        data = DECODER.raw_decode(text, start)[0]
        if not isinstance(data, dict) or "jsonrpc" not in data:
            return None
        if "method" in data:
            return (JSONRPCRequest if "id" in data else JSONRPCNotification).model_validate(data)
        return _reply(data)
    except ValueError:
        return None
    except RecursionError:
        raise ServerError(f"its reply nests deeper than the limit of {limits.NESTING} levels") from None


def _reply(data: Json) -> JSONRPCMessage:
    try:
        return (JSONRPCError if data.get("error") else JSONRPCResponse).model_validate(data)
    except ValueError:
        # Skipping it as noise would leave its request waiting for the time-out.
        return JSONRPCError(jsonrpc="2.0", id=data.get("id"), error=ErrorData(code=PARSE_ERROR, message=MALFORMED))
