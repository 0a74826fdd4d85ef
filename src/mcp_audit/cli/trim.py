from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Annotated

from typer import Exit as Stop
from typer import Option

from mcp_audit import edit
from mcp_audit.cli import measuring, plan, proposing, writing
from mcp_audit.cli.options import ConfigSource, Connecting, Counting, PlainFormat, Since, grouped
from mcp_audit.config.loading import Source
from mcp_audit.cost import Cost, Meter
from mcp_audit.errors import AuditError, Exit
from mcp_audit.files import display
from mcp_audit.gate.limits import Limit
from mcp_audit.history import read_usage
from mcp_audit.model import tool_name
from mcp_audit.remedies.proposal import Proposal
from mcp_audit.remedies.trim import Selection, least_used_within, propose, selection_of
from mcp_audit.sources import absolute


@grouped
def trim(
    source: ConfigSource,
    *,
    tool: Annotated[list[str] | None, Option(metavar="SERVER/TOOL", help="Switch off this tool. Repeatable.")] = None,
    server: Annotated[list[str] | None, Option(metavar="NAME", help="Switch off this server. Repeatable.")] = None,
    unused: Annotated[bool, Option("--unused", help="Switch off what history shows unused. The default.")] = False,
    budget: Annotated[str | None, Option(metavar="LIMIT", help="Switch off the least used until this is met.")] = None,
    since: Since = None,
    write: Annotated[bool, Option("--write", help="Edit the files. Without it, only show the change.")] = False,
    undo: Annotated[bool, Option("--undo", help="Take back the last --write on this source.")] = False,
    format: Annotated[PlainFormat, Option("--format", "-f", help="The report's format.")] = PlainFormat.TEXT,
    counting: Counting,
    connecting: Connecting,
) -> None:
    """Switch off tools or servers in the client's own config.

    \b
    Examples:
      mcp-audit trim ~/.claude.json
      mcp-audit trim .mcp.json --tool github/fork_repository --server slack --write
      mcp-audit trim ~/.codex/config.toml --budget 20000 --mode eager
      mcp-audit trim .mcp.json --undo
    """
    machine = plan.this_machine(connecting)
    journal = f"trim {absolute(source, machine).resolve()}"
    if undo:
        _undo(journal, source)
        return
    limit, start = budget and Limit.parse(budget, "--budget"), plan.since(since)
    profile = plan.from_flags(counting, connecting, machine)
    found = plan.one_source(source, profile, machine)
    proposing.require_config(found, source)
    (snapshot,) = measuring.measured([found], profile, connecting)
    cost = Meter(snapshot, plan.choices(profile)).cost(snapshot.servers)
    tools, whole = _named(tool or (), server or (), cost)
    selection: Selection = _by_server(tools) | whole
    notes = []
    if unused or limit or not selection:
        usage = read_usage(_as_its_owner(found), snapshot, cost.meter.model, machine, start)
        notes.append(usage.note + (" The heaviest go first." if limit and not usage.tools else ""))
        if unused or not limit:
            selection = selection_of([*tools, *usage.unused], cost) | whole
        if limit:
            selection = least_used_within(limit.tokens(cost.meter.window), cost, usage, selection)
    proposal = propose(
        found, snapshot, cost, selection, machine, lambda drafted: plan.one_source(source, profile, drafted)
    )
    if proposal.costs_more and not (tools or whole):
        proposal = Proposal([], notes=[f"Nothing is switched off: {_rise(cost, proposal)}."])
    proposal = replace(proposal, notes=notes + (proposal.notes or ["There is nothing to switch off."]))
    proposing.show(proposal, as_json=format is PlainFormat.JSON)
    if proposal.edits and write:
        backup = edit.write(proposal.edits, journal)
        writing.say(f"Written; restart the client. The backup is in {display(backup)}, and --undo takes it back.")
    elif proposal.edits:
        writing.say("Nothing was written. Add --write to make this change.")
    raise Stop(Exit.OK if snapshot.is_complete else Exit.INCOMPLETE)


def _as_its_owner(source: Source) -> Source:
    """The edit takes effect in the client that owns the file, so that client's history must justify it."""
    owner = source.dialect.client if source.dialect else "api"
    return source if owner == "api" else replace(source, client=owner)


def _rise(before: Cost, proposal: Proposal) -> str:
    assert proposal.after is not None
    return (
        f"without those tools the client would stop deferring, and the cost would rise from "
        f"{before.up_front.total:,} to {proposal.after.up_front.total:,} tokens"
    )


def _undo(journal: str, source: str) -> None:
    if not (undone := edit.undo(journal)):
        raise AuditError(f"There is no trim of {source} to undo.", "Name the same source as with --write.")
    writing.say(f"Restored {', '.join(display(each.path) for each in undone)}.")


def _named(
    tool_subjects: Sequence[str], server_names: Sequence[str], cost: Cost
) -> tuple[list[tuple[str, str]], dict[str, None]]:
    """The tools, and the whole servers, that are still on."""
    servers = {server.name: server for server in cost.servers}
    if strangers := [name for name in server_names if name not in servers]:
        raise plan.unknown("server", strangers[0], list(servers))
    tools = []
    for name, tool in (plan.split_subject(subject, cost.servers) for subject in tool_subjects):
        if tool is None:
            raise AuditError(f"--tool {name} names no tool.", f"Write {name}/TOOL, or --server {name} for all of it.")
        if servers[name].status != "disabled":
            measuring.require_measured([servers[name]])
            if tool not in (listed := [tool_name(each) for each in servers[name].listing.tools]):
                raise plan.unknown("tool", tool, listed)
            tools.append((name, tool))
    return tools, {name: None for name in server_names if servers[name].status != "disabled"}


def _by_server(tools: Sequence[tuple[str, str]]) -> dict[str, Collection[str] | None]:
    return {name: list(dict.fromkeys(tool for owner, tool in tools if owner == name)) for name, _ in tools}
