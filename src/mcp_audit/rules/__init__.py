"""The rules: what breaks, and what would cost less."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from enum import Enum, auto

from mcp_audit.cost import Cost
from mcp_audit.rules import (
    client_changes,
    duplicates,
    loading,
    names,
    provider_limits,
    readiness,
    setup,
    truncation,
    waste,
)
from mcp_audit.rules.finding import Finding, Scene

Check = Callable[[Scene], Iterable[Finding]]

_FAULTS: tuple[Check, ...] = (truncation.check, client_changes.check, names.check, provider_limits.check, setup.check)
_SAVINGS: tuple[Check, ...] = (loading.check, waste.check, duplicates.check)
_SEVERITIES = ("error", "warning", "info")
EXAMINED_SERVERS = 10

FAULT_RULES = (
    *("description-truncated", "description-at-risk", "instructions-truncated", "instructions-at-risk"),
    *("guidance-after-cut", "tool-dropped", "server-dropped", "pages-unread", "too-many-tools"),
    *("name-too-long", "name-at-risk", "name-illegal", "name-collision", "schema-rejected", "schema-hollowed"),
    *("cursor-repeats", "variable-unresolved"),
)
ADVICE_RULES = (
    *("small-set", "deferral-off", "use-proxy", "schema-waste", "long-enum", "repeated-prose", "fold-tools"),
    *("duplicate-tools", "unused-tools"),
    *("instructions-missing", "instructions-unclear", "instructions-overlong", "name-vague"),
)


class Depth(Enum):
    FAULTS = auto()
    HEAVIEST = auto()  # and advice, with the schemas of the heaviest servers examined
    EVERYTHING = auto()


def findings(cost: Cost, sources: tuple[str, ...], depth: Depth) -> list[Finding]:
    scene = Scene(cost, sources, [])
    found = [finding for check in _FAULTS for finding in check(scene)]
    if depth is not Depth.FAULTS and cost.tools:
        found += _advice(scene, depth)
    return ranked(found)


def _advice(scene: Scene, depth: Depth) -> list[Finding]:
    cost = scene.cost
    heaviest = sorted(cost.offers, key=lambda offer: -cost.eager.servers[offer.name])
    scene = replace(scene, examined=heaviest if depth is Depth.EVERYTHING else heaviest[:EXAMINED_SERVERS])
    advice = list(readiness.check(scene))
    if loading.is_small(cost) and not any(server.is_unknown for server in cost.servers):
        return [loading.small_set(cost), *advice]
    return [*(finding for check in _SAVINGS for finding in check(scene)), *advice]


def ranked(found: Iterable[Finding]) -> list[Finding]:
    """Faults by severity, then advice by what it saves in the mode in force."""

    def rank(finding: Finding) -> tuple[int, ...]:
        if finding.rule in FAULT_RULES:
            return 0, _SEVERITIES.index(finding.severity)
        return (1, -finding.saving.up_front, -finding.saving.loaded) if finding.saving else (2,)

    return sorted(found, key=rank)
