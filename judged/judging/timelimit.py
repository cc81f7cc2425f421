"""The time limit of a package that states none, as its format infers it from the jury's solutions."""

import math
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NoReturn

from msgspec.structs import replace

from judged.errors import InputError, JudgeError
from judged.judging.candidate import Candidate
from judged.judging.checkers import Checker, helper_sources
from judged.judging.engine import Engine, Report
from judged.judging.known import RunCache, conditions, key_of_test, machine_key
from judged.judging.results import CaseDone, Judgement, JudgingEvent, JudgingOptions, RunResult
from judged.judging.schedule import Pool, Schedule, Task, in_parallel
from judged.judging.selection import language_for
from judged.languages import Builder, CompileError
from judged.memo import key_of, remembered
from judged.packages.model import Package, Problem, Solution, Test, TimeRule
from judged.source import Source

MEASURING_MS = 60_000  # the limit that the jury's solutions are timed under


def with_time_limit(problem: Problem, time_ms: int) -> Problem:
    """The problem under another time limit."""
    return replace(problem, limits=replace(problem.limits, time_ms=time_ms))


def limit_for(rule: TimeRule, runtime_ms: float) -> int:
    """The least limit that leaves the rule's margin above a solution's time."""
    return max(1, math.ceil(runtime_ms * rule.lower_multiplier / rule.resolution_ms)) * rule.resolution_ms


def bounding_tests(problem: Problem, solution: Solution) -> list[Test]:
    """The tests on which this solution's times bound the limit from below."""
    covers = [rule.tests for rule in solution.expectations if rule.bounds == "lower"]
    names = {name for tests in covers for name in tests or ()}
    return [test for test in problem.root.tests() if None in covers or test.name in names]


class TimeLimit:
    """A package's limit: stated, or else settled once each solution in `timed` has reported. Thread-safe."""

    def __init__(self, package: Package) -> None:
        self._rule = package.time_rule
        self._stated = package.problem.limits.time_ms
        self.inferred = not (self._stated or package.problem.output_only)
        bounding = (s.name for s in package.solutions if any(e.bounds == "lower" for e in s.expectations))
        self.timed = frozenset(bounding if self.inferred else ())
        self._waiting = set(self.timed)
        self._slowest_ms = 0.0
        self._changed = threading.Condition()

    @property
    def ms(self) -> int:
        """Until it is settled, the least that it can still come to."""
        return self._stated or limit_for(self._rule, self._slowest_ms)

    def report(self, solution: Solution, runtime_ms: float = 0) -> None:
        with self._changed:
            self._slowest_ms = max(self._slowest_ms, runtime_ms)
            self._waiting.discard(solution.name)
            self._changed.notify_all()

    def wait(self, timeout: float | None = None) -> bool:
        """Whether it is settled."""
        with self._changed:
            return self._changed.wait_for(lambda: not self._waiting, timeout)


def slowest_ms(candidate: Candidate, solution: Solution, run: Callable[[Test], RunResult]) -> float:
    """What a solution reports to the TimeLimit. `run` times a test under MEASURING_MS.

    Raises InputError if the solution never ends, and JudgeError if a test cannot be judged.
    """
    slowest = 0.0
    for test in bounding_tests(candidate.problem, solution):
        result = run(test)
        where = f"cannot infer the time limit of {candidate.problem.slug}: {solution.name} on {test.name}"
        if result.verdict == "IE":
            raise JudgeError(f"{where}: {result.message}")
        if result.verdict == "TLE":
            raise InputError(f"{where} {result.message}")
        slowest = max(slowest, result.cpu_ms)
    return slowest / candidate.time_multiplier


def infer_time_limit(engine: Engine, package: Package, inferring: Callable[[], None] = lambda: None) -> int:
    """The limit in milliseconds that the jury's solutions call for, cached by content and machine.

    Solutions that cannot be built here are left out. `inferring` is called before any is timed.
    """
    if package.problem.output_only:
        return limit_for(package.time_rule, 0)

    def infer() -> int:
        inferring()
        return _measure(engine, RunCache(engine.cache), package)

    remembered(_ever_timed(engine, package), bool, lambda: True)
    return remembered(_key(engine, package), int, infer)


