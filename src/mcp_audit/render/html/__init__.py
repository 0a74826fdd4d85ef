"""`--format html`: one page that needs nothing else."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import jinja2

from mcp_audit.render import phrases
from mcp_audit.render.html.treemap import Box, layout
from mcp_audit.report import Audit, Report, ServerRow
from mcp_audit.text import inert, percent

_MAP = Box(0, 0, 1100, 460)
_LABEL_PIXELS = 46


@dataclass(frozen=True)
class _Tile:
    name: str
    fields: dict[str, int]
    style: str
    has_label: bool

    @property
    def tokens(self) -> int:
        return sum(self.fields.values())


def render(report: Report) -> str:
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    templates = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    templates.filters |= {"inert": inert, "lines": _inert_lines, "number": "{:,}".format, "percent": percent}
    return templates.get_template("page.html").render(report=report, phrases=phrases, treemap=_treemap) + "\n"


def _inert_lines(text: str) -> str:
    return "\n".join(inert(line.expandtabs(4)) for line in text.replace("\r\n", "\n").split("\n"))


def _treemap(audit: Audit) -> Iterator[tuple[ServerRow, str, bool, list[_Tile]]]:
    rows = [row for row in audit.rows() if row.eager > 0]
    for row, box in zip(rows, layout([row.eager for row in rows], _MAP.width, _MAP.height), strict=True):
        yield row, box.style(_MAP), box.height >= _LABEL_PIXELS, _tiles(audit, row, box)


def _tiles(audit: Audit, row: ServerRow, parent: Box) -> list[_Tile]:
    parts = [(tool.name, audit.meter.fields(tool)._asdict()) for tool in row.tools if tool.is_sent]
    parts += [("instructions", {"instructions": row.instructions})]
    parts = sorted((part for part in parts if sum(part[1].values()) > 0), key=lambda part: -sum(part[1].values()))
    boxes = layout([sum(fields.values()) for _, fields in parts], parent.width, parent.height)
    return [
        _Tile(name, fields, box.style(parent), min(box.width, box.height) >= _LABEL_PIXELS)
        for (name, fields), box in zip(parts, boxes, strict=True)
    ]
