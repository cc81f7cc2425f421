"""Holding a solution to what its folder or submissions.yaml says, on no more tests than that takes."""

from fractions import Fraction

from judged.check.runs import BuiltSolution, SolutionRuns
from judged.judging.groups import best_score
from judged.judging.results import Case, Judgement
from judged.judging.scores import SLACK
from judged.packages.model import Expectation, Problem, Test

_KIND_OF = {"OLE": {"WA", "RE"}, "MLE": {"RE"}}


def covered(built: BuiltSolution, rule: Expectation) -> list[Test]:
    names = None if rule.tests is None else set(rule.tests)
    return [test for test in built.tests if names is None or test.name in names]


def certain_tests(built: BuiltSolution) -> list[Test]:
    """Tests that a solution has to be run on if it is as the package says."""
    if built.solution.accepted:
        return built.tests
    if any(group.requires for group in built.problem.root.groups()):
        return []
    rules = built.solution.expectations
    return [test for rule in rules if rule.permitted for test in covered(built, rule)]


def barred_tests(problem: Problem, judgement: Judgement) -> set[str]:
    """The tests of subtasks that are skipped because another failed. They count as some failure."""
    skipped = {subtask.name for subtask in judgement.groups if subtask.verdict is None}
    groups = list(problem.root.groups())
    if not any(group.requires for group in groups):
        return set()
    return {test.name for group in groups if group.name in skipped for test in group.tests()}


def first_unmet(built: BuiltSolution, runs: SolutionRuns, judgement: Judgement) -> str | None:
    """Runs further tests as the rules need them, and stops at the first rule that is broken."""
    barred = barred_tests(built.problem, judgement)
    for rule in built.solution.expectations:
        # What is known already may settle it.
        tests = sorted(covered(built, rule), key=lambda test: test.name not in runs.cases)
        fault = (
            _on_result(built.problem, runs, judgement, rule)
            or _on_every_test(runs, tests, barred, rule)
            or _on_some_test(runs, tests, rule)
        )
        if fault:
            return fault
    return None


def has_best_score(problem: Problem, judgement: Judgement) -> bool | None:
    """Whether the score is the best possible, or None where the package does not bound it."""
    lowest = problem.root.min_score and Fraction(problem.root.min_score)
    best = lowest if problem.minimise else best_score(problem.root)
    if not isinstance(best, Fraction) or judgement.exact_score is None:
        return None
    return abs(Fraction(judgement.exact_score) - best) <= SLACK


def described(case: Case) -> str:
    return f"{case.verdict} on {case.name}" + (f" ({case.message})" if case.message else "")


def _against(case: Case, demand: str) -> str:
    """Says how a case breaks a demand, with what a crash printed: in CI there is only the report."""
    printed = case.detail.stderr.strip() if case.detail and case.verdict == "RE" else ""
    return f"got {described(case)}, but {demand}" + (f"; it printed:\n{printed}" if printed else "")


def _on_result(problem: Problem, runs: SolutionRuns, whole: Judgement, rule: Expectation) -> str | None:
    if not (rule.final or rule.score):
        return None
    result, where = _result_of(problem, runs, whole, rule.group), f" on {rule.group}" if rule.group else ""
    if rule.final and not _among(result.verdict, rule.final):
        culprit = runs.cases.get(result.failed_case or "")
        demand = f"{rule.origin} expects {_either(rule.final)}"
        return _against(culprit, demand) if culprit else f"got {result.verdict}{where}, but {demand}"
    if rule.score and result.exact_score is not None:
        low, high, score = map(Fraction, (*rule.score, result.exact_score))
        if not low - SLACK <= score <= high + SLACK:
            wanted = f"{float(low):g}" + (f" to {float(high):g}" if high != low else "")
            return f"scored {float(score):g}{where}, but {rule.origin} expects {wanted}"
    return None


def _result_of(problem: Problem, runs: SolutionRuns, whole: Judgement, name: str) -> Judgement:
    for subtask in whole.groups:
        if subtask.name == name:
            return Judgement(verdict=subtask.verdict or whole.verdict, exact_score=subtask.exact_score)
    named = [group for group in problem.root.groups() if group.name == name and name not in ("", "secret")]
    return runs.judgement(named[0]) if named else whole


def _on_every_test(runs: SolutionRuns, tests: list[Test], barred: set[str], rule: Expectation) -> str | None:
    if not rule.permitted:
        return None
    demand = f"{rule.origin} permits only {_either(rule.permitted)}"
    reached = [test for test in tests if test.name not in barred]
    started = False
    for test in reached:
        # Until a too-slow solution has shown its margin, each further run would be a long one.
        if not (started or runs.unproven or test.name in runs.cases):
            runs.expect(reached)
            started = True
        if not _among((case := runs.case(test)).verdict, rule.permitted):
            return _against(case, demand)
    if rule.permitted == ("AC",) and len(reached) < len(tests):
        return f"failed a subtask that others depend on, but {demand}"
    return None


def _on_some_test(runs: SolutionRuns, tests: list[Test], rule: Expectation) -> str | None:
    if rule.required and not any(_among(runs.case(test).verdict, rule.required) for test in tests):
        return f"got {_either(rule.required)} on no test, but {rule.origin} requires that on one"
    if rule.message and not any(rule.message in runs.case(test).message for test in tests):
        return f"never got the checker's message {rule.message!r}, which {rule.origin} requires"
    return None


def _among(verdict: str, wanted: tuple[str, ...]) -> bool:
    """Whether a verdict is wanted. OLE counts as TLE, which other tools give a loop that prints."""
    return verdict in wanted or (verdict == "OLE" and "TLE" in wanted)


def _either(verdicts: tuple[str, ...]) -> str:
    """Lists verdicts in the formats' terms, to which OLE and MLE are only kinds of WA and RE."""
    named = [each for each in verdicts if not _KIND_OF.get(each, set()).intersection(verdicts)]
    return " or ".join(filter(None, (", ".join(named[:-1]), named[-1])))
