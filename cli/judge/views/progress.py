"""Rows that scroll past, above a progress bar that stays on the last line of a terminal."""

import shutil
import sys
from typing import Self

from judge.views.style import on_terminal, styled

_BAR_CELLS = 30
_ERASE_LINE = "\r\x1b[K"


class Progress:
    """Off a terminal it prints the rows alone."""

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

    def row(self, text: str, done: int = 0, total: int = 0) -> None:
        """Print a line for good. With a `total`, move the bar to `done`."""
        if total and on_terminal():
            count = f" {done}/{total}"
            cells = max(0, min(_BAR_CELLS, self._columns - len(count) - 3))
            full = cells * done // total
            self._status = f"  {styled('━' * full, 'cyan')}{styled('─' * (cells - full), 'dim')}{count}"
        self._draw(text + "\n")

    def _draw(self, rows: str) -> None:
        sys.stdout.write(_ERASE_LINE + rows + self._status if on_terminal() else rows)
        sys.stdout.flush()
