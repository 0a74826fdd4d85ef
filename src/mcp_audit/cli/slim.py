from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mcp_audit.cli import measuring, plan, writing
from mcp_audit.cli.options import Connecting, Counting, OneSource, grouped
from mcp_audit.cost import Meter
from mcp_audit.errors import AuditError
from mcp_audit.model import Server
from mcp_audit.rules.finding import with_tools
from mcp_audit.shrink.fold import fold
from mcp_audit.shrink.slim import slim_tool
from mcp_audit.text import readable_json


@grouped
def slim(
    source: OneSource,
    server: Annotated[str | None, Argument(metavar="[SERVER]", help="Needed if the source has several.")] = None,
    *,
    routers: Annotated[
        bool, Option("--routers", help="Also fold related tools into routers with an op parameter.")
    ] = False,
    output: Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="Write the tool list here.")] = None,
    counting: Counting,
    connecting: Connecting,
) -> None:
    """Print a server's tool list without its schema waste.

    The slimmed schemas accept exactly the same arguments.

    \b
    Examples:
      mcp-audit slim ~/.cursor/mcp.json notion --output slim.json
      mcp-audit slim tools.json --routers
    """
    machine = plan.this_machine(connecting)
    profile = plan.from_flags(counting, connecting, machine)
    found = plan.one_source(source, profile, machine)
    writing.refuse_to_overwrite([output], [found])
    names = [spec.server.name for spec in found.specs]
    if server is None and len(names) != 1:
        raise AuditError("Name the server to slim.", f"Its servers: {', '.join(names) or 'none'}.")
    if server is not None and server not in names:
        raise plan.unknown("server", server, names)
    (snapshot,) = measuring.measured([plan.only_server(found, server or names[0])], profile, connecting)
    measuring.require_measured(snapshot.servers)
    (original,) = snapshot.servers
    meter = Meter(snapshot, plan.choices(profile))
    cost = meter.cost([original])
    (offer,) = cost.offers
    # A tool that is switched off or dropped stays out of the routers, and out of the count.
    sent = [slim_tool(tool.raw)[0] for tool in offer.sent]
    before, after = cost.eager.servers[original.name], _eager_tokens(meter, with_tools(original, sent))
    members: dict[str, list[str]] = {}
    if routers:
        folded, groups = fold(sent)
        if (with_routers := _eager_tokens(meter, with_tools(original, folded))) < after:
            sent, members, after = folded, groups, with_routers
        else:
            writing.say("No routers: they would save nothing here.")
    tools = [*sent, *(slim_tool(tool.raw)[0] for tool in offer.tools if not tool.is_sent)]
    instructions = original.listing.instructions
    writing.write(readable_json({"tools": tools} | ({"instructions": instructions} if instructions else {})), output)
    for router, names in members.items():
        writing.say(f"Router {router}: {', '.join(names)}")
    writing.say(
        f"Eager tokens of {original.name}: {before:,} → {after:,} ({after / before - 1 if before else 0:+.0%})."
    )


def _eager_tokens(meter: Meter, server: Server) -> int:
    return meter.cost([server]).eager.servers[server.name]
