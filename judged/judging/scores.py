"""What one run is worth on one test."""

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
    if not _NUMBER.fullmatch(text) or abs(score := Fraction(text)) > 10**300:
        raise ValueError(f"gave {text[:40]!r} as a score, which is not a number")
    return score


def case_of(problem: Problem, test: Test, run: RunResult) -> Case:
    verdict, message, score = run.verdict, run.message, None
    if problem.scored and verdict != "IE":
        try:
            score = _score(test, run)
        except ValueError as error:
            verdict, message = "IE", f"the checker {error}"
    elif problem.protocol == "testlib" and run.score is not None and not test.sample:
        verdict, message = "IE", "the checker gave points, but the problem has none"
    detail = run.detail if test.sample or verdict != "AC" else None
    if detail and test.sample and problem.interactor:  # contestants see samples, but never these two files
        detail = replace(detail, input="", expected="")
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
    )


def _score(test: Test, run: RunResult) -> str:
    kind = "required" if test.accept_score is None else test.checker_score
    said = kind != "ignored" and (run.score is not None or run.multiplier is not None)
    if run.verdict != "AC":
        if said and kind != "optional":
            raise ValueError("scored an output that it rejected")
        return test.reject_score
    if not said and kind != "required":
        return test.accept_score or "0"
    if kind == "never":
        raise ValueError("gave a score on a test that is pass or fail")
    if run.multiplier is not None and (run.score is not None or kind != "bounded"):
        raise ValueError("gave a multiplier where only a score is allowed")
    most = Fraction(test.accept_score or 0)
    if run.multiplier is not None:
        return str(most * _within(parse_score(run.multiplier), Fraction(1), "multiplier"))
    if run.score is None:
        raise ValueError("accepted the output, but gave no score")
    if kind != "bounded":
        return str(parse_score(run.score))
    return str(_within(parse_score(run.score), most, "score")) if most else "0"


def _within(value: Fraction, most: Fraction, what: str) -> Fraction:
    if not 0 <= value <= most + SLACK:
        raise ValueError(f"gave the {what} {float(value):g}, which is not between 0 and {float(most):g}")
    return min(value, most)
