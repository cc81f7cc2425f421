"""One solution's runs under one time limit: each made once, and none that is not asked for."""

import math
from collections.abc import Callable, Hashable, Iterable
from functools import partial
from itertools import islice
from typing import Self

from msgspec.structs import replace

from judged.check.pool import Job
from judged.check.workshop import Stage, Workshop
from judged.errors import JudgeError
from judged.judging.groups import walk
from judged.judging.known import under_limit
from judged.judging.results import Case, Judgement, RunResult
from judged.judging.schedule import work_of
from judged.judging.scores import case_of
from judged.judging.submission import Candidate
from judged.judging.verdicts import BORDERLINE, too_slow
from judged.packages.model import Group, Solution, Test
from judged.sandbox import Cancel


class HostFault(Exception):
    """A JudgeError on its way through `walk`, which would make it a verdict."""


class Entrant:
    """A solution that has been built, and where its cases are shown."""

    def __init__(
        self, shop: Workshop, solution: Solution, submission: Candidate, show: Callable[[Case], None]
    ) -> None:
        self.shop = shop
        self.solution = solution
        self.submission = submission
        self.show = show
        self.problem = submission.problem
        self.tests = list(self.problem.root.tests())

    def run(self, test: Test, time_ms: int, cancel: Cancel) -> RunResult:
        return self.shop.runs.run(self.submission, test, time_ms, cancel)

    def work_of(self, test: Test) -> Hashable:
        return test.name if self.problem.output_only else work_of(test)


class Trial:
    """For one thread. Cores with nothing else to do run a few tests ahead of the one asked for.

    Each set in `too_slow_on` needs one test that is still too slow at the package's margin above the limit.
    Its tests may run that long until one has, and from then on only up to the limit.
    """

    def __init__(
        self, entrant: Entrant, stage: Stage, time_ms: int, too_slow_on: Iterable[set[str]] = ()
    ) -> None:
        self.cases: dict[str, Case] = {}
        self.unproven = list(too_slow_on)
        self._entrant = entrant
        self._shop = entrant.shop
        self._stage = stage
        self._time_ms = time_ms
        self._margin_ms = time_ms * self._shop.package.time_rule.upper_multiplier
        # A run is stopped a little above its limit, and this puts that point at the margin.
        self._stretched_ms = max(time_ms, math.ceil(self._margin_ms / BORDERLINE))
        self._places = {test.name: place for place, test in enumerate(entrant.tests)}
        self._runs: dict[
            Hashable, tuple[int, RunResult | Job[RunResult]]
        ] = {}  # by work, with the limit that it got
        self._guesses: dict[Hashable, int] = {}  # by work, the place of the test that it was guessed for

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for work in list(self._runs):
            self._forget(work)

    def expect(self, tests: Iterable[Test]) -> None:
        """These will all be asked for, unless something is wrong, so they may start in any order."""
        for test in tests:
            self._start(test, self._stage)

    def run(self, test: Test) -> RunResult:
        found = self._start(test, self._stage)
        if isinstance(found, Job):
            self._look_ahead(self._places[test.name])
            try:
                found = found.result()
            except (JudgeError, OSError) as fault:
                raise HostFault(str(fault)) from None
        work = self._entrant.work_of(test)
        self._runs[work] = self._runs[work][0], found
        if self.stretches(test):
            allowed_ms = self._entrant.submission.allowed_ms(math.floor(self._margin_ms))
            asleep = found.verdict == "TLE" and found.cpu_ms <= found.limit_ms
            if asleep or found.verdict == "OLE" or found.cpu_ms >= allowed_ms:
                self.unproven = [names for names in self.unproven if test.name not in names]
        return found if self._runs[work][0] == self._time_ms else self._within_limit(found)

    def case(self, test: Test) -> Case:
        if test.name not in self.cases:
            self.cases[test.name] = case_of(self._entrant.problem, test, self.run(test))
            self._entrant.show(self.cases[test.name])
        return self.cases[test.name]

    def judgement(self, root: Group | None = None) -> Judgement:
        problem, checker = self._entrant.problem, self._entrant.submission.checker
        return walk(
            replace(problem, root=root or problem.root), self.case, partial(self._shop.grade, checker)
        )

    def stretches(self, test: Test) -> bool:
        """Whether a run of this test could still show a margin."""
        return any(test.name in names for names in self.unproven)

    def _within_limit(self, stretched: RunResult) -> RunResult:
        allowed_ms = self._entrant.submission.allowed_ms(self._time_ms)
        slow = replace(stretched, verdict="TLE", message=too_slow(allowed_ms), score=None, multiplier=None)
        return slow if stretched.cpu_ms > allowed_ms else under_limit(stretched, allowed_ms) or stretched

    def _start(self, test: Test, stage: Stage) -> RunResult | Job[RunResult]:
        work = self._entrant.work_of(test)
        time_ms = self._stretched_ms if self.stretches(test) else self._time_ms
        had_ms, found = self._runs.get(work, (0, None))
        too_long = had_ms > time_ms and isinstance(found, Job) and not found.started
        if found is None or had_ms < time_ms or too_long:
            self._forget(work)
            known = self._shop.runs.find(self._entrant.submission, test, time_ms)
            found = known or Job(partial(self._entrant.run, test, time_ms))
            self._runs[work] = time_ms, found
        if stage is not Stage.GUESS:
            self._guesses.pop(work, None)
        return self._shop.submit(stage, found) if isinstance(found, Job) else found

    def _look_ahead(self, place: int) -> None:
        for work in [work for work, guessed in self._guesses.items() if guessed < place]:
            self._forget(work)
        ahead = self._entrant.tests[place + 1 : place + 1 + 4 * self._shop.spare_cores]
        fresh = (test for test in ahead if self._entrant.work_of(test) not in self._runs)
        for test in islice(fresh, max(0, 2 * self._shop.spare_cores - len(self._guesses))):
            if isinstance(self._start(test, Stage.GUESS), Job):
                self._guesses[self._entrant.work_of(test)] = self._places[test.name]

    def _forget(self, work: Hashable) -> None:
        self._guesses.pop(work, None)
        _, found = self._runs.pop(work, (0, None))
        if isinstance(found, Job):
            found.drop()
