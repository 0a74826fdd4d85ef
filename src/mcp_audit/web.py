"""One JSON request to a web API."""

import json
import urllib.request
from collections.abc import Mapping

from mcp_audit import limits
from mcp_audit.model import Json


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirect would carry the key to wherever it points."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


def send_json(method: str, url: str, headers: Mapping[str, str], body: Json | None) -> object:
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(url, data, {"Content-Type": "application/json", **headers}, method=method)
    with urllib.request.build_opener(_NoRedirects).open(request, timeout=60) as response:
        return json.loads(response.read(limits.REPLY_BYTES))
