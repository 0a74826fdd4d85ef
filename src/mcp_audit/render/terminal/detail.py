"""`show`: one server's tools, or one tool as the model gets it."""

from collections.abc import Sequence

from mcp_audit.clients.payload import Tool
from mcp_audit.render import phrases
from mcp_audit.render.terminal import parts
from mcp_audit.render.terminal.screen import Screen, Span
from mcp_audit.report import Audit, ServerRow
from mcp_audit.rules.finding import Finding
from mcp_audit.text import compact_json, counted, readable_json, utf8


def server(screen: Screen, audit: Audit, row: ServerRow) -> None:
    parts.header(screen, audit)
    size = len(utf8(compact_json(row.server.listing.tools)))
    screen.say(
        (f"{parts.label(row.server.name)}: ", "bold"),
        f"{counted(row.sent, 'tool')}, {row.eager:,} tokens eager, {row.deferred:,} deferred; "
        f"{size:,} bytes on the wire",
    )
    rows = [_tool_row(audit, each) for each in audit.heaviest(row.tools)]
    rows += [["instructions", "", "", "", "", f"{row.instructions:,}"]] if row.instructions else []
    screen.table(("Tool", "Name", "Descr.", "Schema", "Wrapper", "Tokens"), "lrrrrr", rows)
    own = [each for each in audit.findings if each.server == row.server.name and not each.is_echo]
    if instructions := row.server.listing.instructions:
        screen.heading("Instructions")
        _marked(screen, instructions, [each for each in own if each.tool is None])
    parts.findings(screen, "Findings", own, None)
    parts.footer(screen, audit)


def _tool_row(audit: Audit, each: Tool) -> list[Span]:
    if not each.is_sent:
        return [
            (parts.label(each.name), "dim"),
            "",
            "",
            "",
            "",
            ("filtered" if each.is_hidden else "dropped", "yellow"),
        ]
    fields = audit.meter.fields(each)
    return [parts.label(each.name), *(f"{tokens:,}" for tokens in (*fields, sum(fields)))]


def tool(screen: Screen, audit: Audit, shown: Tool) -> None:
    parts.header(screen, audit)
    sent = f"sent as {shown.sent_name}" if shown.is_sent else "not sent"
    screen.say((parts.label(f"{shown.server}/{shown.name}"), "bold"), f"  {sent}", hang=2)
    screen.table(("Tool", "Name", "Descr.", "Schema", "Wrapper", "Tokens"), "lrrrrr", [_tool_row(audit, shown)])
    own = [each for each in audit.findings if each.identity[1:] == (shown.server, shown.name)]
    screen.heading("Description")
    _marked(screen, shown.uncut_description, own)
    screen.heading("Schema")
    screen.block(readable_json(shown.schema))
    parts.findings(screen, "Findings", own, None)
    screen.blank()
    screen.say((phrases.confidence(audit), "dim"))


def _marked(screen: Screen, text: str, found: Sequence[Finding]) -> None:
    rule, cut = next(((each.rule, each.cut) for each in found if each.cut), ("", None))
    screen.block(cut.kept if cut else text)
    if cut and rule.endswith("-truncated"):
        screen.say((f"── the cut at {cut.limit:,} falls here; the rest is lost ──", "bold red"), indent=2)
        screen.block(cut.lost, "red")
    elif cut:
        screen.say((f"── a cut at {cut.limit:,} would fall here; this client sends the rest ──", "yellow"), indent=2)
        screen.block(cut.lost, "yellow")
