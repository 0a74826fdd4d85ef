"""The tables of docs/clients.md are made from the code's own. UPDATE_DOCS=1 rewrites them."""

import os

from mcp_audit.clients import CLIENTS
from mcp_audit.clients.base import Setup
from mcp_audit.config.dialects import DIALECTS
from mcp_audit.model import ClientSettings
from mcp_audit.tokens.models import find_model
from support import ROOT

PAGE = ROOT / "docs" / "clients.md"
START, END = "<!-- clients:start -->\n", "<!-- clients:end -->"


def table(heads, rows):
    return "".join(f"| {' | '.join(cells)} |\n" for cells in (heads, ["---"] * len(heads), *rows))


def code(names, separator="<br>"):
    return separator.join(f"`{name}`" for name in names)


def behaviour(client):
    setup = Setup(find_model(client.default_model), ClientSettings())
    few, many = (client.loading(setup, count).mode for count in (1, 1000))
    return [
        f"`{client.id}`",
        client.title,
        f"{client.evidence} {client.version or ''}".strip(),
        str(few) if few == many else f"{few}; {many} with many tools",
        f"`{client.name_pattern}`",
        client.unseen or "",
    ]


def places(dialect):
    return [f"`{dialect.client}`", code((*dialect.user, *dialect.system)), code(dialect.project)]


def switches(dialect):
    off = [f"{key}: {str(value).lower()}" for key, value in dialect.off]
    return [f"`{dialect.client}`", *(code(keys, ", ") for keys in (off, dialect.include, dialect.exclude))]


def tables():
    about = ["`--client`", "Client", "Evidence", "Default loading", "Tool name", "What no file shows"]
    dialects = [DIALECTS[client] for client in CLIENTS]
    return "\n".join(
        [
            table(about, map(behaviour, CLIENTS.values())),
            "## Files\n",
            table(["Client", "User and system", "Project"], [places(each) for each in dialects if each.user]),
            "## Switches and filters in an entry\n",
            table(
                ["Client", "Off", "Only these tools", "Not these"],
                [row for row in map(switches, dialects) if any(row[1:])],
            ),
        ]
    )


def test_the_page_agrees_with_the_code():
    page = PAGE.read_text(encoding="utf-8")
    current = page.partition(START)[0] + START + tables() + END + page.partition(END)[2]
    if os.environ.get("UPDATE_DOCS") == "1":
        PAGE.write_text(current, encoding="utf-8", newline="\n")
    else:
        assert page == current, "run this test with UPDATE_DOCS=1"
