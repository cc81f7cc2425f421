"""Which lane a free worker serves, and which jobs give way when no worker is free."""

import math
import time
from collections.abc import Callable, Collection, Container, Iterable, Mapping, Sequence
from itertools import islice

from judged.dispatch.machines import Running
from judged.schema.submissions import Lane
from judged.store.line import LANES, Line, Waiting

REJUDGE_EVERY = 10
SLICE_SECONDS = 2  # a job keeps its worker at least this long
LONG_BUILD_SECONDS = 3
_GRACE_SECONDS = 0.5  # to give way when asked, and for a test beyond its wall limit
_MARGIN_SECONDS = 0.5  # owners who have used nearly the same time do not displace each other
_MOST_WAITING = 32  # of each lane, for whom others are asked to give way at once
_FEW_OWNERS = 3  # with more, a long wait is the load's doing, and cutting jobs would add to it
_PATIENCE_SECONDS = 3  # beyond one wall limit. The rest of five seconds is for replacing a worker
_LEAST_WALL_SECONDS = 1
_RESTART_SECONDS = 5  # a worker that is not back by then is not waited for

Fits = Callable[[Waiting, Running], bool]  # whether the waiting job could have the worker of the running one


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
    waiting: Iterable[tuple[float, Waiting]], running: Sequence[tuple[float, Running]], fits: Fits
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


class Preemption:
    """Decides which running jobs are asked to give way, and which are cut.

    `giving_way` wastes as little as it can, and so sets no bound on a wait. Where few owners have jobs, a
    newcomer gets one: it is hurried after a slice, and at its deadline a job is cut for it, in any state.
    A newcomer is a submission that is not among those `begun`, of a thrifty owner who holds no worker.
    """

    def __init__(self, line: Line, begun: Container[int]) -> None:
        self._line, self._begun = line, begun
        self._noticed: dict[int, float] = {}  # when each newcomer was
        self._last_cut = -math.inf

    def review(
        self, jobs: Collection[Running], restarting: int, fits: Fits
    ) -> tuple[list[Running], list[Running]]:
        """The jobs to ask and those to cut. Workers that are `restarting` are about to be free."""
        line, now = self._line, time.monotonic()
        running = [(line.used(job.lease.lane, job.owner), job) for job in jobs]
        for lane in LANES:
            if used := [used for used, job in running if job.lease.lane == lane]:
                line.catch_up(lane, min(used))
        waiting = [first for lane in LANES for first in line.waiting(lane, _MOST_WAITING)]
        newcomers = self._newcomers([job for _, job in waiting], jobs)
        self._noticed = {job.id: self._noticed.get(job.id, now) for job in newcomers}
        for job in newcomers:
            if job.rank and now >= self._noticed[job.id] + SLICE_SECONDS:
                line.hurry(job)
        chosen = giving_way(waiting, running, fits)
        asked = [job for job in chosen if not overdue(job)]
        wall = max([_LEAST_WALL_SECONDS, *(job.wall_limit for job in jobs)])
        restarting = restarting if now < self._last_cut + _RESTART_SECONDS else 0
        cut = [] if restarting else [job for job in chosen if job not in asked]
        if newcomers and now >= min(self._noticed.values()) + wall + _PATIENCE_SECONDS:
            cut = _making_room(newcomers, jobs, restarting, fits) or cut
        self._last_cut = now if cut else self._last_cut
        return asked, cut

    def _newcomers(self, waiting: list[Waiting], jobs: Collection[Running]) -> list[Waiting]:
        """Those of the first lane in which any job waits, unless that lane is crowded."""
        if not waiting or (lane := waiting[0].lane) == "rejudge":
            return []
        heads = [job for job in waiting if job.lane == lane]
        served = {job.owner for job in jobs if job.lease.lane == lane}
        if len(served.union(job.owner for job in heads)) > _FEW_OWNERS:
            return []
        fresh = (job for job in heads if job.rank < 2 and job.id not in self._begun)
        return [job for job in fresh if job.owner not in served and self._line.thrifty(lane, job.owner)]


def _making_room(
    newcomers: list[Waiting], jobs: Collection[Running], restarting: int, fits: Fits
) -> list[Running]:
    """The jobs to cut so that each newcomer has a worker: those with the least to lose.

    One that has not had its slice comes last. A lone worker is left alone, or no long build might ever end.
    """

    def loss(job: Running) -> tuple[int, bool, bool, float]:
        return -LANES.index(job.lease.lane), job.seconds < SLICE_SECONDS, job.history.was_cut, job.seconds

    lanes = LANES[LANES.index(newcomers[0].lane) :]
    rivals = [job for job in jobs if job.lease.lane in lanes and all(fits(new, job) for new in newcomers)]
    if len(rivals) + restarting < 2:
        return []
    return sorted(rivals, key=loss)[: max(len(newcomers) - restarting, 0)]
