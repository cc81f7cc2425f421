"""The jury's solutions: build each, time those that set the limit, and hold all to their expectations."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from judged.check.assessment import Assessment, assess, brief
from judged.check.model import (
    JUDGE_FAILED,
    Margin,
    PackageReport,
    Progress,
    Ran,
    SolutionReport,
    error,
    seconds,
    warning,
)
from judged.check.trial import Entrant, HostFault, Trial
from judged.check.workshop import Stage, Workshop, not_built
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


def check_solutions(shop: Workshop, report: PackageReport, progress: Progress) -> PackageReport:
    """`report`, with the solutions' results, their findings and the time limit."""
    package, limit = shop.package, TimeLimit(shop.package)
    calls = [partial(_check, shop, limit, solution, progress) for solution in package.solutions]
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


def _check(shop: Workshop, limit: TimeLimit, solution: Solution, progress: Progress) -> Assessment:
    blank = SolutionReport(name=solution.name, path=solution.path)
    slow = any(rule.bounds == "upper" for rule in solution.expectations)
    timed = solution.name in limit.timed
    stage = Stage.TOO_SLOW if slow else Stage.RUNS

    def show(case: Case) -> None:
        progress(Ran(shop.package.path, solution.name, brief(case)))

    try:
        submission = _build(shop, solution, Stage.TIMING if timed or slow else Stage.BUILDS)
        if submission is None:
            return Assessment(blank)
        entrant = Entrant(shop, solution, submission, show)
        limit.report(solution, _slowest_ms(entrant) if timed else 0)
        _wait_for(limit, entrant)
        return assess(entrant, stage, limit.ms)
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


def _build(shop: Workshop, solution: Solution, stage: Stage) -> Candidate | None:
    """None if there is no checker to judge it with."""
    problem = select_tests(shop.problem, _JURY) if shop.problem.output_only else shop.problem
    prepare = partial(shop.engine.prepare, problem, solution.source, _JURY)
    # The compiler need not wait for the checker's: the second call finds this build in the cache.
    unbuilt = Checker(shop.engine.sandbox, problem, [])
    submission = shop.build(stage, solution.source, partial(prepare, unbuilt)).result()
    checker = shop.checker(problem)
    if checker is None:
        return None
    return prepare(checker) if checker.keys else submission


def _slowest_ms(entrant: Entrant) -> float:
    """The solution's bound on the limit. One that never ends sets none, and fails under any."""

    def shown_run(test: Test) -> RunResult:
        trial.case(test)
        return trial.run(test)

    with Trial(entrant, Stage.TIMING, MEASURING_MS) as trial, suppress(InputError, JudgeError):
        trial.expect(bounding_tests(entrant.problem, entrant.solution))
        return slowest_ms(entrant.submission, entrant.solution, shown_run)
    return 0


def _wait_for(limit: TimeLimit, entrant: Entrant) -> None:
    """Meanwhile an idle core may try tests under the limit so far: what passes that passes any later one."""
    if limit.wait(_PATIENCE_SECONDS if entrant.shop.spare_cores else None):
        return

    def rehearse(cancel: Cancel) -> None:
        with suppress(Cancelled):
            for test in entrant.tests:
                if limit.wait(0) or entrant.run(test, limit.ms, cancel).verdict != "AC":
                    return

    rehearsal = entrant.shop.submit(Stage.GUESS, Task(rehearse))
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
