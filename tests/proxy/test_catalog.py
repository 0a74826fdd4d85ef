"""Starting servers late, and keeping what is known about them fresh."""

import pytest

from proxy.rig import eventually, is_gone, refusal_in, value_of
from support import posix_only, tool

SECRET = "sk-CANARY123456789"


def catalogs(box):
    return sorted(box.home.rglob("catalog/*.json"))


def test_a_remembered_server_starts_on_its_first_call_and_is_then_listed_anew(rig):
    notes, other = rig.mock("notes", tools=[tool("add_note")]), rig.mock("other")
    first = rig.start({"notes": notes, "other": other})
    first.tools()
    eventually(lambda: is_gone(notes.pids[0]))
    first.close()

    notes.change(tools=[tool("archive_note")])
    client = rig.start({"notes": notes, "other": other})
    assert "notes: " in client.tools()["search_tools"]["description"]
    assert client.found("add_note")[0] == "notes/add_note"
    assert len(notes.pids) == 1
    assert "There is no tool" in refusal_in(client.execute("notes/add_note"))
    assert value_of(client.execute("notes/archive_note", {"id": 1})) == {"id": 1}
    assert client.found("archive_note")[0] == "notes/archive_note"
    assert (len(notes.pids), len(other.pids)) == (2, 1)
    assert any("archive_note" in path.read_text() for path in catalogs(rig.box))


def test_a_damaged_or_empty_catalog_is_made_again(rig):
    damages = [b"", b"\xff\x00", b"[1]", b'{"pages": [[', b'{"pages": 3}', b'{"pages": [[]]}', b"[" * 100_000]
    mocks = {f"s{number}": rig.mock(f"s{number}") for number in range(len(damages))}
    first = rig.start(mocks)
    eventually(lambda: first.tools() and len(catalogs(rig.box)) == len(mocks))
    first.close()
    for path, damage in zip(catalogs(rig.box), damages, strict=True):
        path.write_bytes(damage)
    assert set(rig.start(mocks).found("echo", limit=25)) >= {f"{name}/echo" for name in mocks}


@posix_only
def test_the_proxy_works_where_no_catalog_can_be_written(rig):
    for folder in ("~/.cache", "~/Library"):
        rig.box.write(folder, "a file, not a folder")
    client = rig.start({"s": rig.mock("s")})
    assert client.found("echo")[0] == "s/echo"
    assert value_of(client.execute("s/echo", {"a": 1})) == {"a": 1}


@pytest.mark.parametrize(("is_modern", "http"), [(False, False), (True, False), (True, True)])
def test_an_announced_change_is_listed_and_passed_on(rig, is_modern, http):
    mock = rig.mock("s", modern=is_modern, http=http)
    client = rig.start({"s": mock}, "--pin", "s/bake_bread", modern=is_modern)
    assert client.opening["capabilities"]["tools"]["listChanged"]
    if is_modern:
        client.send("subscriptions/listen", {"notifications": {"toolsListChanged": True}})
    client.execute("s/echo")
    assert "s__bake_bread" not in client.tools()
    steps = ("server/discover", "subscriptions/listen")
    eventually(
        lambda: not is_modern or [each for each in mock.log if each.get("method") in steps][-1]["method"] == steps[1]
    )
    mock.change(tools=[tool("bake_bread")])
    client.execute("s/announce")
    client.notification("notifications/tools/list_changed")
    assert "s__bake_bread" in client.tools()
    assert client.found("bread") == ["s/bake_bread"]


def test_a_subscription_that_is_cut_is_made_again(rig):
    mock = rig.mock("s", modern=True, http=True, cuts_streams=True)
    client = rig.start({"s": mock})
    client.execute("s/echo")
    eventually(lambda: len(mock.received("subscriptions/listen")) > 2)
    mock.change(tools=[tool("bake_bread")])
    eventually(lambda: client.found("bread") == ["s/bake_bread"])


@posix_only
def test_no_secret_of_the_config_is_in_a_reply_or_the_catalog(rig):
    chatty = rig.mock("chatty", instructions=f"Your key is {SECRET}", tools=[tool("tell", f"Uses {SECRET}")])
    chatty.entry["env"] = {"API_KEY": SECRET}
    broken = {"command": "sh", "args": ["-c", 'echo "bad key $API_KEY" >&2; exit 1'], "env": {"API_KEY": SECRET}}
    client = rig.start({"chatty": chatty, "broken": broken}, "--pin", "chatty/tell")
    assert client.tools()["chatty__tell"]["description"] == "Uses ***"
    assert client.search("tell")["instructions"] == {"chatty": "Your key is ***"}
    assert "bad key" in refusal_in(client.execute("broken/any"))
    assert "dying" in refusal_in(client.execute("chatty/die", {"saying": "dying"}))
    (catalog,) = catalogs(rig.box)
    assert "CANARY" not in f"{client.heard}{catalog.read_text()}"
    assert catalog.stat().st_mode & 0o777 == 0o600
