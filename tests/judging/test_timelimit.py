import pytest

from judged.errors import InputError
from judged.judging.engine import Engine
from judged.judging.results import CaseDone, JudgingOptions
from judged.judging.timelimit import infer_time_limit, judge_package, limit_for
from judged.packages.model import Expectation, Package, Solution, TimeRule
from tests.judging.making import BURN, ECHO, c


@pytest.fixture
def engine(engine, tmp_path):
    """The usual builds, but no remembered runs or limits."""
    fresh = Engine(engine.sandbox, tmp_path / "cache")
    fresh.builder = engine.builder
    return fresh


def package(make, *sources, slowest="110", bounds="lower", tests=None):
    problem = make.problem(make.test("quick", "1"), make.test("slow", slowest), limits={"time_ms": None})
    expectations = (Expectation(origin="", bounds=bounds, tests=tests),)
    solutions = tuple(
        Solution(name="s", path="s", source=each, expectations=expectations) for each in sources
    )
    rule = TimeRule(lower_multiplier=2, resolution_ms=100)
    return Package(path="", folder="", problem=problem, solutions=solutions, time_rule=rule)


def test_the_limit_is_the_next_multiple_of_the_resolution():
    assert [limit_for(TimeRule(), ms) for ms in (0, 200, 201)] == [1000, 1000, 2000]


def test_the_slowest_solution_that_builds_sets_the_limit_once_per_content(engine, make):
    timed = []

    def infer(**fields):
        return infer_time_limit(
            engine, package(make, ECHO, BURN, c("oops"), **fields), lambda: timed.append(1)
        )

    assert [infer(), infer(), len(timed)] == [300, 300, 1]
    assert [infer(slowest="160"), infer(tests=("quick",)), len(timed)] == [400, 100, 3]


def test_with_nothing_to_time_it_says_how_to_state_a_limit(engine, make):
    for hopeless in (package(make, c("oops")), package(make, BURN, bounds="upper")):
        with pytest.raises(InputError, match="--time-limit"):
            infer_time_limit(engine, hopeless)


def test_a_quick_solution_does_not_wait_for_inference(engine, make):
    judgement, limit = judge_package(
        engine, package(make, BURN), ECHO, JudgingOptions(), lambda event: None, pytest.fail
    )
    assert (judgement.verdict, limit) == ("AC", None)


@pytest.mark.parametrize(("jury", "verdict", "limit"), [(BURN, "AC", 300), (ECHO, "TLE", 100)])
def test_a_slow_one_is_judged_under_the_inferred_limit_and_each_case_is_reported_once(
    engine, make, jury, verdict, limit
):
    events = []
    judgement, used = judge_package(
        engine, package(make, jury, slowest="120"), BURN, JudgingOptions(), events.append
    )
    assert (judgement.verdict, used) == (verdict, limit)
    assert [event.case.verdict for event in events if isinstance(event, CaseDone)] == ["AC", verdict]
