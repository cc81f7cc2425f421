"""One built solution under the settled time limit: its result, its findings and its margins."""

from collections.abc import Iterator

from msgspec import Struct

from judged.check import expectations
from judged.check.context import Urgency
from judged.check.report import CaseReport, Margin, SolutionReport, error, seconds, warning
from judged.check.runs import BuiltSolution, SolutionRuns
from judged.judging.results import Case, Judgement
from judged.packages.model import Finding


class Assessment(Struct, frozen=True):
    report: SolutionReport
    findings: list[Finding] = []
    lower: Margin | None = None
    upper: Margin | None = None


def assess(built: BuiltSolution, urgency: Urgency, limit_ms: int) -> Assessment:
    lower, upper = (_bounded(built, side) for side in ("lower", "upper"))
    with SolutionRuns(built, urgency, limit_ms, upper) as runs:
        if not upper:
            runs.expect(expectations.certain_tests(built))
        judgement = runs.judgement()
        unmet = None if judgement.verdict == "IE" else expectations.first_unmet(built, runs, judgement)
        as_expected = not unmet and judgement.verdict != "IE"
        timed = set().union(*lower) - expectations.barred_tests(built.problem, judgement)
        for test in built.tests if as_expected else ():
            if test.name in timed or runs.stretches(test):
                runs.case(test)
    cases = [runs.cases[test.name] for test in built.tests if test.name in runs.cases]
    findings = [*_size(built), *_findings(built, limit_ms, judgement, cases, unmet)]
    report = SolutionReport(
        name=built.solution.name,
        verdict=judgement.verdict,
        score=judgement.score,
        runtime_ms=max((case.runtime_ms for case in cases), default=0),
        ok=all(finding.level != "error" for finding in findings),
        path=built.solution.path,
        language=built.submission.language,
        cases=tuple(map(brief, cases)),
    )
    rule, below, above = built.context.package.time_rule, None, None
    if as_expected and timed:
        ms = _slowest_ms(built, cases, timed)
        roomy = (ms - 1) * rule.lower_multiplier <= limit_ms  # less one, since `ms` is rounded
        below = Margin(solution=report.name, runtime_ms=ms, wanted=rule.lower_multiplier, ok=roomy)
    if as_expected and upper and any(case.verdict == "TLE" for case in cases):
        ms = min(_slowest_ms(built, cases, names) for names in upper)
        above = Margin(
            solution=report.name, runtime_ms=ms, wanted=rule.upper_multiplier, ok=not runs.unproven
        )
    return Assessment(report, findings, below, above)


def brief(case: Case) -> CaseReport:
    return CaseReport(case.name, case.verdict, case.runtime_ms)


def _bounded(built: BuiltSolution, side: str) -> list[set[str]]:
    """The tests of each rule by which the solution bounds the time limit from that side."""
    rules = () if built.problem.output_only else built.solution.expectations
    bounding = (rule for rule in rules if rule.bounds == side)
    return [{test.name for test in expectations.covered(built, rule)} for rule in bounding]


def _slowest_ms(built: BuiltSolution, cases: list[Case], names: set[str]) -> int:
    cpu_ms = max((case.runtime_ms for case in cases if case.name in names), default=0)
    return round(cpu_ms / built.submission.time_multiplier)


def _size(built: BuiltSolution) -> Iterator[Finding]:
    solution, most_kib = built.solution, built.problem.limits.source_kib
    if not built.problem.output_only and sum(map(len, solution.source.files.values())) > most_kib << 10:
        yield error("source-too-large", solution.path, f"is over the source limit of {most_kib} KiB")


def _findings(
    built: BuiltSolution, limit_ms: int, judgement: Judgement, cases: list[Case], unmet: str | None
) -> Iterator[Finding]:
    path = built.solution.path
    broken = next((case for case in cases if case.verdict == "IE" or case.checker_failed), None)
    if broken or judgement.verdict == "IE":
        message = f"on {broken.name}, {broken.message}" if broken else judgement.message
        yield error("checker-failed", path, message)
    elif unmet and (extra_ms := _extra_time_needed(built, limit_ms, cases)):
        yield warning("needs-extra-time", path, f"{unmet}; it does as expected under {seconds(extra_ms)}")
    elif unmet:
        yield error("unexpected-result", path, unmet)
    else:
        yield from _remarks(built, judgement, cases)


def _remarks(built: BuiltSolution, judgement: Judgement, cases: list[Case]) -> Iterator[Finding]:
    """Warnings about a solution that meets its rules."""
    solution, best = built.solution, expectations.has_best_score(built.problem, judgement)
    for rule in solution.expectations:
        if None not in (best, rule.best_score) and best != rule.best_score:
            how = "the best score" if best else "short of the best"
            message = f"scored {judgement.score:g}, {how}, but is in {rule.origin}"
            yield warning("unexpected-score", solution.path, message)
    flood = next((case for case in cases if case.verdict == "OLE"), None)
    if flood and any(rule.bounds == "upper" for rule in solution.expectations):
        message = f"got {expectations.described(flood)} before it could prove too slow"
        yield warning("output-before-time", solution.path, message)
    failed = next((case for case in cases if case.sample and case.verdict != "AC"), None)
    if failed and solution.accepted:
        yield warning("sample-failed", solution.path, f"got {expectations.described(failed)}")


def _extra_time_needed(built: BuiltSolution, limit_ms: int, cases: list[Case]) -> int | None:
    """The longer limit under which a failing solution does as expected. The legacy format allows that."""
    lenient = built.problem.format == "legacy" and not built.solution.accepted
    if not lenient or all(case.verdict != "TLE" for case in cases):
        return None
    extra_ms = round(limit_ms * built.context.package.time_rule.upper_multiplier)
    with SolutionRuns(built, Urgency.TOO_SLOW, extra_ms) as runs:
        return None if expectations.first_unmet(built, runs, runs.judgement()) else extra_ms
