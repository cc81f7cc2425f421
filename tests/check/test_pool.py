import threading

import pytest

from judged.check.pool import Job, Pool
from judged.sandbox import Cancelled


def held(pool):
    """Keeps the pool's one worker busy until the returned event is set."""
    started, release = threading.Event(), threading.Event()
    pool.submit((0,), Job(lambda cancel: (started.set(), release.wait())))
    started.wait()
    return release


def test_the_lowest_rank_goes_first_and_a_hurried_job_runs_once():
    order = []
    jobs = {name: Job(lambda cancel, name=name: order.append(name)) for name in "abcd"}
    with Pool(1) as pool:
        release = held(pool)
        for rank, name in ((3, "a"), (2, "b"), (2, "c"), (4, "d"), (1, "a")):
            pool.submit((rank,), jobs[name])
        jobs["c"].drop()
        release.set()
        jobs["d"].result()
    assert order == ["a", "b", "d"]


def test_after_closing_nobody_waits_for_ever():
    first, second = Job(lambda cancel: 1), Job(lambda cancel: 2)
    with Pool(1) as pool:
        release = held(pool)
        pool.submit((1,), first).then(lambda: pool.submit((1,), second))
    release.set()
    for job in (first, second):
        with pytest.raises(Cancelled):
            job.result()
