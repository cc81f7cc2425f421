"""What commands print through: safe text, colour, tables, progress and JSON."""

import os
import re
import shutil
import sys
import time
from collections.abc import Container, Iterable, Sequence
from functools import cache
from itertools import zip_longest
from typing import Self

VERDICT_COLOURS = {
    "AC": "green",
    "WA": "red",
    "TLE": "yellow",
    "MLE": "yellow",
    "OLE": "yellow",
    "RE": "magenta",
    "CE": "cyan",
    "IE": "blue",
}

_CONTROLS = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
_CODES = {
    "bold": 1,
    "dim": 2,
    "reverse": 7,
    "red": 31,
    "green": 32,
    "yellow": 33,
    "blue": 34,
    "magenta": 35,
    "cyan": 36,
}
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_BAR_CELLS = 30
_ERASE_LINE = "\r\x1b[K"


def plain(text: str) -> str:
    """Other people's text with its control characters spelled out, so that it cannot drive the terminal."""
    return text if text.isprintable() else re.sub(_CONTROLS, lambda match: ascii(match[0])[1:-1], text)


def exit_status(verdict: str | None) -> int:
    return 0 if verdict == "AC" else 3 if verdict == "IE" else 1


def print_json(document: object) -> None:
    import msgspec

    sys.stdout.buffer.write(msgspec.json.encode(document) + b"\n")
    sys.stdout.flush()


@cache
def on_terminal() -> bool:
    return sys.stdout.isatty() and os.environ.get("TERM") != "dumb"


@cache
def _coloured() -> bool:
    return on_terminal() and not os.environ.get("NO_COLOR")


def styled(text: str, *styles: str) -> str:
    if not _coloured():
        return text
    return f"\x1b[{';'.join(str(_CODES[style]) for style in styles)}m{text}\x1b[0m"


def on_colour(text: str, red: int, green: int, blue: int) -> str:
    """The text in black or white, whichever is easier to read, on the nearest of a terminal's colours."""
    paper = 16 + 36 * round(red / 51) + 6 * round(green / 51) + round(blue / 51)
    ink = 16 if 299 * red + 587 * green + 114 * blue > 140_000 else 231
    return f"\x1b[1;38;5;{ink};48;5;{paper}m{text}\x1b[0m" if _coloured() else text


def in_colour_of(verdict: str, text: str) -> str:
    return styled(text, "bold", VERDICT_COLOURS[verdict])


def text(value: object) -> str:
    """Other people's text, fit for one cell."""
    return plain(" ".join(str(value).split()))


def table(
    headings: Sequence[str], rows: Iterable[Sequence[object]], right: Container[int] = (), gap: int = 2
) -> str:
    """Rows under their headings. Cells are printed as they are, so other people's text needs `text`.

    `right` has the numbers of the columns that are aligned to the right.
    """
    lines = [[styled(heading, "bold") for heading in headings]]
    lines += [["" if cell is None else str(cell) for cell in row] for row in rows]
    columns = [_padded(column, number in right) for number, column in enumerate(zip(*lines, strict=True))]
    return "\n".join((" " * gap).join(line).rstrip() for line in zip(*columns, strict=True))


def panes(texts: dict[str, list[str]]) -> str:
    """Lines of plain text side by side in boxes, each under its heading and folded to fit the terminal."""
    from rich.cells import chop_cells

    most = max(12, (shutil.get_terminal_size().columns - 1) // len(texts) - 3)
    folded = [
        [part for line in lines for part in chop_cells(line.expandtabs(), most) or [""]]
        or [styled("(nothing)", "dim")]
        for lines in texts.values()
    ]
    rows = [[styled(heading, "bold") for heading in texts], *zip_longest(*folded, fillvalue="")]
    columns = [_padded(column, right=False) for column in zip(*rows, strict=True)]
    bar = styled("│", "dim")
    head, *body = (f"{bar} {f' {bar} '.join(row)} {bar}" for row in zip(*columns, strict=True))
    top, middle, bottom = (
        styled(left + cross.join("─" * (width(column[0]) + 2) for column in columns) + right, "dim")
        for left, cross, right in map(list, ("╭┬╮", "├┼┤", "╰┴╯"))
    )
    return "\n".join([top, head, middle, *body, bottom])


def _padded(column: Sequence[str], right: bool) -> list[str]:
    widths = {cell: width(cell) for cell in set(column)}
    widest = max(widths.values())
    padded = {
        cell: " " * (widest - w) + cell if right else cell + " " * (widest - w) for cell, w in widths.items()
    }
    return [padded[cell] for cell in column]


def width(cell: str) -> int:
    """How many of a terminal's columns it takes: a colour or an accent none, an ideograph two."""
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


class Progress:
    """Rows that scroll past, above a status line or a bar. Off a terminal it prints the rows alone."""

    def __init__(self) -> None:
        self._status = ""
        self._columns = shutil.get_terminal_size().columns

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.say("")

    def say(self, status: str) -> None:
        """Put a few words, such as "Compiling…", in place of the bar."""
        self._status = styled(status[: self._columns - 1], "dim") if status else ""
        self._draw("")

    def count(self, doing: str, done: int = 0, total: int = 0) -> None:
        """Show what is being done and, with a `total`, a bar for it."""
        return self.row(None, done, total, doing) if total else self.say(f"{doing}…")

    def row(self, text: str | None, done: int = 0, total: int = 0, doing: str = "") -> None:
        """Print a line for good. With a `total`, move the bar to `done`."""
        if total and on_terminal():
            count = f" {done}/{total} {doing}".rstrip()
            cells = max(0, min(_BAR_CELLS, self._columns - len(count) - 3))
            full = cells * done // total
            self._status = f"  {styled('━' * full, 'cyan')}{styled('─' * (cells - full), 'dim')}{count}"
        self._draw("" if text is None else text + "\n")

    def _draw(self, rows: str) -> None:
        sys.stdout.write(_ERASE_LINE + rows + self._status if on_terminal() else rows)
        sys.stdout.flush()
