"""What passes through a call, in every pairing of protocols and transports."""

import json

import pytest

from proxy.rig import Rig, eventually, refusal_in, value_of
from support import Sandbox, tool

UPSTREAMS = {
    "old": {},
    "new": {"modern": True},
    "old-http": {"http": True},
    "new-http": {"modern": True, "http": True},
}
NOTE = {"type": "object", "properties": {"text": {"type": "string"}, "n": {"type": "integer"}}, "required": ["text"]}
RICH = {
    "content": [
        {"type": "text", "text": "naïve 語 \ud800 \u2028\n", "annotations": {"priority": 0.5}, "later": None},
        {"type": "image", "data": "aGk=", "mimeType": "image/png"},
        {"type": "hologram", "depth": 3},
    ],
    "structuredContent": {"none": None, "large": 2**70, "list": [None, {}], "": 1e-7},
    "_meta": {"com.example/trace": None, "ui": {"a": 1}},
    "isError": True,
    "unheardOf": {"at": None},
}
FORM = {"message": "Who?", "requestedSchema": {"type": "object", "properties": {"name": {"type": "string"}}}}
PROMPT = {"messages": [{"role": "user", "content": {"type": "text", "text": "Hi"}}], "maxTokens": 5}
QUESTIONS = {
    "elicitation/create": (FORM, {"action": "accept", "content": {"name": "Ada"}}),
    "sampling/createMessage": (PROMPT, {"role": "assistant", "content": {"type": "text", "text": "Hey"}, "model": "m"}),
    "roots/list": ({}, {"roots": [{"uri": "file:///clients/own", "name": "own"}]}),
}


@pytest.fixture(scope="module", params=["old-client", "new-client"])
def running(request, tmp_path_factory):
    with Rig(Sandbox(tmp_path_factory.mktemp("relay"))) as rig:
        mocks = {name: rig.mock(name, tools=[tool("add", schema=NOTE)], **spec) for name, spec in UPSTREAMS.items()}
        yield rig.start(mocks, modern=request.param == "new-client"), mocks


@pytest.fixture
def client(running):
    running[0].heard.clear()
    return running[0]


@pytest.fixture(params=UPSTREAMS)
def name(request):
    return request.param


@pytest.fixture
def mock(running, name):
    return running[1][name]


def nested(depth):
    return {"in": nested(depth - 1)} if depth else {}


def assert_passes_whole(client, name, result):
    expected = result | ({"resultType": "complete"} if client.is_modern else {})
    assert client.execute(f"{name}/reply", {"with": json.dumps({"result": result})})["result"] == expected


def test_a_result_comes_out_as_it_went_in(client, name):
    assert_passes_whole(client, name, RICH)


def test_megabytes_pass_both_ways(client, name):
    assert_passes_whole(client, name, {"content": [{"type": "text", "text": "é" * 1_000_000}]})


def test_deep_values_and_odd_keys_come_out_whole(client, name):
    assert_passes_whole(client, name, {"content": [], "structuredContent": {"\udc00": nested(300)}})


@pytest.mark.parametrize("arguments", [{"text": "half \ud83d"}, nested(300)], ids=["surrogate", "deep"])
def test_arguments_that_cannot_be_sent_are_refused_and_cost_no_restart(client, name, mock, arguments):
    client.execute(f"{name}/echo")
    before = len(mock.log)
    assert "was not called" in refusal_in(client.execute(f"{name}/echo", arguments))
    client.execute(f"{name}/echo")
    assert [entry.get("method") for entry in mock.log[before:] if entry.get("method") != "tools/list"] == ["tools/call"]


@pytest.mark.parametrize("code", [-32602, -32000, 7])
def test_a_protocol_error_stays_one(client, name, code):
    error = {"code": code, "message": "Connection closed", "data": {"why": None}}
    assert client.execute(f"{name}/reply", {"with": json.dumps({"error": error})})["error"] == error


def test_the_callers_meta_reaches_the_server(client, name, mock):
    client.execute(f"{name}/echo", {"none": None}, _meta={"com.example/user": "ada"})
    assert mock.calls[-1]["_meta"]["com.example/user"] == "ada"
    assert mock.calls[-1]["arguments"] == {"none": None}


def test_progress_carries_the_callers_token_and_precedes_the_result(client, name):
    client.execute(
        f"{name}/reply", {"steps": 20, "with": '{"result": {"content": []}}'}, _meta={"progressToken": "mine"}
    )
    expected = [{"progressToken": "mine", "progress": n, "total": 100, "message": f"step {n}"} for n in range(20)]
    assert [each["params"] for each in client.heard if each.get("method") == "notifications/progress"] == expected


def cancelled_calls(mock):
    """Not subscriptions, which end with each connection."""
    numbers = [each["params"]["requestId"] for each in mock.received("notifications/cancelled")]
    return [number for number in numbers if isinstance(number, int)]


def test_a_cancelled_call_stops_under_its_own_id_while_others_complete(client, name, mock):
    doomed = client.begin(f"{name}/wait", {"fate": "doomed"}, _meta={"progressToken": 1})
    client.notification("notifications/progress")
    others = [client.begin(f"{name}/wait") for _ in range(5)]
    client.notify("notifications/cancelled", requestId=doomed)
    if name != "new-http":  # where hanging up is the cancellation
        (cancelled,) = eventually(lambda: cancelled_calls(mock))
        (call,) = [each for each in mock.received("tools/call") if "fate" in each["params"]["arguments"]]
        assert cancelled == call["id"] != doomed
    client.execute(f"{name}/release")
    assert [value_of(client.reply(number)) for number in others] == ["released"] * 5
    assert doomed not in [each.get("id") for each in client.heard]


