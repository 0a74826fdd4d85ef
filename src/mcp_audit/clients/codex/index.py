"""The block in which Codex lists deferred servers, one line each, within a byte budget."""

from collections.abc import Sequence

from mcp_audit.clients.payload import Offer, Passage
from mcp_audit.text import utf8
from mcp_audit.tokens.models import Model

LINE_LIMIT = 250
_BLOCK_BYTES = 4096
_FRAME = "<tools>\nDeferred tool namespaces:\n</tools>"
# These are sent anyway, but they draw on the same budget.
_BUILT_IN = {"goals": "Tools in the goals namespace.", "message_user": "Ask the user questions."}
_GPT_5_5_BUILT_IN = {"multi_agent_v1": "Tools for spawning and managing sub-agents."}


def lines(offers: Sequence[Offer], model: Model) -> list[Passage]:
    servers = {offer.sent[0].namespace: offer for offer in offers}
    summaries = _BUILT_IN | (_GPT_5_5_BUILT_IN if model.version == (5, 5) else {})
    summaries |= {name: _summary(offer.instructions) for name, offer in servers.items()}
    return [
        Passage(f"- {name}: {text}\n" if text else f"- {name}\n", servers[name].name, bool(text))
        for name, text in _within_budget(dict(sorted(summaries.items()))).items()
        if name in servers
    ]


def _summary(instructions: str) -> str:
    line = instructions.partition("\n")[0].strip()
    return line if len(line) <= LINE_LIMIT else line[: LINE_LIMIT - 3] + "..."


def _within_budget(summaries: dict[str, str]) -> dict[str, str]:
    """Names are reserved first; then the summaries take one character each in turn."""
    left = _BLOCK_BYTES - len(_FRAME)
    taken = {}
    for name in summaries:
        if (left := left - len(f"- {name}\n")) >= 0:
            taken[name] = 0
    for position in range(LINE_LIMIT):
        if left <= 0:
            break
        for name, length in taken.items():
            character = summaries[name][position : position + 1]
            cost = len(utf8(character)) + (0 if position else len(": "))
            if character and length == position and cost <= left:
                taken[name], left = length + 1, left - cost
    return {name: _shortened(summaries[name], length) for name, length in taken.items()}


def _shortened(text: str, length: int) -> str:
    if length == len(text) or length < 3:
        return text[:length]
    return utf8(text[:length])[:-3].decode(errors="ignore") + "..."
