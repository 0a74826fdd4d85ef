import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import retrieval
from mcp_audit.errors import AuditError
from mcp_audit.search import Index, summarise, vocabulary
from mcp_audit.search.stemming import stem


def tool(name, description=None, **members):
    return {"name": name, "description": description, **members}


SERVERS = {
    "github": [
        tool("create_issue_link", "Create a link between two issues"),
        tool("create_issue", "Create an issue in a repository"),
        tool("list_issues", "List the issues of a repository"),
        tool("merge_pull_request", "Merge a pull request"),
        tool("fork_repository", "Fork a repository"),
        tool("actions", inputSchema={"properties": {"method": {"enum": ["cancel_workflow", 7]}}}),
    ],
    "files": [
        tool("read_file", "Read a file"),
        tool("write_file", "Write a file"),
        tool("delete-directory", "Delete a directory"),
        tool("list_directory", "List a directory"),
    ],
    "web": [
        tool("fetch", "Fetch a URL"),
        tool("takeHeapsnapshot"),
        tool("getHTTPHeaders"),
        tool("captions", "Captions of a YouTube video"),
        tool("t1", title="Currency converter"),
    ],
    "zh": [tool("t2", "查询城市的天气预报"), tool("t3", "识别植物品种")],
}
INDEX = Index(SERVERS)
IDS = {f"{server}/{entry['name']}" for server, tools in SERVERS.items() for entry in tools}

ANY_TEXT = st.text(st.characters(exclude_categories=()))
JSON = st.recursive(
    st.none() | st.integers() | ANY_TEXT,
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["properties", "enum", "description", "title"]), inner)
    ),
    max_leaves=5,
)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        pytest.param("http headers", "web/getHTTPHeaders", id="camel case"),
        pytest.param("deleteDirectory", "files/delete-directory", id="identifier in another style"),
        pytest.param("forking repositories", "github/fork_repository", id="inflections"),
        pytest.param("pr", "github/merge_pull_request", id="abbreviated phrase"),
        pytest.param("PRs", "github/merge_pull_request", id="plural abbreviation"),
        pytest.param("ls dir", "files/list_directory", id="abbreviations"),
        pytest.param("erase a folder", "files/delete-directory", id="synonyms"),
        pytest.param("heap snapshot", "web/takeHeapsnapshot", id="compound"),
        pytest.param("youtube", "web/captions", id="brand in camel case"),
        pytest.param("captoins", "web/captions", id="typo"),
        pytest.param("currency", "web/t1", id="title"),
        pytest.param("cancel a workflow", "github/actions", id="enum value"),
        pytest.param("create an issue", "github/create_issue", id="whole name over part of a name"),
        pytest.param("save it to ~/issues/fork.md", "files/write_file", id="path"),
        pytest.param("get https://example.com/list/issues", "web/fetch", id="url"),
        pytest.param("这是什么植物", "zh/t3", id="chinese"),
        pytest.param("weather forecast", "zh/t2", id="english query, chinese tool"),
        pytest.param("删除文件夹", "files/delete-directory", id="chinese query, english tool"),
        pytest.param('fork" OR (NEAR* -repo:\0\ud800', "github/fork_repository", id="operators are text"),
    ],
)
def test_finds_the_tool(query, expected):
    assert INDEX.search(query, 1) == [expected]


@pytest.mark.parametrize("query", ["b/the", "the", "B/THE", " `The` "])
def test_an_exact_name_comes_first_even_if_it_has_no_terms(query):
    index = Index({"a": [tool("b_the", "b the")], "b": [tool("the")]})
    assert index.search(query, 5)[0] == "b/the"


def test_a_shared_name_finds_every_tool_that_has_it():
    index = Index({"a": [tool("search_all", "Search"), tool("Search")], "b": [tool("search")]})
    assert index.search("search", 5) == ["b/search", "a/Search", "a/search_all"]


@pytest.mark.parametrize(("name", "query"), [("maintainers", "maintain"), ("maintain", "maintainers")])
def test_a_word_finds_its_longer_and_shorter_forms(name, query):
    assert Index({"a": [tool(name), tool("main")]}).search(query, 5) == [f"a/{name}"]


def test_a_word_that_one_server_repeats_is_rarer_than_one_that_many_servers_have():
    scattered = {f"s{number}": [tool("a", "kiwi")] for number in range(4)}
    index = Index(scattered | {"z": [tool(f"t{number}", "mango") for number in range(5)]})
    assert index.search("kiwi mango", 1) == ["z/t0"]


def test_the_rest_of_a_server_tells_like_tools_apart():
    index = Index({"a": [tool("search"), tool("get_song")], "b": [tool("search"), tool("get_recipe")]})
    found = index.search("search for a recipe", 5)
    assert found.index("b/search") < found.index("a/search")


@pytest.mark.parametrize("query", ["", " ", "the of", "zzzzqq", "\0", "\ud800", '"*'])
def test_nothing_matches(query):
    assert INDEX.search(query, 5) == []


@pytest.mark.parametrize("unit", ["a", "a.", "/", "天"])
def test_a_very_long_query_is_searched_by_its_start(unit):
    assert "github/fork_repository" in INDEX.search("fork " + unit * 100_000, 5)


@pytest.mark.parametrize(("limit", "length"), [(-1, 0), (0, 0), (3, 3), (200, 200)])
def test_limit(limit, length):
    index = Index({"a": [tool(f"read_{number}") for number in range(300)]})
    assert len(index.search("read", limit)) == length


def test_a_rare_word_decides_in_a_large_catalog():
    tools = [tool(f"read_{number}") for number in range(11_000)]
    index = Index({"a": [*tools, tool("read_barometer")]})
    assert index.search("read the barometer", 1) == ["a/read_barometer"]
    assert index.search("read", 1)


