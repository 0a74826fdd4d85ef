"""One snapshot through the gate."""

from dataclasses import replace

from mcp_audit.cost import Choices, Meter
from mcp_audit.errors import AuditError
from mcp_audit.gate.baseline import with_stand_ins
from mcp_audit.gate.comparison import compare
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
    comparison = None
    if baseline is not None:
        comparison = compare(label, baseline.servers, meter_for(baseline, result), result.cost, result.findings, depth)
    verdict = judge(result.cost, result.findings, comparison, profile.limits, stand_ins)
    return replace(result, snapshot=snapshot, profile=profile.name, comparison=comparison, verdict=verdict)


def meter_for(old: Snapshot, new: Audit) -> Meter:
    """The old side is counted for the new side's client, model and version, under its own settings."""
    meter = new.meter
    if old.client != meter.client.id:
        return meter
    return Meter(old, replace(meter.choices, model=meter.model.id, client_version=meter.setup.settings.version))
