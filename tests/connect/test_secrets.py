"""A secret planted wherever a config can hold one reaches no output and no stored file."""

import json
from importlib.util import find_spec

import pytest

from mcp_audit.redact import masked_arguments, masked_url
from servers.connecting import awkward, cursor_config
from servers.loopback import serving
from support import Sandbox, tool

ARGUMENTS = [
    "CANARY123",
    "CANARY-positional-1",
    *("--api-key", "canary-flag-value"),
    "--token=canary.joined",
    *("--config", json.dumps({"nested": {"apiKey": "canary-in-json"}})),
    *("--header", "Authorization: Bearer canary-in-header"),
    "postgres://admin:canary/pass@db.invalid:5432/app",
    "postgres://first.last:2024/canary@db.invalid/app",
    "scott/canary-tiger@localhost:1521/orcl",
    "root:canary-go@tcp(db.invalid:3306)/app",
    "/CANARYwJalrXUtnFEMI/K7MDENG/bPxRfiCY4",
    "PASSWORD=canary-assigned",
    "${env:FROM_SHELL}",
]
ENV = {
    "T_API_KEY": "canary-in-env",
    "T_PLAIN": "CANARY_unnamed_42",
    "T_SECRET": "/CANARY1base64startsWithSlash+x",
    "T_DATABASE": "mysql://root:canary%40word@db.invalid/app",
    "T_CONNECTION": "Server=db;User=me;Password=canary-in-pairs",
    "T_OPTIONS": "--verbose --token canary-in-options",
    "T_HEADERS": json.dumps({"Authorization": "Bearer canary-json-env"}),
}
FORMATS = ["text", "json", "markdown", "payload", *(["html"] if find_spec("mcp_audit.render.html") else [])]


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    box = Sandbox(tmp_path_factory.mktemp("secrets"))
    box.env["FROM_SHELL"] = "CANARY-variable-7"
    box.write(".env", "T_FILE_TOKEN=canary-in-file\n")
    servers = {
        habit: awkward(habit, *ARGUMENTS, env=ENV, envFile=".env") for habit in ("echo", "echo-crash", "echo-error")
    }
    with serving() as web:
        for habit in ("echo", "echo_error"):
            url = f"{web.url}/{habit}/CANARY0in0the0path?key=canary-query&x=CANARY456"
            headers = {"Authorization": "Bearer canary-bearer", "X-Custom": "CANARY-custom-9"}
            servers[f"web-{habit}"] = {"url": url, "headers": headers}
            servers[f"login-{habit}"] = {"url": url.replace("//", "//user:canary-login@")}
        box.write(".cursor/mcp.json", {"mcpServers": servers})
        yield box


def assert_clean(box, result):
    stored = [path for folder in (box.home, box.project) for path in folder.rglob("*") if path.is_file()]
    texts = [path.read_bytes().decode("latin-1") for path in stored if path.name not in ("mcp.json", ".env")]
    for text in (result.out, result.err, *texts):
        assert [word for word in text.split() if "canary" in word.lower() or "dXNlcjpjYW5h" in word] == []


@pytest.mark.parametrize("kind", FORMATS)
def test_no_report_or_snapshot_holds_one(planted, kind):
    result = planted.run("scan", ".cursor/mcp.json", "--format", kind, "--mode", "eager", "--all", "--save", "saved")
    assert result.code == 3
    assert "Bad credentials" in result.words
    assert "Uses ***" in (planted.project / "saved").read_text()
    assert_clean(planted, result)


@pytest.mark.parametrize("kind", ["text", "json"])
def test_a_dry_run_holds_none(planted, kind):
    result = planted.run("scan", ".cursor/mcp.json", "--dry-run", "--format", kind)
    assert "--api-key ***" in result.words
    assert_clean(planted, result)


def test_the_consent_prompt_holds_none(planted):
    result = planted.run("scan")
    assert result.code == 2
    assert "--api-key ***" in result.words
    assert_clean(planted, result)


