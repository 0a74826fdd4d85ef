"""Keeping a config's secrets out of everything that is shown or saved."""

import base64
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import quote, unquote

from mcp_audit.model import Endpoint, Launch, ServerSpec

MASK = "***"

SECRET_NAME = re.compile(
    r"token|secret|passw|pwd\b(?<!^pwd)(?<!^oldpwd)|key|auth|cred|private|cookie|bearer|signature|dsn"
    r"|(?<![a-z])(?:pat|pass)(?![a-z])",
    re.IGNORECASE,
)
_TOKEN = re.compile(
    r"(?<![A-Za-z0-9])(?:(?:sk|pk|rk|gh[opsur]|github_pat|glpat|xox[a-z]|ntn|secret|token|key)[-_][\w-]{6,}"
    r"|[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
    r"|(?=[A-Za-z0-9]{0,64}\d)(?=[A-Za-z0-9]{0,64}[A-Za-z])[A-Za-z0-9]{9,}|[A-Za-z]{32,})"
)
_URL = re.compile(r"([a-zA-Z][\w+.:-]{0,30}://)(?:([^\s]*)@)?([^\s/?#;@]*)([^\s?#;]*)([?#;]\S*)?")
_BEARER = re.compile(r"\b(Bearer|Basic) +[\w.~+/=-]{8,}")
_ASSIGNMENT = re.compile(r"([\w.-]+)(=|: ?)(?!//|\\)(.+)", re.DOTALL)
_PATH = re.compile(r"[/~.]|[A-Za-z]:[\\/]|\$\{?\w+\}?[\\/]")
# Flags that take no value, or one that names what is run.
_PLAIN_FLAGS = frozenset(
    {"-y", "--yes", "-i", "--rm", "-m", "-c", "/c", "-e", "--env", "--from", "--with", "--package", "--"}
)
# Shorter values are flags and numbers, and masking them would garble every message.
_SHORTEST_IN_ERRORS = 4
_SHORTEST_IN_LISTINGS = 8


@dataclass(frozen=True)
class _Masker:
    """Masks a command line or URL by its shape, and notes each (name, value) that it hid."""

    hidden: list[tuple[str, str]]

    def hide(self, name: str, value: str) -> str:
        self.hidden.append((name, value))
        return MASK if value else ""

    def arguments(self, args: Sequence[str]) -> list[str]:
        return [self._argument(before, arg) for before, arg in zip(["", *args], args, strict=False)]

    def _argument(self, before: str, arg: str) -> str:
        follows_flag = before.startswith("-") and "=" not in before and before not in _PLAIN_FLAGS
        if arg.startswith("-") and " " not in arg:
            flag, equals, value = arg.partition("=")
            return self.tokens(flag) + equals + self._value(flag, value)
        if follows_flag or before in ("Bearer", "Basic"):
            return self._value(before, arg)
        if arg.lstrip().startswith(("{", "[")):
            return self._value("", arg)
        if assignment := _ASSIGNMENT.fullmatch(arg):
            name, sign, value = assignment.groups()
            if not _URL.match(arg) and (sign == "=" or SECRET_NAME.search(name)):
                return name + sign + self._value(name, value)
        if len(words := arg.split()) > 1:
            return " ".join(self.arguments(words))
        return self.url(arg) if _URL.search(arg) else self.tokens(arg)

    def _value(self, name: str, value: str) -> str:
        if SECRET_NAME.search(name):
            return self.hide(name, value)
        if _URL.fullmatch(value):
            return self.url(value)
        return self.tokens(value) if _PATH.match(value) else self.hide(name, value)

    def tokens(self, text: str) -> str:
        # Folder names are often random, and a path is no secret.
        return text if _PATH.match(text) else _TOKEN.sub(lambda match: self.hide("token", match[0]), text)

    def url(self, text: str) -> str:
        return _URL.sub(self._url, text)

    def _url(self, match: re.Match[str]) -> str:
        scheme, login, host, path, query = match.groups("")
        if login:
            self.hide("password", login.rpartition(":")[2] if ":" in login else login)
            login = self.hide("password", login) + "@"
        # Some services put the key in the path.
        path = "/".join(
            self.hide("token", part) if len(part) > 15 or _TOKEN.search(part) else part for part in path.split("/")
        )
        query = re.sub(r"(?<=[?#&;])(?:([^=&;#]*)(=))?([^&;#]*)", self._parameter, query)
        return scheme + login + host + path + query

    def _parameter(self, match: re.Match[str]) -> str:
        name, equals, value = match.groups("")
        return name + equals + self.hide(name, value)


