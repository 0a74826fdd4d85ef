"""One snapshot against an older one, and through the gate."""

from collections.abc import Sequence
from dataclasses import replace

from mcp_audit.cost import Choices, Meter
from mcp_audit.errors import AuditError
from mcp_audit.gate.baseline import with_stand_ins
from mcp_audit.gate.comparison import compare
from mcp_audit.gate.limits import Ignore
from mcp_audit.gate.pairing import in_order_of
from mcp_audit.gate.verdict import judge
from mcp_audit.model import Snapshot
from mcp_audit.report import Audit, audit
from mcp_audit.rules import ADVICE_RULES, Depth
from mcp_audit.settings import Profile


def require_pinned_counter(snapshot: Snapshot, choices: Choices, pinned: str | None) -> None:
    name = Meter(snapshot, choices).counter.name
    if pinned and name != pinned:
        needs_ctok = pinned.startswith("ctok") and name.startswith("o200k-scaled")
        raise AuditError(
            f"The limits were set with the counter {pinned}, but this run would use {name}.",
            "Install mcp-audit on Python 3.12 or later."
            if needs_ctok
            else "Use the pinned model and Python version, or set new limits with mcp-audit init --force.",
        )


def gated(snapshot: Snapshot, baseline: Snapshot | None, label: str, profile: Profile, choices: Choices) -> Audit:
    depth = Depth.EVERYTHING if set(profile.limits.fail_on) & set(ADVICE_RULES) else Depth.FAULTS
    filled = with_stand_ins(snapshot, baseline, profile.optional) if baseline else snapshot
    stand_ins = [new.name for new, old in zip(filled.servers, snapshot.servers, strict=True) if new is not old]
    result = audit(filled, choices, depth, profile.ignore)
    # With no servers there is no figure, and a comparison would show the whole baseline as saved.
    if baseline is not None and snapshot.servers:
        result = compared(result, baseline, label, depth, profile.ignore)
    verdict = judge(result.cost, result.findings, result.comparison, profile.limits, stand_ins)
    return replace(result, snapshot=snapshot, profile=profile.name, verdict=verdict)


def compared(new: Audit, old: Snapshot, label: str, depth: Depth, ignore: Sequence[Ignore] = ()) -> Audit:
    servers = in_order_of(new.cost.servers, old.servers)
    comparison = compare(label, servers, _meter_for(old, new.meter), new.cost, new.findings, depth, ignore)
    return replace(new, comparison=comparison)


def _meter_for(old: Snapshot, meter: Meter) -> Meter:
    """The old side is counted for the new side's client, model and version, under its own settings."""
    if old.client != meter.client.id:
        return meter
    settings = replace(meter.setup.settings, values=old.settings.values, origins={})
    return Meter(replace(old, settings=settings), meter.choices)