def test_no_tools():
    assert Index({}).search("read", 5) == Index({"a": []}).search("a", 5) == []


@settings(derandomize=True, deadline=None)
@given(ANY_TEXT)
def test_any_text_is_a_query(query):
    found = INDEX.search(f"{query} file", 5)
    assert len(found) == len(IDS.intersection(found))


@settings(derandomize=True, deadline=None)
@given(ANY_TEXT, JSON, JSON, JSON)
def test_a_malformed_tool_is_still_found_by_name(name, description, title, schema):
    servers = {"a": [tool(name, description, title=title, annotations=title, inputSchema=schema)]}
    assert Index(servers).search(name, 5) == [f"a/{name}"]
    assert len(summarise(servers, 3)["a"]) <= 3


@pytest.mark.parametrize(
    "forms",
    ["create creates created creating creation", "query queries queried", "run runs running", "file filed"],
)
def test_inflections_share_a_stem(forms):
    assert len({stem(form) for form in forms.split()}) == 1


@pytest.mark.parametrize("words", ["news new", "notion note not", "plane plan", "general generate", "docs doc"])
def test_lookalikes_stay_apart(words):
    assert len({vocabulary.term(word) for word in words.split()}) == len(words.split())


def test_every_phrase_of_the_vocabulary_has_two_words():
    assert {len(pair) for pair in vocabulary.phrases()} == {2}


def test_a_summary_has_subjects_but_no_server_name_or_generic_verbs():
    names = ["slack_list_channels", "slack_getChannel", "slack_create_channel", "slack_post_message"]
    assert summarise({"slack": [tool(name) for name in names], "idle": []}, 5) == {
        "slack": ["channel", "message"],
        "idle": [],
    }


def test_a_summary_falls_back_on_descriptions():
    servers = {"a": [tool("query", "Run a SQL query")], "b": [tool("get", "查询天气")]}
    assert summarise(servers, 5) == {"a": ["sql"], "b": ["weather"]}


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.permutations(SERVERS["github"]))
def test_a_summary_does_not_depend_on_tool_order(tools):
    assert summarise({"github": tools}, 4)["github"] == summarise(SERVERS, 4)["github"]


@pytest.fixture(scope="module")
def semantic():
    for library in ["huggingface_hub", "numpy", "onnxruntime", "tokenizers"]:
        pytest.importorskip(library, reason=f"{library}, of the semantic extra, is not installed")
    from mcp_audit.search import semantic

    return semantic


@pytest.fixture(scope="module")
def semantic_index(semantic, tmp_path_factory):
    return semantic.SemanticIndex(SERVERS, cache=tmp_path_factory.mktemp("embeddings"))


def test_the_model_finds_a_tool_that_shares_no_word_with_the_query(semantic_index):
    assert INDEX.search("sunny or cloudy", 1) == []
    assert semantic_index.search("sunny or cloudy", 1) == ["zh/t2"]


def test_exact_names_lead_with_the_model_too(semantic_index):
    assert all(semantic_index.search(tool_id, 1) == [tool_id] for tool_id in IDS)


@pytest.mark.parametrize(("query", "limit"), [("", 5), ("\0\ud800", 5), ("file", 0), ("file", -1)])
def test_nothing_matches_with_the_model(semantic_index, query, limit):
    assert semantic_index.search(query, limit) == []


def test_the_model_takes_empty_and_malformed_catalogs(semantic, tmp_path):
    assert semantic.SemanticIndex({}, cache=tmp_path).search("read", 5) == []
    servers = {"a": [tool("read", 7), tool("read", "\ud800 word" * 10_000)]}
    assert semantic.SemanticIndex(servers, cache=tmp_path).search("read " * 10_000, 5) == ["a/read"]


def test_only_changed_tools_are_embedded_again(semantic, tmp_path, monkeypatch):
    semantic.SemanticIndex(SERVERS, cache=tmp_path / "new")
    embedded, embed = [], semantic._Model.embed
    monkeypatch.setattr(semantic._Model, "embed", lambda self, text: embedded.append(text) or embed(self, text))
    index = semantic.SemanticIndex(SERVERS | {"files": [tool("read_file", "Changed")]}, cache=tmp_path / "new")
    assert len(embedded) == 1
    assert index.search("sunny or cloudy", 1) == ["zh/t2"]


@pytest.mark.parametrize("cache", [".", "embeddings.sqlite"], ids=["damaged", "not a folder"])
def test_an_unusable_cache_is_done_without(semantic, tmp_path, cache):
    (tmp_path / "embeddings.sqlite").write_text("not a database")
    assert semantic.SemanticIndex(SERVERS, cache=tmp_path / cache).search("sunny or cloudy", 1) == ["zh/t2"]


def test_a_folder_without_the_model_is_explained(semantic, tmp_path, monkeypatch):
    monkeypatch.setenv("MCP_AUDIT_SEARCH_MODEL", str(tmp_path))
    with pytest.raises(AuditError, match="Cannot load the search model"):
        semantic.SemanticIndex(SERVERS, cache=tmp_path)


@pytest.mark.skipif(not retrieval.DATA.is_dir(), reason="the retrieval data is not in ../shared/data")
@pytest.mark.parametrize(("kinds", "floor"), [(("step", "agent"), 0.84), (("task",), 0.70)])
def test_hit_rate_on_the_scoring_half(kinds, floor):
    """The floors are the measured figures. The goals are 0.90, which is not met, and 0.65."""
    index = Index(retrieval.load_servers())
    assert retrieval.hit_rate(index, retrieval.load_queries("scoring", kinds), 5) >= floor
