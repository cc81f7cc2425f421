import threading

import pytest

from judged.judging.results import RunResult
from judged.judging.schedule import Schedule
from tests.judging.making import BURN


def test_tests_run_side_by_side(make):
    tests = [make.test(str(number), str(number)) for number in range(6)]
    together = threading.Barrier(3, timeout=60)

    def run(test, cancel):
        together.wait()
        return RunResult(verdict="AC", message=test.name)

    with Schedule(tests, run, jobs=3) as schedule:
        assert [schedule.result(test).message for test in tests] == list("012345")


def test_a_run_that_is_passed_over_is_cancelled(engine, make):
    tests = [make.test("slow", "3000000"), make.test("slower", "3000001"), make.test("quick", "1")]
    submission = engine.prepare(make.problem(*tests), BURN)
    started = threading.Semaphore(0)

    def run(test, cancel):
        started.release()
        return submission.run(test, 3_600_000, cancel)

    with Schedule(tests, run, jobs=2) as schedule:
        assert started.acquire(timeout=60) and started.acquire(timeout=60)
        assert schedule.result(tests[2]).verdict == "AC"


def test_a_run_that_a_later_test_shares_is_not_cancelled(make):
    tests = [make.test("a", "shared"), make.test("b", "other"), make.test("c", "shared")]
    started, passed = threading.JudgingEvent(), threading.JudgingEvent()

    def run(test, cancel):
        if test.name == "a":
            started.set()
            passed.wait(60)
            cancel.check()
        return RunResult(verdict="AC", message=test.name)

    with Schedule(tests, run, jobs=2) as schedule:
        started.wait(60)
        schedule.result(tests[1])
        passed.set()
        assert schedule.result(tests[2]).message == "a"


def test_an_error_surfaces_only_for_the_test_that_raised_it(make):
    tests = [make.test("good", "1"), make.test("bad", "2")]
    with Schedule(
        tests, lambda test, cancel: {"good": RunResult(verdict="AC")}[test.name], jobs=2
    ) as schedule:
        assert schedule.result(tests[0]).verdict == "AC"
        with pytest.raises(KeyError):
            schedule.result(tests[1])
