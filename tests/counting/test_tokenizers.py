"""Our tokenizers against the libraries' own, offline and whatever the cache holds."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from costing import plain_tools
from mcp_audit.tokens import claude, o200k
from support import needs_ctok, tool

PIECES = [
    *"aIZ1'\u2019 \n\t.,\"_-<>(){}é語😀\u0301\xa0İß",
    "The",
    "HTTP",
    "getUser",
    "it's",
    "2024",
    "\r\n",
    "  ",
    "\\n",
]
texts = st.lists(st.sampled_from(PIECES), max_size=12).map("".join) | st.text(max_size=20)


@needs_ctok
@pytest.mark.parametrize("version", ["3.0", "4.7", "4.8"])
@settings(max_examples=600)
@given(text=texts, ends=st.sampled_from([("a", "a"), ("The", "1"), ("語", "é"), ("2", "X"), ("a ", " a")]))
def test_words_and_gaps_add_up_to_the_plain_count(version, text, ends):
    import ctok

    whole = ends[0] + text + ends[1]
    frame = ctok.token_count("a", version) - 1
    assert claude.tokenizer(version).count(whole) == ctok.token_count(whole, version) - frame


@needs_ctok
@pytest.mark.parametrize("version", ["3.0", "4.7", "4.8"])
@given(first=texts, second=texts)
def test_lines_add_up_to_the_count_of_the_whole(version, first, second):
    count, lines = claude.tokenizer(version).count, [f"a{first}\n", f"a{second}\n"]
    assert sum(map(count, lines)) == count("".join(lines))


def test_o200k_has_tiktokens_own_pattern_and_vocabulary(monkeypatch):
    from tiktoken_ext import openai_public

    monkeypatch.setattr(openai_public, "load_tiktoken_bpe", lambda _, expected_hash: expected_hash)
    real = openai_public.o200k_base()
    assert (real["pat_str"], real["mergeable_ranks"]) == (o200k.PATTERN, o200k._SHA256)
    assert o200k.encoding().encode_ordinary("hello world") == [24912, 2375]


def test_a_special_token_is_counted_as_text():
    assert o200k.count("<|endoftext|>") == 7


NO_NETWORK = """
import sys
def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise SystemExit("the network was used")
sys.addaudithook(refuse)
"""


@pytest.mark.parametrize("model", ["claude-opus-5", "gpt-5.5"])
def test_figures_are_the_same_offline_with_an_empty_warm_damaged_or_unwritable_cache(box, model):
    path = box.write("s.json", [*plain_tools(3), tool("end", "<|endoftext|> é語")])
    offline = {"PYTHONPATH": str(box.write("hook/sitecustomize.py", NO_NETWORK).parent)}

    def figures():
        return box.scan(path, "--model", model, env=offline).audit

    empty = figures()
    assert figures() == empty
    (cache,) = box.home.rglob("*.counts")
    cache.write_bytes(cache.read_bytes().replace(b":1", b":9").replace(b":2", b":8"))
    assert figures() == empty
    cache.unlink()
    cache.mkdir()  # neither readable nor writable as a file, even by root
    assert figures() == empty
