"""Plain tables and times for the daemon's commands, without the cost of importing Rich."""

import re
import time
from collections.abc import Iterable, Sequence

from judge.output import plain
from judge.views.style import styled

_COLOUR = re.compile(r"\x1b\[[\d;]*m")


def text(value: object) -> str:
    """Other people's text, fit for one cell."""
    return plain(" ".join(str(value).split()))


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Cells are printed as they are, so other people's text goes through `text` first."""
    lines = [[styled(heading, "bold") for heading in headings]]
    lines += [["" if cell is None else str(cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    padded = (
        (cell + " " * (width - _width(cell)) for cell, width in zip(line, widths, strict=True))
        for line in lines
    )
    return "\n".join("  ".join(line).rstrip() for line in padded)


def moment(ms: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(ms / 1000))


def span(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    for unit, size in ("days", 86_400), ("h", 3600), ("min", 60):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.1f} s" if seconds >= 1 else f"{seconds * 1000:.0f} ms"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _width(cell: str) -> int:
    return len(_COLOUR.sub("", cell))
