"""Groups sessions into conversations, and decides which of them say something about a server or a tool."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from mcp_audit.usage.catalog import ToolKey


@dataclass(frozen=True)
class Evidence:
    conversations: int
    first: datetime | None
    last: datetime | None

    @classmethod
    def joined(cls, parts: Iterable["Evidence"]) -> "Evidence":
        parts = list(parts)
        times = [time for part in parts for time in (part.first, part.last) if time]
        return cls(sum(part.conversations for part in parts), min(times, default=None), max(times, default=None))


@dataclass(slots=True)
class Session:
    """What one log says about its conversation. Sessions that share an id are one conversation."""

    ids: set[str] = field(default_factory=set)
    # False for a subagent, and for a file that holds no conversation.
    is_main: bool = False
    folder: str = ""
    first: datetime | None = None
    last: datetime | None = None
    called: set[str] = field(default_factory=set)
    # None unless the log says which tools were on offer.
    offered: frozenset[ToolKey] | None = None

    def note_time(self, time: datetime | None) -> None:
        if time is None:
            return
        if self.first is None or time < self.first:
            self.first = time
        if self.last is None or time > self.last:
            self.last = time

    def note_offer(self, tools: frozenset[ToolKey]) -> None:
        self.offered = self.offered | tools if self.offered else tools


def conversations(sessions: Sequence[Session], since: datetime | None) -> list[Session]:
    merged = (_merge(group) for group in _linked_groups(sessions))
    return [each for each in merged if each.is_main and not (since and each.last and each.last < since)]


def evidence(found: Sequence[Session], since: datetime | None) -> Evidence:
    first = min((each.first for each in found if each.first), default=None)
    last = max((each.last for each in found if each.last), default=None)
    # Earlier calls were dropped, so the evidence cannot reach further back.
    return Evidence(len(found), max(first, since) if first and since else first, last)


def by_server(
    found: Sequence[Session], servers: Iterable[str], projects: Mapping[str, Path]
) -> dict[str, list[Session]]:
    """The conversations in which each server may have been available."""
    # A worktree or a moved checkout lies outside the root, but shows itself by its calls.
    active_folders = {each.folder for each in found if each.called}
    offered = {tools: {server for server, _ in tools} for tools in {each.offered for each in found} if tools}

    def was_available(server: str, conversation: Session) -> bool:
        if server in conversation.called:
            return True
        if conversation.offered is not None:
            return server in offered.get(conversation.offered, ())
        return conversation.folder in active_folders or _is_in_scope(conversation, projects.get(server))

    return {server: [each for each in found if was_available(server, each)] for server in servers}


def by_tool(
    available: Mapping[str, Sequence[Session]],
    tools: Iterable[ToolKey],
    projects: Mapping[str, Path],
    since: datetime | None,
) -> dict[ToolKey, Evidence]:
    """Only the conversations that could have called each tool, since this evidence switches tools off."""
    offers = {server: _by_offer(found, server, projects.get(server), since) for server, found in available.items()}
    return {
        tool: Evidence.joined(part for offer, part in offers[tool[0]].items() if offer is None or tool in offer)
        for tool in tools
    }


def _by_offer(
    found: Sequence[Session], server: str, project: Path | None, since: datetime | None
) -> dict[frozenset[ToolKey] | None, Evidence]:
    # Another project may call a server of the same name as one of ours, which says nothing about the rest of ours.
    its_folders = {each.folder for each in found if server in each.called}
    groups = defaultdict(list)
    for each in found:
        if each.offered is not None or each.folder in its_folders or _is_in_scope(each, project):
            groups[each.offered].append(each)
    return {offer: evidence(group, since) for offer, group in groups.items()}


def _is_in_scope(conversation: Session, project: Path | None) -> bool:
    return project is None or not conversation.folder or Path(conversation.folder).is_relative_to(project)


def _linked_groups(sessions: Sequence[Session]) -> Iterable[list[Session]]:
    links: dict[str, str] = {}

    def root(session_id: str) -> str:
        while session_id in links:
            session_id = links[session_id]
        return session_id

    identified = [session for session in sessions if session.ids]
    for session in identified:
        head, *others = sorted({root(each) for each in session.ids})
        links.update(dict.fromkeys(others, head))
    groups = defaultdict(list)
    for session in identified:
        groups[root(min(session.ids))].append(session)
    return groups.values()


def _merge(group: list[Session]) -> Session:
    whole = Session()
    for session in group:
        if session.is_main:
            whole.is_main = True
            whole.folder = whole.folder or session.folder
        whole.note_time(session.first)
        whole.note_time(session.last)
        whole.called |= session.called
        if session.offered is not None:
            whole.note_offer(session.offered)
    return whole
