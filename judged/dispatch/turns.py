"""Which lane a free worker serves, and which jobs give way when no worker is free."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice

from judged.dispatch.machines import Running
from judged.schema.submissions import Lane
from judged.store.line import LANES, Waiting

REJUDGE_EVERY = 10
SLICE_SECONDS = 2  # a job keeps its worker at least this long
LONG_BUILD_SECONDS = 3
_GRACE_SECONDS = 0.5  # to give way when asked, and for a test beyond its wall limit
_MARGIN_SECONDS = 0.5  # owners who have used nearly the same time do not displace each other


def lanes_in_order(
    running: Mapping[Lane, int], workers: int, contest_on: bool, since_rejudge: int
) -> list[Lane]:
    """Contest, practice, rejudge; but every tenth job is a rejudge's, so that it cannot starve.

    While a contest is on, the other two lanes leave it at least half of the workers.
    """
    lanes: list[Lane] = ["contest"]
    if not contest_on or running["practice"] + running["rejudge"] < max(1, workers // 2):
        lanes += ["practice", "rejudge"]
    if "rejudge" in lanes and not running["rejudge"] and since_rejudge >= REJUDGE_EVERY - 1:
        lanes.insert(0, lanes.pop())
    return lanes


def overdue(job: Running) -> bool:
    """Whether it is in a long build, or in a test that outlasts its wall limit, as when a checker hangs."""
    if not job.built:
        return job.seconds >= LONG_BUILD_SECONDS
    ignored = job.asked is not None and job.seconds >= job.asked + _GRACE_SECONDS
    return ignored and job.stalled >= job.wall_limit + _GRACE_SECONDS


def giving_way(
    waiting: Iterable[tuple[float, Waiting]],
    running: Sequence[tuple[float, Running]],
    fits: Callable[[Waiting, Running], bool],
) -> list[Running]:
    """The jobs that must give way to waiting jobs of an earlier lane, or of a thriftier owner.

    Each job comes with the worker time that its owner has used. A job in its tests is asked to stop before
    the next one. Two are asked for each that waits, since the test under way may turn out to be overdue.

    An overdue job cannot stop and go on, so it is cut, and only when no worker is turning over. Of those that
    were cut before, the one that is furthest on is left to finish.
    """
    ripe = [(used, job) for used, job in running if job.seconds >= SLICE_SECONDS]
    ripe.sort(key=lambda pair: (pair[1].asked is not None, LANES.index(pair[1].lease.lane), pair[0]))
    testing = [(used, job) for used, job in reversed(ripe) if job.built and not overdue(job)]
    late = sorted((pair for pair in ripe if overdue(pair[1])), key=lambda pair: pair[1].stalled)
    if again := [pair for pair in late if pair[1].history.was_cut]:
        late.remove(again[-1])
    late = late[:2] if len(ripe) == len(running) else []

    def take(some: list[tuple[float, Running]], most: int, own: float, first: Waiting) -> list[Running]:
        turn = LANES.index(first.lane), own + _MARGIN_SECONDS
        behind = (pair for pair in some if turn < (LANES.index(pair[1].lease.lane), pair[0]))
        others = (pair for pair in behind if pair[1].owner != first.owner and fits(first, pair[1]))
        for pair in (taken := list(islice(others, most))):
            some.remove(pair)
        return [job for _, job in taken]

    return [
        job for own, first in waiting for job in take(testing, 2, own, first) or take(late, 1, own, first)
    ]
