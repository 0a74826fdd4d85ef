"""Lines and tables for a terminal. Every string is shown as text, never read as markup."""

import re
from collections.abc import Iterable, Sequence
from io import StringIO
from typing import TextIO

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from mcp_audit.text import inert

Span = str | tuple[str, str]  # text, or text and its style
_GAP = 2
_NARROWEST = 8
_WIDEST = 120


def styled(*spans: Span) -> Text:
    return Text.assemble(*(inert(span) if isinstance(span, str) else (inert(span[0]), span[1]) for span in spans))


class Screen:
    def __init__(self, stream: TextIO | None) -> None:
        """Width and colour follow the stream; without one, the text is for a file."""
        self._console = Console(file=stream or StringIO(), force_terminal=None if stream else False, highlight=False)
        self.width = min(self._console.width, _WIDEST)
        self._lines: list[Text] = []

    def blank(self) -> None:
        if self._lines and self._lines[-1].plain:
            self._lines.append(Text())

    def heading(self, *spans: Span) -> None:
        self.blank()
        self.say(*((span, "bold") if isinstance(span, str) else span for span in spans))

    def say(self, *spans: Span, indent: int = 0, hang: int = 0) -> None:
        text = styled(*spans)
        fits = text.cell_len <= self.width - indent
        for at, line in enumerate([text] if fits else self._wrap(text, self.width - indent - hang)):
            self._lines.append(Text(" " * (indent + (hang if at else 0))) + line)

    def block(self, text: str, style: str = "") -> None:
        for line in text.splitlines():
            self.say((line.expandtabs(4), style), indent=2)

    def table(self, header: Sequence[str], alignment: str, rows: Iterable[Sequence[Span]]) -> None:
        """`alignment` has a letter per column: l wraps when room is short, n is left and never wraps, r is right."""
        cells = [
            [styled((name, "bold")) for name in header],
            *([styled(cell) for cell in row] for row in rows),
        ]
        widths = [max(cell_len(row[column].plain) for row in cells) for column in range(len(header))]
        flexible = [column for column, side in enumerate(alignment) if side == "l"]
        while (excess := sum(widths) + _GAP * (len(widths) - 1) - self.width) > 0:
            widest = max(flexible, key=widths.__getitem__)
            if widths[widest] <= _NARROWEST:
                break
            widths[widest] -= min(max(excess // 2, 1), widths[widest] - _NARROWEST)
        self.blank()
        for row in cells:
            self._row(row, widths, alignment)

    def _row(self, row: list[Text], widths: list[int], alignment: str) -> None:
        # A long name gets a line of its own, so that it can be read and copied whole.
        if widths[0] < row[0].cell_len <= self.width:
            self._lines.append(row[0])
            row = [Text(), *row[1:]]
        columns = [
            [cell] if cell.cell_len <= width else self._wrap(cell, width)
            for cell, width in zip(row, widths, strict=True)
        ]
        for at in range(max(map(len, columns))):
            line = Text()
            for column, width, side in zip(columns, widths, alignment, strict=True):
                cell = column[at] if at < len(column) else Text()
                padding = " " * (width - cell.cell_len)
                line.append(padding if side == "r" else "").append_text(cell).append(
                    ("" if side == "r" else padding) + " " * _GAP
                )
            self._lines.append(line)

    def _wrap(self, text: Text, width: int) -> list[Text]:
        lines = list(text.wrap(self._console, max(width, _NARROWEST), overflow="fold"))
        for line in lines:
            line.rstrip()
        return lines

    def text(self) -> str:
        for line in self._lines:
            line.rstrip()
        # GitHub Actions runs a log line that starts with two colons.
        lines = [Text("\u200b") + line if re.match(r"\s*::", line.plain) else line for line in self._lines]
        if not self._console.is_terminal:
            return "".join(f"{line.plain}\n" for line in lines)
        with self._console.capture() as capture:
            for line in lines:
                self._console.print(line, soft_wrap=True)
        return capture.get()
