"""A large online round on simulated machines, which the real scaling rule starts and stops."""

import heapq
import math
import random
from bisect import bisect_left
from typing import NamedTuple

from judged.fleet.scaling import LEAD_SECONDS, OLD_SECONDS, Demand, PlannedContest, Scaling

DURATION, COST, CORES, START_SECONDS, PEAK = 7200, 8, 16, 180, 5
_LOOK_SECONDS = 2
# The minutes in which submissions come at five times the mean rate. Each peak begins at once.
SHAPES = {
    "peaks at the start and the end": [*range(5), *range(115, 120)],
    "peaks at unknown times": [*range(20, 23), *range(61, 65), *range(97, 100)],
}


class Round(NamedTuple):
    p95_wait: float
    machine_hours: float


def arrivals(peaks, submissions, seed=1):
    """Each submission's time and cost. Costs are exponential."""
    chance, minutes = random.Random(seed), DURATION // 60
    calm = (minutes - PEAK * len(peaks)) / (minutes - len(peaks))
    chosen = chance.choices(
        range(minutes), [PEAK if m in peaks else calm for m in range(minutes)], k=submissions
    )
    return sorted((60 * (minute + chance.random()), chance.expovariate(1 / COST)) for minute in chosen)


def by_the_rule(contestants):
    scaling = Scaling()

    def rule(now, sent, rate, queued, oldest, machines):
        contest = PlannedContest(
            elapsed_seconds=now,
            duration_seconds=DURATION,
            teams=contestants,
            submissions=sent,
            cost_seconds=COST,
        )
        demand = Demand(
            arrivals_per_second=rate,
            cost_seconds=COST,
            queued=queued,
            oldest_seconds=oldest,
            contests=[contest],
        )
        return math.ceil(scaling.update(now, demand) / CORES)

    return rule


def fixed(count):
    return lambda *_: count


def by_queue_age():
    """Doubles the machines, once a minute, while the oldest job is too old. With no queue, stops a tenth."""
    last = -math.inf

    def rule(now, sent, rate, queued, oldest, machines):
        nonlocal last
        if now < last + 60 or (queued and oldest <= OLD_SECONDS):
            return machines
        last = now
        return min(2 * machines, 200) if queued else max(1, math.floor(machines * 0.9))

    return rule


def simulate(jobs, rule):
    """From a quarter of an hour before the start until as long after the end, or until the last job."""
    times, waits, hours = [time for time, _ in jobs], [], 0
    ready, busy, now = [], [], -LEAD_SECONDS  # when each machine is up, and when each running job ends
    while now < DURATION + LEAD_SECONDS or len(waits) < len(jobs):
        sent, first = bisect_left(times, now), len(waits)
        rate = (sent - bisect_left(times, now - 60)) / 60
        wanted = rule(now, sent, rate, sent - first, now - times[first] if sent > first else 0, len(ready))
        ready = (ready + [now + START_SECONDS] * wanted)[:wanted]
        cores, at = CORES * sum(time <= now for time in ready), now
        while len(waits) < len(jobs) and cores:
            arrival, cost = jobs[len(waits)]
            at = max(at, arrival)
            while len(busy) >= cores and busy[0] < now + _LOOK_SECONDS:
                at = max(at, heapq.heappop(busy))
            if len(busy) >= cores or at >= now + _LOOK_SECONDS:
                break
            heapq.heappush(busy, at + cost)
            waits.append(at - arrival)
        while busy and busy[0] <= now:
            heapq.heappop(busy)
        hours += (
            max(wanted, math.ceil(len(busy) / CORES)) * _LOOK_SECONDS / 3600
        )  # one that drains still runs
        now += _LOOK_SECONDS
    return Round(sorted(waits)[int(len(waits) * 0.95)], hours)
