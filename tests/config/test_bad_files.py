import os
import subprocess
import sys

import pytest

from mcp_audit import limits
from mcp_audit.errors import AuditError
from support import COMMAND, posix_only
from tests.config.reading import named


@pytest.mark.parametrize(
    ("name", "content", "place"),
    [
        ("a.json", '/* a\r\n b */ {"key": "CANARY123"\r\n  "b": 1}', "line 3, column 3"),
        ("a.json", '{"key": "CANARY123}', "line 1, column 9"),
        ("a.json", '{"a": 1} /*/', "line 1, column 10"),
        ("a.json", '{"key": "C:\\Users\\CANARY123"}', "line 1, column 12"),
        ("a.json", b'{\n"key": "CANARY123\xe9"}', "line 2"),
        ("a.toml", "[a]\nkey = CANARY123\n", "line 2, column 7"),
        ("a.toml", '[a]\nkey = "CANARY123', "line 2, column 17"),
        ("a.yaml", "a:\n  key: *CANARY123", "line 2, column 8"),
        ("a.yaml", "a:\n  key: !CANARY123 x", "line 2, column 8"),
        ("a.yaml", "a:\n  key: !CANARY123!x y", "line 2, column 8"),
        ("a.yaml", "key: CANARY123\nkey: CANARY123x", "line 2, column 1"),
        ("a.yaml", "a:\n\tkey: CANARY123", "line 2, column 1"),
        ("a.yaml", "a:\n  key: CANARY123\x01", "line 2, column 17"),
        ("a.yaml", "key: !!bool CANARY123", "not valid YAML"),
    ],
)
def test_a_syntax_error_gives_its_place_and_no_value(box, name, content, place):
    with pytest.raises(AuditError, match=place) as caught:
        named(box, name, content)
    assert "canary" not in (caught.value.message + caught.value.hint).lower()


@pytest.mark.parametrize(
    ("name", "content", "remedy"),
    [
        ("a.json", '{\n<<<<<<< ours\n"a": 1', "merge conflict"),
        ("a.json", "{\u201ca\u201d: 1}", "curly quotes"),
        ("a.json", '{"a": "C:\\Users"}', "Double each backslash"),
        ("a.toml", "[a]\nb =\u00a01", "special space"),
        ("a.yaml", "```yaml\na: 1\n```", "Markdown fence"),
    ],
)
def test_a_common_slip_gets_its_own_remedy(box, name, content, remedy):
    with pytest.raises(AuditError) as caught:
        named(box, name, content)
    assert remedy in caught.value.hint


def test_a_yaml_warning_does_not_print_the_file(box):
    box.write("a.yaml", "a: &x CANARY123\nb: &x CANARY123\nmcpServers: [{name: s, command: x}]")
    result = box.scan("a.yaml", "--dry-run")
    assert (list(result.servers), result.err) == (["s"], "")


@pytest.mark.parametrize(
    ("name", "content", "code", "cause"),
    [
        ("a.json", "", 2, "is empty"),
        (".cursor/mcp.json", "// nothing yet", 3, ""),
        (".cursor/mcp.json", "[]", 2, "does not hold an object"),
        (".cursor/mcp.json", '{"mcpServers": 1}', 2, "is not a map of servers"),
        ("a.png", b"\x89PNG\r\n\x1a\n\0\0", 2, "not UTF-8"),
    ],
)
def test_a_file_with_no_servers_in_it(box, name, content, code, cause):
    result = box.scan(box.write(name, content))
    assert (result.code, cause in result.words) == (code, True)


def test_a_folder_is_not_a_source(box):
    result = box.scan(".")
    assert (result.code, "Cannot read" in result.words) == (2, True)


@posix_only
def test_an_unreadable_file(box):
    path = box.write("a.json", "{}")
    path.chmod(0)
    if os.access(path, os.R_OK):
        pytest.skip("this user may read every file")
    result = box.scan(path)
    assert (result.code, "Permission denied" in result.words) == (2, True)


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{at + 1}: &a{at + 1} [*a{at}, *a{at}]\n" for at in range(60))
PAST_A_LIMIT = {
    "size.json": (None, "limit of 256 MiB"),
    "nesting.json": ("[" * 1_000_000, "limit of 400 levels"),
    "entry.json": ('{"mcpServers": {"a": ' + "[" * 401 + "]" * 401 + "}}", "400 levels"),
    "schema.json": ('[{"name": "a", "inputSchema": ' + "[" * 401 + "]" * 401 + "}]", "limit of 400 levels"),
    "servers.json": ({"mcpServers": {str(at): {} for at in range(limits.SERVERS + 1)}}, "limit of 1,000 servers"),
    "tools.json": ([{"name": "a"}] * (limits.TOOLS + 1), "limit of 20,000 tools"),
    "key.toml": ("a" + ".a" * 200_000 + " = 1", "limit of 400 levels"),
    "nesting.toml": ("a = " + "[" * 100_000, "limit of 400 levels"),
    "size.yaml": ("#" * (limits.YAML_BYTES + 1), "limit of 1 MiB"),
    "nesting.yaml": ("- " * 5_000, "limit of 400 levels"),
    "laughs.yaml": (LAUGHS, "limit of 200,000 values"),
    "cycle.yaml": ("a: &a [*a]", "limit of 200,000 values"),
    "text.yaml": (f"a: &a {'x' * 50_000}\nb: [{'*a, ' * 500}]", "8 MiB"),
}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on address space")
@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_going_past_a_limit_is_refused_within_250_mb_and_20_cpu_seconds(box, name):
    content, cause = PAST_A_LIMIT[name]
    path = box.write(name, content or "")
    if content is None:
        os.truncate(path, limits.FILE_BYTES + 1)
    capped = ["sh", "-c", 'ulimit -v 250000; ulimit -t 20; exec "$@"', "sh", *COMMAND, "scan", name]
    done = subprocess.run(capped, cwd=box.project, env=box.env, capture_output=True, text=True, timeout=180)
    assert (done.returncode, cause in " ".join(done.stderr.split())) == (2, True), done.stderr
