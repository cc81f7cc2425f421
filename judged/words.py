"""How results are spelled, in a terminal and on a page alike."""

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


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
