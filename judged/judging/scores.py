"""What one run is worth on its test. All arithmetic is exact."""

import re
from fractions import Fraction

from msgspec.structs import replace

from judged.judging.results import Case, RunResult
from judged.packages.model import Problem, Test

# The exponent is bounded, since an exact 1e999999999 would fill the memory.
_NUMBER = re.compile(r"[+-]?(\d{1,400}\.?\d{0,400}|\.\d{1,400})([eE][+-]?\d{1,3})?", re.ASCII)
# Checkers compute in floating point, so 100/3 may come out a hair above itself.
SLACK = Fraction(1, 10**6)


def parse_score(text: str) -> Fraction:
    """A score as a checker or a grader wrote it. Raises ValueError."""
    if not _NUMBER.fullmatch(text) or abs(score := Fraction(text)) > 10**300:
        raise ValueError(f"gave {text[:40]!r} as a score, which is not a number")
    return score


def case_of(problem: Problem, test: Test, run: RunResult) -> Case:
    """A run as the result of one test, with its score."""
    verdict, message, score, failed = run.verdict, run.message, None, run.checker_failed
    said = run.score is not None or run.multiplier is not None
    try:
        if verdict == "AC":
            score = _accepted_score(problem, test, run.score, run.multiplier)
            if not problem.scored and run.score and test.checker_score == "percent":
                verdict = "AC" if parse_score(run.score) + SLACK >= 100 else "WA"
        elif verdict != "IE" and problem.scored:
            score = test.reject_score
            if test.checker_score == "any":
                score = (
                    None
                    if score_fault(problem, test, run.score, None)
                    else run.score and str(parse_score(run.score))
                )
            elif said and test.checker_score not in ("ignored", "optional"):
                message, failed = f"the checker scored an output that it rejected: {message}", True
    except ValueError as error:
        verdict, message = "IE", f"the checker {error}"
    detail = run.detail if test.sample or verdict != "AC" else None
    if detail and test.sample and problem.interactor:  # contestants see samples, but never these two files
        detail = replace(detail, input="", expected="")
    if detail and problem.function:
        detail = replace(detail, call=True, difference=None)
    rejected = verdict not in ("AC", "IE")
    return Case(
        name=test.name,
        verdict=verdict,
        runtime_ms=round(run.cpu_ms),
        memory_kb=run.memory_kb,
        sample=test.sample,
        exact_score=score,
        message=message,
        team_message=run.team_message,
        detail=detail,
        checker_failed=failed,
        description=test.description if rejected else "",
        hint=test.hint if rejected else "",
    )


def score_fault(problem: Problem, test: Test, score: str | None, multiplier: str | None) -> str | None:
    """What is wrong with the score of an accepted output, if anything."""
    try:
        _accepted_score(problem, test, score, multiplier)
    except ValueError as error:
        return str(error)
    return None


def _accepted_score(problem: Problem, test: Test, score: str | None, multiplier: str | None) -> str | None:
    """Raises ValueError with what the checker did wrong."""
    kind = "required" if test.accept_score is None else test.checker_score
    most = Fraction(test.accept_score or 0)
    if kind == "percent" and score is not None:
        share = _within(parse_score(score), Fraction(100), "percentage") / 100
        return str(most * share) if problem.scored else None
    if not problem.scored:
        if problem.protocol == "testlib" and score is not None and not test.sample:
            raise ValueError("gave points, but the problem has none")
        return None
    if kind == "ignored" or (score is None and multiplier is None and kind != "required"):
        return None if kind == "any" else str(most)
    if kind == "never":
        raise ValueError("gave a score on a test that is pass or fail")
    if multiplier is not None and (score is not None or kind != "bounded"):
        raise ValueError("gave a multiplier where only a score is allowed")
    if multiplier is not None:
        return str(most * _within(parse_score(multiplier), Fraction(1), "multiplier"))
    if score is None:
        raise ValueError("accepted the output, but gave no score")
    if kind != "bounded":
        return str(parse_score(score))
    return str(_within(parse_score(score), most, "score")) if most else "0"


def _within(value: Fraction, most: Fraction, what: str) -> Fraction:
    if not 0 <= value <= most + SLACK:
        raise ValueError(f"gave the {what} {float(value):g}, which is not between 0 and {float(most):g}")
    return min(value, most)
