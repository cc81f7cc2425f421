"""The time limit of a package that states none, as its format infers it from the jury's solutions."""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from judged.errors import InputError, JudgeError
from judged.judging.checkers import Checker, helper_sources
from judged.judging.engine import Engine, Report
from judged.judging.known import RunCache, conditions, key_of_test
from judged.judging.results import CaseDone, Judgement, JudgingEvent, JudgingOptions, RunResult
from judged.judging.schedule import work_of
from judged.judging.selection import language_for
from judged.judging.submission import Candidate
from judged.judging.threads import in_parallel
from judged.languages import CompileError, toolchain
from judged.memo import key_of
from judged.packages.model import Package, Problem, Solution, Test, TimeRule
from judged.source import Source

MEASURING_MS = 60_000  # the limit that the jury's solutions are timed under


def with_time_limit(problem: Problem, time_ms: int) -> Problem:
    return replace(problem, limits=replace(problem.limits, time_ms=time_ms))


def limit_for(rule: TimeRule, slowest_ms: float) -> int:
    return max(1, math.ceil(slowest_ms * rule.lower_multiplier / rule.resolution_ms)) * rule.resolution_ms


def bounding_tests(problem: Problem, solution: Solution) -> list[Test]:
    """The tests on which this solution's times bound the limit from below."""
    covers = [rule.tests for rule in solution.expectations if rule.bounds == "lower"]
    names = {name for tests in covers for name in tests or ()}
    return [test for test in problem.root.tests() if None in covers or test.name in names]


def infer_time_limit(engine: Engine, package: Package, inferring: Callable[[], None] = lambda: None) -> int:
    """In milliseconds, cached by content and machine. Solutions that cannot be built here are left out.

    `inferring` is called before the slow part, if it comes to that.
    """
    if package.problem.output_only:
        return limit_for(package.time_rule, 0)
    runs = RunCache(engine.cache)

    def infer() -> RunResult:
        inferring()
        return RunResult(
            verdict="AC", limit_ms=limit_for(package.time_rule, _slowest_ms(engine, runs, package))
        )

    return runs.remembered(_shelf_name(package), _key(package), infer).limit_ms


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
            raise _TooSlowToTell
        report_once(event)

    # Looking for a cached limit means hashing every test, so a problem never timed here is spared it.
    limits = RunCache(engine.cache).shelf(_shelf_name(package))
    if limits and (inferred := limits.get(_key(package))):
        time_ms = inferred.limit_ms
    else:
        with suppress(_TooSlowToTell):
            smallest = with_time_limit(problem, limit_for(package.time_rule, 0))
            return engine.judge(smallest, source, options, report_until_slow), None
        time_ms = infer_time_limit(engine, package, inferring)
    return engine.judge(with_time_limit(problem, time_ms), source, options, report_once), time_ms


class _TooSlowToTell(Exception):
    pass


def _slowest_ms(engine: Engine, runs: RunCache, package: Package) -> float:
    problem = package.problem
    checker = engine.checker(problem)
    solutions = [solution for solution in package.solutions if bounding_tests(problem, solution)]
    built = in_parallel([partial(_build, engine, checker, each) for each in solutions], engine.sandbox.jobs)
    jobs = [
        (solution, submission, test)
        for solution, submission in zip(solutions, built, strict=True)
        if submission
        for test in {work_of(test): test for test in bounding_tests(problem, solution)}.values()
    ]
    if not jobs:
        raise InputError(
            f"{problem.slug} states no time limit, and has no accepted solution that builds here to infer "
            "one from; set limits.time_limit in problem.yaml, or pass --time-limit"
        )

    def measure(solution: Solution, submission: Candidate, test: Test) -> float:
        run = runs.run(submission, test, MEASURING_MS)
        where = f"cannot infer the time limit of {problem.slug}: {solution.name} on {test.name}"
        if run.verdict == "IE":
            raise JudgeError(f"{where}: {run.message}")
        if run.verdict == "TLE":
            raise InputError(f"{where} {run.message}")
        return run.cpu_ms / submission.time_multiplier

    return max(in_parallel([partial(measure, *job) for job in jobs], engine.sandbox.jobs))


def _build(engine: Engine, checker: Checker, solution: Solution) -> Candidate | None:
    try:
        return engine.prepare(checker.problem, solution.source, JudgingOptions(jury=True), checker)
    except (CompileError, InputError):
        return None


def _key(package: Package) -> str:
    problem = package.problem
    tests = {test.name: key_of_test(test) for test in problem.root.tests()}
    solutions = [
        (each.source, each.expectations, _toolchain(problem, each.source))
        for each in package.solutions
        if bounding_tests(problem, each)
    ]
    jury = helper_sources(problem), problem.includes, problem.language_multipliers
    return key_of(conditions(problem), package.time_rule, tests, solutions, jury)


def _shelf_name(package: Package) -> str:
    return key_of("time limits", package.problem.slug)


def _toolchain(problem: Problem, source: Source) -> str | None:
    try:
        return toolchain(language_for(problem, source, jury=True)).fingerprint
    except InputError:
        return None
