"""Masking the values that one server's entry supplied, wherever that server repeats them."""

import base64
import json
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any
from urllib.parse import quote, unquote

from mcp_audit.model import Endpoint, Launch, ServerSpec
from mcp_audit.redact.shapes import MASK, PATH, SECRET_NAME, TOKEN, Masker, describe, is_secret_name, masked_url

# Shorter values are flags and numbers, and masking them would garble every message.
_SHORTEST_IN_ERRORS = 4
_SHORTEST_IN_LISTINGS = 8
_LONGEST_MESSAGE = 40_000
_BEARER = re.compile(r"\b(Bearer|Basic) +[\w.~+/=-]{8,}")
# A name and its value within a longer value, as in `User=me;Password=...` or `--token ...`.
_PAIR = re.compile(
    r"""(?<![\w-])(-[\w-]{1,64}(?= )|[\w-]{1,64}(?=[=:]))[ =:] ?"""
    r"""(?=["']?(?:Bearer |Basic |Token )?([^\s;,&'"]{1,512}))"""
)
_RANDOM = re.compile(r"(?!.*://)(?=.*[A-Z])(?=.*\d)[^\s\"]{12,}")
_COMMON_SETTINGS = frozenset(
    {
        "true",
        "false",
        "none",
        "null",
        "auto",
        "error",
        "warn",
        "warning",
        "info",
        "debug",
        "stdio",
        "http",
        "production",
    }
)


class Redactor:
    """Removes one server's secrets from what that server says."""

    def __init__(self, spec: ServerSpec, credentials: Iterable[str] = ()) -> None:
        """`credentials` are those that were sent to the server and that its entry does not hold."""
        self._spec = spec
        self._credentials = [("token", each) for each in credentials]

    def message(self, text: str) -> str:
        """For errors and stderr: anything that came from the config, or merely looks like a secret."""
        text = _replace(text, self._secrets_in_errors)[:_LONGEST_MESSAGE]
        for value in self._settings_in_errors:
            text = re.sub(rf"(?<![A-Za-z0-9]){re.escape(value)}(?![A-Za-z0-9])", MASK, text)
        text = _BEARER.sub(rf"\1 {MASK}", masked_url(text))
        text = Masker([]).assigned(text)
        return re.sub(r"\S+", lambda word: Masker([]).tokens(word[0]), text)

    def reach(self, target: Launch | Endpoint) -> str:
        """The command line or URL, safe to show."""
        return _replace(describe(target, Masker([])), self._secrets)

    def listing(self, value: Any, tool_names: Iterable[str] = ()) -> Any:
        """For tools and instructions, which are counted: only values that are plainly secrets."""
        if not self._secrets:
            return value
        text = json.dumps(value)
        found = [secret for secret in self._secrets if json.dumps(secret)[1:-1] in text]
        if not found:
            return value
        # Entries name tools, as in `--tools s3_listV2`, and such a name can look as random as a key.
        names = "\n".join(tool_names)
        named = _spellings(value for name, value in self._values if is_secret_name(name))
        return _replace_everywhere(value, [secret for secret in found if secret in named or secret not in names])

    @cached_property
    def _secrets_in_errors(self) -> list[str]:
        return _spellings(
            value
            for name, value in self._values
            if len(value) >= (_SHORTEST_IN_ERRORS if is_secret_name(name) else _SHORTEST_IN_LISTINGS)
            and not _is_harmless(value)
        )

    @cached_property
    def _settings_in_errors(self) -> list[str]:
        """Short values are masked only as whole words: a setting of `time` must not garble "timed out"."""
        lengths = range(_SHORTEST_IN_ERRORS, _SHORTEST_IN_LISTINGS)
        return sorted({value for _, value in self._values if len(value) in lengths and not _is_harmless(value)})

    @cached_property
    def _secrets(self) -> list[str]:
        return _spellings(
            value for name, value in self._values if len(value) >= _SHORTEST_IN_LISTINGS and _is_secret(name, value)
        )

    @cached_property
    def _values(self) -> list[tuple[str, str]]:
        target, masker = self._spec.target, Masker([*self._spec.values.items(), *self._credentials])
        if target is not None:
            describe(target, masker)
        if isinstance(target, Launch):
            masker.hidden.extend(pair for pair in target.env.items() if SECRET_NAME.search(pair[0]))
        for _, value in list(masker.hidden):
            masker.url(value)
        return [part for name, value in masker.hidden for part in _parts(name, value)]


def _is_harmless(value: str) -> bool:
    return value.lower() in _COMMON_SETTINGS


def _is_secret(name: str, value: str) -> bool:
    if PATH.match(value):
        # Base64 may start like a path.
        return is_secret_name(name) and bool(re.fullmatch(r"(?=.*[A-Z])(?=.*\d)[A-Za-z\d+/=]{20,}", value))
    # A plain word, such as AUTH=password, also occurs in honest descriptions.
    is_word = value.isalpha() and value.islower() and len(value) < 16
    return (is_secret_name(name) and not is_word) or bool(TOKEN.fullmatch(value) or _RANDOM.fullmatch(value))


def _parts(name: str, value: str) -> Iterator[tuple[str, str]]:
    """The value, and the pieces of it that a server might print alone."""
    yield name, value
    for key, quoted in re.findall(r'"([^"]*)"\s*:\s*"([^"]*)"', value):
        yield from _parts(key, quoted)
    yield from (pair for pair in _PAIR.findall(value) if is_secret_name(pair[0]))
    if len(pieces := re.split(r"[\s;,=:'\"]+", value)) > 1:
        yield from ((name, piece) for piece in pieces if len(piece) >= _SHORTEST_IN_LISTINGS)
        yield name, pieces[-1]


def _spellings(values: Iterable[str]) -> list[str]:
    spellings = {
        spelling
        for value in values
        for spelling in (
            value,
            unquote(value),
            quote(value, safe="", errors="replace"),
            json.dumps(value)[1:-1],
            base64.b64encode(value.encode(errors="replace")).decode(),
        )
    }
    return sorted(spellings, key=lambda spelling: (-len(spelling), spelling))


def _replace(text: str, secrets: Iterable[str]) -> str:
    for secret in secrets:
        text = text.replace(secret, MASK)
    return text


def _replace_everywhere(value: Any, secrets: list[str]) -> Any:
    if isinstance(value, str):
        return _replace(value, secrets)
    if isinstance(value, dict):
        return {_replace(key, secrets): _replace_everywhere(item, secrets) for key, item in value.items()}
    return [_replace_everywhere(item, secrets) for item in value] if isinstance(value, list) else value
