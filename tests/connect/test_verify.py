"""--verify, against a stand-in for the providers' counting endpoints."""

import json

import pytest

from servers.loopback import Handler, serving
from support import tool

KEY = "sk-canary-key"


class Provider(Handler):
    """Gives the queued failures first. Then a request costs 7, plus 300 if it has tools, plus 50 for each."""

    def answer(self):
        if self.server.failures:
            status, body = self.server.failures.pop(0)
            self.reply(status, body, Retry_After="0", Location=f"{self.server.url}/elsewhere")
        else:
            count = len(self.body.get("tools", ()))
            self.reply(200, json.dumps({"input_tokens": 7 + 300 * bool(count) + 50 * count}))


@pytest.fixture
def provider(box):
    box.write("s.json", [tool("a"), tool("b")])
    with serving(Provider) as server:
        server.failures = []
        for name in ("ANTHROPIC", "OPENAI"):
            box.env |= {f"{name}_BASE_URL": f"{server.url}/v1", f"{name}_API_KEY": KEY}
        yield server


@pytest.mark.parametrize(
    ("model", "path", "header", "schema_key"),
    [
        ("claude-opus-5", "/v1/messages/count_tokens", "x-api-key", "input_schema"),
        ("gpt-5", "/v1/responses/input_tokens", "Authorization", "parameters"),
    ],
)
def test_their_figure_is_given_beside_ours(box, provider, model, path, header, schema_key):
    provider.failures += [(429, "{}"), (529, "{}")]
    audit = box.scan("s.json", "--verify", "--model", model).audit
    assert list(audit["provider_count"].values())[1:] == [audit["modes"]["eager"]["tokens"], 400, None]
    request = provider.requests[0]
    assert (request.path, request.body["model"]) == (path, model)
    assert request.headers[header].endswith(KEY)
    assert [schema_key in each for each in request.body["tools"]] == [True, True]


def test_the_tool_prompt_is_not_charged_to_a_client_with_tools_of_its_own(box, provider):
    result = box.run("scan", "s.json", "--verify", "--client", "cursor")
    assert "Anthropic" in result.words
    assert " 100" in result.words


@pytest.mark.parametrize(
    ("failures", "cause"),
    [
        ([(401, json.dumps({"error": {"message": f"Bad key {KEY}"}}))], "HTTP 401: Bad key ***"),
        ([(429, "<html>")] * 4, "HTTP 429: Too Many Requests"),
        ([(302, "")], "HTTP 302: Found"),
        ([(200, "{}")], "its reply has no input_tokens"),
        ([(200, "<html>")], "the key, the base URL or the reply is malformed"),
    ],
)
def test_a_failure_is_reported_with_our_own_figures(box, provider, failures, cause):
    provider.failures += failures
    result = box.scan("s.json", "--verify")
    assert result.audit["provider_count"]["error"] == cause
    assert result.servers["s"]["tokens"]["eager"] > 0
    assert len(provider.requests) == len(failures)


def test_nothing_is_sent_without_the_flag_or_the_key(box, provider):
    assert box.scan("s.json").code == 0
    result = box.scan("s.json", "--verify", env={"ANTHROPIC_API_KEY": ""})
    assert (result.code, result.err.splitlines()[-1]) == (2, "Set ANTHROPIC_API_KEY.")
    assert provider.requests == []
