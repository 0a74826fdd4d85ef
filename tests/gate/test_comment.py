"""`comment`, against a stand-in for GitHub."""

import pytest

from gate.github_stand_in import TOKEN, environment

PERSON = {"login": "someone", "type": "User"}


@pytest.fixture
def comment(box, api):
    def run(text, *arguments, **env):
        box.write("report.md", text)
        return box.run("comment", "report.md", *arguments, env=environment(box, api) | {"GITHUB_TOKEN": TOKEN} | env)

    return run


def test_each_key_has_its_own_comment_and_an_equal_one_is_left_alone(api, comment):
    for text, key in (("one", "a-b"), ("two", "a_b"), ("one", "a-b"), ("three", "a_b")):
        comment(text, f"--key={key}")
    assert [each["body"].split("\n")[1] for each in api.comments] == ["one", "three"]
    assert api.writes == ["POST", "POST", "PATCH"]


def test_a_persons_copy_of_the_comment_is_never_taken_for_it(api, comment):
    comment("one")
    api.comments[0]["user"] = PERSON
    comment("two")
    assert api.writes == ["POST", "POST"]


def test_a_personal_token_finds_its_own_comment(api, comment):
    api.user = PERSON
    comment("one")
    comment("two")
    assert api.writes == ["POST", "PATCH"]


def test_outside_a_pull_request_it_posts_only_if_told_where(box, api, comment):
    push = str(box.write("push.json", {"ref": "main"}))
    assert "not a pull request" in comment("one", GITHUB_EVENT_PATH=push).out
    comment("two", "--pull-request=7", GITHUB_EVENT_PATH=push)
    assert api.writes == ["POST"]


def test_a_failure_is_told_without_the_token(api, comment):
    api.write_status = 500
    result = comment("one")
    assert (result.code, "HTTP 500" in result.out, TOKEN in result.words) == (0, True, False)
    missing = comment("one", GITHUB_TOKEN="")
    assert (missing.code, "GITHUB_TOKEN must be set" in missing.err) == (2, True)
