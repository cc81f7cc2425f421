"""Short pieces of a run's data for a person to read, and the place where a wrong output first differs."""

from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from judged.judging import tokens
from judged.judging.results import Detail, Difference, Remark, TextPlace
from judged.sandbox import Content

EXCERPT_BYTES = 1024
_LINES_AROUND = 3
_FIRST_SCREEN_LINES = 10
_CONTEXT_BYTES = 300  # on each side of a difference
_TOKEN_BYTES = 200
_REMARKS = 20  # at each end of a dialogue
_REMARK_BYTES = 200


def excerpt(data: bytes, size: int = EXCERPT_BYTES) -> str:
    """The start of some bytes, as text."""
    text = data[:size].decode(errors="replace")
    return text + "…" if len(data) > size else text


def both_ends(data: bytes, size: int = 2 * EXCERPT_BYTES) -> str:
    """The start and the end, as text. It is for stderr, where a crash report comes last."""
    if len(data) > size:
        data = data[: size // 2] + "\n…\n".encode() + data[-size // 2 :]
    return data.decode(errors="replace")


def detail(
    given: Content, answer: Content, output: bytes, stderr: bytes, flags: Sequence[tuple[str, ...]] = ()
) -> Detail:
    """Excerpts of one run. With `flags`, the answer and the output are shown where they first differ.

    They are compared under each set of the default checker's flags in turn, until one shows a difference.
    """
    places = (tokens.locate(output, answer, each) for each in flags if isinstance(answer, Path))
    if (place := next(filter(None, places), None)) and isinstance(answer, Path):
        expected = answer.read_bytes()
        return Detail(
            input=_start(given),
            expected=_around(expected, place[1]),
            output=_around(output, place[0]),
            stderr=both_ends(stderr),
            difference=Difference(expected=_place(expected, place[1]), output=_place(output, place[0])),
        )
    return Detail(
        input=_start(given), expected=_start(answer), output=_start(output), stderr=both_ends(stderr)
    )


def remarks(dialogue: Sequence[tuple[bool, bytes]], whole: bool) -> tuple[Remark, ...]:
    """Both ends of a dialogue, whose pieces each say whether they are the program's."""
    turns = _turns(dialogue)
    shown = [
        Remark("program" if by_program else "interactor", both_ends(text, _REMARK_BYTES))
        for by_program, text in (
            turns if len(turns) <= 2 * _REMARKS else turns[:_REMARKS] + turns[-_REMARKS:]
        )
    ]
    if left_out := len(turns) - len(shown):
        shown.insert(_REMARKS, Remark("gap", f"{left_out:,} more"))
    return tuple(shown) if whole else (*shown, Remark("gap", "the recording stopped here"))


def transcript(dialogue: Sequence[tuple[bool, bytes]]) -> bytes:
    """A dialogue as an `.interaction` file: the interactor's lines start with <, the program's with >."""
    lines = ((by_program, line) for by_program, text in _turns(dialogue) for line in text.splitlines())
    return b"".join(b"%b%b\n" % (b">" if by_program else b"<", line) for by_program, line in lines)


def _turns(dialogue: Sequence[tuple[bool, bytes]]) -> list[tuple[bool, bytes]]:
    return [(side, b"".join(text for _, text in pieces)) for side, pieces in groupby(dialogue, itemgetter(0))]


def _start(content: Content) -> str:
    if isinstance(content, bytes):
        return excerpt(content)
    with content.open("rb") as file:
        return excerpt(file.read(EXCERPT_BYTES + 1))


def _context_start(text: bytes, at: int) -> int:
    """Where to start showing a text, so that the few lines before a place are in view."""
    start = at
    for _ in range(_LINES_AROUND + 1):
        start = text.rfind(b"\n", 0, max(start, 0))
    return max(start + 1, at - _CONTEXT_BYTES)


def _line_and_column(text: bytes, at: int) -> tuple[int, int]:
    return text.count(b"\n", 0, at) + 1, at - text.rfind(b"\n", 0, at)


def _around(text: bytes, at: int) -> str:
    if at < EXCERPT_BYTES - _TOKEN_BYTES and text.count(b"\n", 0, at) < _FIRST_SCREEN_LINES:
        return excerpt(text)
    start = _context_start(text, at)
    line, column = _line_and_column(text, start)
    where = f"line {line}" + (f", column {column}" if column > 1 else "")
    return f"… from {where}\n{excerpt(text[start : start + EXCERPT_BYTES + 1])}"


def _place(text: bytes, at: int) -> TextPlace:
    start, rest = _context_start(text, at), text[at : at + _TOKEN_BYTES]
    end = at + len(rest[:1] if rest[:1].isspace() else b"".join(rest.split()[:1]))
    after = b"".join(text[end : end + _CONTEXT_BYTES].splitlines(keepends=True)[: _LINES_AROUND + 1])
    line, column = _line_and_column(text, at)
    return TextPlace(
        line=line,
        column=column,
        before=("…" if start else "") + text[start:at].decode(errors="replace"),
        token=text[at:end].decode(errors="replace"),
        after=after.decode(errors="replace") + ("…" if end + len(after) < len(text) else ""),
    )
