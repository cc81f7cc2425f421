"""The jury's solutions: build each, time those that set the limit, and hold all to their expectations."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from judged.check.assessment import Assessment, assess, brief
from judged.check.context import CheckContext, Urgency, not_built
from judged.check.report import (
    JUDGE_FAILED,
    CaseRan,
    Margin,
    OnCheckEvent,
    PackageReport,
    SolutionReport,
    error,
    seconds,
    warning,
)
from judged.check.runs import BuiltSolution, HostFault, SolutionRuns
from judged.errors import InputError, JudgeError
from judged.judging.candidate import Candidate
from judged.judging.checkers import Checker
from judged.judging.results import Case, JudgingOptions, RunResult
from judged.judging.schedule import Task, in_parallel
from judged.judging.selection import select_tests
from judged.judging.timelimit import MEASURING_MS, TimeLimit, bounding_tests, limit_for, slowest_ms
from judged.languages import CompileError
from judged.packages.model import Finding, Package, Solution, Test
from judged.sandbox import Cancel, Cancelled

_JURY = JudgingOptions(jury=True)
_PATIENCE_SECONDS = 0.3  # a limit that takes longer to settle is not coming from the cache


def check_solutions(context: CheckContext, report: PackageReport, progress: OnCheckEvent) -> PackageReport:
    """`report`, with the solutions' results, their findings and the time limit."""
    package, limit = context.package, TimeLimit(context.package)
    calls = [partial(_check, context, limit, solution, progress) for solution in package.solutions]
    outcomes = in_parallel(calls, len(calls))
    lowers = [outcome.lower for outcome in outcomes if outcome.lower]
    uppers = [outcome.upper for outcome in outcomes if outcome.upper]
    lower = max(lowers, key=lambda margin: margin.runtime_ms, default=None)
    findings = [finding for outcome in outcomes for finding in outcome.findings]
    findings += _margin_findings(package, limit.ms, lower, uppers)
    accepted = [o for o, solution in zip(outcomes, package.solutions, strict=True) if solution.accepted]
    if all(outcome.report.verdict in (None, "CE") for outcome in accepted):
        why = "no accepted solution could be run" if accepted else "there is no accepted solution"
        findings.append(
            error("no-accepted-solution", "", f"{why}, so nothing shows that the answers are right")
        )
    inferred = limit.inferred and any(outcome.report.cases for outcome in outcomes)
    return replace(
        report,
        findings=tuple(findings),
        submissions=tuple(outcome.report for outcome in outcomes),
        time_limit_ms=limit.ms if inferred else report.time_limit_ms,
        time_limit_inferred=inferred,
        lower_margin=lower,
        upper_margin=min(uppers, key=lambda margin: margin.runtime_ms, default=None),
    )


def _check(context: CheckContext, limit: TimeLimit, solution: Solution, progress: OnCheckEvent) -> Assessment:
    blank = SolutionReport(name=solution.name, path=solution.path)
    slow = any(rule.bounds == "upper" for rule in solution.expectations)
    timed = solution.name in limit.timed
    urgency = Urgency.TOO_SLOW if slow else Urgency.RUNS

    def show(case: Case) -> None:
        progress(CaseRan(context.package.path, solution.name, brief(case)))

    try:
        submission = _build(context, solution, Urgency.TIMING if timed or slow else Urgency.BUILDS)
        if submission is None:
            return Assessment(blank)
        built = BuiltSolution(context, solution, submission, show)
        limit.report(solution, _slowest_ms(built) if timed else 0)
        _wait_for(limit, built)
        return assess(built, urgency, limit.ms)
    except (CompileError, InputError) as fault:
        if isinstance(fault, CompileError) and any("CE" in rule.final for rule in solution.expectations):
            return Assessment(replace(blank, verdict="CE"))
        finding = not_built(solution.path, fault)
        failed = finding.level == "error"
        return Assessment(replace(blank, verdict="CE", ok=False) if failed else blank, [finding])
    except (JudgeError, HostFault) as fault:
        finding = error(JUDGE_FAILED, solution.path, str(fault))
        return Assessment(replace(blank, verdict="IE", ok=False), [finding])
    finally:
        limit.report(solution)


def _build(context: CheckContext, solution: Solution, urgency: Urgency) -> Candidate | None:
    """Builds a solution. None if there is no checker to judge it with."""
    problem = select_tests(context.problem, _JURY) if context.problem.output_only else context.problem
    prepare = partial(context.engine.prepare, problem, solution.source, _JURY)
    # The compiler need not wait for the checker's: the second call finds this build in the cache.
    unbuilt = Checker(context.engine.sandbox, problem, [])
    submission = context.build(urgency, solution.source, partial(prepare, unbuilt)).result()
    checker = context.checker(problem)
    if checker is None:
        return None
    return prepare(checker) if checker.keys else submission


def _slowest_ms(built: BuiltSolution) -> float:
    """The solution's bound on the limit. One that never ends sets none, and fails under any."""

    def shown_run(test: Test) -> RunResult:
        runs.case(test)
        return runs.run(test)

    with SolutionRuns(built, Urgency.TIMING, MEASURING_MS) as runs, suppress(InputError, JudgeError):
        runs.expect(bounding_tests(built.problem, built.solution))
        return slowest_ms(built.submission, built.solution, shown_run)
    return 0


def _wait_for(limit: TimeLimit, built: BuiltSolution) -> None:
    """Waits for the time limit. Meanwhile idle cores try tests under the limit so far, which only grows."""
    if limit.wait(_PATIENCE_SECONDS if built.context.spare_cores else None):
        return

    def rehearse(cancel: Cancel) -> None:
        with suppress(Cancelled):
            for test in built.tests:
                if limit.wait(0) or built.run(test, limit.ms, cancel).verdict != "AC":
                    return

    rehearsal = built.context.submit(Urgency.GUESS, Task(rehearse))
    limit.wait()
    rehearsal.drop()


def _margin_findings(
    package: Package, limit_ms: int, lower: Margin | None, uppers: list[Margin]
) -> Iterator[Finding]:
    finding = error if package.time_rule.strict else warning
    paths = {solution.name: solution.path for solution in package.solutions}
    if lower and not lower.ok:
        enough_ms = limit_for(package.time_rule, lower.runtime_ms)
        message = (
            f"takes {seconds(lower.runtime_ms)}, and the limit of {seconds(limit_ms)} should be at least "
            f"{lower.wanted:g} times that; raise it to {seconds(enough_ms)}"
        )
        yield finding("tight-time-limit", paths[lower.solution], message)
    for upper in uppers:
        if not upper.ok:
            message = (
                f"takes only {seconds(upper.runtime_ms)}, and should take at least {upper.wanted:g} times "
                f"the limit of {seconds(limit_ms)}; add a harder test or lower the limit"
            )
            yield finding("loose-time-limit", paths[upper.solution], message)