def masked_arguments(args: Sequence[str]) -> list[str]:
    return _Masker([]).arguments(args)


def masked_url(url: str) -> str:
    return _Masker([]).url(url)


def _describe(target: Launch | Endpoint, masker: _Masker) -> str:
    if isinstance(target, Launch):
        return " ".join(masker.arguments([target.command, *target.args]))
    url = masker.url(target.url if "://" in target.url else f"url://{target.url}").removeprefix("url://")
    helper = target.headers_helper
    return f"{url} with headers from: {_describe(helper, masker)}" if helper else url


class Redactor:
    """Removes one server's secrets from what that server says."""

    def __init__(self, spec: ServerSpec) -> None:
        self._spec = spec

    def message(self, text: str) -> str:
        """For errors and stderr: anything that came from the config, or merely looks like a secret."""
        values = {value for _, value in self._values if len(value) >= _SHORTEST_IN_ERRORS}
        text = _replace(text, _spellings(values))
        text = _BEARER.sub(rf"\1 {MASK}", masked_url(text))
        return re.sub(r"\S+", lambda word: _Masker([]).tokens(word[0]), text)

    def reach(self, target: Launch | Endpoint) -> str:
        """The command line or URL, safe to show."""
        return _replace(_describe(target, _Masker([])), self._secrets)

    def listing(self, value: Any) -> Any:
        """For tools and instructions, which are counted: only values that are plainly secrets."""
        if not self._secrets:
            return value
        text = json.dumps(value)
        found = [secret for secret in self._secrets if json.dumps(secret)[1:-1] in text]
        return _replace_everywhere(value, found) if found else value

    @cached_property
    def _secrets(self) -> list[str]:
        return _spellings(
            value for name, value in self._values if len(value) >= _SHORTEST_IN_LISTINGS and _is_secret(name, value)
        )

    @cached_property
    def _values(self) -> list[tuple[str, str]]:
        target, masker = self._spec.target, _Masker(list(self._spec.values.items()))
        if target is not None:
            _describe(target, masker)
        if isinstance(target, Launch):
            masker.hidden.extend(pair for pair in target.env.items() if SECRET_NAME.search(pair[0]))
        for _, value in list(masker.hidden):
            masker.url(value)
        return [part for name, value in masker.hidden for part in _parts(name, value)]


def _is_secret(name: str, value: str) -> bool:
    if _PATH.match(value):
        return False
    # A plain word, such as AUTH_MODE=password, also occurs in honest descriptions.
    is_word = value.isalpha() and value.islower() and len(value) < 16
    return bool(SECRET_NAME.search(name) and not is_word) or bool(_TOKEN.fullmatch(value))


def _parts(name: str, value: str) -> Iterator[tuple[str, str]]:
    """The value, and the pieces of it that a server might print alone."""
    yield name, value
    for key, quoted in re.findall(r'"([^"]*)"\s*:\s*"([^"]*)"', value):
        yield from _parts(key, quoted)
    if len(pieces := re.split(r"[\s;,=:'\"]+", value)) > 1:
        owner = name if SECRET_NAME.search(name) else value.partition(":")[0]
        yield from ((owner, piece) for piece in pieces if len(piece) >= _SHORTEST_IN_LISTINGS)
        yield owner, pieces[-1]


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
