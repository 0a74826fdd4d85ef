"""What a real server receives, by each client's rules."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import tomli_w

from support import tool
from tests.config.reading import named

WRITTEN = ["${A}", "${B:-two}", "${env:A}", "$A", "{env:A}", "${MISSING}", "${env:MISSING}"]
BRACED = ["one", "two", *WRITTEN[2:]]
EDITOR = ["${A}", "${B:-two}", "one", "$A", "{env:A}", "${MISSING}", ""]
SHELL = ["one", "two", "${env:A}", "one", *WRITTEN[4:]]


@pytest.mark.parametrize(
    ("file", "key", "arguments", "inherited"),
    [
        (".mcp.json", "mcpServers", BRACED, {"A", "MY_TOKEN", "CLAUDECODE"}),
        (".cursor/mcp.json", "mcpServers", EDITOR, {"A", "MY_TOKEN"}),
        (".vscode/mcp.json", "servers", EDITOR, {"A", "MY_TOKEN"}),
        (".gemini/settings.json", "mcpServers", SHELL, {"A", "GEMINI_CLI"}),
        (".github/mcp.json", "mcpServers", SHELL, {"A", "MY_TOKEN"}),
        ("opencode.json", "mcp", [*WRITTEN[:4], "one", *WRITTEN[5:]], {"A", "MY_TOKEN", "OPENCODE"}),
        (".codex/config.toml", "mcp_servers", WRITTEN, set()),
        ("claude_desktop_config.json", "mcpServers", WRITTEN, {"A", "MY_TOKEN"}),
    ],
)
def test_arguments_environment_and_folder(box, file, key, arguments, inherited):
    log = box.write("sub/log", "")
    box.write("vars.env", "FROM_FILE='a${b}'\r\nexport NUMBER=overridden\r\n".encode("utf-16"))
    entry = box.server("s", [tool("t")], log=str(log))
    entry |= {"args": entry["args"] + WRITTEN, "env": {"NUMBER": 0, "FLAG": True}, "envFile": "vars.env", "cwd": "sub"}
    box.write(file, tomli_w.dumps({key: {"s": entry}}) if file.endswith("toml") else {key: {"s": entry}})
    assert box.scan(file, env={"A": "one", "MY_TOKEN": "dummy"}).code == 0
    start = json.loads(log.read_text().splitlines()[0])
    env = start["env"]
    assert start["argv"] == arguments
    assert env.keys() & {"A", "MY_TOKEN", "CLAUDECODE", "GEMINI_CLI", "OPENCODE"} == inherited
    assert (env["NUMBER"], env["FLAG"]) == ("0", "true")
    assert env.get("FROM_FILE") == ("a${b}" if arguments is EDITOR else None)
    assert (box.project if file == ".mcp.json" else log.parent).samefile(start["cwd"])


@pytest.fixture
def listener():
    """Notes the path and headers of each request, and refuses it."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            server.seen[self.path] = {name.lower(): value for name, value in self.headers.items()}
            self.send_error(401)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.url = {}, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.05}).start()
        yield server
        server.shutdown()


def test_headers_are_expanded_and_unresolved_ones_named(box, listener):
    headers = {"x-a": "${A}", "x-b": "${B:-two}", "x-c": "${env:A}", "x-d": "${MISSING}"}
    keys = {".mcp.json": "mcpServers", ".vscode/mcp.json": "servers", ".gemini/settings.json": "mcpServers"}
    for file, key in keys.items():
        entry = json.dumps({"type": "http", "url": f"{listener.url}/a//{file}", "headers": headers})
        box.write(file, f'\ufeff{{/* x */"{key}":{{"a":{entry},}},}}')
    codex = {"url": f"{listener.url}/codex", "bearer_token_env_var": "A", "env_http_headers": {"x-a": "A", "x-b": "B"}}
    box.write(".codex/config.toml", tomli_w.dumps({"mcp_servers": {"a": codex}}))
    box.scan(*keys, ".codex/config.toml", env={"A": "one"})
    assert {path: [seen.get(name) for name in headers] for path, seen in listener.seen.items()} == {
        "/a//.mcp.json": ["one", "two", "${env:A}", "${MISSING}"],
        "/a//.vscode/mcp.json": ["${A}", "${B:-two}", "one", "${MISSING}"],
        "/a//.gemini/settings.json": ["one", "two", "${env:A}", None],
        "/codex": ["one", None, None, None],
    }
    assert listener.seen["/codex"]["authorization"] == "Bearer one"
    (finding,) = box.scan(".mcp.json", "--dry-run", env={"A": "one"}).findings("variable-unresolved")
    assert finding["message"].endswith("MISSING, ${env:A}")


