import codecs
import json
import os
import re
import tomllib
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import reduce
from io import StringIO
from pathlib import Path

import pytest
import tomli_w
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from mcp_audit import files, jsonc
from mcp_audit.edit import Append, FileEdit, Remove, Set, diff, edited, forget, reversal, undo, write
from mcp_audit.edit.changes import WrongType, applied
from mcp_audit.errors import AuditError


@pytest.fixture(autouse=True)
def private_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for name in [name for name in os.environ if name.startswith("XDG_")]:
        monkeypatch.delenv(name)


def edit(text, suffix, *changes):
    return edited(text.encode(), Path(f"config.{suffix}"), changes).decode()


A, B, AB = ("a",), ("b",), ("a", "b")
JSON_CASES = [
    ("", Set(AB, 1), '{\n  "a": {\n    "b": 1\n  }\n}\n'),
    ("// mine\n", Set(A, 1), '// mine\n{\n  "a": 1\n}\n'),
    ('{"a":1}', Set(B, [1, 2]), '{"a":1,"b":[1,2]}'),
    ('{ "a": [1] }\n', Append(A, (1, True, 2, 2)), '{ "a": [1, true, 2] }\n'),
    ('{\n\t"a": 1 // one\n}\n', Set(B, [2]), '{\n\t"a": 1, // one\n\t"b": [\n\t\t2\n\t]\n}\n'),
    ('{\n    "a": 1,\n}\n', Set(B, 2), '{\n    "a": 1,\n    "b": 2,\n}\n'),
    ('{\n  "a": 1, // one\n  // two\n  "b": 2\n}\n', Remove(A), '{\n  // two\n  "b": 2\n}\n'),
    ('{\n  "a": 1, // one\n  "b": 2 // two\n}\n', Remove(B), '{\n  "a": 1 // one\n}\n'),
    ('{\n  "a": [\n    // none\n  ]\n}', Append(A, (1,)), '{\n  "a": [\n    // none\n    1\n  ]\n}'),
    ('{\n  "a": [\n    1\n  ]\n}', Remove(A, (1,)), '{\n  "a": []\n}'),
    ('{"a": [1, 2, 3]}', Remove(A, (1, 3)), '{"a": [2]}'),
    ('{"a": null}', Append(A, ("${X}",)), '{"a": ["${X}"]}'),
    ('{"a": 1, "a": 2}', Set(A, 3), '{"a": 1, "a": 3}'),
    ('{"a": 1, "b": 1.50, "a": 2}', Remove(A), '{"b": 1.50}'),
    ('{"a": 1}', Set(A, True), '{"a": true}'),
    ('{"a": 1}', Set(A, "é\ud800"), '{"a": "é\\ud800"}'),
    ('{"b" : 1}', Remove(AB), '{"b" : 1}'),
]
TOML_CASES = [
    ("", Set(("a", "b", "c"), 1), "[a.b]\nc = 1\n"),
    ("[a]\nx = 1\n\n# about b\n[b]\n", Remove(A), "# about b\n[b]\n"),
    ("[a]\n  x = 1 # x\n\n# b\n[b]\n", Set(AB, 2), "[a]\n  x = 1 # x\n  b = 2\n\n# b\n[b]\n"),
    ("[a.b]\nx = 1\n[c]\n[a.b.env]\ny = 'z'\n", Remove(AB), "[c]\n\n[a]\n"),
    ("[a.x]\n\n[c]\n", Set(AB, {"y": {"z": 1}, "w": 2}), "[a.x]\n\n[a.b]\ny = { z = 1 }\nw = 2\n\n[c]\n"),
    ("a = [\n  'x', # x\n]\n", Append(A, ("y",)), "a = [\n  'x', # x\n  \"y\",\n]\n"),
    ("a = { x = 1 } # a\n", Set(AB, 2), "a = { x = 1, b = 2 } # a\n"),
    ("a.x = 1", Set(AB, 2), "a.x = 1\na.b = 2"),
    ("b = '''\n[a]\n'''\n", Set(AB, 2), "b = '''\n[a]\n'''\n\n[a]\nb = 2\n"),
    ("[[a]]\nname = 'b'\n[[a]]\nname = 'c'\n", Remove(AB), "[[a]]\nname = 'c'\n"),
]
YAML_CASES = [
    ("", Append(AB, ("x", "on")), 'a:\n  b:\n    - x\n    - "on"\n'),
    ("b:\n- 'x'\n", Append(A, ("y",)), "b:\n- 'x'\na:\n- \"y\"\n"),
    ("a:\n    - 'x' # x\n# end\n", Append(A, ("z",)), "a:\n    - 'x' # x\n    - 'z'\n# end\n"),
    ("a: 'x'   # x\nb:    ~", Set(A, "z"), "a: 'z'   # x\nb:    ~"),
    ("a: # none\nb: 1\n", Append(A, ("x",)), "a: # none\n  - x\nb: 1\n"),
    ("a: [x,  z]\n", Append(A, ("w",)), "a: [x,  z, w]\n"),
    ("a:\n  x: |\n    text\n# about b\nb: 1\n", Remove(A), "# about b\nb: 1\n"),
    ("a: # list\n  - x\nb: 1\n", Remove(A, ("x",)), "a: [] # list\nb: 1\n"),
    ("a:\n  - name: b\n  # c\n  - name: c\n", Remove(AB), "a:\n  # c\n  - name: c\n"),
    ("a:\n  - name: c\n", Set(AB, {"x": 1}), "a:\n  - name: c\n  - name: b\n    x: 1\n"),
    ("a:\n- x: 1\n  name: b\n", Remove(("a", "b", "x")), "a:\n- name: b\n"),
    ("b: &b\n  b: 1\na:\n  <<: *b\n", Set(AB, 2), "b: &b\n  b: 1\na:\n  <<: *b\n  b: 2\n"),
    ("b: &b [x]\na: *b\n", Append(A, ("z",)), "b: &b [x]\na:\n  - x\n  - z\n"),
]
CASES = [
    (suffix, *case)
    for suffix, cases in {"json": JSON_CASES, "toml": TOML_CASES, "yaml": YAML_CASES}.items()
    for case in cases
]


