"""Finds the passages that two programs share, and lays out their text for a reader."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, get_args

import numpy as np

from judged.similarity.fingerprints import Grams, K, grams
from judged.similarity.scoring import Floats
from judged.similarity.syntax import Syntax
from judged.similarity.tokens import Ints, decode, lexer

Kind = Literal["plain", "unused", "common", "match"]
Run = tuple[int, int, int]  # the first gram in each program, and how many follow on

_KINDS: tuple[Kind, ...] = get_args(Kind)
_REPEATS = 8  # places tried for each gram, which keeps repetitive programs linear
_COMMON = 0.25  # a passage of less than this mean weight, relative to the pair's best, is shown as common


@dataclass(frozen=True, slots=True)
class Line:
    file: str
    number: int
    pieces: list[tuple[Kind, str]]
    length: int  # with its line end


@dataclass(frozen=True, slots=True)
class Passage:
    a: range  # of lines in Evidence.a
    b: range
    weight: float


@dataclass(frozen=True, slots=True)
class Evidence:
    a: list[Line]
    b: list[Line]
    passages: list[Passage]  # heaviest first, without the common ones


def evidence(
    a: dict[str, bytes], b: dict[str, bytes], syntax: Syntax, weigh: Callable[[Ints], Floats]
) -> Evidence:
    left, right = _Text(a, syntax), _Text(b, syntax)
    weights = weigh(left.grams.hashes)
    runs = [(i, j, size, weights[i : i + size]) for i, j, size in _tile(left.grams, right.grams, weights)]
    usual = _COMMON * max((own.mean() for *_, own in runs), default=0)
    passages = []
    for i, j, size, own in sorted(runs, key=lambda run: run[3].mean()):
        kind: Kind = "match" if own.mean() >= usual else "common"
        lines = left.mark(i, size, kind), right.mark(j, size, kind)
        if kind == "match":
            passages.append(Passage(*lines, float(own.sum())))
    a_lines, b_lines = list(left.lines()), list(right.lines())
    passages = sorted(_join(passages), key=lambda passage: -passage.weight)
    return Evidence(a_lines, b_lines, list(_affordable(passages, a_lines, b_lines)))


def _tile(a: Grams, b: Grams, weights: Floats) -> Iterator[Run]:
    """Runs of equal grams, longest first, each gram in at most one. Starter code is in none."""
    theirs = b.hashes.tolist()
    places: dict[int, list[int]] = defaultdict(list)
    for j, value in enumerate(theirs):
        places[value].append(j)
    a_follows, b_follows = (np.diff(own.starts, prepend=-2) == 1 for own in (a, b))

    runs: list[list[int]] = []
    open_runs: dict[int, list[int]] = {}  # by the gram of b that would extend each
    for i, value in enumerate(a.hashes.tolist()):
        growing = {
            j: run
            for j, run in open_runs.items()
            if weights[i] and a_follows[i] and j < len(theirs) and b_follows[j] and theirs[j] == value
        }
        for j in places[value][:_REPEATS] if weights[i] else ():
            if j not in growing and len(growing) < _REPEATS:
                growing[j] = [i, j, 0]
                runs.append(growing[j])
        for run in growing.values():
            run[2] += 1
        open_runs = {j + 1: run for j, run in growing.items()}

    a_taken, b_taken = np.zeros(len(a.hashes), np.bool_), np.zeros(len(theirs), np.bool_)
    for i, j, size in sorted(runs, key=lambda run: -run[2]):
        free = np.flatnonzero(~(a_taken[i : i + size] | b_taken[j : j + size]))
        if len(free):
            i, j, size = i + int(free[0]), j + int(free[0]), int(free[-1] - free[0]) + 1
            a_taken[max(i - K // 2, 0) : i + size + K // 2] = True
            b_taken[max(j - K // 2, 0) : j + size + K // 2] = True
            yield i, j, size


def _join(passages: list[Passage]) -> list[Passage]:
    """Passages that only a small edit parts, in both programs, read better as one."""
    joined: list[Passage] = []
    for passage in sorted(passages, key=lambda passage: passage.a.start):
        last = joined[-1] if joined else None
        if last and _near(last.a, passage.a) and _near(last.b, passage.b):
            a, b = (
                range(x.start, max(x.stop, y.stop)) for x, y in ((last.a, passage.a), (last.b, passage.b))
            )
            joined[-1] = Passage(a, b, last.weight + passage.weight)
        else:
            joined.append(passage)
    return joined


def _affordable(passages: list[Passage], a: list[Line], b: list[Line]) -> Iterator[Passage]:
    """A passage shows whole lines, so a program on one long line would be repeated for each of them."""
    a_ends, b_ends = (np.cumsum([0, *(line.length for line in lines)]) for lines in (a, b))
    room = 2 * (a_ends[-1] + b_ends[-1])
    for passage in passages:
        room -= a_ends[passage.a.stop] - a_ends[passage.a.start]
        room -= b_ends[passage.b.stop] - b_ends[passage.b.start]
        if room < 0:
            return
        yield passage


def _near(earlier: range, later: range) -> bool:
    return earlier.start <= later.start <= earlier.stop + 3


class _Text:
    """A program's files, end to end, with a kind for each character."""

    def __init__(self, files: dict[str, bytes], syntax: Syntax) -> None:
        self.grams = grams(files, syntax)
        self._text = ""
        self._labels: list[tuple[str, int]] = []
        spans = []
        for name, content in files.items():
            text = decode(content)
            spans.append(lexer(syntax).spans(text) + len(self._text))
            text = text.removesuffix("\n") + "\n"
            self._text += text
            self._labels += [(name, number + 1) for number in range(text.count("\n"))]
        self._spans = np.concatenate(spans)
        self._line_ends = np.cumsum([len(line) + 1 for line in self._text.split("\n")[:-1]])
        self._kinds = np.zeros(len(self._text), np.uint8)
        self._paint(np.flatnonzero(self.grams.unused), "unused")

    def mark(self, gram: int, size: int, kind: Kind) -> range:
        """Marks a run of grams, and returns its lines."""
        start = self.grams.starts[gram]
        first, last = self.grams.tokens[start], self.grams.tokens[start + size + K - 2]
        self._paint(first + np.flatnonzero(~self.grams.unused[first : last + 1]), kind)
        top, bottom = np.searchsorted(self._line_ends, self._spans[[first, last], 0], "right").tolist()
        return range(top, bottom + 1)

    def _paint(self, tokens: Ints, kind: Kind) -> None:
        """Also paints what lies between neighbouring tokens."""
        for run in np.split(tokens, np.flatnonzero(np.diff(tokens) > 1) + 1) if len(tokens) else ():
            self._kinds[self._spans[run[0], 0] : self._spans[run[-1], 1]] = _KINDS.index(kind)

    def lines(self) -> Iterator[Line]:
        changes, kinds = (np.flatnonzero(np.diff(self._kinds)) + 1).tolist(), self._kinds.tobytes()
        for label, (start, end) in zip(self._labels, pairwise([0, *self._line_ends.tolist()]), strict=True):
            inside = changes[bisect_right(changes, start) : bisect_left(changes, end - 1)]
            cuts = pairwise([start, *inside, end - 1])
            yield Line(
                *label, [(_KINDS[kinds[at]], self._text[at:to]) for at, to in cuts if at < to], end - start
            )