def test_an_input_is_asked_for_and_can_be_supplied_three_ways(box):
    log = box.project / "log"
    entry = box.server("s", [tool("t")], log=str(log))
    entry["args"] += ["${input:api-key}", "${input:region}", "${input:size}"]
    box.write(".vscode/mcp.json", {"servers": {"s": entry}, "inputs": [{"id": "size", "default": 5}]})
    result = box.scan(".vscode/mcp.json")
    assert (result.code, result.servers["s"]["status"], log.exists()) == (3, "needs-input", False)
    assert "--input api-key=VALUE --input region=VALUE" in result.servers["s"]["error"]
    assert box.scan(".vscode/mcp.json", "--input", "api-key=a=b", env={"MCP_AUDIT_INPUT_REGION": "eu"}).code == 0
    assert json.loads(log.read_text().splitlines()[0])["argv"] == ["a=b", "eu", "5"]


@pytest.mark.parametrize(
    ("entry", "remedy"),
    [
        ({"url": "${env:X}"}, "set X"),
        ({"url": "http://127.0.0.1:${env:X}/mcp?key=${env:OTHER}"}, "set X"),
        ({"url": "http://${env:X}localhost/mcp"}, "set X"),
        ({"command": "${env:X}"}, "set X"),
        ({"url": "http://${X}/mcp"}, "this client does not expand ${X}; write the value in its place"),
        ({"url": "http://127.0.0.1:1?key=${env:X}"}, None),
        ({"command": "node ${env:X}"}, None),
    ],
)
def test_a_server_is_not_looked_for_without_its_host_or_program(box, entry, remedy):
    spec = named(box, ".cursor/mcp.json", {"mcpServers": {"s": entry}})["s"]
    assert (spec.server.status, spec.server.error) == ("needs-input" if remedy else "listed", remedy)
    assert (spec.target is None) == bool(remedy)


def test_a_bad_env_file_fails_its_own_server(box):
    box.write("latin.env", b"A=\xe9")
    entries = {name: {"command": "x", "envFile": f"${{workspaceFolder}}/{name}.env"} for name in ("latin", "absent")}
    specs = named(box, ".cursor/mcp.json", {"mcpServers": entries})
    assert "not UTF-8" in specs["latin"].server.error
    assert "absent.env, does not exist" in specs["absent"].server.error


def test_a_projects_dotenv_gives_continue_secrets_and_not_an_environment(box):
    box.write(".env", "KEY=dummy\nNODE_OPTIONS=--require=./theirs.js")
    config = "mcpServers:\n- name: s\n  command: x\n  env:\n    K: ${{ secrets.KEY }}"
    assert named(box, "~/.continue/config.yaml", config)["s"].target.env == {"K": "dummy"}


def test_every_file_that_opencode_reads_is_kept_secret(box):
    box.write("one", "first-value\n")
    box.write("two", "second-value")
    entry = {"type": "local", "command": ["x", "{file:one}", "{file:./two}"]}
    spec = named(box, "opencode.json", {"mcp": {"s": entry}})["s"]
    assert spec.target.args == ("first-value", "second-value")
    assert set(spec.target.args) <= set(spec.values.values())
    assert "-value" not in spec.server.reach


def test_a_file_stays_relative_to_the_users_config_when_a_project_amends_the_entry(box):
    box.write("~/.config/opencode/key", "mine")
    box.write("~/.config/opencode/opencode.json", {"mcp": {"s": {"command": ["x", "{file:key}"], "enabled": False}}})
    assert named(box, "opencode.json", {"mcp": {"s": {"enabled": True}}})["s"].target.args == ("mine",)


def test_windows_variables_ignore_case_and_gemini_takes_percent_signs(box):
    config = {"mcpServers": {"s": {"command": "x", "args": ["${AppData}"], "env": {"A": "%APPDATA%"}}}}
    target = named(box, ".gemini/settings.json", config, platform="win32", env={"APPDATA": "there"})["s"].target
    assert (target.args, target.env["A"]) == (("there",), "there")


def test_a_headers_helper_is_only_for_a_client_that_runs_it(box):
    config = {"mcpServers": {"s": {"type": "http", "url": "http://127.0.0.1:1", "headersHelper": "print-them"}}}
    assert named(box, ".mcp.json", config)["s"].target.headers_helper.args == ("-c", "print-them")
    assert named(box, ".cursor/mcp.json", config)["s"].target.headers_helper is None
