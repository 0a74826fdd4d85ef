"""Any input is read, or refused with an AuditError."""

import json
import random
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcp_audit import jsonc, snapshot
from mcp_audit.config.dialects import DIALECTS
from mcp_audit.config.loading import read_config
from mcp_audit.config.syntax import parse
from mcp_audit.cost import Choices
from mcp_audit.errors import AuditError
from mcp_audit.measure import unmeasured
from mcp_audit.report import audit
from mcp_audit.rules import Depth
from mcp_audit.sources import read_source
from tests.config.reading import machine_of, nested

TRICKY = st.text('/*,]}"\\\n a', max_size=8)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | TRICKY,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TRICKY, inner, max_size=3),
    max_leaves=8,
)
ENTRY_KEYS = (
    "command cmd args env envs environment env_vars env_keys envFile cwd url httpUrl uri type transport headers path"
    " env_http_headers bearer_token_env_var requestOptions oauth scopes headersHelper name tools includeTools"
    " enabled_tools disabledTools autoApprove disabled enabled alwaysLoad omit_tools_from startup_timeout_sec"
)
SETTING_KEYS = (
    "model profile profiles mcp allowed excluded tools permission permissions deny agent inputs id projects env"
)
TEXTS = ["", " ", "x", "x 'y", "stdio", "http", "*", "\0", "\ud800", "http://[", "~x", "a" * 5000]
VARIABLES = ["${A}", "${env:}", "${input:\0}", "{file:\0}", "{file:.}", "${{ secrets.A }}", "${user_config.}", "$A/${"]


def junk(chance, keys, depth=2):
    kind = chance.randrange(4 if depth else 2)
    if kind < 2:
        return chance.choice(TEXTS + VARIABLES if kind else [None, True, False, 0, -1, 1.5, 10**400])
    if kind == 2:
        return [junk(chance, keys, depth - 1) for _ in range(chance.randrange(3))]
    return {key: junk(chance, keys, depth - 1) for key in chance.sample(keys, 3)}


@given(VALUES, st.sampled_from(["\n", "\r\n", "\r"]))
def test_comments_and_trailing_commas_never_change_a_value(value, newline):
    lines = json.dumps(value, indent=0).split("\n")
    closes = [following.startswith(("]", "}")) for following in [*lines[1:], ""]]
    commented = (f'{line}{"," * last} /* " // */ // /* "' for line, last in zip(lines, closes, strict=True))
    assert jsonc.loads(newline.join(commented)) == value


@pytest.mark.parametrize("suffix", ["json", "toml", "yaml"])
def test_any_text_is_parsed_or_refused(suffix):
    chance = random.Random(suffix)
    pieces = [*"{}[],:=\"'\\\n\t #-?|>.a1", "/*", "*/", "//", ": ", "&a ", "*a", "<<: ", "!!set ", "!!int ", "!!omap "]
    pieces += ["%YAML 1.3\n---\n", "2027-13-45", "0x", "!!binary ", "!!timestamp ", "\\U99999999", "!!float "]
    for _ in range(1500):
        with suppress(AuditError):
            parse("".join(chance.choices(pieces, k=chance.randrange(9))), Path(f"a.{suffix}"))


@pytest.mark.parametrize("client", DIALECTS)
def test_an_entry_of_any_shape_is_usable_or_says_why_not(box, client):
    chance, dialect, path = random.Random(client), DIALECTS[client], box.project / "config.json"
    keys, outer = ENTRY_KEYS.split(), SETTING_KEYS.split()
    for _ in range(150):
        entry = {chance.choice(["command", "url"]): chance.choice(TEXTS + VARIABLES)}
        entry |= {key: junk(chance, keys) for key in chance.sample(keys, 3)}
        document = {key: junk(chance, outer) for key in chance.sample(outer, 4)} | nested(dialect.maps[0], {"s": entry})
        data = json.dumps(document).encode()
        machine = machine_of(box, drafts={path: data, box.home / ".claude/settings.json": data})
        source = read_config(path, dialect, None, machine)
        for spec in source.specs:
            assert spec.target or spec.server.error or spec.server.status == "disabled"


def mutated(value, chance):
    """With one value, at any depth, replaced."""
    if not (value and isinstance(value, dict | list)) or chance.random() < 0.1:
        return junk(chance, ["name", "status", "keep", "pages", "type"])
    at = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    copy = value.copy()
    copy[at] = mutated(value[at], chance)
    return copy


def test_a_damaged_snapshot_is_priced_or_refused(box):
    chance, path = random.Random(1), box.project / "saved.json"
    document = json.loads((Path(__file__).with_name("released") / "snapshot-1.json").read_text())
    for _ in range(400):
        data = json.dumps(document | {"clients": mutated(document["clients"], chance)}).encode()
        with suppress(AuditError):
            saved = unmeasured(read_source(path, machine_of(box, drafts={path: data})))
            for each in saved:
                audit(each, Choices(None, None, None, None), Depth.FAULTS, ())
            snapshot.save(saved, path)
