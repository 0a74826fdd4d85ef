"""What is known about each model: family, window, tool prompt and price."""

import re
from dataclasses import dataclass
from typing import Literal

Family = Literal["claude", "openai", "gemini"]

DEFAULT_MODEL = "claude-opus-5"
SMALL_WINDOW = 200_000
LARGE_WINDOW = 1_000_000


@dataclass(frozen=True)
class Price:
    """Dollars per million input tokens."""

    uncached: float
    cached: float
    as_of: str = "2026-08"


@dataclass(frozen=True)
class Model:
    id: str
    family: Family
    version: tuple[int, int]
    window: int
    # Tokens that the provider adds once to any request with tools.
    tool_prompt: int
    is_known: bool
    # Whether our count was compared with the provider's on this generation.
    is_checked: bool = False
    price: Price | None = None


# Tool prompt and documented price. The tool prompt of models after Opus 5 is taken to be Opus 5's.
_CLAUDE: dict[str, tuple[int, Price | None]] = {
    "haiku-4-5": (496, Price(1, 0.10)),
    "sonnet-4-5": (496, Price(3, 0.30)),
    "opus-4-5": (496, Price(5, 0.50)),
    "sonnet-4-6": (497, Price(3, 0.30)),
    "opus-4-6": (497, Price(5, 0.50)),
    "opus-4-7": (675, Price(5, 0.50)),
    "opus-4-8": (290, Price(5, 0.50)),
    "sonnet-5-0": (354, Price(2, 0.20)),
    "opus-5-0": (286, Price(5, 0.50)),
    "fable-5-0": (286, Price(10, 1.00)),
    "fable-5-1": (286, Price(10, 0.25)),
    "fable-5-2": (286, None),
    "haiku-5-5": (286, None),
    "sonnet-5-5": (286, None),
    "opus-5-5": (286, None),
    "sonnet-5-6": (286, None),
    "opus-5-6": (286, None),
}
# Fitted to recorded requests, for the models before 4.5.
_EARLY_CLAUDE_TOOL_PROMPT = 313
# The short names that Claude Code and Gemini CLI take.
_ALIASES = {
    "opus": "claude-opus-5-6",
    "opusplan": "claude-opus-5-6",
    "sonnet": "claude-sonnet-5-6",
    "haiku": "claude-haiku-5-5",
    "fable": "claude-fable-5-2",
    "pro": "gemini-3",
    "flash": "gemini-3",
    "flash-lite": "gemini-3",
}
# Fitted to recorded requests on the Responses API.
_OPENAI_TOOL_PROMPT = 13
_GPT_4_TOOL_PROMPT = 11
_OPENAI_WINDOWS = (((5, 4), 1_050_000), ((5, 0), 400_000), ((4, 1), 1_047_576), ((0, 0), 128_000))
# Not a date, and not a size such as 32k or 1m.
_VERSION = re.compile(r"(?<!\d)(1?\d)(?!\d)(?:-(\d{1,2})(?![\da-z]))?")


def find_model(model_id: str) -> Model:
    """Dots and dashes are alike, and a provider's prefix or a date may surround the name."""
    name = re.sub(r"[._ ]", "-", model_id.strip().lower().removesuffix("[1m]"))
    name = _ALIASES.get(name, name)
    if match := re.search(r"\b(?:claude|opus|sonnet|haiku|fable)(?![a-z]).*", name):
        return _claude(model_id, match[0])
    if match := re.search(r"gemini.*", name):
        return Model(model_id, "gemini", _version(match[0]) or (3, 0), 1_048_576, 0, is_known=True)
    if match := re.search(r"gpt-?\d.*", name):
        version = _version(match[0]) or (0, 0)
        window = next(size for oldest, size in _OPENAI_WINDOWS if version >= oldest)
        tool_prompt = _OPENAI_TOOL_PROMPT if version >= (5, 0) else _GPT_4_TOOL_PROMPT
        return Model(model_id, "openai", version, window, tool_prompt, is_known=True)
    is_o_series = bool(re.search(r"\bo\d\b", name))
    return Model(model_id, "openai", (0, 0), SMALL_WINDOW, _OPENAI_TOOL_PROMPT, is_known=is_o_series)


def _version(name: str) -> tuple[int, int] | None:
    # Bedrock ends an id with its own revision, as in -v1:0.
    match = _VERSION.search(re.sub(r"-v\d.*", "", name))
    return (int(match[1]), int(match[2] or 0)) if match else None


def _claude(model_id: str, name: str) -> Model:
    stated = _version(name)
    version = stated or (5, 0)
    tier = next((word for word in ("opus", "sonnet", "haiku", "fable") if word in name), "")
    facts = _CLAUDE.get(f"{tier}-{version[0]}-{version[1]}") if stated else None
    tool_prompt, price = facts or (_EARLY_CLAUDE_TOOL_PROMPT if version < (4, 5) else 286, None)
    is_large = version >= (4, 6) or model_id.lower().endswith("[1m]")
    return Model(
        model_id,
        "claude",
        version,
        LARGE_WINDOW if is_large else SMALL_WINDOW,
        tool_prompt,
        is_known=facts is not None,
        is_checked=version <= (5, 0) and tier != "fable",
        price=price,
    )