@pytest.mark.parametrize(("suffix", "before", "change", "after"), CASES)
def test_only_what_must_change_changes(suffix, before, change, after):
    assert edit(before, suffix, change) == after
    if "\n" in before:
        assert edit(before.replace("\n", "\r\n"), suffix, change) == after.replace("\n", "\r\n")


@pytest.mark.parametrize(
    ("bom", "encoding"),
    [
        (codecs.BOM_UTF8, "utf-8"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
        (b"", "utf-16-be"),
    ],
)
def test_the_encoding_stays(bom, encoding):
    after = edited(bom + '{"a": "é"}'.encode(encoding), Path("a.json"), [Set(B, "ü")])
    assert after == bom + '{"a": "é", "b": "ü"}'.encode(encoding)


def test_removing_and_setting_moves_a_key_to_the_end():
    assert edit('{"a": 1, "b": 2}', "json", Remove(A), Set(A, 1)) == '{"b": 2, "a": 1}'


@pytest.mark.parametrize(
    ("suffix", "text", "change", "complaint"),
    [
        ("json", '{"a": "hunter2"}', Set(AB, 1), "a is not an object"),
        ("json", '{"a": "hunter2"}', Append(A, (1,)), "a is not a list"),
        ("json", '["hunter2"]', Set(A, 1), "the top level is not an object"),
        ("toml", "b = 'hunter2'", Set(A, None), "a would not read back"),
        ("yaml", "a: &a [hunter2]\nb: *a\n", Append(A, (1,)), "b would not read back"),
    ],
)
def test_a_refusal_names_file_and_key_but_no_value(suffix, text, change, complaint):
    with pytest.raises(AuditError, match=f"config.{suffix}.*{complaint}") as caught:
        edit(text, suffix, change)
    assert "hunter2" not in caught.value.message + caught.value.hint


@pytest.mark.parametrize("suffix", ["json", "toml", "yaml"])
def test_many_changes_at_once(suffix):
    changes = [Append(A, tuple(f"t{n}" for n in range(2000))), *(Set(("b", f"s{n}"), n) for n in range(500))]
    assert edit(edit("", suffix, Append(A, ("t0",))), suffix, *changes).count("t1999") == 1


KEYS = st.sampled_from(["a", "b", "c", 'd."//'])
SCALARS = st.booleans() | st.integers(0, 2) | st.text(' ab"\\/*,]}#:\né', max_size=4)
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner), max_leaves=8)
DOCUMENTS = st.dictionaries(KEYS, VALUES)
PATHS = st.lists(KEYS, min_size=1, max_size=3).map(tuple)
ITEMS = st.lists(SCALARS, max_size=3).map(tuple)
CHANGES = st.lists(
    st.builds(Set, PATHS, VALUES) | st.builds(Append, PATHS, ITEMS) | st.builds(Remove, PATHS, st.none() | ITEMS),
    min_size=1,
    max_size=4,
)
GAPS = ["", "", " ", "\n", "\n\t", "\r\n  ", ' // note, "]\n', "/* note } */", "\n/* note\n */ "]
fuzz = settings(
    derandomize=True, database=None, deadline=None, max_examples=150, suppress_health_check=list(HealthCheck)
)


