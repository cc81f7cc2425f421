"""Tables and times. Every command draws its tables here, without the cost of importing Rich's."""

import re
import time
from collections.abc import Container, Iterable, Sequence

from judge.output import plain
from judge.views.style import styled

_COLOUR = re.compile(r"\x1b\[[\d;]*m")


def text(value: object) -> str:
    """Other people's text, fit for one cell."""
    return plain(" ".join(str(value).split()))


def table(
    headings: Sequence[str], rows: Iterable[Sequence[object]], right: Container[int] = (), gap: int = 2
) -> str:
    """Cells are printed as they are, so other people's text goes through `text` first.

    `right` has the numbers of the columns that are aligned to the right.
    """
    lines = [[styled(heading, "bold") for heading in headings]]
    lines += [["" if cell is None else str(cell) for cell in row] for row in rows]
    columns = [_padded(column, number in right) for number, column in enumerate(zip(*lines, strict=True))]
    return "\n".join((" " * gap).join(line).rstrip() for line in zip(*columns, strict=True))


def _padded(column: Sequence[str], right: bool) -> list[str]:
    widths = {cell: width(cell) for cell in set(column)}
    widest = max(widths.values())
    padded = {
        cell: " " * (widest - w) + cell if right else cell + " " * (widest - w) for cell, w in widths.items()
    }
    return [padded[cell] for cell in column]


def width(cell: str) -> int:
    """In a terminal's columns, of which a colour or an accent takes none and an ideograph two."""
    bare = _COLOUR.sub("", cell)
    if bare.isascii():
        return len(bare)
    from rich.cells import cell_len

    return cell_len(bare)


def shortened(cell: str, most: int) -> str:
    if width(cell) <= most:
        return cell
    from rich.cells import set_cell_size

    return set_cell_size(cell, most - 1) + "…"


def moment(ms: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(ms / 1000))


def span(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    for unit, size in ("days", 86_400), ("h", 3600), ("min", 60):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.1f} s" if seconds >= 1 else f"{seconds * 1000:.0f} ms"
