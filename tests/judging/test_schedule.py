import threading
from contextlib import contextmanager
from functools import partial

import pytest

from judged.judging.results import RunResult
from judged.judging.schedule import Pool, Schedule, Task
from judged.sandbox import Cancelled
from tests.judging.making import BURN


@contextmanager
def scheduled(tests, run, jobs):
    with Pool(jobs) as pool:
        start, submit = lambda test: Task(partial(run, test)), lambda task, guess: pool.submit((guess,), task)
        with Schedule(tests, start, submit, lambda: 8) as schedule:
            yield schedule


def test_tests_run_side_by_side(make):
    tests = [make.test(str(number), str(number)) for number in range(6)]
    together = threading.Barrier(3, timeout=60)

    def run(test, cancel):
        together.wait()
        return RunResult(verdict="AC", message=test.name)

    with scheduled(tests, run, jobs=3) as schedule:
        assert [schedule.result(test).message for test in tests] == list("012345")


def test_a_run_that_is_passed_over_is_cancelled(engine, make):
    tests = [make.test(str(ms), str(ms)) for ms in (1, 3_000_000, 3_000_001, 2)]
    candidate = engine.prepare(make.problem(*tests), BURN)
    started = threading.Semaphore(0)

    def run(test, cancel):
        started.release()
        return candidate.run(test, 3_600_000, cancel)

    with scheduled(tests, run, jobs=2) as schedule:
        schedule.result(tests[0])
        assert all(started.acquire(timeout=60) for _ in range(3))
        assert schedule.result(tests[3]).verdict == "AC"


def test_a_run_that_a_later_test_shares_is_not_cancelled(make):
    tests = [make.test(name, given) for name, given in zip("abcd", "1232", strict=True)]
    passed = threading.Event()

    def run(test, cancel):
        if test.input == tests[1].input:
            passed.wait(60)
            cancel.check()
        ran.append(test.name)
        return RunResult(verdict="AC")

    ran = []
    with scheduled(tests, run, jobs=2) as schedule:
        schedule.result(tests[0])
        schedule.result(tests[2])
        passed.set()
        assert (schedule.result(tests[3]).verdict, len(ran)) == ("AC", 3)


def test_an_error_surfaces_only_for_the_test_that_raised_it(make):
    tests = [make.test("good", "1"), make.test("bad", "2")]
    with scheduled(
        tests, lambda test, cancel: {"good": RunResult(verdict="AC")}[test.name], jobs=2
    ) as schedule:
        assert schedule.result(tests[0]).verdict == "AC"
        with pytest.raises(KeyError):
            schedule.result(tests[1])


def held(pool):
    """Keeps the pool's one worker busy until the returned event is set."""
    started, release = threading.Event(), threading.Event()
    pool.submit((0,), Task(lambda cancel: (started.set(), release.wait())))
    started.wait()
    return release


def test_the_lowest_rank_goes_first_and_a_hurried_job_runs_once():
    order = []
    jobs = {name: Task(lambda cancel, name=name: order.append(name)) for name in "abcd"}
    with Pool(1) as pool:
        release = held(pool)
        for rank, name in ((3, "a"), (2, "b"), (2, "c"), (4, "d"), (1, "a")):
            pool.submit((rank,), jobs[name])
        jobs["c"].drop()
        release.set()
        jobs["d"].result()
    assert order == ["a", "b", "d"]


def test_after_closing_nobody_waits_for_ever():
    first, second = Task(lambda cancel: 1), Task(lambda cancel: 2)
    with Pool(1) as pool:
        release = held(pool)
        pool.submit((1,), first).then(lambda: pool.submit((1,), second))
    release.set()
    for job in (first, second):
        with pytest.raises(Cancelled):
            job.result()
