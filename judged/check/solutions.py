"""The jury's solutions: build each, time those that set the limit, and hold all to their expectations."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from judged.check import expectations
from judged.check.limit import Limit, margin_findings
from judged.check.model import (
    JUDGE_FAILED,
    CaseReport,
    Margin,
    PackageReport,
    Progress,
    Ran,
    SolutionReport,
    error,
    seconds,
    warning,
)
from judged.check.pool import Job
from judged.check.trial import Entrant, HostFault, Trial
from judged.check.workshop import Stage, Workshop, not_built
from judged.errors import InputError, JudgeError
from judged.judging.checkers import Checker
from judged.judging.options import Options
from judged.judging.results import Case, Judgement
from judged.judging.selection import select_tests
from judged.judging.submission import Submission
from judged.judging.threads import in_parallel
from judged.judging.timelimit import MEASURING_MS, bounding_tests
from judged.languages import CompileError
from judged.packages.model import Finding, Solution
from judged.sandbox import Cancel, Cancelled

_JURY = Options(jury=True)
_PATIENCE_SECONDS = 0.3  # a limit that takes longer to settle is not coming from the cache


class _Outcome(Struct, frozen=True):
    report: SolutionReport
    findings: list[Finding] = []
    lower: Margin | None = None
    upper: Margin | None = None


def check_solutions(shop: Workshop, report: PackageReport, progress: Progress) -> PackageReport:
    """`report`, with the solutions' results, their findings and the time limit."""
    package, limit = shop.package, Limit(shop.package)
    calls = [partial(_check, shop, limit, solution, progress) for solution in package.solutions]
    outcomes = in_parallel(calls, len(calls))
    lowers = [outcome.lower for outcome in outcomes if outcome.lower]
    uppers = [outcome.upper for outcome in outcomes if outcome.upper]
    lower = max(lowers, key=lambda margin: margin.runtime_ms, default=None)
    findings = [finding for outcome in outcomes for finding in outcome.findings]
    findings += margin_findings(package, limit.ms, lower, uppers)
    accepted = [o for o, solution in zip(outcomes, package.solutions, strict=True) if solution.accepted]
    if not any(outcome.report.verdict for outcome in accepted):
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


def _check(shop: Workshop, limit: Limit, solution: Solution, progress: Progress) -> _Outcome:
    blank = SolutionReport(name=solution.name, path=solution.path)
    slow = any(rule.bounds == "upper" for rule in solution.expectations)
    stage = Stage.TOO_SLOW if slow else Stage.RUNS

    def show(case: Case) -> None:
        progress(Ran(shop.package.path, solution.name, _brief(case)))

    try:
        submission = _build(
            shop, solution, Stage.TIMING if solution.name in limit.timed else min(stage, Stage.BUILDS)
        )
        if submission is None:
            return _Outcome(blank)
        entrant = Entrant(shop, solution, submission, show)
        limit.report(solution, _slowest_ms(entrant) if solution.name in limit.timed else 0)
        _wait_for(limit, entrant)
        return _judge(entrant, stage, limit.ms, blank)
    except (CompileError, InputError) as fault:
        if isinstance(fault, CompileError) and any("CE" in rule.final for rule in solution.expectations):
            return _Outcome(replace(blank, verdict="CE"))
        finding = not_built(solution.path, fault)
        return _Outcome(
            replace(blank, verdict="CE", ok=False) if finding.level == "error" else blank, [finding]
        )
    except (JudgeError, HostFault) as fault:
        return _Outcome(
            replace(blank, verdict="IE", ok=False), [error(JUDGE_FAILED, solution.path, str(fault))]
        )
    finally:
        limit.report(solution)


def _build(shop: Workshop, solution: Solution, stage: Stage) -> Submission | None:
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
    """As `infer_time_limit` measures it. A solution that never ends sets no limit, and fails under any."""
    tests, slowest_ms = bounding_tests(entrant.problem, entrant.solution), 0.0
    with Trial(entrant, Stage.TIMING, MEASURING_MS) as trial:
        trial.expect(tests)
        for test in tests:
            if trial.case(test).verdict in ("TLE", "IE"):
                return 0
            slowest_ms = max(slowest_ms, trial.run(test).cpu_ms)
    return slowest_ms / entrant.submission.time_multiplier


def _wait_for(limit: Limit, entrant: Entrant) -> None:
    """Meanwhile an idle core may try tests under the limit so far: what passes that passes any later one."""
    if limit.wait(_PATIENCE_SECONDS if entrant.shop.spare_cores else None):
        return

    def rehearse(cancel: Cancel) -> None:
        with suppress(Cancelled):
            for test in entrant.tests:
                if limit.wait(0) or entrant.run(test, limit.ms, cancel).verdict != "AC":
                    return

    rehearsal = entrant.shop.submit(Stage.GUESS, Job(rehearse))
    limit.wait()
    rehearsal.drop()


