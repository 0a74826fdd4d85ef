import sys
from typing import Annotated

from typer import Argument, Option
from typer import Exit as Stop

from mcp_audit.cli import measuring, plan, writing
from mcp_audit.cli.options import Connecting, Counting, OneSource, PlainFormat, Semantic, grouped
from mcp_audit.errors import Exit
from mcp_audit.model import string
from mcp_audit.proxy import finder
from mcp_audit.shrink import facade
from mcp_audit.text import excerpt, readable_json


@grouped
def search(
    source: OneSource,
    query: Annotated[str, Argument(metavar="QUERY", help="What a model would search for.")],
    *,
    limit: Annotated[int, Option(min=1, max=finder.MOST_RESULTS, help="How many tools.")] = facade.DEFAULT_RESULTS,
    expect: Annotated[str | None, Option(metavar="[SERVER/]TOOL", help="Exit 1 unless this tool is found.")] = None,
    semantic: Semantic = False,
    format: Annotated[PlainFormat, Option("--format", "-f", help="json is the proxy's own reply.")] = PlainFormat.TEXT,
    counting: Counting,
    connecting: Connecting,
) -> None:
    """Show what the proxy's search would return.

    \b
    Examples:
      mcp-audit search .mcp.json "open a pull request"
      mcp-audit search tools.json "book a room" --expect create_booking
    """
    machine = plan.this_machine(connecting)
    profile = plan.from_flags(counting, connecting, machine)
    (snapshot,) = measuring.measured([plan.one_source(source, profile, machine)], profile, connecting)
    servers = {each.name: each for server in snapshot.servers for each in server.behind or (server,)}
    routes = facade.routes(list(servers.values()), ())
    matches = [routes[name] for name in finder.ranker(routes, semantic).search(query, limit)]
    if format is PlainFormat.JSON:
        writing.write(readable_json(finder.answer(matches, servers, set())))
    else:
        writing.write(_table(matches))
    unknown = [server for server in servers.values() if server.is_unknown]
    for server in unknown:
        writing.say(f"Not searched, {server.name}: {server.error}")
    if expect and not any(expect in (route.id, route.tool["name"]) for route in matches):
        writing.say(f"Not among the first {limit}: {expect}")
        raise Stop(Exit.OVER_BUDGET)
    raise Stop(Exit.INCOMPLETE if unknown or not servers else Exit.OK)


def _table(matches: list[facade.Route]) -> str:
    from mcp_audit.render.terminal.screen import Screen

    screen = Screen(sys.stdout)
    for rank, route in enumerate(matches, start=1):
        screen.say(f"{rank}. ", (route.id, "bold"), hang=3)
        screen.say((excerpt(string(route.tool.get("description")), screen.width - 4), "dim"), indent=3)
    if not matches:
        screen.say("No tool matches.")
    return screen.text()
