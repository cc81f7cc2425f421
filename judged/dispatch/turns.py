"""Which lane a free worker serves, and which jobs give way when no worker is free."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from judged.dispatch.machines import Running
from judged.schema.submissions import Lane
from judged.store.line import LANES, Waiting

REJUDGE_EVERY = 10
SLICE_SECONDS = 2  # a job keeps its worker at least this long
LONG_BUILD_SECONDS = 3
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


def giving_way(
    waiting: Iterable[tuple[float, Waiting]],
    running: Sequence[tuple[float, Running]],
    fits: Callable[[Waiting, Running], bool],
) -> list[Running]:
    """The jobs that must give way: one for each waiting job of an earlier lane, or of a thriftier owner.

    Each job comes with the worker time that its owner has used. A job in its tests stops before the next one.
    A build cannot stop and go on, so it is thrown away, and only when no worker is turning over. The oldest
    of the builds that were thrown away before is left to finish.
    """
    ripe = [(used, job) for used, job in running if job.seconds >= SLICE_SECONDS]
    ripe.sort(key=lambda pair: (pair[1].asked, LANES.index(pair[1].lease.lane), pair[0]), reverse=True)
    testing = [pair for pair in ripe if pair[1].built]
    building = [pair for pair in ripe if not pair[1].built and pair[1].seconds >= LONG_BUILD_SECONDS]
    building.sort(key=lambda pair: pair[1].seconds)
    if again := [pair for pair in building if pair[1].history.build_was_cut]:
        building.remove(again[-1])
    candidates = testing + (building[:2] if len(ripe) == len(running) else [])
    chosen = []
    for own, first in waiting:
        turn = LANES.index(first.lane), own + _MARGIN_SECONDS
        for used, job in candidates:
            if turn < (LANES.index(job.lease.lane), used) and job.owner != first.owner and fits(first, job):
                candidates.remove((used, job))
                chosen.append(job)
                break
    return chosen
