"""Keeping one comment on a pull request up to date."""

import urllib.error
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from http.client import HTTPException
from urllib.parse import quote

from mcp_audit.model import Json, dig, mapping, sequence, string
from mcp_audit.render.markdown import MARKER, QUIET_MARKER
from mcp_audit.web import send_json

_PAGE_SIZE = 100
_MOST_PAGES = 100


@dataclass(frozen=True)
class PullRequest:
    api: str
    repository: str
    number: int
    token: str = field(repr=False)

    def publish(self, report: str, key: str) -> str:
        """Says what was done. A refusal is no error: the gate's own step decides the job."""
        marker = f"{MARKER}<!-- key={quote(key)} -->"
        try:
            return self._publish(f"{marker}\n{report}", marker)
        except urllib.error.HTTPError as error:
            if error.code == 403:
                return "No comment: the token cannot write (HTTP 403), as on a fork. See the job summary."
            return f"No comment: GitHub answered HTTP {error.code}. See the job summary."
        except (OSError, ValueError, HTTPException):
            return "No comment: GitHub could not be reached. See the job summary."

    def _publish(self, body: str, marker: str) -> str:
        own = next((each for each in self._comments() if self._is_own(each, marker)), None)
        if own is None:
            if QUIET_MARKER in body.partition("\n\n")[0]:
                return "No comment: nothing changed."
            self._call("POST", f"issues/{self.number}/comments", {"body": body})
            return "Posted the comment."
        if own["body"].strip() != body.strip():
            self._call("PATCH", f"issues/comments/{dig(own, 'id')}", {"body": body})
        return "The comment is up to date."

    def _is_own(self, comment: Json, marker: str) -> bool:
        """Anyone can paste the marker, and could then rewrite the verdict in a comment that stays theirs."""
        if not string(comment.get("body")).startswith(marker):
            return False
        author = mapping(comment.get("user"))
        return author.get("type") != "User" or string(author.get("login")) == self._login

    @cached_property
    def _login(self) -> str | None:
        """The person whose token this is. GitHub refuses to say for a workflow's own token."""
        try:
            return string(dig(self._send("GET", "user"), "login"))
        except urllib.error.HTTPError as error:
            if error.code != 403:
                raise
            return None

    def _comments(self) -> Iterator[Json]:
        for page in range(1, _MOST_PAGES + 1):
            comments = sequence(self._call("GET", f"issues/{self.number}/comments?per_page={_PAGE_SIZE}&page={page}"))
            if not comments:
                return
            yield from map(mapping, comments)

    def _call(self, method: str, path: str, body: Json | None = None) -> object:
        return self._send(method, f"repos/{self.repository}/{path}", body)

    def _send(self, method: str, path: str, body: Json | None = None) -> object:
        headers = {"Authorization": f"Bearer {self.token}", "Accept": "application/vnd.github+json"}
        return send_json(method, f"{self.api}/{path}", headers, body)
