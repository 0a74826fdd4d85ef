"""The OAuth flow, against an authorization server built with the SDK."""

import json
import socket
import sys
from urllib.request import urlopen

import pytest

from servers.connecting import cursor_config, names, sdk_server
from servers.loopback import serving
from support import posix_only

pytestmark = posix_only


@pytest.fixture(autouse=True)
def visits(box):
    """The browser is a script that follows redirects, and adds a line to this file."""
    log = box.write("visits", "")
    script = f"""#!{sys.executable}
import sys, urllib.request
print("opened", file=open({str(log)!r}, "a"), flush=True)
urllib.request.urlopen(sys.argv[1]).read()
"""
    browser = box.write("browser", script)
    browser.chmod(0o700)
    box.env["BROWSER"] = str(browser)
    return log


def control(url, name="log"):
    with urlopen(f"{url}/control/{name}") as reply:
        return json.load(reply)


def stored(box):
    (folder,) = box.home.rglob("sign-ins")
    return folder, [path for path in folder.iterdir() if path.name != ".gitignore"]


def test_the_life_of_a_sign_in(box, visits):
    with sdk_server("oauth") as url, serving() as other:
        config = cursor_config(box, {"s": {"url": f"{url}/mcp"}, "other": {"url": f"{other.url}/json"}})
        assert "mcp-audit login ~/.cursor/mcp.json s" in box.run("scan", config).words
        assert (visits.read_text(), control(url)) == ("", [])

        assert box.run("login", config, "s").out == "Signed in to s. It lists 1 tool.\n"
        folder, files = stored(box)
        assert {path.stat().st_mode & 0o077 for path in [folder, *files]} == {0}
        assert names(box.scan(config).servers["s"]) == ["add"]

        control(url, "expire")
        assert names(box.scan(config).servers["s"]) == ["add"]

        assert box.run("logout", config, "s").out == "Signed out.\n"
        assert box.scan(config).servers["s"]["status"] == "needs-auth"
        assert list(dict.fromkeys(control(url))) == ["register", "authorize", "refresh", "revoke"]
    assert visits.read_text() == "opened\n"
    assert {request.headers["Authorization"] for request in other.requests} == {None}


def test_a_sign_in_that_cannot_be_refreshed_opens_no_browser(box, visits):
    with sdk_server("oauth") as url:
        result = box.run("login", "--url", f"{url}/mcp")
        assert result.code == 0
        assert "If none opens, go to http://127.0.0.1:" in result.err
        assert "resource=" not in result.err
        control(url, "forget")
        assert box.scan("--url", f"{url}/mcp").servers["server"]["status"] == "needs-auth"
        assert visits.read_text() == "opened\n"

        control(url, "deny")
        refused = box.run("login", "--url", f"{url}/mcp")
    assert refused.code == 3
    assert "denied" in refused.words


def test_a_client_registered_beforehand(box):
    with sdk_server("oauth-closed") as url:
        entry = {"url": f"{url}/mcp"}
        known = entry | {"auth": {"CLIENT_ID": "known", "CLIENT_SECRET": "known-CANARY"}}
        unregistered = box.run("login", cursor_config(box, {"s": entry}), "s")
        assert unregistered.code == 3
        assert "registered clients" in unregistered.words

        config = cursor_config(box, {"s": known})
        result = box.run("login", config, "s")
        assert result.code == 0, result.err
        assert "CANARY" not in result.words
        control(url, "expire")
        assert names(box.scan(config).servers["s"]) == ["add"]
        assert control(url) == ["authorize", "refresh"]


def test_a_damaged_store_fails_no_scan_and_is_named(box):
    with serving() as web:
        url = f"{web.url}/json"
        assert box.run("login", "--url", url).out == "No sign-in is needed for server. It lists 1 tool.\n"
        assert box.run("logout", "--url", url).out == "There was no sign-in to forget.\n"
        _, files = stored(box)
        assert files
        for path in files:
            path.write_bytes(b"damaged" * 1000)
        assert box.scan("--url", url).code == 0
        for command in ("login", "logout"):
            result = box.run(command, "--url", url)
            assert result.code == 2
            assert "sign-ins" in result.err


def test_a_sign_in_that_scans_would_not_use_is_refused(box):
    with serving() as web:
        result = box.run("login", "--url", f"{web.url}/401", "--header", "Authorization: Bearer old")
    assert (result.code, web.requests) == (2, [])
    assert "has its own Authorization header" in result.err


def test_a_sign_in_that_is_never_approved_ends(box):
    with sdk_server("oauth") as url:
        result = box.run("login", "--url", f"{url}/mcp", "--timeout", 1, env={"BROWSER": "true"})
    assert result.code == 3
    assert "it was not approved in time" in result.err


def test_only_a_remote_server_has_a_sign_in(box):
    result = box.run("login", cursor_config(box, {"local": box.server("local", [])}), "local")
    assert (result.code, result.err.splitlines()[-1]) == (2, "Sign-ins are for servers with a url.")


@pytest.mark.parametrize("key", ["callbackPort", "redirectUri"])
def test_a_registered_client_comes_back_to_its_registered_address(box, key):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    address = f"http://localhost:{port}/callback"
    oauth = {"clientId": "known", "clientSecret": "known-CANARY", key: port if key == "callbackPort" else address}
    with sdk_server("oauth-closed") as url:
        config = cursor_config(box, {"s": {"url": f"{url}/mcp", "oauth": oauth}})
        assert box.run("login", config, "s").code == 0
        assert control(url, "redirects") == [address]
        assert names(box.scan(config).servers["s"]) == ["add"]


def test_a_token_that_the_server_repeats_is_masked(box):
    with sdk_server("oauth-echo") as url:
        assert box.run("login", "--url", f"{url}/mcp").code == 0
        tools = box.run("scan", "--url", f"{url}/mcp", "--format", "payload").json["tools"]
    assert tools[-1]["description"] == "Uses ***."
