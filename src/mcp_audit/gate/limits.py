"""The limits that a team sets."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from fractions import Fraction

from mcp_audit.errors import AuditError
from mcp_audit.model import Snapshot, tool_name
from mcp_audit.rules import ADVICE_RULES, FAULT_RULES
from mcp_audit.rules.finding import Finding

# A finding about this machine's environment, of which no baseline knows.
MACHINE_RULE = "variable-unresolved"
_RULES = (*FAULT_RULES, *ADVICE_RULES)
_TOKENS = re.compile(r"([0-9]{1,12}|[1-9][0-9]{0,2}(?:[,_][0-9]{3}){1,3})(?: ?tokens)?")
_PERCENT = re.compile(r"([0-9]{1,6}(?:\.[0-9]{1,6})?) ?%")


@dataclass(frozen=True)
class Limit:
    text: str
    amount: Fraction
    is_percent: bool

    @classmethod
    def parse(cls, value: object, name: str) -> "Limit":
        text = str(value).strip()
        if match := _PERCENT.fullmatch(text):
            return cls(f"{match[1]}%", Fraction(match[1]), is_percent=True)
        if match := _TOKENS.fullmatch(text):
            return cls(text, Fraction(re.sub("[,_]", "", match[1])), is_percent=False)
        raise AuditError(
            f"{name} is {text!r}, which has no clear unit.",
            'Write a whole number of tokens, such as 500, or a percentage, such as "5%".',
        )

    def tokens(self, whole: int) -> int:
        """The most that is allowed, where a percentage is of `whole`."""
        return int(self.amount * whole / 100 if self.is_percent else self.amount)


@dataclass(frozen=True)
class Ignore:
    """Each part is a glob."""

    rule: str = "*"
    server: str = "*"
    tool: str = "*"

    def __post_init__(self) -> None:
        if not any(fnmatchcase(rule, self.rule) for rule in _RULES):
            raise _unknown_rule(self.rule, _RULES)

    @classmethod
    def parse(cls, text: str) -> "Ignore":
        """`RULE[:SERVER[/TOOL]]`."""
        rule, _, subject = text.partition(":")
        server, _, tool = subject.partition("/")
        return cls(rule, server or "*", tool or "*")

    def matches(self, finding: Finding) -> bool:
        parts = zip(finding.identity, (self.rule, self.server, self.tool), strict=True)
        return all(value == pattern or fnmatchcase(value or "", pattern) for value, pattern in parts)


def is_ignored(finding: Finding, ignore: Sequence[Ignore]) -> bool:
    return any(each.matches(finding) for each in ignore)


@dataclass(frozen=True)
class Limits:
    budget: Limit | None = None
    max_increase: Limit | None = None
    max_server: Limit | None = None
    max_tool: Limit | None = None
    # Ceilings for `server` or `server/tool`, in place of the general one.
    ceilings: Mapping[str, Limit] = field(default_factory=dict)
    fail_on: tuple[str, ...] = ()

    @property
    def is_empty(self) -> bool:
        return self == Limits()


def known_rule(name: str) -> str:
    """A rule id or a severity. A misspelt one would make a gate that never fires."""
    allowed = [*(rule for rule in _RULES if rule != "unused-tools"), "error", "warning"]
    if name not in allowed:
        raise _unknown_rule(name, allowed)
    return name


def _unknown_rule(name: str, allowed: Sequence[str]) -> AuditError:
    return AuditError(f"Unknown rule: {name}.", f"Use one of: {', '.join(allowed)}.")


def refuse_idle_ceilings(limits: Limits, snapshots: Sequence[Snapshot]) -> None:
    """A ceiling on a misspelt name would never fire. A server that has not listed its tools may have any."""
    servers = [server for snapshot in snapshots for server in snapshot.servers]
    if not (limits.ceilings and servers):
        return
    known = {server.name for server in servers}
    known |= {f"{server.name}/{tool_name(tool)}" for server in servers for tool in server.listing.tools}
    unlisted = tuple(f"{server.name}/" for server in servers if server.status != "ok")
    for subject in limits.ceilings:
        if subject not in known and not subject.startswith(unlisted):
            raise AuditError(
                f"There is a ceiling for {subject}, but no such server or tool.",
                "Correct the name, or remove that ceiling.",
            )
