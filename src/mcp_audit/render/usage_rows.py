"""The tables of `usage`. Each row starts with a name, which the format must escape."""

from mcp_audit.report import Audit, Usage

SERVER_COLUMNS = ("Tools", "Calls", "Never called", "Their tokens", "Results (est.)")
TOOL_COLUMNS = ("Calls", "Last used", "Definition", "Results (est.)")


def servers(audit: Audit, seen: Usage) -> list[list[str]]:
    rows = []
    for row in audit.rows():
        uses = {tool: use for tool in row.tools if tool.is_sent and (use := seen.tools.get((tool.server, tool.name)))}
        idle = [tool for tool, use in uses.items() if not use.calls]
        figures = (
            sum(use.calls for use in uses.values()),
            len(idle),
            sum(map(audit.meter.tokens, idle)),
            sum(use.result_tokens for use in uses.values()),
        )
        rows.append([row.server.name, f"{row.sent:,}", *(f"{each:,}" if uses else "unknown" for each in figures)])
    return rows


def tools(audit: Audit, seen: Usage) -> list[list[str]]:
    """Those with evidence, most called first."""
    uses = [(tool, use) for tool in audit.cost.tools if (use := seen.tools.get((tool.server, tool.name)))]
    return [
        [
            f"{tool.server}/{tool.name}",
            f"{use.calls:,}",
            use.last_used.astimezone().strftime("%Y-%m-%d") if use.last_used else "",
            f"{audit.meter.tokens(tool):,}",
            f"{use.result_tokens:,}",
        ]
        for tool, use in sorted(uses, key=lambda pair: -pair[1].calls)
    ]
