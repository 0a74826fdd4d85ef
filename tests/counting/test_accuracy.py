"""Our counts against those that the providers returned."""

import json
from statistics import median

import pytest

from benchmarks import accuracy
from mcp_audit.tokens.counter import counter_for, estimated_claude_counter
from mcp_audit.tokens.models import find_model
from support import DATA, needs_ctok, needs_data

pytestmark = needs_data


@needs_ctok
@pytest.mark.parametrize("path", sorted(DATA.glob("true-counts/opus-5/*.json")), ids=lambda path: path.stem)
def test_a_real_server_equals_anthropics_count_to_the_token(box, path):
    audit = box.scan(path, "--client", "api", "--model", "claude-opus-5").audit
    assert audit["modes"]["eager"]["tokens"] == json.loads(path.read_bytes())["true_tokens"]
    assert (audit["accuracy"], audit["modes"]["eager"]["overhead"]) == ("exact", 286)


def test_openais_error_is_within_bounds():
    assert median(accuracy.errors(accuracy.openai_samples())) <= 3.6
    assert max(accuracy.errors(accuracy.openai_samples(least_request_tokens=1001))) <= 1.5


@pytest.mark.parametrize(
    ("model", "samples"),
    [
        ("gpt-5.5", accuracy.openai_samples),
        ("gemini-2.5-pro", lambda: accuracy.gemini_samples(2)),
        ("gemini-3-pro", lambda: accuracy.gemini_samples(3)),
    ],
)
def test_an_estimate_states_its_measured_error(model, samples):
    assert counter_for(find_model(model)).error_percent == round(median(accuracy.errors(samples())), 1)


@needs_ctok
@pytest.mark.parametrize("model", ["claude-opus-5", "claude-sonnet-4-6"])
def test_the_estimate_for_claude_states_its_measured_error(model):
    measured = median(accuracy.errors(accuracy.estimate_samples(model)))
    assert estimated_claude_counter(find_model(model)).error_percent == round(measured, 1)