def untidy(value, random):
    def padded(text):
        return random.choice(GAPS) + text + random.choice(GAPS)

    if isinstance(value, dict):
        brackets, members = "{}", [f"{padded(json.dumps(k))}:{untidy(v, random)}" for k, v in value.items()]
    elif isinstance(value, list):
        brackets, members = "[]", [untidy(item, random) for item in value]
    else:
        return padded(json.dumps(value))
    trailing = random.choice(["", ","]) if members else ""
    return padded(brackets[0] + ",".join(members) + trailing + random.choice(GAPS) + brackets[1])


def applicable(document, changes):
    valid = []
    for change in changes:
        with suppress(WrongType):
            document = applied(document, change)
            valid.append(change)
    return valid


@fuzz
@given(DOCUMENTS, CHANGES, st.randoms(use_true_random=True))
def test_jsonc_follows_the_data_model(document, changes, random):
    changes = applicable(document, changes)
    after = edit(untidy(document, random), "json", *changes)
    assert json.dumps(jsonc.loads(after)) == json.dumps(reduce(applied, changes, document))


@fuzz
@given(DOCUMENTS, VALUES, st.randoms(use_true_random=True))
def test_adding_to_jsonc_deletes_no_comment(document, value, random):
    before = untidy(document, random)
    assert edit(before, "json", Set(("new",), value)).count("note") == before.count("note")


@fuzz
@given(DOCUMENTS, CHANGES)
def test_toml_follows_the_data_model(document, changes):
    changes = applicable(document, changes)
    after = edit(tomli_w.dumps(document), "toml", *changes)
    assert tomllib.loads(after) == reduce(applied, changes, document)


@fuzz
@given(DOCUMENTS, CHANGES, st.sampled_from([False, None]))
def test_yaml_follows_the_data_model(document, changes, flow_style):
    yaml, before = YAML(typ="safe", pure=True), StringIO()
    yaml.default_flow_style, yaml.sort_base_mapping_type_on_output = flow_style, False
    yaml.dump(document, before)
    changes = applicable(document, changes)
    after = edit(before.getvalue(), "yaml", *changes)
    assert (yaml.load(after) or {}) == reduce(applied, changes, document)


SERVER = {
    "command": "npx",
    "args": ["-y", "server", "--password", "hunter2", "--pin", 424242, "${TOKEN}"],
    "env": {"PLAIN": "hunter2", "PIN": 424242, "REF": "${env:REF}", "DEFAULT": "${X:-hunter2}"},
    "headers": {"X-Any": "Bearer ${KEY}", "name": "hunter2"},
    "url": "https://me:hunter2@example.com/mcp?k=hunter2",
    "oauth": {"scopes": ["hunter2"]},
    "apiKey": 424242,
    "unheard_of": ["hunter2"],
    "disabledTools": ["create_token"],
}


@pytest.mark.parametrize("name", ["a.json", "a.toml", "a.yaml"])
def test_a_diff_shows_names_and_no_secret(name):
    data = edited(None, Path(name), [Set(("mcpServers", "auth0"), SERVER)])
    for before, after in [(None, data), (data, None)]:
        shown = "\n".join(diff(FileEdit(Path(name), before, after)))
        assert not re.search("hunter2|424242", shown)
        for readable in ("npx", "create_token", "PLAIN", "${TOKEN}", "${env:REF}", "${KEY}", "example.com"):
            assert readable in shown


