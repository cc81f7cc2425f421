"""One built solution under the settled time limit: its result, its findings and its margins."""

from collections.abc import Iterator

from msgspec import Struct

from judged.check import expectations
from judged.check.model import CaseReport, Margin, SolutionReport, error, seconds, warning
from judged.check.trial import Entrant, Trial
from judged.check.workshop import Stage
from judged.judging.results import Case, Judgement
from judged.packages.model import Finding


class Assessment(Struct, frozen=True):
    report: SolutionReport
    findings: list[Finding] = []
    lower: Margin | None = None
    upper: Margin | None = None


def assess(entrant: Entrant, stage: Stage, limit_ms: int) -> Assessment:
    lower, upper = (_bounded(entrant, side) for side in ("lower", "upper"))
    with Trial(entrant, stage, limit_ms, upper) as trial:
        if not upper:
            trial.expect(expectations.certain_tests(entrant))
        judgement = trial.judgement()
        unmet = None if judgement.verdict == "IE" else expectations.first_unmet(entrant, trial, judgement)
        as_expected = not unmet and judgement.verdict != "IE"
        timed = set().union(*lower) - expectations.barred_tests(entrant.problem, judgement)
        for test in entrant.tests if as_expected else ():
            if test.name in timed or trial.stretches(test):
                trial.case(test)
    cases = [trial.cases[test.name] for test in entrant.tests if test.name in trial.cases]
    findings = [*_size(entrant), *_findings(entrant, limit_ms, judgement, cases, unmet)]
    report = SolutionReport(
        name=entrant.solution.name,
        verdict=judgement.verdict,
        score=judgement.score,
        runtime_ms=max((case.runtime_ms for case in cases), default=0),
        ok=all(finding.level != "error" for finding in findings),
        path=entrant.solution.path,
        language=entrant.submission.language,
        cases=tuple(map(brief, cases)),
    )
    rule, below, above = entrant.shop.package.time_rule, None, None
    if as_expected and timed:
        ms = _slowest_ms(entrant, cases, timed)
        roomy = (ms - 1) * rule.lower_multiplier <= limit_ms  # less one, since `ms` is rounded
        below = Margin(solution=report.name, runtime_ms=ms, wanted=rule.lower_multiplier, ok=roomy)
    if as_expected and upper and any(case.verdict == "TLE" for case in cases):
        ms = min(_slowest_ms(entrant, cases, names) for names in upper)
        above = Margin(
            solution=report.name, runtime_ms=ms, wanted=rule.upper_multiplier, ok=not trial.unproven
        )
    return Assessment(report, findings, below, above)


def brief(case: Case) -> CaseReport:
    return CaseReport(case.name, case.verdict, case.runtime_ms)


def _bounded(entrant: Entrant, side: str) -> list[set[str]]:
    """The tests of each rule by which the solution bounds the time limit from that side."""
    rules = () if entrant.problem.output_only else entrant.solution.expectations
    bounding = (rule for rule in rules if rule.bounds == side)
    return [{test.name for test in expectations.covered(entrant, rule)} for rule in bounding]


def _slowest_ms(entrant: Entrant, cases: list[Case], names: set[str]) -> int:
    cpu_ms = max((case.runtime_ms for case in cases if case.name in names), default=0)
    return round(cpu_ms / entrant.submission.time_multiplier)


def _size(entrant: Entrant) -> Iterator[Finding]:
    solution, most_kib = entrant.solution, entrant.problem.limits.source_kib
    if not entrant.problem.output_only and sum(map(len, solution.source.files.values())) > most_kib << 10:
        yield error("source-too-large", solution.path, f"is over the source limit of {most_kib} KiB")


def _findings(
    entrant: Entrant, limit_ms: int, judgement: Judgement, cases: list[Case], unmet: str | None
) -> Iterator[Finding]:
    path = entrant.solution.path
    broken = next((case for case in cases if case.verdict == "IE" or case.checker_failed), None)
    if broken or judgement.verdict == "IE":
        message = f"on {broken.name}, {broken.message}" if broken else judgement.message
        yield error("checker-failed", path, message)
    elif unmet and (extra_ms := _extra_time_needed(entrant, limit_ms, cases)):
        yield warning("needs-extra-time", path, f"{unmet}; it does as expected under {seconds(extra_ms)}")
    elif unmet:
        yield error("unexpected-result", path, unmet)
    else:
        yield from _remarks(entrant, judgement, cases)


def _remarks(entrant: Entrant, judgement: Judgement, cases: list[Case]) -> Iterator[Finding]:
    """On a solution that meets its rules."""
    solution, best = entrant.solution, expectations.has_best_score(entrant.problem, judgement)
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


def _extra_time_needed(entrant: Entrant, limit_ms: int, cases: list[Case]) -> int | None:
    """The legacy format lets a solution that is not fully correct reach its verdict within the margin."""
    lenient = entrant.problem.format == "legacy" and not entrant.solution.accepted
    if not lenient or all(case.verdict != "TLE" for case in cases):
        return None
    extra_ms = round(limit_ms * entrant.shop.package.time_rule.upper_multiplier)
    with Trial(entrant, Stage.TOO_SLOW, extra_ms) as trial:
        return None if expectations.first_unmet(entrant, trial, trial.judgement()) else extra_ms
