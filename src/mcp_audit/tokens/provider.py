"""Asking the provider's own counting endpoint. Nothing else in mcp-audit contacts a provider."""

import json
import time
import urllib.error
from collections.abc import Mapping
from dataclasses import dataclass, field
from http.client import HTTPException

from mcp_audit.errors import AuditError
from mcp_audit.model import Json, dig, string
from mcp_audit.text import excerpt
from mcp_audit.tokens.models import Model
from mcp_audit.web import send_json

_TRIES = 4
_LONGEST_WAIT = 30
_RETRIED = (429, 500, 502, 503, 504, 529)


class ProviderError(Exception):
    pass


@dataclass(frozen=True)
class Provider:
    name: str
    url: str
    key: str = field(repr=False)
    model: str

    @classmethod
    def of(cls, model: Model, env: Mapping[str, str]) -> "Provider":
        if model.family == "gemini":
            raise AuditError("--verify works with Claude and OpenAI models.", "Choose one with --model.")
        name = "Anthropic" if model.family == "claude" else "OpenAI"
        if not (key := env.get(f"{name.upper()}_API_KEY", "").strip()):
            raise AuditError(f"--verify needs your {name} key.", f"Set {name.upper()}_API_KEY.")
        base = env.get(f"{name.upper()}_BASE_URL", "").rstrip("/").removesuffix("/v1")
        model_id = model.id.removesuffix("[1m]").rpartition("/")[2]
        if model.family == "claude":
            url = f"{base or 'https://api.anthropic.com'}/v1/messages/count_tokens"
            return cls(name, url, key, model_id.replace(".", "-"))
        return cls(name, f"{base or 'https://api.openai.com'}/v1/responses/input_tokens", key, model_id)

    def count(self, tools: list[Json], text: str) -> int:
        messages = [{"role": "user", "content": text}]
        body: Json = {"model": self.model} | ({"tools": tools} if tools else {})
        if self.name == "Anthropic":
            reply = self._post(
                {"x-api-key": self.key, "anthropic-version": "2023-06-01"}, body | {"messages": messages}
            )
        else:
            reply = self._post({"Authorization": f"Bearer {self.key}"}, body | {"input": messages})
        if not isinstance(tokens := dig(reply, "input_tokens"), int):
            raise ProviderError("its reply has no input_tokens")
        return tokens

    def _post(self, headers: Mapping[str, str], body: Json, attempt: int = 1) -> object:
        try:
            return send_json("POST", self.url, headers, body)
        except urllib.error.HTTPError as error:
            if error.code not in _RETRIED or attempt == _TRIES:
                raise ProviderError(f"HTTP {error.code}: {self._reason(error)}") from error
            asked = error.headers.get("Retry-After", "")
            time.sleep(min(float(asked) if asked.replace(".", "", 1).isdecimal() else attempt, _LONGEST_WAIT))
            return self._post(headers, body, attempt + 1)
        except (OSError, HTTPException) as error:
            raise ProviderError(f"it could not be reached: {getattr(error, 'reason', type(error).__name__)}") from error
        except ValueError as error:
            raise ProviderError("the key, the base URL or the reply is malformed") from error

    def _reason(self, error: urllib.error.HTTPError) -> str:
        try:
            message = string(dig(json.load(error), "error", "message"))
        except (ValueError, OSError):
            message = ""
        return excerpt((message or str(error.reason)).replace(self.key, "***"), 300)