def judge_package(
    engine: Engine,
    package: Package,
    source: Source,
    options: JudgingOptions,
    report: Report,
    inferring: Callable[[], None] = lambda: None,
) -> tuple[Judgement, int | None]:
    """Judge, and return the time limit too: None if it was never needed.

    A verdict reached within the smallest limit that inference could give holds under all of them, so the
    jury's solutions are timed only once a test is too slow for that.
    """
    problem = package.problem
    if problem.limits.time_ms or problem.output_only:
        return engine.judge(problem, source, options, report), problem.limits.time_ms
    shown: set[str | None] = set()

    def report_once(event: JudgingEvent) -> None:
        name = event.case.name if isinstance(event, CaseDone) else None
        if name not in shown:
            shown.add(name)
            report(event)

    def report_until_slow(event: JudgingEvent) -> None:
        if isinstance(event, CaseDone) and event.case.verdict == "TLE":
            raise _Unknown
        report_once(event)

    try:
        # Looking for a cached limit means hashing every test, so a problem never timed here is spared it.
        remembered(_ever_timed(engine, package), bool, _unknown)
        time_ms = infer_time_limit(engine, package, _unknown)
    except _Unknown:
        with suppress(_Unknown):
            smallest = with_time_limit(problem, limit_for(package.time_rule, 0))
            return engine.judge(smallest, source, options, report_until_slow), None
        time_ms = infer_time_limit(engine, package, inferring)
    return engine.judge(with_time_limit(problem, time_ms), source, options, report_once), time_ms


class _Unknown(Exception):
    """Only timing the jury's solutions can tell."""


def _unknown() -> NoReturn:
    raise _Unknown


def _measure(engine: Engine, runs: RunCache, package: Package) -> int:
    problem = replace(package.problem, limits=replace(package.problem.limits, time_ms=None))
    limit, checker = TimeLimit(replace(package, problem=problem)), engine.checker(problem)
    solutions = [solution for solution in package.solutions if bounding_tests(problem, solution)]
    built = in_parallel([partial(_build, engine, checker, each) for each in solutions], engine.sandbox.jobs)
    if not any(built):
        raise InputError(
            f"{problem.slug} states no time limit, and has no accepted solution that builds here to infer "
            "one from; set limits.time_limit in problem.yaml, or pass --time-limit"
        )

    def scheduled(solution: Solution, candidate: Candidate) -> Schedule:
        def start(test: Test) -> Task[RunResult]:
            return Task(partial(runs.run, candidate, test, MEASURING_MS))

        tests = bounding_tests(problem, solution)
        schedule = Schedule(tests, start, lambda task, guess: pool.submit((), task), lambda: 0)
        schedule.expect(tests)
        return schedule

    with Pool(engine.sandbox.jobs) as pool:
        timed = [(each, it, scheduled(each, it)) for each, it in zip(solutions, built, strict=True) if it]
        for solution, candidate, schedule in timed:
            limit.report(solution, slowest_ms(candidate, solution, schedule.result))
    return limit.ms


def _build(engine: Engine, checker: Checker, solution: Solution) -> Candidate | None:
    try:
        return engine.prepare(checker.problem, solution.source, JudgingOptions(jury=True), checker)
    except (CompileError, InputError):
        return None


def _key(engine: Engine, package: Package) -> str:
    problem = package.problem
    tests = {test.name: key_of_test(test) for test in problem.root.tests()}
    solutions = [
        (each.source, each.expectations, _toolchain(engine.builder, problem, each.source))
        for each in package.solutions
        if bounding_tests(problem, each)
    ]
    jury = helper_sources(problem), problem.includes, problem.language_multipliers
    return key_of(
        _ever_timed(engine, package), conditions(problem), package.time_rule, tests, solutions, jury
    )


def _ever_timed(engine: Engine, package: Package) -> str:
    return key_of("time limit", machine_key(), str(engine.cache), package.problem.slug)


def _toolchain(builder: Builder, problem: Problem, source: Source) -> str | None:
    try:
        return builder.toolchain(language_for(problem, source, True, builder.detect)).fingerprint
    except InputError:
        return None
