"""Joining a client's history with what its tools cost."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from mcp_audit import rules
from mcp_audit.config.loading import Source
from mcp_audit.config.machine import Machine
from mcp_audit.cost import Choices, Meter
from mcp_audit.model import Snapshot, tool_name
from mcp_audit.report import Audit, ToolUsage, Usage
from mcp_audit.rules.finding import Finding, command_line, with_tools
from mcp_audit.text import counted
from mcp_audit.tokens.models import Model
from mcp_audit.usage import READERS, Evidence, History, KnownTool, read_history

ENOUGH_CONVERSATIONS = 20
ENOUGH_TIME = timedelta(days=7)


def read_usage(source: Source, snapshot: Snapshot, model: Model, machine: Machine, since: datetime | None) -> Usage:
    projects = {spec.server.name: source.root for spec in source.specs if spec.is_for_one_project and source.root}
    clients = _whose_history(source)
    histories = [read_history(client, machine, _known(snapshot, client), projects, since) for client in clients]
    telling = [history for history in histories if history.saw_calls]
    tools: dict[tuple[str, str], ToolUsage] = {}
    for server in snapshot.servers:
        if any(each.by_server[server.name].conversations for each in telling if server.name in each.by_server):
            keys = [(server.name, tool_name(tool)) for tool in server.listing.tools]
            tools |= {key: _use(key, telling, model) for key in keys}
    unused = frozenset(
        key
        for key, use in tools.items()
        if not use.calls and _is_enough(Evidence.joined(each.by_tool[key] for each in telling if key in each.by_tool))
    )
    overall = Evidence.joined(history.overall for history in histories)
    files, unreadable = (
        sum(each.files for each in histories),
        sum(each.unreadable_files for each in histories),
    )
    note = _note(clients, overall, bool(telling), unreadable, since)
    return Usage(tools, unused, overall.conversations, overall.first, overall.last, files, unreadable, note)


def _whose_history(source: Source) -> list[str]:
    """A program on the API keeps no history, so the config's own client, or else every client, speaks for it."""
    if source.client != "api":
        return [source.client] if source.client in READERS else []
    owner = source.dialect.client if source.dialect else ""
    return [owner] if owner in READERS else list(READERS)


def _known(snapshot: Snapshot, client: str) -> list[KnownTool]:
    offers = Meter(replace(snapshot, client=client), Choices()).cost(snapshot.servers).offers
    return [KnownTool(tool.server, tool.name, tool.full_name) for offer in offers for tool in offer.tools]


def _is_enough(evidence: Evidence) -> bool:
    span = evidence.last - evidence.first if evidence.first and evidence.last else timedelta()
    return evidence.conversations >= ENOUGH_CONVERSATIONS and span >= ENOUGH_TIME


def _use(key: tuple[str, str], histories: Sequence[History], model: Model) -> ToolUsage:
    uses = [history.uses[key] for history in histories if key in history.uses]
    last = max((use.last_used for use in uses if use.last_used), default=None)
    # Typical of JSON and prose; the tokenizer of Claude 4.7 and later is denser.
    characters_per_token = 4.0 if model.family != "claude" else 2.8 if model.version >= (4, 7) else 3.6
    return ToolUsage(
        sum(use.calls for use in uses),
        last,
        round(sum(use.result_characters for use in uses) / characters_per_token),
    )


def _note(clients: Sequence[str], overall: Evidence, saw_calls: bool, unreadable: int, since: datetime | None) -> str:
    if not clients:
        return f"Calls are unknown: mcp-audit reads the history of {', '.join(READERS)} only."
    damaged = f" {counted(unreadable, 'file')} could not be read." if unreadable else ""
    if not overall.conversations:
        period = f" since {since:%Y-%m-%d}" if since else ""
        return f"Calls are unknown: no history was found{period}.{damaged}"
    dates = f", {overall.first:%Y-%m-%d} to {overall.last:%Y-%m-%d}" if overall.first and overall.last else ""
    seen = f"Evidence: {counted(overall.conversations, 'conversation')}{dates}.{damaged}"
    if not saw_calls:
        return f"{seen} They hold no tool calls at all, which is not enough evidence: calls are unknown."
    minimum = f"{ENOUGH_CONVERSATIONS} conversations over {ENOUGH_TIME.days} days"
    return (
        seen
        if _is_enough(overall)
        else f"{seen} That is not enough evidence to call a tool unused: it takes {minimum}."
    )


def with_usage(audit: Audit, usage: Usage) -> Audit:
    return replace(audit, usage=usage, findings=rules.ranked([*audit.findings, *_unused(audit, usage)]))


def _unused(audit: Audit, usage: Usage) -> Iterator[Finding]:
    for offer in audit.cost.offers:
        kept = [tool.raw for tool in offer.sent if (tool.server, tool.name) not in usage.unused]
        if idle := len(offer.sent) - len(kept):
            saving = audit.cost.saving([offer.server], [with_tools(offer.server, kept)] if kept else [])
            message = f"{idle:,} of its {counted(len(offer.sent), 'tool')} were never called"
            fix = command_line("trim", audit.snapshot.sources, offer.server)
            if saving.up_front >= 0:
                yield Finding("unused-tools", "info", offer.name, None, message, fix, saving)
