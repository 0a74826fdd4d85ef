"""The limits that a team sets."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from fractions import Fraction

from mcp_audit.errors import AuditError
from mcp_audit.rules import ADVICE_RULES, FAULT_RULES
from mcp_audit.rules.finding import Finding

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
        return int(self.amount * whole / 100 if self.is_percent else self.amount)


@dataclass(frozen=True)
class Ignore:
    """Each part is a glob."""

    rule: str = "*"
    server: str = "*"
    tool: str = "*"

    def matches(self, finding: Finding) -> bool:
        parts = zip(finding.identity, (self.rule, self.server, self.tool), strict=True)
        return all(value == pattern or fnmatchcase(value or "", pattern) for value, pattern in parts)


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
    allowed = [*FAULT_RULES, *(rule for rule in ADVICE_RULES if rule != "unused-tools"), "error", "warning"]
    if name not in allowed:
        raise AuditError(f"Unknown rule: {name}.", f"Use one of: {', '.join(allowed)}.")
    return name
