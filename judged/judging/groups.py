"""How a tree of groups folds the results of its tests into a judgement. All arithmetic is exact."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from fractions import Fraction

from msgspec import Struct
from msgspec.structs import replace

from judged.errors import JudgeError
from judged.judging.results import Case, GroupResult, Judgement, Verdict
from judged.judging.scores import SLACK, parse_score
from judged.packages.model import Group, Problem, Test

GroupGrader = Callable[[Group, str], str]  # runs a group's custom grader, as `Checker.grade` does

_WORST_FIRST: tuple[Verdict, ...] = ("RE", "MLE", "TLE", "OLE", "WA", "AC")
_GRADER_NAMES: dict[Verdict, str] = {
    "AC": "AC",
    "WA": "WA",
    "OLE": "WA",
    "TLE": "TLE",
    "RE": "RTE",
    "MLE": "RTE",
}
_ZERO = Fraction(0)
_OPEN_ENDED = ("required", "optional", "any")  # the checker may give such a test any score


class GraderFailed(JudgeError):
    """A custom grader crashed, or printed something other than a verdict and a score."""


class _Result(Struct, frozen=True):
    verdict: Verdict
    score: Fraction
    culprit: Case | None = None  # the case that a failure comes from
    skipped: bool = False
    scored: bool = True  # False for a test that was given no score at all


def walk(
    problem: Problem, case_of: Callable[[Test], Case], grade: GroupGrader, all_tests: bool = False
) -> Judgement:
    """Ask for the cases that decide the judgement, in order. A JudgeError or an IE case ends it as IE.

    `all_tests` asks for the other cases too, but they change neither the verdict nor the score.
    """
    walker = _Walker(problem, case_of, grade, all_tests)
    try:
        judgement = walker.conclude(walker.group(problem.root))
    except JudgeError as error:
        broken = next((case.name for case in walker.cases[-1:] if case.verdict == "IE"), None)
        judgement = Judgement(verdict="IE", message=str(error), failed_case=broken)
    return replace(
        judgement,
        cases=tuple(walker.cases),
        cases_passed=sum(case.verdict == "AC" for case in walker.cases),
        cases_total=sum(1 for _ in problem.root.tests()),
        runtime_ms=max((case.runtime_ms for case in walker.cases), default=0),
        memory_kb=max((case.memory_kb for case in walker.cases), default=0),
    )


def subtasks(root: Group) -> list[Group]:
    """The groups that a scoreboard shows: those at the top, or those just below `secret`."""
    counted = [child for child in root.children if isinstance(child, Test) or child.counts]
    groups = [child for child in counted if isinstance(child, Group)]
    if len(groups) < len(counted):
        return []
    return [part for group in groups for part in ((group.name == "secret" and subtasks(group)) or [group])]


def best_score(node: Group | Test) -> Fraction | None:
    """The most that can be scored, where the package bounds it."""
    if isinstance(node, Test):
        unbounded = node.accept_score is None or node.checker_score in _OPEN_ENDED
        return None if unbounded else Fraction(node.accept_score or 0)
    stated = None if node.max_score is None else Fraction(node.max_score)
    if node.accept_score is not None:
        return Fraction(node.max_score or node.accept_score)
    parts = [best_score(child) for child in node.children if isinstance(child, Test) or child.counts]
    if node.grader or None in parts:
        return stated
    summed = _aggregate(node, [part or _ZERO for part in parts], passed=True)
    return summed if stated is None else min(stated, summed)


class _Walker:
    def __init__(
        self, problem: Problem, case_of: Callable[[Test], Case], grade: GroupGrader, all_tests: bool
    ) -> None:
        self.cases: list[Case] = []
        self._problem = problem
        self._case_of = case_of
        self._grade = grade
        self._all_tests = all_tests
        self._groups: dict[str, _Result] = {}
        self._open_scores = False  # whether the checker has given a score that no test bounds

    def group(self, group: Group) -> _Result:
        unmet = [self._groups[name] for name in group.requires if name in self._groups]
        if unmet := [result for result in unmet if result.verdict != "AC"]:
            self._pass_over([group], unmet[0])
            return self._groups[group.name]
        results: list[_Result] = []
        for index, child in enumerate(group.children):
            result = self._test(child) if isinstance(child, Test) else self.group(child)
            if isinstance(child, Test) or child.counts:
                results.append(result)
                if result.verdict != "AC" and group.stop_at_failure:
                    self._pass_over(group.children[index + 1 :], result)
                    break
        result = self._graded(group, results) if group.grader and results else _combine(group, results)
        self._groups[group.name] = self._in_range(group, result)
        return self._groups[group.name]

    def conclude(self, root: _Result) -> Judgement:
        culprit = root.culprit
        judgement = Judgement(
            verdict=root.verdict,
            failed_case=culprit.name if culprit else None,
            message=culprit.message if culprit else "",
        )
        if not self._problem.scored:
            return judgement
        # The legacy format gives a rejected submission no score, whatever its groups earned.
        void = root.verdict != "AC" and self._problem.format == "legacy" and not self._problem.keeps_score
        score = _ZERO if void else root.score
        return replace(
            judgement,
            score=float(score),
            exact_score=str(score),
            max_score=self._best(self._problem.root),
            groups=tuple(self._subtask(group, void) for group in subtasks(self._problem.root)),
        )

    def _subtask(self, group: Group, void: bool) -> GroupResult:
        result = self._groups[group.name]
        score = _ZERO if void else result.score
        return GroupResult(
            name=group.name,
            verdict=None if result.skipped else result.verdict,
            score=float(score),
            exact_score=str(score),
            max_score=self._best(group),
        )

    def _best(self, group: Group) -> float | None:
        best = None if self._problem.minimise else best_score(group)
        return None if best is None else float(best)

    def _test(self, test: Test) -> _Result:
        case = self._case_of(test)
        self.cases.append(case)
        if case.verdict == "IE":
            raise JudgeError(case.message)
        score = Fraction(case.exact_score) if case.exact_score else _ZERO
        self._open_scores |= test.checker_score in _OPEN_ENDED and score not in (
            0,
            Fraction(test.accept_score or 0),
        )
        return _Result(
            case.verdict, score, None if case.verdict == "AC" else case, scored=bool(case.exact_score)
        )

    def _pass_over(self, nodes: Sequence[Group | Test], cause: _Result) -> None:
        for node in nodes:
            if isinstance(node, Group):
                self._groups[node.name] = _Result(cause.verdict, _ZERO, cause.culprit, skipped=True)
                self._pass_over(node.children, cause)
            elif self._all_tests:
                self.cases.append(self._case_of(node))

    def _graded(self, group: Group, results: list[_Result]) -> _Result:
        """The custom grader's result, or a rejection if it fails on these results and not on good ones."""
        try:
            return self._ask_grader(group, results)
        except GraderFailed as error:
            failure = next((result for result in results if result.verdict != "AC"), None)
            passes = [_Result("AC", (failure and result.score) or Fraction(1)) for result in results]
            try:
                self._ask_grader(group, passes)
            except GraderFailed:
                raise error from None
            with suppress(GraderFailed):  # a failure that does not happen again was the host's doing
                return self._ask_grader(group, results)
            return self._rejected(failure, str(error))

    def _rejected(self, failure: _Result | None, message: str) -> _Result:
        """A group's result when the jury's programs fail on it. Its failed case, or the last one, says so."""
        blamed = (failure and failure.culprit) or self.cases[-1]
        marked = replace(blamed, message=message, checker_failed=True)
        self.cases = [marked if case is blamed else case for case in self.cases]
        return replace(failure, score=_ZERO, skipped=False) if failure else _Result("WA", _ZERO)

    def _ask_grader(self, group: Group, results: list[_Result]) -> _Result:
        lines = "".join(f"{_GRADER_NAMES[result.verdict]} {float(result.score)!r}\n" for result in results)
        said = self._grade(group, lines)
        try:
            name, text = said.split()
            verdict = next(verdict for verdict, known in _GRADER_NAMES.items() if name in (known, verdict))
            score = parse_score(text)
        except (ValueError, StopIteration):
            raise GraderFailed(
                f"the grader printed {said!r} for {_name(group)}, not a verdict and a score"
            ) from None
        if verdict == "AC":
            return _Result("AC", score)
        alike = (result for result in results if name in (_GRADER_NAMES[result.verdict], result.verdict))
        return replace(next(alike, _Result(verdict, _ZERO)), score=_ZERO, skipped=False)

    def _in_range(self, group: Group, result: _Result) -> _Result:
        if not self._problem.scored or result.verdict != "AC":
            return result
        low = result.score if group.min_score is None else Fraction(group.min_score)
        high = result.score if group.max_score is None else Fraction(group.max_score)
        best = None if self._problem.minimise else best_score(group)
        too_bad = result.score > high + SLACK if self._problem.minimise else result.score < low - SLACK
        if too_bad and (best is None or best >= low):
            return _Result("WA", _ZERO)
        if not low - SLACK <= result.score <= high + SLACK:
            message = f"{_name(group)} scored {float(result.score):g}, which is outside its stated range"
            if not self._open_scores:  # then it is the package's own sums that are wrong
                raise JudgeError(message)
            return self._rejected(None, message)
        return replace(result, score=min(max(result.score, low), high))


def _combine(group: Group, results: list[_Result]) -> _Result:
    failures = [result for result in results if result.verdict != "AC"]
    score = _aggregate(group, [result.score for result in results], passed=not failures)
    if group.accept_score is not None and not any(result.scored for result in results):
        score = _ZERO if failures else Fraction(group.accept_score)
    if not failures or group.verdict_rule == "always_accept":
        return _Result("AC", score)
    if group.accept_if_any and len(failures) < len(results):
        return _Result("AC", score)
    if group.verdict_rule == "worst_error":
        failures.sort(key=lambda result: _WORST_FIRST.index(result.verdict))
    return _Result(failures[0].verdict, score, failures[0].culprit)


def _aggregate(group: Group, scores: list[Fraction], passed: bool) -> Fraction:
    if group.score_rule == "all_or_nothing":
        return Fraction(group.max_score or 0) if passed else _ZERO
    if not any(scores):
        return _ZERO
    if group.score_rule in ("min", "max"):
        return min(scores) if group.score_rule == "min" else max(scores)
    total = sum(scores, _ZERO)
    return total / len(scores) if group.score_rule == "avg" else total


def _name(group: Group) -> str:
    return f"group {group.name}" if group.name else "the whole problem"
