"""One counter per model: how its provider writes a tool, and how many tokens that takes."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple

from mcp_audit.model import mapping
from mcp_audit.text import canonical_json
from mcp_audit.tokens import claude, o200k, typescript
from mcp_audit.tokens.models import Model

Accuracy = Literal["exact", "unchecked", "estimate"]
Count = Callable[[str], int]

# Claude's tokens per o200k token on tool text, before and since the 4.7 tokenizer.
_OLD_CLAUDE_SCALE = 1.11
_NEW_CLAUDE_SCALE = 1.48
# The same on lists of names and on instructions.
_OLD_CLAUDE_TEXT_SCALE = 1.2
_NEW_CLAUDE_TEXT_SCALE = 1.7
# Median errors in percent, as benchmarks/accuracy.py measures them.
_OLD_CLAUDE_ERROR, _NEW_CLAUDE_ERROR = 1.7, 4.1
_GEMINI_2_ERROR, _GEMINI_3_ERROR = 5.1, 22.5
_OPENAI_ERROR = 2.9


class Fields(NamedTuple):
    name: int = 0
    description: int = 0
    schema: int = 0
    wrapper: int = 0


class FixedText(NamedTuple):
    """One of a client's own texts, kept as its size under each vocabulary."""

    o200k: int = 0
    old_claude: int = 0
    new_claude: int = 0

    @classmethod
    def of_tool_bytes(cls, size: int) -> "FixedText":
        """For built-in tools of which only the size is known, at the density of Claude Code's own."""
        return cls(round(size * 0.22), round(size * 0.28), round(size * 0.37))


@dataclass(frozen=True)
class Counter:
    # What `init` pins: two figures can be compared only if this is the same.
    name: str
    model: Model
    accuracy: Accuracy
    note: str
    text: Count
    tool: Callable[[str, str, Any], Fields]
    warm_up: Callable[[], None]
    error_percent: float | None = None

    def fixed(self, text: FixedText) -> int:
        if self.model.family != "claude":
            return text.o200k
        return text.new_claude if self.model.version >= (4, 7) else text.old_claude


def counter_for(model: Model) -> Counter:
    if model.family == "claude":
        return exact_claude_counter(model) if claude.is_available() else estimated_claude_counter(model)
    if model.family == "gemini":
        note = "Gemini's tokenizer is approximated"
        error = _GEMINI_3_ERROR if model.version >= (3, 0) else _GEMINI_2_ERROR
        return Counter("o200k-json", model, "estimate", note, o200k.count, _json_tool, o200k.warm_up, error)
    note = "OpenAI's rendering of tools is approximated" if model.is_known else "unknown model, counted as OpenAI's"
    return Counter(
        "o200k-typescript", model, "estimate", note, o200k.count, _typescript_tool, o200k.warm_up, _OPENAI_ERROR
    )


def exact_claude_counter(model: Model) -> Counter:
    version = "4.8" if model.version >= (4, 8) else "4.7" if model.version == (4, 7) else "3.0"
    tokenizer = claude.tokenizer(version)
    accuracy: Accuracy
    if not model.is_known:
        accuracy, note = "estimate", "this model's tool prompt is not published; counted with the nearest tokenizer"
    elif model.is_checked:
        accuracy, note = "exact", "checked against Anthropic's own counts"
    else:
        accuracy, note = "unchecked", "the tokenizer that is exact on Opus 5, on a newer model"
    tool = _claude_tool(model, tokenizer.count)
    return Counter(f"ctok-{version}", model, accuracy, note, tokenizer.count, tool, tokenizer.warm_up)


def estimated_claude_counter(model: Model) -> Counter:
    is_new = model.version >= (4, 7)
    text = _scaled(_NEW_CLAUDE_TEXT_SCALE if is_new else _OLD_CLAUDE_TEXT_SCALE)
    tool = _claude_tool(model, _scaled(_NEW_CLAUDE_SCALE if is_new else _OLD_CLAUDE_SCALE))
    name = f"o200k-scaled-{'4.7' if is_new else '3.0'}"
    note = "for exact Claude counts, install mcp-audit on Python 3.12 or later"
    error = _NEW_CLAUDE_ERROR if is_new else _OLD_CLAUDE_ERROR
    return Counter(name, model, "estimate", note, text, tool, o200k.warm_up, error)


def _scaled(scale: float) -> Count:
    return lambda text: round(o200k.count(text) * scale)


def _claude_tool(model: Model, count: Count) -> Callable[[str, str, Any], Fields]:
    encoder = json.JSONEncoder(sort_keys=True, ensure_ascii=model.version < (4, 6), check_circular=False)
    return partial(_function_line, encoder.encode, count)


def _function_line(dump: Callable[[Any], str], count: Count, name: str, description: str, schema: Any) -> Fields:
    """`<function>{"description": …, "name": …, "parameters": …}</function>`, cut at word edges."""
    quotes = count('": "a", "') - count("a")
    values = (count(f'": {dump(name)}, "'), count(f'": {dump(description)}, "') if description else 0)
    parameters = count(f'": {dump(schema)}}}</')
    keys = "description name parameters" if description else "name parameters"
    total = sum(values) + parameters + sum(map(count, ['<function>{"', *keys.split(), "function>\n"]))
    return _with_wrapper(total, values[0] - quotes, values[1] - quotes, parameters - count('": '))


def _typescript_tool(name: str, description: str, schema: Any) -> Fields:
    comment, parameters = typescript.comment(description), typescript.parameters(mapping(schema))
    total = o200k.count(f"{comment}type {name} = ({parameters}) => any;\n\n")
    return _with_wrapper(total, o200k.count(f" {name}"), o200k.count(comment), o200k.count(parameters))


def _json_tool(name: str, description: str, schema: Any) -> Fields:
    values = [canonical_json(value) for value in (name, description, schema)]
    total = o200k.count('{{"name":{},"description":{},"parameters":{}}}'.format(*values))
    return _with_wrapper(total, o200k.count(name), o200k.count(values[1][1:-1]), o200k.count(values[2]))


def _with_wrapper(total: int, *sizes: int) -> Fields:
    name, description, schema = (max(size, 0) for size in sizes)
    return Fields(name, description, schema, total - name - description - schema)
