"""A test's name ends with its verdict here, so the tree is the whole story."""

from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from judged.judging.groups import walk
from judged.judging.results import RunResult
from judged.judging.scores import case_of
from judged.packages.model import File, Problem, ProblemLimits, Test
from tests.judging.making import ECHO, group

_numbers = count()


def case(verdict, worth="1"):
    return Test(name=f"{next(_numbers)} {verdict}", input=File(path="", size=0), accept_score=worth)


def judged(root, all_tests=False, grader_says="", format="2025-09"):
    problem = Problem(slug="p", title="P", format=format, root=root, limits=ProblemLimits(), scored=True)

    def run(test):
        return case_of(problem, test, RunResult(verdict=test.name.split()[1]))

    return walk(problem, run, lambda group, lines: grader_says, all_tests)


@pytest.mark.parametrize(
    ("rules", "verdict", "score"),
    [
        ({}, "WA", "6"),
        ({"verdict_rule": "worst_error"}, "RE", "6"),
        ({"verdict_rule": "always_accept", "score_rule": "avg"}, "AC", "6/5"),
        ({"accept_if_any": True, "score_rule": "max"}, "AC", "4"),
        ({"score_rule": "min"}, "WA", "0"),
        ({"score_rule": "all_or_nothing", "max_score": "9"}, "WA", "0"),
        ({"stop_at_failure": True}, "WA", "2"),
    ],
)
def test_rules_of_a_group(rules, verdict, score):
    tests = case("AC", "2"), case("WA"), case("TLE"), case("RE"), case("AC", "4")
    judgement = judged(group("", *tests, **{"stop_at_failure": False, **rules}))
    assert (judgement.verdict, judgement.exact_score) == (verdict, score)
    assert (judgement.failed_case or "AC").endswith(verdict)


def test_nine_ninths_are_exactly_100_and_a_subtask_may_be_worth_nothing():
    worths = ["0"] + ["100/9"] * 9
    parts = [
        group(f"g{i}", case("AC"), score_rule="all_or_nothing", max_score=w) for i, w in enumerate(worths)
    ]
    judgement = judged(group("", group("sample", case("AC"), counts=False), group("secret", *parts)))
    assert (judgement.exact_score, judgement.max_score) == ("100", 100)
    assert [(part.verdict, part.exact_score) for part in judgement.groups] == [("AC", w) for w in worths]


def test_a_failed_requirement_skips_its_dependants_and_theirs():
    parts = [
        group("a", case("TLE")),
        group("b", case("AC"), requires=("a",)),
        group("c", case("AC"), requires=("b",)),
        group("d", case("AC")),
    ]
    judgement = judged(group("", *parts, stop_at_failure=False))
    assert [part.verdict for part in judgement.groups] == ["TLE", None, None, "AC"]
    assert (judgement.score, len(judgement.cases), judgement.cases_total) == (1, 2, 4)


def test_a_failed_sample_counts_only_where_it_is_required():
    sample = group("sample", case("WA"), counts=False)
    assert judged(group("", sample, group("secret", case("AC")))).verdict == "AC"
    judgement = judged(group("", sample, group("secret", case("AC"), requires=("sample",))))
    assert (judgement.verdict, judgement.score, judgement.failed_case) == ("WA", 0, sample.children[0].name)


def test_no_rule_hides_an_internal_error():
    judgement = judged(group("", case("AC"), case("IE"), case("AC"), verdict_rule="always_accept"))
    assert (judgement.verdict, judgement.score, len(judgement.cases)) == ("IE", None, 2)


def test_a_score_outside_its_range_is_an_internal_error():
    assert judged(group("", case("AC", "7"), max_score="5")).verdict == "IE"


def test_the_legacy_format_gives_a_rejected_submission_no_score():
    assert judged(group("", case("AC"), case("WA")), format="legacy").score == 0


@pytest.mark.parametrize(
    ("says", "verdict", "score"),
    [
        ("AC 2.5\n", "AC", 2.5),
        ("RTE 9", "MLE", 0),
        ("WA 0", "WA", 0),
        ("JE 0", "IE", None),
        ("AC", "IE", None),
    ],
)
def test_what_a_custom_grader_prints(says, verdict, score):
    judgement = judged(group("", case("MLE"), grader=ECHO), grader_says=says)
    assert (judgement.verdict, judgement.score) == (verdict, score)


def groups_of(children):
    return st.builds(
        lambda nodes, **rules: group(f"g{next(_numbers)}", *nodes, **rules),
        st.lists(children, max_size=4),
        stop_at_failure=st.booleans(),
        accept_if_any=st.booleans(),
        counts=st.booleans(),
        verdict_rule=st.sampled_from(["first_error", "worst_error", "always_accept"]),
        score_rule=st.sampled_from(["sum", "avg", "min", "max"]),
    )


@given(
    groups_of(
        st.recursive(st.builds(case, st.sampled_from(["AC", "AC", "WA", "RE"])), groups_of, max_leaves=12)
    )
)
def test_running_all_tests_changes_nothing_but_the_cases(root):
    lazy, full = judged(root), judged(root, all_tests=True)
    assert [each.name for each in full.cases] == [test.name for test in root.tests()]
    assert replace(full, cases=lazy.cases, cases_passed=lazy.cases_passed) == lazy
    assert lazy.score <= lazy.max_score


def test_a_grader_that_fails_only_once_rejects_nothing():
    root, said = group("", case("AC", "7"), grader=ECHO), iter(["", "AC 1", "AC 7"])
    problem = Problem(slug="p", title="P", format="legacy", root=root, limits=ProblemLimits(), scored=True)
    judgement = walk(
        problem, lambda test: case_of(problem, test, RunResult(verdict="AC")), lambda *_: next(said)
    )
    assert (judgement.verdict, judgement.score) == ("AC", 7)