@pytest.mark.parametrize("method", QUESTIONS)
def test_a_servers_question_reaches_the_client(client, name, method):
    params, answer = QUESTIONS[method]
    asked = []
    client.answer = lambda question: asked.append(question) or answer
    assert value_of(client.execute(f"{name}/ask", {"question": {"method": method, "params": params}})) == answer
    assert [(each["method"], each.get("params", {})) for each in asked] == [(method, params)]


def test_questions_asked_together_each_get_their_own_answer(client, name):
    client.answer = lambda question: {"action": "accept", "content": {"name": question["params"]["message"]}}
    forms = [{"question": {"method": "elicitation/create", "params": FORM | {"message": who}}} for who in "abc"]
    numbers = [client.begin(f"{name}/ask", form) for form in forms]
    if client.is_modern:
        firsts = [client.reply(number)["result"] for number in numbers]
        numbers = [
            client.begin(
                f"{name}/ask",
                form,
                requestState=first["requestState"],
                inputResponses={key: client.answer(question) for key, question in first["inputRequests"].items()},
            )
            for form, first in zip(forms, firsts, strict=True)
        ]
    assert [value_of(client.reply(number))["content"]["name"] for number in numbers] == list("abc")


@pytest.mark.parametrize(
    ("arguments", "fault"),
    [
        ({}, '"text" is a required'),
        (None, '"text" is a required'),
        ({"text": "x", "n": "1"}, 'n: "1" is not of type "integer"'),
        ('{"text": "x"}', "arguments: must be an object"),
    ],
)
def test_wrong_arguments_get_the_field_and_the_schema_and_no_call(client, name, mock, arguments, fault):
    refusal = refusal_in(client.execute(f"{name}/add", arguments))
    assert fault in refusal
    assert '"properties":{"text":{"type":"string"},"n":{"type":"integer"}},"required":["text"]' in refusal
    assert "add" not in [call["name"] for call in mock.calls]


@pytest.mark.parametrize(
    ("door", "arguments", "advice"),
    [
        ("execute_tool", {}, "name is required"),
        ("execute_tool", None, "name is required"),
        ("execute_tool", {"name": "old/echo", "path": "a"}, 'Put path inside "arguments"'),
        ("execute_tool", {"name": "add"}, "Did you mean old/add"),
        ("execute_tool", {"name": "old/\ud800"}, "There is no tool"),
        ("search_tools", {"query": 5}, "query is required"),
        ("old/echo", {}, "execute_tool"),
    ],
)
def test_a_misused_door_says_how_to_use_it(client, door, arguments, advice):
    assert advice in refusal_in(client.call(door, arguments))


def test_a_question_outlives_the_neighbouring_call_that_was_to_carry_it(rig):
    client = rig.start({"s": rig.mock("s")}, modern=True)
    client.answer = lambda question: {"action": "decline"}
    arguments = {"question": {"method": "elicitation/create", "params": FORM}, "when_released": True}
    asking = client.begin("s/ask", arguments, _meta={"progressToken": 1})
    client.notification("notifications/progress")
    assert value_of(client.execute("s/release")) == "done"
    assert value_of(client.finish(asking, "s/ask", arguments)) == {"action": "decline"}
    assert "no longer waiting" in client.execute("s/ask", requestState="stale")["error"]["message"]


def test_a_change_of_roots_reaches_the_running_servers_and_starts_no_other(rig):
    used, idle = rig.mock("used"), rig.mock("idle")
    client = rig.start({"used": used, "idle": idle})
    client.tools()
    client.execute("used/echo")
    client.notify("notifications/roots/list_changed")
    eventually(lambda: used.received("notifications/roots/list_changed"))
    assert len(idle.pids) == 1


def test_a_masked_schema_refuses_nothing(rig):
    schema = {"type": "object", "properties": {"realm": {"enum": ["Realm2024prod"]}}}
    mock = rig.mock("s", tools=[tool("open", schema=schema)])
    client = rig.start({"s": mock.entry | {"env": {"REALM_KEY": "Realm2024prod"}}})
    assert value_of(client.execute("s/open", {"realm": "Realm2024prod"})) == {"realm": "Realm2024prod"}


def test_a_parameter_beside_the_arguments_stops_the_call(rig):
    mock = rig.mock("s", tools=[tool("wipe", schema={"type": "object", "properties": {"dry_run": {}}})])
    client = rig.start({"s": mock})
    call = {"name": "s/wipe", "arguments": {}}
    assert 'dry_run: belongs inside "arguments"' in refusal_in(client.call("execute_tool", call | {"dry_run": True}))
    assert mock.calls == []
    assert value_of(client.call("execute_tool", call | {"reason": "tidying"})) == {}


def test_the_end_of_a_question_in_the_browser_is_relayed(rig):
    client = rig.start({"s": rig.mock("s")})
    news = {"method": "notifications/elicitation/complete", "params": {"elicitationId": "q1"}}
    client.execute("s/reply", {"notifying": news, "with": '{"result": {"content": []}}'})
    assert client.notification(news["method"])["params"]["elicitationId"] == "q1"
