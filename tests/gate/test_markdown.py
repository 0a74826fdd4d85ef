"""The pull-request comment: its order, its size, and that outside text stays text under GitHub's own parser."""

import re
from dataclasses import replace
from html.parser import HTMLParser

import cmarkgfm
import pytest
from cmarkgfm.cmark import Options
from hypothesis import example, given
from hypothesis import strategies as st

from gate.builders import GROWN, LONG, TOOLS, profiles, snapshot
from mcp_audit.clients.base import EAGER
from mcp_audit.cost import Choices
from mcp_audit.gate.limits import Limit, Limits
from mcp_audit.gating import gated
from mcp_audit.model import Listing, Server, Snapshot
from mcp_audit.render import annotations, markdown
from mcp_audit.render.markdown_syntax import code, prose, table
from mcp_audit.report import Report
from mcp_audit.settings import Profile
from support import ROOT, tool

PIECES = [
    *"|\\`*_~$<>[]()!#&:@ \n\r\t=-+.x1",
    *("\\|", "``", "```", "\n\n", "\n# ", "\n> ", "\n---\n", "**", "~~", "&lt;", "&#64;a", "[^1]", "- [ ] ", "\u202e"),
    *("<img src=x>", "</details>", "</sub>", "<!--", "-->", "<a href='https://a.example'>", "<https://a.example>"),
    *("[a](https://a.example)", "![a](b)", "https://a.example", "www.a.example", "ftp://a.example", "a@b.example"),
    *("mailto:a@b.example", "@octocat", "@org/team", "#12", "a/b#12", "GH-12", ":+1:", ":tada:", "$x$"),
    *("\n::error::x", "##[error]x", "%0A::stop-commands::x", markdown.QUIET_MARKER),
]
hostile = st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join)
# What GitHub acts on in the rendered text, outside code.
LIVE = re.compile(r"@\w|#\d|GH-\d|:[\w+-]+:|\$\w")


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text, self.outside_code, self._in_code = [], "", "", False
        self.feed(cmarkgfm.github_flavored_markdown_to_html(text, Options.CMARK_OPT_UNSAFE))

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self._in_code = tag == "code"

    def handle_endtag(self, tag):
        self.tags.append(f"/{tag}")
        self._in_code = False

    def handle_comment(self, data):
        self.tags.append("comment")

    def handle_data(self, data):
        self.text += data
        self.outside_code += " " if self._in_code else data


def report_with(text):
    """The text is in a server, a tool, a lost description, an error, the profile and the baseline's name."""
    name = f"s{text}"

    def server(*tools):
        return Server(name, "stdio", listing=Listing((tools,)))

    old = Snapshot("api", (server(tool("kept")),))
    dead = Server(f"d{text}", "stdio", "failed", error=text)
    new = Snapshot("api", (server(tool("kept", "." * 2048 + f"x{text}"), tool(f"t {text}")), dead))
    limits = Limits(max_server=Limit.parse(1, ""), fail_on=("description-at-risk",))
    profile = Profile(ROOT, name=f"{text}p", limits=limits)
    with_baseline = gated(new, old, text, profile, Choices("gpt-5", EAGER))
    return Report([with_baseline, replace(with_baseline, comparison=None)], "check")


@given(hostile)
@example("".join(PIECES[:30]))
def test_outside_text_never_changes_the_page(text):
    def shape(page):
        # Names may earn findings of their own, which are items and sections with nothing else in them.
        return [tag for tag in page.tags if tag.strip("/") not in ("li", "strong", "code")]

    report = report_with(text)
    rendered = markdown.render(report)
    page = Page(rendered)
    assert shape(page) == shape(Page(markdown.render(report_with("plain"))))
    assert not LIVE.search(page.outside_code)
    assert not re.search(r"(?m)^\s*::|##\[", rendered)
    for line in annotations.render(report, ROOT):
        assert re.fullmatch(r"::(error|warning) title=[^:,\r\n]*::[^\r\n]*", line)
        assert not re.search(r"%(?!25|2C|3A)|##\[", line)


@given(hostile.filter(lambda text: text.strip() and "\u202e" not in text and "##[" not in text))
def test_a_cell_shows_its_text_as_it_was(text):
    page = Page(table({"A": "l", "B": "l"}, [text], lambda each: (code(each), prose(each)), 1))
    cells = page.text.replace("\u2060", "").strip().split("\n")[-2:]
    assert page.tags[-9:-3] == ["td", "code", "/code", "/td", "td", "/td"]
    assert cells[1] == " ".join(text.split())
    assert cells[0] == cells[1] or len(cells[1]) > 120


def test_the_verdict_and_change_lead_and_unchanged_rows_are_counted(box):
    box.write("old.json", snapshot("claude-code", a=[*TOOLS, tool("gone")], quiet=TOOLS))
    box.write("new.json", snapshot("claude-code", a=[*GROWN, LONG], quiet=TOOLS))
    text = Page(box.run("check", "new.json", "--baseline=old.json", "--max-increase=5%", "-f", "markdown").out).text
    order = ["Failed", "→", "max-increase", "Before", "1 tool added", "1 tool removed", "1 tool grown", "description +"]
    order += ["description-truncated", "Unchanged: 1 server and 3 tools", "Compared with old.json"]
    places = [text.index(each) for each in order]
    assert places == sorted(places)
    assert "quiet" not in text
    assert "a/read" not in text


@pytest.mark.parametrize("command", ["scan new.json", "diff old.json new.json", "check"])
def test_5000_tools_with_long_names_fit_in_a_comment(box, command):
    def servers(mark, description):
        def tools(at):
            return [
                tool(f"{number}{mark * (number % 2)}" + "|`<😀@" * 30, description) for number in range(at, at + 50)
            ]

        return snapshot("api", **{f"{at}" + "|*" * 80: tools(at) for at in range(0, 5000, 50)})

    box.write("old.json", servers("old", "Short."))
    box.write("new.json", servers("new", "A little longer."))
    profiles(box, 'sources = "new.json"\nmax-tool = 1\nfail-on = "warning"', one={"baseline": "old.json"})
    out = box.run(*command.split(), "--format=markdown", "--model=gpt-5").out
    tags = Page(out).tags
    assert 2_000 < len(out.encode()) <= 60_000
    assert tags.count("details") == tags.count("/details") > 0
    assert re.search(r"and [\d,]+ more", out)
