"""What the jury is shown of a failed test."""

import zlib

import pytest

from judged.judging.results import JudgingOptions
from tests.judging.making import ECHO, c

KEEP = JudgingOptions(keep_outputs=True)
REJECTS = c("return 43;")
COUNTS = c(
    r"""for (int n = 1, got;; n++) {
        printf("%d\n", n); fflush(stdout);
        if (scanf("%d", &got) != 1 || got != n) return 43;
    }"""
)


def failed(engine, make, output, answer, flags=(), **fields):
    problem = make.problem(make.test("1", output, answer, checker_args=flags), **fields)
    return engine.judge(problem, ECHO, KEEP)


@pytest.mark.parametrize("checkers", [(), (REJECTS,)])
def test_the_difference_is_found_far_into_a_line_and_past_tolerated_numbers(engine, make, checkers):
    output, answer = "x\n" + "0.5001 " * 30_000 + "7 end", "x\n" + "0.5 " * 30_000 + "8 end"
    judgement = failed(engine, make, output, answer, ("float_tolerance", "1e-3"), checkers=checkers)
    detail = judgement.cases[0].detail
    got, expected = detail.difference.output, detail.difference.expected
    assert (got.line, got.column, got.token, got.after) == (2, 210_001, "7", " end")
    assert (expected.line, expected.column, expected.token, expected.before[-4:]) == (2, 120_001, "8", "0.5 ")
    assert detail.output.startswith("… from line 2, column") and detail.output.endswith("7 end")
    assert zlib.decompress(judgement.outputs["1"]) == output.encode()


@pytest.mark.parametrize(
    ("output", "answer", "tokens"),
    [
        ("1 2", "1 2 3", ("", "3")),
        ("1 2 3", "1 2\n", ("3", "")),
        ("a" * 99_999 + "b", "a" * 99_999 + "c", ("a" * 20 + "b", "a" * 20 + "c")),
    ],
    ids=["too short", "too long", "one long token"],
)
def test_the_tokens_that_differ(engine, make, output, answer, tokens):
    difference = failed(engine, make, output, answer).cases[0].detail.difference
    assert (difference.output.token, difference.expected.token) == tokens


def test_with_a_custom_checker_rounding_is_passed_over_for_a_larger_difference(engine, make):
    judgement = failed(engine, make, "0.33333333 5", "0.333333333333 6", ("own-flag",), checkers=(REJECTS,))
    assert judgement.cases[0].detail.difference.output.token == "5"


def test_the_dialogue_of_a_failed_interactive_test(engine, make):
    program = c(r"""for (int n; scanf("%d", &n) == 1; fflush(stdout)) printf("%d\n", n == 30 ? -1 : n);""")
    judgement = engine.judge(make.problem(make.test("1", ""), interactor=COUNTS), program, KEEP)
    said = [(remark.by, remark.text) for remark in judgement.cases[0].detail.dialogue]
    assert said[:2] == [("interactor", "1\n"), ("program", "1\n")]
    assert (said[20], said[-2:]) == (("gap", "20 more"), [("interactor", "30\n"), ("program", "-1\n")])
    assert zlib.decompress(judgement.outputs["1"]).splitlines()[-3:] == [b">29", b"<30", b">-1"]


def test_a_dialogue_that_stalls_shows_how_far_it_came(engine, make):
    problem = make.problem(make.test("1", ""), interactor=COUNTS, limits={"time_ms": 50})
    [case] = engine.judge(problem, c('getchar(); puts("1"); pause();'), KEEP).cases
    assert (case.verdict, [remark.by for remark in case.detail.dialogue]) == ("TLE", ["interactor", "gap"])
