"""Solutions by tests, and their run times against the limit."""

import math
from collections.abc import Iterator
from itertools import groupby

from judge.output import VERDICT_COLOURS, plain
from judge.views.style import in_colour_of, styled
from judged.check.model import PackageReport, SolutionReport, seconds
from judged.words import duration, points

_NAME_COLUMNS = 44
_CHART_COLUMNS = 49
_LETTERS = {"AC": "·", "IE": "!"}


def grid(report: PackageReport, columns: int, live: bool = False) -> Iterator[str]:
    """A row per solution. Where tests outnumber columns, a cell shows the first failure of several."""
    solutions = report.submissions
    names = [_fitted(solution.name) for solution in solutions]
    languages = [solution.language or "" for solution in solutions]
    scores = ["" if solution.score is None else points(solution.score) for solution in solutions]
    name_width, language_width, score_width = (
        max(map(len, c), default=0) for c in (names, languages, scores)
    )
    cells = _cells(report.tests, max(10, columns - name_width - language_width - score_width - 24))
    for solution, name, language, score in zip(solutions, names, languages, scores, strict=True):
        if live:
            yield f"    {name:{name_width}} {_row(solution, cells)}"
        elif solution.verdict is None:
            yield styled(f"  - {name:{name_width}} not run", "dim")
        else:
            parts = [
                styled("✓", "green") if solution.ok else styled("✗", "bold", "red"),
                f"{name:{name_width}}",
                styled(f"{language:{language_width}}", "dim"),
                in_colour_of(solution.verdict, f"{solution.verdict:3}"),
                f"{score:>{score_width}}",
                f"{duration(solution.runtime_ms) if solution.cases else '':>7}",
                _row(solution, cells),
            ]
            yield f"  {' '.join(filter(None, parts))}".rstrip()


def chart(report: PackageReport, columns: int) -> Iterator[str]:
    """A row per folder of solutions, with a dot for each one's slowest test."""
    assert report.time_limit_ms
    folders: dict[str, list[SolutionReport]] = {}
    for solution in report.submissions:
        if solution.cases:
            folders.setdefault(_fitted(solution.name.rpartition("/")[0]), []).append(solution)
    label_width = max(map(len, folders), default=0)
    half = max(12, min(_CHART_COLUMNS, columns - label_width - 6) // 2)
    for folder, solutions in folders.items():
        line = [styled("┃" if place == half else "─", "dim") for place in range(2 * half + 1)]
        for solution in solutions:
            # Rounded away from the limit's own column, so that the side shows.
            exact = solution.runtime_ms / report.time_limit_ms * half
            if exact < half and any(case.verdict == "TLE" for case in solution.cases):
                exact = 2 * half  # asleep until the wall clock stopped it
            place = min(math.ceil(exact), 2 * half) if exact > half else min(int(exact), half - 1)
            line[place] = styled("●", VERDICT_COLOURS[solution.verdict or "IE"])
        yield f"  {folder:>{label_width}} {''.join(line)}"
    limit, end = seconds(report.time_limit_ms), seconds(2 * report.time_limit_ms)
    yield styled(f"  {'':{label_width}} {'0':{half}}{limit}{end:>{half + 1 - len(limit)}}", "dim")


def _fitted(name: str) -> str:
    name = plain(name).replace("\n", " ")
    return name if len(name) <= _NAME_COLUMNS else f"{name[:10]}…{name[11 - _NAME_COLUMNS :]}"


def _cells(tests: tuple[str, ...], width: int) -> list[list[tuple[str, ...]]]:
    """For each group of tests, the tests of each of its cells."""
    groups = [tuple(group) for _, group in groupby(tests, lambda name: name.rpartition("/")[0])]
    if 3 * len(groups) > width:
        groups = [tests]
    size = 1
    while sum(math.ceil(len(group) / size) + 1 for group in groups) > width + 1:
        size += 1 + size // 16
    return [[group[start : start + size] for start in range(0, len(group), size)] for group in groups]


def _row(solution: SolutionReport, cells: list[list[tuple[str, ...]]]) -> str:
    verdicts = {case.name: case.verdict for case in solution.cases}

    def shown(cell: tuple[str, ...]) -> str | None:
        return min(filter(None, map(verdicts.get, cell)), key=lambda verdict: verdict == "AC", default=None)

    def drawn(verdict: str | None, count: int) -> str:
        return in_colour_of(verdict, _LETTERS.get(verdict, verdict[0]) * count) if verdict else " " * count

    runs = (groupby(map(shown, group)) for group in cells)
    return " ".join("".join(drawn(verdict, len(list(same))) for verdict, same in group) for group in runs)
