"""Short pieces of a run's data for a person to read."""

import re
from io import BytesIO
from itertools import islice
from pathlib import Path

from judged.judging.results import Detail
from judged.sandbox import Content

EXCERPT_BYTES = 1024
_LINES_BEFORE = 3
_FIRST_SCREEN_LINES = 10


def excerpt(data: bytes, size: int = EXCERPT_BYTES) -> str:
    text = data[:size].decode(errors="replace")
    return text + "…" if len(data) > size else text


def both_ends(data: bytes, size: int = 2 * EXCERPT_BYTES) -> str:
    """For stderr, where a crash report comes last."""
    if len(data) > size:
        data = data[: size // 2] + "\n…\n".encode() + data[-size // 2 :]
    return data.decode(errors="replace")


def detail(given: Content, answer: Content, output: bytes, stderr: bytes, message: str = "") -> Detail:
    """The answer and the output start just above the line that `message` names, if that is far down."""
    named = re.match(r"line (\d{1,9})\b", message)
    line = int(named[1]) if named else 0
    skip = line - 1 - _LINES_BEFORE if line > _FIRST_SCREEN_LINES else 0
    return Detail(
        input=_after(given, 0),
        expected=_after(answer, skip),
        output=_after(output, skip),
        stderr=both_ends(stderr),
    )


def _after(content: Content, lines: int) -> str:
    with content.open("rb") if isinstance(content, Path) else BytesIO(content) as file:
        next(islice(file, lines, lines), None)
        text = excerpt(file.read(EXCERPT_BYTES + 1))
    return f"… from line {lines + 1}\n{text}" if lines else text
