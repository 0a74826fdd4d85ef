"""Model ids, as people and providers spell them."""

import pytest

from costing import cost
from mcp_audit.tokens.counter import counter_for
from mcp_audit.tokens.models import find_model
from support import needs_ctok


@pytest.mark.parametrize(
    ("name", "family", "version", "window"),
    [
        ("claude-opus-5", "claude", (5, 0), 1_000_000),
        ("claude-opus-5-1m", "claude", (5, 0), 1_000_000),
        (" Claude Sonnet 4.5", "claude", (4, 5), 200_000),
        ("claude-sonnet-4-5[1m]", "claude", (4, 5), 1_000_000),
        ("claude-4.5-sonnet", "claude", (4, 5), 200_000),
        ("claude-sonnet-4-20250514", "claude", (4, 0), 200_000),
        ("us.anthropic.claude-haiku-4-5-20251001-v1:0", "claude", (4, 5), 200_000),
        ("anthropic/claude_opus_4_7", "claude", (4, 7), 1_000_000),
        ("claude-opus-4-5@20251101", "claude", (4, 5), 200_000),
        ("claude-opus-10", "claude", (10, 0), 1_000_000),
        ("sonnet", "claude", (5, 6), 1_000_000),
        ("gpt-4o-2024-08-06", "openai", (4, 0), 128_000),
        ("gpt-4-32k", "openai", (4, 0), 128_000),
        ("openai/GPT-5.5", "openai", (5, 5), 1_050_000),
        ("gpt5", "openai", (5, 0), 400_000),
        ("o3-mini", "openai", (0, 0), 200_000),
        ("octopus-v2", "openai", (0, 0), 200_000),
        ("models/gemini-2.5-flash", "gemini", (2, 5), 1_048_576),
        ("flash", "gemini", (3, 0), 1_048_576),
    ],
)
def test_an_id_gives_its_family_version_and_window(name, family, version, window):
    model = find_model(name)
    assert (model.family, model.version, model.window) == (family, version, window)


@pytest.mark.parametrize("name", ["claude-opus-10", "claude-opus-latest", "claude-poem-6", "gpt-9", "llama-3", "語"])
def test_an_unknown_model_is_an_estimate_without_a_price(name):
    model = find_model(name)
    assert (counter_for(model).accuracy, model.price) == ("estimate", None)


@needs_ctok
@pytest.mark.parametrize(("name", "accuracy"), [("claude-sonnet-4.6", "exact"), ("claude-opus-5.6", "unchecked")])
def test_only_checked_models_are_called_exact(name, accuracy):
    assert counter_for(find_model(name)).accuracy == accuracy


def test_a_model_that_leaves_the_choice_to_the_client_is_its_default():
    assert cost("claude-code", model="default").meter.model.id == "claude-opus-5-6"
    assert cost("gemini-cli", model="auto").meter.model.family == "gemini"