def _judge(entrant: Entrant, stage: Stage, limit_ms: int, blank: SolutionReport) -> _Outcome:
    solution, rule = entrant.solution, entrant.shop.package.time_rule
    lower, upper = (_bounded(entrant, side) for side in ("lower", "upper"))
    with Trial(entrant, stage, limit_ms, upper) as trial:
        if not upper:
            trial.expect(expectations.certain_tests(entrant))
        judgement = trial.judgement()
        unmet = None if judgement.verdict == "IE" else expectations.first_unmet(entrant, trial, judgement)
        ok = not unmet and judgement.verdict != "IE"
        for test in entrant.tests if ok else ():
            if any(test.name in names for names in (*trial.unproven, *lower)):
                trial.case(test)
    cases = [trial.cases[test.name] for test in entrant.tests if test.name in trial.cases]
    findings = list(_findings(entrant, limit_ms, judgement, cases, unmet))
    report = replace(
        blank,
        verdict=judgement.verdict,
        score=judgement.score,
        runtime_ms=max((case.runtime_ms for case in cases), default=0),
        ok=all(finding.level != "error" for finding in findings),
        language=entrant.submission.language,
        cases=tuple(map(_brief, cases)),
    )
    if not ok:
        return _Outcome(report, findings)

    def slowest(names: set[str]) -> int:
        cpu_ms = max((case.runtime_ms for case in cases if case.name in names), default=0)
        return round(cpu_ms / entrant.submission.time_multiplier)

    margin = partial(Margin, solution=solution.name)
    below = above = None
    if lower:
        ms = max(map(slowest, lower))
        below = margin(
            runtime_ms=ms, wanted=rule.lower_multiplier, ok=(ms - 1) * rule.lower_multiplier <= limit_ms
        )
    if upper:
        above = margin(
            runtime_ms=min(map(slowest, upper)), wanted=rule.upper_multiplier, ok=not trial.unproven
        )
    return _Outcome(report, findings, below, above)


def _bounded(entrant: Entrant, side: str) -> list[set[str]]:
    """The tests of each rule by which the solution bounds the time limit from that side."""
    rules = () if entrant.problem.output_only else entrant.solution.expectations
    return [
        {test.name for test in expectations.covered(entrant, rule)} for rule in rules if rule.bounds == side
    ]


def _findings(
    entrant: Entrant, limit_ms: int, judgement: Judgement, cases: list[Case], unmet: str | None
) -> Iterator[Finding]:
    solution, problem, path = entrant.solution, entrant.problem, entrant.solution.path
    if (
        not problem.output_only
        and sum(map(len, solution.source.files.values())) > problem.limits.source_kib << 10
    ):
        yield error("source-too-large", path, f"is over the source limit of {problem.limits.source_kib} KiB")
    broken = next((case for case in cases if case.verdict == "IE"), None)
    if broken or judgement.verdict == "IE":
        yield error(
            "checker-failed", path, f"on {broken.name}, {broken.message}" if broken else judgement.message
        )
    elif unmet and (extra_ms := _extra_time_needed(entrant, limit_ms, cases)):
        yield warning("needs-extra-time", path, f"{unmet}; it does as expected under {seconds(extra_ms)}")
    elif unmet:
        yield error("unexpected-result", path, unmet)
    else:
        best = expectations.has_best_score(problem, judgement)
        for rule in solution.expectations:
            if None not in (best, rule.best_score) and best != rule.best_score:
                how = "the best score" if best else "short of the best"
                yield warning(
                    "unexpected-score", path, f"scored {judgement.score:g}, {how}, but is in {rule.origin}"
                )
        failed = next((case for case in cases if case.sample and case.verdict != "AC"), None)
        if failed and solution.accepted:
            yield warning(
                "sample-failed", path, f"got {expectations.described(failed)}, which earns no points"
            )


def _extra_time_needed(entrant: Entrant, limit_ms: int, cases: list[Case]) -> int | None:
    """The legacy format lets a solution that is not fully correct reach its verdict within the margin."""
    lenient = entrant.problem.format == "legacy" and not entrant.solution.accepted
    if not lenient or all(case.verdict != "TLE" for case in cases):
        return None
    extra_ms = round(limit_ms * entrant.shop.package.time_rule.upper_multiplier)
    with Trial(entrant, Stage.TOO_SLOW, extra_ms) as trial:
        return None if expectations.first_unmet(entrant, trial, trial.judgement()) else extra_ms


def _brief(case: Case) -> CaseReport:
    return CaseReport(case.name, case.verdict, case.runtime_ms)
