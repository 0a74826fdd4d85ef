"""What `trim` and `proxy --install` would change, and what it saves."""

from mcp_audit.config import proxied
from mcp_audit.cost import Cost
from mcp_audit.edit import diff
from mcp_audit.remedies.proposal import Proposal
from mcp_audit.render import phrases
from mcp_audit.render.terminal.screen import Screen

_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def proposal(screen: Screen, proposed: Proposal) -> None:
    for note in proposed.notes:
        screen.say(note, hang=2)
    # The file of proxied servers only repeats what leaves the config.
    for edit in (edit for edit in proposed.edits if edit.path.suffix != proxied.SUFFIX):
        screen.blank()
        for line in diff(edit):
            screen.say((line, _STYLES.get(line[:1], "")), hang=4)
    if proposed.before and proposed.after:
        _saving(screen, proposed.before, proposed.after)
        if proposed.costs_more:
            screen.say((_why_more(proposed.before, proposed.after), "bold yellow"))


def _why_more(before: Cost, after: Cost) -> str:
    stops_deferring = before.defers(before.mode) and not after.defers(after.mode)
    return "This raises the cost" + (": with fewer tools, the client stops deferring." if stops_deferring else ".")


def _saving(screen: Screen, before: Cost, after: Cost) -> None:
    mode = after.mode if after.mode == before.mode else f"{before.mode}→{after.mode}"
    totals = [(f"up front ({mode})", before.up_front.total, after.up_front.total)]
    totals += [("all loaded (eager)", before.eager.total, after.eager.total)] if after.defers(after.mode) else []
    rows = [(name, f"{old:,}", f"{new:,}", phrases.signed(new - old)) for name, old, new in totals]
    screen.table(("Tokens", "Before", "After", "Change"), "lrrr", rows)
    for server in before.servers:
        if server.is_unknown:
            screen.say((f"These figures leave out {server.name}: {server.error}", "yellow"), hang=2)
