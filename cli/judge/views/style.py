"""Colour for single lines, without the cost of importing Rich."""

import os
import sys
from functools import cache

from judge.output import VERDICT_COLOURS

_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "blue": 34, "magenta": 35, "cyan": 36}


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


def in_colour_of(verdict: str, text: str) -> str:
    return styled(text, "bold", VERDICT_COLOURS[verdict])
