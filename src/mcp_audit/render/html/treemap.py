"""Squarified treemap layout."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    def style(self, parent: "Box") -> str:
        """Its place within a parent of that size, as CSS."""
        across, down = 100 / parent.width, 100 / parent.height
        return (
            f"left:{self.x * across:.3f}%;top:{self.y * down:.3f}%;"
            f"width:{self.width * across:.3f}%;height:{self.height * down:.3f}%"
        )


def layout(sizes: Sequence[int], width: float, height: float) -> Iterator[Box]:
    """A box for each size, which must be positive and in falling order."""
    scale = width * height / (sum(sizes) or 1)
    areas, free, start = [size * scale for size in sizes], Box(0, 0, width, height), 0
    while start < len(areas):
        side = max(min(free.width, free.height), 1e-9)
        end = _end_of_row(areas, start, side)
        depth, offset, is_column = sum(areas[start:end]) / side, 0.0, free.width >= free.height
        for area in areas[start:end]:
            length = area / depth
            yield (
                Box(free.x, free.y + offset, depth, length)
                if is_column
                else Box(free.x + offset, free.y, length, depth)
            )
            offset += length
        x, y = (depth, 0.0) if is_column else (0.0, depth)
        free, start = Box(free.x + x, free.y + y, free.width - x, free.height - y), end


def _end_of_row(areas: Sequence[float], start: int, side: float) -> int:
    """A row grows for as long as that makes its least square box squarer."""
    total, best = 0.0, float("inf")
    for end in range(start, len(areas)):
        total += areas[end]
        worst = max(side**2 * areas[start] / total**2, total**2 / (side**2 * areas[end]))
        if worst > best:
            return end
        best = worst
    return len(areas)
