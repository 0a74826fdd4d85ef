"""What `trim` and `proxy` share: showing a proposal."""

import sys

from mcp_audit.cli import writing
from mcp_audit.config.loading import Source
from mcp_audit.edit import diff
from mcp_audit.errors import AuditError
from mcp_audit.remedies.proposal import Proposal
from mcp_audit.text import readable_json


def require_config(source: Source, name: str) -> None:
    if source.dialect is None:
        raise AuditError(
            f"{name} is not a client config, so there is nothing to edit or start.",
            "Name the client's config.",
        )


def show(proposed: Proposal, as_json: bool = False) -> None:
    if as_json:
        costs = {"before": proposed.before, "after": proposed.after}
        totals = {
            key: {
                "mode": str(cost.mode),
                "tokens": cost.up_front.total,
                "eager": cost.eager.total,
                "deferred": cost.deferred.total,
            }
            for key, cost in costs.items()
            if cost
        }
        lines = [line for edit in proposed.edits for line in diff(edit)]
        writing.write(readable_json({"schema": 1, **totals, "notes": proposed.notes, "diff": lines}))
        return
    from mcp_audit.render.terminal.proposal import proposal
    from mcp_audit.render.terminal.screen import Screen

    screen = Screen(sys.stdout)
    proposal(screen, proposed)
    writing.write(screen.text())