def test_a_diff_holds_only_what_changes():
    before = b'{"a": {"env": {"K": "old"}, "deny": ["x"]}} // hunter2'
    after = edited(before, Path("a.json"), [Set(("a", "env", "K"), "new"), Append(("a", "deny"), ("y",))])
    assert diff(FileEdit(Path("a.json"), before, after))[2:] == [
        "@@ a.env @@",
        '- "K": "***"',
        '+ "K": "***"',
        "@@ a.deny @@",
        '+ "y"',
    ]


def test_diff_lines_are_inert_and_short():
    lines = diff(FileEdit(Path("a.json"), None, json.dumps({"\x9b\u202e" + "k" * 999: 1}).encode()))
    assert all(line.isprintable() and len(line) <= 200 for line in lines)


def test_a_file_that_does_not_parse_is_not_shown():
    assert "hunter2" not in "".join(diff(FileEdit(Path("a.json"), b"hunter2", b"{}")))


@pytest.fixture
def config(tmp_path):
    path = tmp_path / "config.json"
    path.write_bytes(b"0")
    path.chmod(0o640)
    return path


def test_backups_are_private_and_elsewhere(config):
    folder = write([FileEdit(config, b"0", b"1")], None)
    [backup] = folder.glob("*config.json")
    assert folder.parent == files.state_dir() / "backups"
    assert (backup.read_bytes(), config.read_bytes()) == (b"0", b"1")
    assert [path.stat().st_mode & 0o777 for path in (folder, backup, config)] == [0o700, 0o600, 0o640]


def test_undo_walks_back(config, tmp_path):
    created, link = tmp_path / "new" / "deep" / "a.json", tmp_path / "link.json"
    link.symlink_to(config)
    write([FileEdit(link, b"0", b"1"), FileEdit(created, None, b"x", 0o600)], "trim")
    write([FileEdit(config, b"1", None)], "trim")
    assert reversal("trim") == [FileEdit(config, None, b"1", 0o640)] == undo("trim")
    config.chmod(0o666)
    undo("trim")
    assert (config.read_bytes(), config.stat().st_mode & 0o777, link.is_symlink()) == (b"0", 0o640, True)
    assert not (tmp_path / "new").exists()
    assert (reversal("trim"), undo("trim")) == (None, [])


@pytest.mark.parametrize("second", ["stale", "twice", "unwritable"])
def test_a_write_is_all_or_nothing(config, tmp_path, second):
    failing = {
        "stale": FileEdit(tmp_path / "gone.json", b"0", b"1"),
        "twice": FileEdit(config, b"0", b"2"),
        "unwritable": FileEdit(config / "below.json", None, b"1"),
    }[second]
    with pytest.raises(AuditError):
        write([FileEdit(config, b"0", b"1"), FileEdit(tmp_path / "new" / "a", None, b""), failing], "trim")
    assert (config.read_bytes(), (tmp_path / "new").exists(), reversal("trim")) == (b"0", False, None)


def test_undo_spares_later_edits_and_forget_moves_on(config):
    folder = write([FileEdit(config, b"0", b"1")], "trim")
    config.write_bytes(b"mine")
    with pytest.raises(AuditError) as caught:
        undo("trim")
    assert str(folder) in caught.value.hint
    forget("trim")
    assert (config.read_bytes(), reversal("trim"), folder.exists()) == (b"mine", None, True)


def test_a_changed_backup_is_not_restored(config):
    next(write([FileEdit(config, b"0", b"1")], "trim").glob("*config.json")).unlink()
    with pytest.raises(AuditError, match="missing or has changed"):
        undo("trim")


@pytest.mark.parametrize("damage", ["{", "[]", '{"version": 1, "records": [[{"path": 1}]]}', '{"version": 9}'])
def test_a_damaged_journal_is_explained(config, damage):
    write([FileEdit(config, b"0", b"1")], "trim")
    next((files.state_dir() / "journals").glob("*.json")).write_text(damage)
    with pytest.raises(AuditError, match=r"damaged|format"):
        reversal("trim")


def test_of_simultaneous_writes_one_wins_and_the_rest_are_told(config):
    with ThreadPoolExecutor(6) as pool:
        runs = [pool.submit(write, [FileEdit(config, b"0", b"run %d" % n)], "trim") for n in range(6)]
    [winner] = [n for n, run in enumerate(runs) if not isinstance(run.exception(), AuditError)]
    assert config.read_bytes() == b"run %d" % winner