def test_honest_text_stays_readable_and_is_counted_unchanged(box):
    env = {
        "LOG_LEVEL": "error",
        "UNIT": "time",
        "AUTH_TYPE": "client_credentials",
        "AWS_REGION": "us-east-1",
        "GIT_AUTHOR_NAME": "Ada Lovelace",
        "DOCS": "https://docs.invalid/modelcontextprotocol",
        "API_KEY": "a-real-secret-1",
    }
    tools = [tool("get_modelcontextprotocol", "By Ada Lovelace: client_credentials in us-east-1, key_features.")]
    words = "error: token_expired, timed out; API_KEY is wrong. See file:///app/@scope/index.js"
    said = awkward("say", box.write("words.txt", f"{words} db_password=hunter2"), env=env)
    servers = box.scan(cursor_config(box, {"s": box.server("s", tools) | {"env": env}, "said": said})).servers
    assert servers["said"]["error"] == f"it exited with code 1; stderr: {words} db_password=***"
    assert servers["s"]["tools"] == box.scan(box.write("s.json", tools), "--client", "cursor").servers["s"]["tools"]


@pytest.mark.parametrize(
    "line",
    [
        "-y @modelcontextprotocol/server-filesystem@1.2.3 /srv/files",
        "run -i --rm -e GITHUB_TOKEN ghcr.io/github/github-mcp-server:v1",
        "--from git+https://example.com/org/repo@main mcp-server-s3",
        "dist/index.js stdio",
        "-y desktop-commander",
        "run --rm -e API_TOKEN acme/notes:latest",
        "-m my_package.main2",
        "-u server.py",
        "-jar build/libs/app.jar",
        "run -A jsr:@acme/tools",
        "--no-install desktop-commander",
        "-y @smithery/cli@latest run @acme/notes",
        "run ghcr.io/acme@sha256:1",
        "/Users/Ada/Projects/Notes2/server",
    ],
)
def test_what_is_run_stays_visible(line):
    assert masked_arguments(line.split()) == line.split()


@pytest.mark.parametrize(
    "secret",
    ["hunter2", "s3cr3t-arg-value", "P@ssw0rd!", "TOPSECRET", "plainwords", "me:pass", "p(ss;w0rd", "a pass phrase"],
)
def test_a_positional_argument_that_names_nothing_is_masked(secret):
    assert masked_arguments(["server.js", secret]) == ["server.js", "***"]


def test_a_secret_that_looks_like_a_flag_is_masked():
    assert masked_arguments(["--token", "-starts_odd", "-phunter2", "-it"]) == ["--token", "***", "-p***", "-it"]


@pytest.mark.parametrize("flag", ["-c", "-lc"])
def test_a_shell_script_stays_readable(flag):
    script = "cd /srv && TOKEN=hunter2 python3 serve.py | tee log"
    assert masked_arguments([flag, script]) == [flag, script.replace("hunter2", "***")]


@pytest.mark.parametrize(
    "script",
    [
        """echo '{"X-Api-Key":"tr0ub-4dor"}'""",
        """echo '{ "Authorization": "Bearer tr0ub-4dor" }'""",
        r'''echo "{\"X-Api-Key\": \"tr0ub-4dor\"}"''',
        r"""echo {\"X-Api-Key\": \"tr0ub-4dor\"}""",
        "foo --header 'X-API-Key: tr0ub-4dor'",
        "foo -H X-API-Key:\\ tr0ub-4dor",
        """python -c 'print(dumps({"X-Api-Key":"tr0ub-4dor"}))'""",
        """node -e "start({apiKey:'tr0ub-4dor'})" """,
        """export PASSWORD='tr0ub-4dor and more'; serve""",
    ],
)
def test_quotes_in_a_script_hide_no_secret_from_masking(script):
    (_, shown) = masked_arguments(["-c", script])
    assert shown.split()[0] == script.split()[0]
    assert "tr0ub" not in shown and "4dor" not in shown and "more" not in shown


def test_settings_that_name_tools_or_only_sound_secret_change_no_figure(box):
    listed = ["bitable_v1_appTable_create", "list_secret_scanning_alerts"]
    tools = [tool(name, "In secret_protection, at https://sso.invalid/auth for acme-staff.") for name in listed]
    entry = box.server("s", tools)
    entry["args"] += ["-t", ",".join(listed), "--only", listed[0]]
    entry["env"] = {
        "GITHUB_TOOLSETS": "repos,secret_protection",
        "KEYCLOAK_URL": "https://sso.invalid/auth",
        "AUTH_REALM": "acme-staff",
    }
    live = box.scan(cursor_config(box, {"s": entry})).servers["s"]["tools"]
    assert live == box.scan(box.write("s.json", tools), "--client", "cursor").servers["s"]["tools"]


def test_a_url_cannot_hide_its_host_behind_an_at_sign():
    for url in ("https://real.invalid/x@other.invalid", "https://real.invalid:443/x@other.invalid"):
        assert masked_url(url) == url
