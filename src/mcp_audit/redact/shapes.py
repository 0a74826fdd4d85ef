"""Masking a command line or a URL by its shape alone."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from mcp_audit.model import Endpoint, Launch

MASK = "***"

SECRET_NAME = re.compile(
    r"token(?!i[sz]er)|secret|passw|pwd\b(?<!^pwd)(?<!^oldpwd)|key(?!cloak|words?\b|board|space)|auth(?!ors?(?![a-z]))"
    r"|cred|private|cookie|bearer|signature|dsn|(?<![a-z])(?:pat|pass)(?![a-z])",
    re.IGNORECASE,
)
# AUTH_MODE, TOKEN_FILE and JIRA_PROJECT_KEY only sound like secrets.
_SETTING_NAME = re.compile(
    r"(?:[-_](?:mode|type|method|file|path|dir|name|region|realm|domain|host|provider|scopes?)|max[-_]\w*tokens"
    r"|(?<![a-z])(?:space|issue|jira[-_]project|partition|sort)[-_]keys?)\W*$",
    re.IGNORECASE,
)
TOKEN = re.compile(
    r"(?<![A-Za-z0-9])(?:(?:sk|pk|rk|gh[opsur]|github_pat|glpat|xox[a-z]|ntn)[-_][\w-]{6,}"
    r"|(?:secret|token|key)[-_](?=[\w-]{0,64}[A-Z\d])[\w-]{6,}"
    r"|[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
    r"|(?=[A-Za-z0-9]{0,64}\d)(?=[A-Za-z0-9]{0,64}[A-Za-z])[A-Za-z0-9]{9,}|[A-Za-z]{32,})"
)
_URL = re.compile(
    r"([a-zA-Z][\w+.:-]{0,30}://)"
    # A password may hold a slash. After a web host's port or a path, though, an @ does not end a login.
    r"(?:((?!(?:(?<=http://)|(?<=https://))(?:localhost|[\w-]+\.[\w.-]+):\d+[/?#])[^\s/?#:]*:\S*|[^\s/?#]*)@)?"
    r"([^\s/?#;@]*)([^\s?#;]*)([?#;]\S*)?"
)
# A database login with no scheme: Oracle's user/password@host/service, or Go's user:password@tcp(host).
_LOGIN = re.compile(r"((?:jdbc:\w+:\w+:)?\w+[/:])([^\s/]+)(@(?://|tcp\()?(?!sha256:)[a-zA-Z\d][\w.-]*(?::\d|/)[^@]*)")
_NAMED_VALUE = re.compile(
    r"""(?<![\w-])([\w-]{1,64}(?:=\\?["']?|\\?["']?: ?\\?["'])(?:Bearer |Basic |Token )?)([^\s"'\\,&;]{4,})"""
)
_SHELL_WORD = re.compile(r"""(?:\\.|'[^']*'|"(?:\\.|[^"\\])*"|\S)+""")
_ASSIGNMENT = re.compile(r"([\w.-]+)(=|: ?)(?!//|\\)(.+)", re.DOTALL)
# Base64 may start with a slash, but not with a folder's name.
PATH = re.compile(r"/(?!(?![A-Z]?[a-z]+/)[A-Za-z\d+/=]{20,}$)|[~.]|[A-Za-z]:[\\/]|\$\{?\w+\}?[\\/]")
_WORDS = re.compile(r"[a-z]+(?:[-_.][a-z]+)*")
# The first long positional argument names what is run. The later ones are that program's own, and may be keys.
_RUNNABLE = re.compile(r"[a-z]+(?:[-_][a-z]+)?|python[\d.]+|(?=.*(?:[/@:][a-z]|[@:]\d|==))[a-z\d@/:=._-]+")
_HARMLESS = re.compile(r".{0,5}|\$\{?\w\S*|(?=.*(?:mcp|server))[a-z\d@/:=._-]+|[\w/.-]+\.[a-z]{1,5}")
# These name a program even after a flag that we do not know, as in `python -u server.py`.
_PROGRAM = re.compile(r"[\w/.-]+\.(?:py|[cm]?[jt]s|jar|rb|sh|php|dll)|(?:jsr:|npm:)?@[a-z\d-]+/[a-z\d@/.-]+")
_SCRIPT_FLAG = re.compile(r"-[eilx]{0,3}c|/[cC]|-Command")
_CODE = re.compile(r"[()'\"`<>|;{}\[\]\\]")
_NAMING_FLAGS = frozenset({"-m", "-e", "--env", "--from", "--with", "--package"})
# Flags that take no value, or one that names what is run.
_PLAIN_FLAGS = _NAMING_FLAGS | {"-y", "--yes", "-i", "-it", "--rm", "--init", "-q", "--quiet", "--silent", "--"}


@dataclass(frozen=True)
class Masker:
    """Masks a command line or URL by its shape, and notes each (name, value) that it hid."""

    hidden: list[tuple[str, str]]

    def hide(self, name: str, value: str) -> str:
        self.hidden.append((name, value))
        return MASK if value else ""

    def arguments(self, args: Sequence[str], is_script: bool = False) -> list[str]:
        shown, names_program = [], True
        for before, arg in zip(["", *args], args, strict=False):
            shown.append(self._argument(before, arg, names_program or is_script))
            is_value = _takes_value(before) or before in _NAMING_FLAGS
            names_program &= is_value or arg.startswith("-") or len(arg) <= 5
        return shown

    def command(self, argv: Sequence[str]) -> list[str]:
        return self.arguments(["--from", *argv])[1:]  # so that the program is read as a name

    def _argument(self, before: str, arg: str, may_be_run: bool) -> str:
        is_labelled = _takes_value(before) or before.endswith(":")
        is_secret = is_labelled and SECRET_NAME.search(before) and not arg.startswith("--")
        if arg.startswith("-") and " " not in arg and not is_secret:
            return self._flag(arg)
        if is_secret or (_takes_value(before) and not _PROGRAM.fullmatch(arg)):
            return self._value(before, arg)
        if before.lstrip("\\\"'") in ("Bearer", "Basic"):
            return self.hide("Bearer", arg)
        if login := _LOGIN.fullmatch(arg):
            return login[1] + self.hide("password", login[2]) + login[3]
        if arg.lstrip().startswith(("{", "[")):
            return self._value("", arg)
        if assignment := _ASSIGNMENT.fullmatch(arg):
            name, sign, value = assignment.groups()
            if not _URL.match(arg) and (sign == "=" or SECRET_NAME.search(name)):
                return name + sign + self._value(name, value)
        if len(words := _SHELL_WORD.findall(arg)) > 1 and (may_be_run or _SCRIPT_FLAG.fullmatch(before)):
            return self._script(words)
        if len(words) == 1 and _URL.search(arg):
            return self.assigned(self.url(arg))
        is_run = before in _NAMING_FLAGS or (may_be_run and (_RUNNABLE.fullmatch(arg) or _CODE.search(arg)))
        if is_run or PATH.match(arg) or _HARMLESS.fullmatch(arg) or _PROGRAM.fullmatch(arg):
            return self.tokens(self.assigned(arg))
        return self.hide("", arg)

    def _script(self, words: Sequence[str]) -> str:
        quotes = [word[0] if len(word) > 1 and word[0] == word[-1] in "'\"" else "" for word in words]
        bare = [word[1:-1] if quote else word for word, quote in zip(words, quotes, strict=True)]
        shown = self.arguments(bare, is_script=True)
        return " ".join(quote + word + quote for word, quote in zip(shown, quotes, strict=True))

    def assigned(self, text: str) -> str:
        """Values that prose or code gives to a secret's name."""
        return _NAMED_VALUE.sub(self._assigned, text)

    def _assigned(self, match: re.Match[str]) -> str:
        name, value = match.groups()
        return name + self.hide(name, value) if is_secret_name(name) and value != MASK else match[0]

    def _flag(self, arg: str) -> str:
        flag, equals, value = arg.partition("=")
        if not equals and len(flag) > 6 and flag[1] != "-":  # a value glued to a short flag, as in -pPASSWORD
            return flag[:2] + self.hide(flag[:2], flag[2:])
        return self.tokens(flag) + equals + self._value(flag, value)

    def _value(self, name: str, value: str) -> str:
        if SECRET_NAME.search(name):
            return self.hide(name, value)
        if _URL.fullmatch(value):
            return self.url(value)
        return self.tokens(value) if PATH.match(value) else self.hide(name, value)

    def tokens(self, text: str) -> str:
        # Folder names are often random, and a path is no secret.
        return text if PATH.match(text) else TOKEN.sub(lambda match: self.hide("token", match[0]), text)

    def url(self, text: str) -> str:
        return _URL.sub(self._url, text)

    def _url(self, match: re.Match[str]) -> str:
        scheme, login, host, path, query = match.groups("")
        if login:
            self.hide("password", login.rpartition(":")[2] if ":" in login else login)
            login = self.hide("password", login) + "@"
        path = "/".join(map(self._path_part, path.split("/")))
        query = re.sub(r"(?<=[?#&;])(?:([^=&;#]*)(=))?([^&;#]*)", self._parameter, query)
        return scheme + login + host + path + query

    def _path_part(self, part: str) -> str:
        """Some services put the key in the path."""
        if len(part) > 15 or TOKEN.search(part):
            return self.hide("" if _WORDS.fullmatch(part) else "token", part)
        return part

    def _parameter(self, match: re.Match[str]) -> str:
        name, equals, value = match.groups("")
        return name + equals + self.hide(name, value)


def is_secret_name(name: str) -> bool:
    return bool(SECRET_NAME.search(name)) and not _SETTING_NAME.search(name)


def _takes_value(arg: str) -> bool:
    is_plain = arg in _PLAIN_FLAGS or arg.startswith("--no-") or _SCRIPT_FLAG.fullmatch(arg)
    return arg.startswith("-") and "=" not in arg and not is_plain


def masked_arguments(args: Sequence[str]) -> list[str]:
    return Masker([]).arguments(args)


def masked_url(url: str) -> str:
    return Masker([]).url(url)


def describe(target: Launch | Endpoint, masker: Masker) -> str:
    if isinstance(target, Launch):
        return " ".join(masker.command([target.command, *target.args]))
    url = masker.url(target.url if "://" in target.url else f"url://{target.url}").removeprefix("url://")
    helper = target.headers_helper
    return f"{url} with headers from: {describe(helper, masker)}" if helper else url
