"""One solution's runs under one time limit: each made once, and none that is not asked for."""

import math
from collections.abc import Callable, Hashable, Iterable
from functools import partial
from typing import Self

from msgspec.structs import replace

from judged.check.context import CheckContext, Urgency
from judged.errors import JudgeError
from judged.judging.candidate import Candidate
from judged.judging.groups import walk
from judged.judging.known import under_limit
from judged.judging.results import Case, Judgement, RunResult
from judged.judging.schedule import Schedule, Task, work_of
from judged.judging.scores import case_of
from judged.judging.verdicts import BORDERLINE, too_slow
from judged.packages.model import Group, Solution, Test
from judged.sandbox import Cancel

_AHEAD_PER_CORE = 3  # tests


class HostFault(Exception):
    """A JudgeError on its way through `walk`, which would make it a verdict."""


class BuiltSolution:
    """A solution that has been built, and where its cases are shown."""

    def __init__(
        self, context: CheckContext, solution: Solution, submission: Candidate, show: Callable[[Case], None]
    ) -> None:
        self.context = context
        self.solution = solution
        self.submission = submission
        self.show = show
        self.problem = submission.problem
        self.tests = list(self.problem.root.tests())

    def run(self, test: Test, time_ms: int, cancel: Cancel) -> RunResult:
        return self.context.runs.run(self.submission, test, time_ms, cancel)

    def work_of(self, test: Test) -> Hashable:
        return test.name if self.problem.output_only else work_of(test)


class SolutionRuns:
    """Runs a solution's tests as one thread asks for them. Idle cores run a few tests ahead.

    Each set in `too_slow_on` needs one test that is still too slow at the package's margin above the limit.
    Its tests may run that long until one has, and from then on only up to the limit.
    """

    def __init__(
        self, built: BuiltSolution, urgency: Urgency, time_ms: int, too_slow_on: Iterable[set[str]] = ()
    ) -> None:
        self.cases: dict[str, Case] = {}
        self.unproven = list(too_slow_on)
        self._entrant = built
        self._context = built.context
        self._time_ms = time_ms
        self._margin_ms = time_ms * self._context.package.time_rule.upper_multiplier
        # A run is stopped a little above its limit, and this puts that point at the margin.
        self._stretched_ms = max(time_ms, math.ceil(self._margin_ms / BORDERLINE))
        self._schedule = Schedule(
            built.tests,
            self._start,
            lambda task, guess: self._context.submit(Urgency.GUESS if guess else urgency, task),
            lambda: _AHEAD_PER_CORE * self._context.spare_cores,
            lambda test: (built.work_of(test), self._limit_ms(test)),
        )
        self.expect = self._schedule.expect

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._schedule.__exit__()

    def run(self, test: Test) -> RunResult:
        stretched = self._limit_ms(test) != self._time_ms
        try:
            found = self._schedule.result(test)
        except (JudgeError, OSError) as fault:
            raise HostFault(str(fault)) from None
        if self.stretches(test):
            allowed_ms = self._entrant.submission.allowed_ms(math.floor(self._margin_ms))
            asleep = found.verdict == "TLE" and found.cpu_ms <= found.limit_ms
            if asleep or found.verdict == "OLE" or found.cpu_ms >= allowed_ms:
                self.unproven = [names for names in self.unproven if test.name not in names]
        return self._within_limit(found) if stretched else found

    def case(self, test: Test) -> Case:
        if test.name not in self.cases:
            self.cases[test.name] = case_of(self._entrant.problem, test, self.run(test))
            self._entrant.show(self.cases[test.name])
        return self.cases[test.name]

    def judgement(self, root: Group | None = None) -> Judgement:
        problem, checker = self._entrant.problem, self._entrant.submission.checker
        return walk(
            replace(problem, root=root or problem.root), self.case, partial(self._context.grade, checker)
        )

    def stretches(self, test: Test) -> bool:
        """Whether a run of this test could still show a margin."""
        return any(test.name in names for names in self.unproven)

    def _within_limit(self, stretched: RunResult) -> RunResult:
        allowed_ms = self._entrant.submission.allowed_ms(self._time_ms)
        slow = replace(stretched, verdict="TLE", message=too_slow(allowed_ms), score=None, multiplier=None)
        return slow if stretched.cpu_ms > allowed_ms else under_limit(stretched, allowed_ms) or stretched

    def _limit_ms(self, test: Test) -> int:
        return self._stretched_ms if self.stretches(test) else self._time_ms

    def _start(self, test: Test) -> RunResult | Task[RunResult]:
        time_ms = self._limit_ms(test)
        known = self._context.runs.find(self._entrant.submission, test, time_ms)
        return known or Task(partial(self._entrant.run, test, time_ms))
