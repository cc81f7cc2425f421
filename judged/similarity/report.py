"""The HTML report, which shows the passages that each pair shares.

It is one file with no scripts and nothing to fetch, so it can be mailed or archived.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Literal, get_args

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from judged.similarity.corpus import Corpus, shortlist
from judged.similarity.fingerprints import K, grams
from judged.similarity.model import Pair, Similarities
from judged.similarity.scoring import Cohort, Floats
from judged.similarity.syntax import Syntax
from judged.similarity.tokens import Bools, Ints, decode, lexer
from judged.similarity.unused import NO_PART
from judged.words import counted

Highlight = Literal["plain", "unused", "common", "match"]
_Tile = tuple[int, int, int]  # the first shape gram in each program, and how many follow on

_HIGHLIGHTS: tuple[Highlight, ...] = get_args(Highlight)
_REPEATS = 8  # places tried for each gram, which keeps repetitive programs linear
_COMMON = 0.25  # a passage of less than this mean weight, relative to the pair's best, is shown as common
_PHRASES, _LONGEST_PHRASE = 8, 100
_RARE = 0.75  # the least evidence in wording that is quoted: about one author in seven has it


@dataclass(frozen=True, slots=True)
class SourceLine:
    file: str
    number: int
    pieces: list[tuple[Highlight, str]]
    length: int  # with its line end


@dataclass(frozen=True, slots=True)
class Passage:
    a: range  # of lines in Evidence.a
    b: range
    weight: float


@dataclass(frozen=True, slots=True)
class Evidence:
    """Both programs of a pair, and what they share."""

    a: list[SourceLine]
    b: list[SourceLine]
    passages: list[Passage]  # heaviest first, without the common ones
    phrases: list[str]  # rare wording that both have, as `a` has it


def render_report(corpus: Corpus, findings: Similarities, top: int) -> str:
    """The page, with evidence for `top` pairs."""
    environment = Environment(
        loader=PackageLoader("judged.similarity", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["counted"] = counted
    return environment.get_template("report.html").render(
        findings=findings, pairs=shortlist(findings.pairs, top), evidence=partial(evidence, corpus)
    )


def evidence(corpus: Corpus, pair: Pair) -> Evidence:
    """What a pair shares, in the language where that is most."""
    found = (
        _evidence(_Text(a, syntax), _Text(b, syntax), cohort)
        for a, b, syntax, cohort in corpus.programs(pair)
        if len(cohort.hashes)
    )
    return max(found, key=lambda one: sum(passage.weight for passage in one.passages))


def _evidence(left: "_Text", right: "_Text", cohort: Cohort) -> Evidence:
    weights, telling = cohort.worth(left.grams.hashes)
    runs = [(i, j, size, weights[i : i + size]) for i, j, size in _tile(left, right, weights)]
    usual = _COMMON * max((own.mean() for *_, own in runs), default=0)
    passages = []
    for i, j, size, own in sorted(runs, key=lambda run: run[3].mean()):
        kind: Highlight = "match" if own.mean() >= usual else "common"
        lines = left.mark(i, size, kind), right.mark(j, size, kind)
        if kind == "match":
            passages.append(Passage(*lines, float(own.sum())))
    a_lines, b_lines = list(left.lines()), list(right.lines())
    passages = sorted(_join(passages), key=lambda passage: -passage.weight)
    rare = (telling >= _RARE) & np.isin(left.grams.hashes, right.grams.hashes[len(right.shapes) :])
    return Evidence(a_lines, b_lines, list(_affordable(passages, a_lines, b_lines)), left.phrases(rare))


def _tile(a: "_Text", b: "_Text", weights: Floats) -> Iterator[_Tile]:
    """Runs of equal grams, longest first, each gram in at most one. Starter code is in none."""
    theirs = b.shapes
    places: dict[int, list[int]] = defaultdict(list)
    for j, value in enumerate(theirs):
        places[value].append(j)

    runs: list[list[int]] = []
    open_runs: dict[int, list[int]] = {}  # by the gram of b that would extend each
    for i, value in enumerate(a.shapes):
        growing = {
            j: run
            for j, run in open_runs.items()
            if weights[i] and a.follows[i] and j < len(theirs) and b.follows[j] and theirs[j] == value
        }
        for j in places[value][:_REPEATS] if weights[i] else ():
            if j not in growing and len(growing) < _REPEATS:
                growing[j] = [i, j, 0]
                runs.append(growing[j])
        for run in growing.values():
            run[2] += 1
        open_runs = {j + 1: run for j, run in growing.items()}

    a_taken, b_taken = np.zeros(len(a.shapes), np.bool_), np.zeros(len(theirs), np.bool_)
    for i, j, size in sorted(runs, key=lambda run: -run[2]):
        free = np.flatnonzero(~(a_taken[i : i + size] | b_taken[j : j + size]))
        if len(free):
            i, j, size = i + int(free[0]), j + int(free[0]), int(free[-1] - free[0]) + 1
            a_taken[max(i - K // 2, 0) : i + size + K // 2] = True
            b_taken[max(j - K // 2, 0) : j + size + K // 2] = True
            yield i, j, size


def _join(passages: list[Passage]) -> list[Passage]:
    """Joins passages that only a small edit parts in both programs."""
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


def _affordable(passages: list[Passage], a: list[SourceLine], b: list[SourceLine]) -> Iterator[Passage]:
    """The passages that fit in twice the programs' length. One long line would be shown for each of them."""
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
    """A program's files, end to end, with a highlight for each character."""

    def __init__(self, files: dict[str, bytes], syntax: Syntax) -> None:
        self.grams = grams(files, syntax)
        self.shapes: list[int] = self.grams.hashes[self.grams.hashes & 1 == 0].tolist()
        self.follows = np.diff(self.grams.parts[self.grams.first], prepend=NO_PART) == 0  # the gram before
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
        self._paint(np.flatnonzero(~self.grams.used), "unused")

    def mark(self, gram: int, size: int, kind: Highlight) -> range:
        """Marks a run of shape grams, and returns its lines."""
        first, last, parts = self.grams.first[gram], self.grams.last[gram + size - 1], self.grams.parts
        self._paint(first + np.flatnonzero(parts[first : last + 1] == parts[first]), kind)
        top, bottom = np.searchsorted(self._line_ends, self._spans[[first, last], 0], "right").tolist()
        return range(top, bottom + 1)

    def phrases(self, chosen: Bools) -> list[str]:
        """The longest stretches of text that the chosen grams cover, each within a line."""
        lines = np.searchsorted(self._line_ends, self._spans[:, 0], "right")
        chosen = chosen & (lines[self.grams.first] == lines[self.grams.last])
        stretches: list[list[int]] = []
        for first, last in sorted(zip(self.grams.first[chosen], self.grams.last[chosen], strict=True)):
            if not stretches or first > stretches[-1][1]:
                stretches.append([first, last])
            stretches[-1][1] = max(stretches[-1][1], last)
        texts = {" ".join(self._text[self._spans[a, 0] : self._spans[b, 1]].split()) for a, b in stretches}
        longest = sorted(texts, key=lambda text: (-len(text), text))[:_PHRASES]
        return [text[:_LONGEST_PHRASE] + "…" * (len(text) > _LONGEST_PHRASE) for text in longest]

    def _paint(self, tokens: Ints, kind: Highlight) -> None:
        """Highlights some tokens, and what lies between neighbouring ones."""
        for run in np.split(tokens, np.flatnonzero(np.diff(tokens) > 1) + 1) if len(tokens) else ():
            self._kinds[self._spans[run[0], 0] : self._spans[run[-1], 1]] = _HIGHLIGHTS.index(kind)

    def lines(self) -> Iterator[SourceLine]:
        changes, kinds = (np.flatnonzero(np.diff(self._kinds)) + 1).tolist(), self._kinds.tobytes()
        for label, (start, end) in zip(self._labels, pairwise([0, *self._line_ends.tolist()]), strict=True):
            inside = changes[bisect_right(changes, start) : bisect_left(changes, end - 1)]
            cuts = pairwise([start, *inside, end - 1])
            yield SourceLine(
                *label,
                [(_HIGHLIGHTS[kinds[at]], self._text[at:to]) for at, to in cuts if at < to],
                end - start,
            )
