"""Colour for single lines, without the cost of importing Rich."""

import os
import sys
from functools import cache

from judge.output import VERDICT_COLOURS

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
    """On the nearest of a terminal's 216 colours, in whichever of black and white is easier to read there."""
    paper = 16 + 36 * round(red / 51) + 6 * round(green / 51) + round(blue / 51)
    ink = 16 if 299 * red + 587 * green + 114 * blue > 140_000 else 231
    return f"\x1b[1;38;5;{ink};48;5;{paper}m{text}\x1b[0m" if _coloured() else text


def in_colour_of(verdict: str, text: str) -> str:
    return styled(text, "bold", VERDICT_COLOURS[verdict])
