"""The report of `judge check`: a live grid while a package is checked, then its results for good."""

import math
import shutil
import sys
import threading
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import Self

from msgspec.structs import replace

from judge.terminal import VERDICT_COLOURS, in_colour_of, on_terminal, plain, styled
from judged.check.report import (
    CaseRan,
    CaseReport,
    Margin,
    PackageBegan,
    PackageReport,
    SolutionReport,
    seconds,
)
from judged.packages.model import Finding
from judged.words import counted, duration, points

_FRAME_SECONDS = 0.1
_SHOWN_PER_CODE = 5
_MESSAGE_LINES = 12
_LEGEND = "· AC   W WA   T TLE   M MLE   O OLE   R RE   ! IE   blank: not needed"
_NAME_COLUMNS = 44
_CHART_COLUMNS = 49
_LETTERS = {"AC": "·", "IE": "!"}


class CheckView:
    """Off a terminal it prints the results alone."""

    def __init__(self, paths: list[str]) -> None:
        self._paths = paths
        self._done = 0
        self._open: dict[str, tuple[PackageReport, dict[str, dict[str, CaseReport]]]] = {}
        self._drawn = 0  # lines of the live part
        self._lock = threading.Lock()
        self._ended = threading.Event()

    def __enter__(self) -> Self:
        if on_terminal():
            threading.Thread(target=self._animate, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._ended.set()
            self._draw([], [])

    def progress(self, event: PackageBegan | CaseRan) -> None:
        with self._lock:
            if isinstance(event, PackageBegan):
                self._open[event.report.path] = event.report, {}
            elif event.path in self._open:
                self._open[event.path][1].setdefault(event.solution, {})[event.case.name] = event.case

    def finished(self, report: PackageReport) -> PackageReport:
        with self._lock:
            self._open.pop(report.path, None)
            self._done += 1
            self._draw([*_results(report), ""], [])
        return report

    def conclude(self, reports: list[PackageReport], sandbox: str) -> None:
        if any(solution.cases for report in reports for solution in report.submissions):
            print(styled(_LEGEND, "dim"))
        failed = [plain(report.name) for report in reports if not report.ok]
        verdict = f"Failed: {', '.join(failed)}" if failed else "Passed"
        levels = Counter(finding.level for report in reports for finding in report.findings)
        counts = [
            counted(len(reports), "package"),
            *(counted(levels[each], each) for each in ("error", "warning")),
        ]
        print(" · ".join([styled(verdict, "bold", "red" if failed else "green"), *counts]))
        print(styled(sandbox, "dim"))

    def _animate(self) -> None:
        while not self._ended.wait(_FRAME_SECONDS):
            with self._lock:
                if not self._ended.is_set():
                    self._draw([], self._live())

    def _live(self) -> list[str]:
        columns, height = shutil.get_terminal_size()
        lines: list[str] = []
        for report, cases in filter(None, map(self._open.get, self._paths)):
            if cases or not lines:
                rows = [replace(s, cases=tuple(cases.get(s.name, {}).values())) for s in report.submissions]
                lines.append(styled(plain(report.name), "bold"))
                lines += grid(replace(report, submissions=tuple(rows)), columns, live=True)
        # The cursor cannot climb back above the top of the screen.
        return [*lines[: max(0, height - 2)], styled(f"Checking… {self._done}/{len(self._paths)}", "dim")]

    def _draw(self, lasting: list[str], live: list[str]) -> None:
        text = f"\x1b[{self._drawn}F\x1b[J" if self._drawn else ""
        text += "".join(f"{line}\n" for line in lasting)
        if live:  # with wrapping off, so that a line is one row of the screen
            text += "\x1b[?7l" + "".join(f"{line}\n" for line in live) + "\x1b[?7h"
        self._drawn = len(live)
        sys.stdout.write(text)
        sys.stdout.flush()


def worded(finding: Finding) -> str:
    return f"{finding.path}: {finding.message}" if finding.path else finding.message


def _results(report: PackageReport) -> Iterator[str]:
    columns = shutil.get_terminal_size((110, 24)).columns
    mark = styled("✓", "bold", "green") if report.ok else styled("✗", "bold", "red")
    facts = [styled(plain(report.name), "bold")]
    if report.path not in (report.name, "."):
        facts.append(plain(report.path))
    if report.tests:
        facts.append(counted(len(report.tests), "test"))
    if report.time_limit_ms:
        facts.append(
            f"time limit {seconds(report.time_limit_ms)}{' (inferred)' * report.time_limit_inferred}"
        )
    yield f"{mark} {' · '.join(facts)}"
    yield from grid(report, columns)
    if report.time_limit_ms and (report.lower_margin or report.upper_margin):
        yield ""
        yield from chart(report, columns)
        yield from _margins(report.time_limit_ms, report.lower_margin, report.upper_margin)
    if report.findings and report.submissions:
        yield ""
    yield from _findings(report.findings)


def _margins(limit_ms: int, lower: Margin | None, upper: Margin | None) -> Iterator[str]:
    if lower:
        room = f"the limit is {limit_ms / max(lower.runtime_ms, 1):.1f}x that"
        yield _margin("slowest within", lower, f"{seconds(lower.runtime_ms)}; {room}")
    if upper and upper.ok and upper.runtime_ms < limit_ms:
        yield _margin("fastest over", upper, "asleep or blocked until it was stopped")
    elif upper:
        room = f"{'at least ' * upper.ok}{upper.runtime_ms / limit_ms:.2f}x the limit"
        yield _margin("fastest over", upper, f"{seconds(upper.runtime_ms)}; {room}")


def _margin(side: str, margin: Margin, room: str) -> str:
    text = f"  {side} the limit: {plain(margin.solution)}, {room} ({margin.wanted:g}x wanted)"
    return styled(text, "dim" if margin.ok else "yellow")


def _findings(findings: tuple[Finding, ...]) -> Iterator[str]:
    groups: dict[tuple[str, str], list[Finding]] = {}
    for finding in sorted(findings, key=lambda finding: finding.level != "error"):
        groups.setdefault((finding.level, finding.code), []).append(finding)
    quoted = set()  # a checker's one traceback comes with every solution
    for (level, code), group in groups.items():
        label = styled(f"{level:7}", "bold", "red" if level == "error" else "yellow")
        tag = styled(f"[{code}]", "dim")
        # One fault of a generator can show in every test, but each solution's failure is its own.
        own = group[0].path.startswith(("submissions", "solutions"))
        alike = len(group) > _SHOWN_PER_CODE + 1 and not own
        for finding in group[:_SHOWN_PER_CODE] if alike else group:
            first, *rest = plain(worded(finding)).split("\n")
            yield f"  {label} {first} {tag}"
            if len(rest) > 1 and tuple(rest) in quoted:
                rest = ["…", rest[-1]]
            quoted.add(tuple(rest))
            if len(rest) > _MESSAGE_LINES:
                rest[_MESSAGE_LINES - 3 : -2] = ["…"]
            yield from (f"          {styled('│', 'dim')} {line}" for line in rest)
        if alike:
            yield f"  {label} {len(group) - _SHOWN_PER_CODE} more like these; --json lists all {tag}"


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
