"""How results are spelled, in a terminal and on a page alike."""

from collections.abc import Sequence
from typing import Literal

Feedback = Literal["verdict", "progress", "hints", "full"]

VERDICT_NAMES = {
    "AC": "Accepted",
    "WA": "Wrong Answer",
    "TLE": "Time Limit Exceeded",
    "MLE": "Memory Limit Exceeded",
    "OLE": "Output Limit Exceeded",
    "RE": "Runtime Error",
    "CE": "Compile Error",
    "IE": "Internal Error",
}


def duration(ms: int) -> str:
    return f"{ms} ms" if ms < 1000 else f"{ms / 1000:.2f} s"


def size(kb: int) -> str:
    return f"{kb / 1024:.1f} MiB"


def points(score: float) -> str:
    return f"{score:.6f}".rstrip("0").rstrip(".")


def percent(share: str) -> str:
    """An exact share, such as `4/5`."""
    above, _, below = share.partition("/")
    return f"{points(round(int(above) * 100 / int(below or 1), 2))}%"


def some_of(names: Sequence[str], most: int = 12) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most} more" * (len(names) > most)


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
