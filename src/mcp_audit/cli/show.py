import sys
from dataclasses import replace
from typing import Annotated

from typer import Argument

from mcp_audit.cli import measuring, plan, writing
from mcp_audit.cli.options import Connecting, Counting, Format, OneSource, Output, grouped
from mcp_audit.model import tool_name
from mcp_audit.report import Report, audit
from mcp_audit.rules import Depth
from mcp_audit.rules.finding import with_tools


@grouped
def show(
    source: OneSource,
    subject: Annotated[str, Argument(metavar="SERVER[/TOOL]", help="What to show.")],
    *,
    counting: Counting,
    connecting: Connecting,
    output: Output,
) -> None:
    """Show one server's tools, or one tool as the model gets it.

    \b
    Examples:
      mcp-audit show ~/.cursor/mcp.json notion
      mcp-audit show ~/.cursor/mcp.json notion/search --client codex
    """
    machine = plan.this_machine(connecting)
    profile = plan.from_flags(counting, connecting, machine)
    found = plan.one_source(source, profile, machine)
    writing.refuse_to_overwrite([output.output], [found])
    name, tool = plan.split_subject(subject, [spec.server for spec in found.specs])
    (snapshot,) = measuring.measured([plan.only_server(found, name)], profile, connecting)
    (server,) = snapshot.servers
    listed = [tool_name(raw) for raw in server.listing.tools]
    if server.status == "ok" and tool is not None and tool not in listed:
        raise plan.unknown("tool", tool, listed)
    if output.format is not Format.TEXT or server.status != "ok":
        if tool is not None:
            snapshot = replace(
                snapshot,
                servers=(with_tools(server, (raw for raw in server.listing.tools if tool_name(raw) == tool)),),
            )
        writing.finish(
            Report([audit(snapshot, plan.choices(profile), Depth.EVERYTHING if tool is None else Depth.FAULTS)]),
            output,
        )

    from mcp_audit.render.terminal import detail
    from mcp_audit.render.terminal.screen import Screen

    result, screen = (
        audit(snapshot, plan.choices(profile), Depth.EVERYTHING),
        Screen(None if output.output else sys.stdout),
    )
    (row,) = result.rows()
    if tool is None:
        detail.server(screen, result, row)
    else:
        detail.tool(screen, result, row.tools[listed.index(tool)])
    writing.write(screen.text(), output.output)
