"""How many workers the load needs. It goes by arrivals, their cost and the schedule, and never by CPU use."""

import math
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

LEAD_SECONDS = 15 * 60  # how long before a contest its workers are wanted
OLD_SECONDS = 30  # a job that has waited this long shows that the estimate was too low
UNKNOWN_COST_SECONDS = 5
_SUBMISSIONS_PER_TEAM = 6  # in a contest, until its own pace is known
_PEAK = 5  # times a contest's mean rate
_CATCH_UP_SECONDS = 120
_HOLD_SECONDS = 300
_FALL_PER_MINUTE = 0.1


class PlannedContest(Struct, frozen=True, kw_only=True):
    elapsed_seconds: float  # negative before its start
    duration_seconds: float
    teams: int
    submissions: int  # so far
    cost_seconds: float  # of one of them


class Demand(Struct, frozen=True, kw_only=True):
    arrivals_per_second: float
    cost_seconds: float
    queued: int
    oldest_seconds: float
    contests: Sequence[PlannedContest] = ()


def staffed(busy: float) -> int:
    """The workers for a load that keeps so many busy. A small fleet needs more to spare than a large one."""
    return math.ceil(1.1 * busy + 2 * math.sqrt(busy))


def peak_load(contest: PlannedContest) -> float:
    """How many workers its peak would keep busy. Machines take minutes to start, and a peak takes seconds."""
    elapsed, duration = contest.elapsed_seconds, contest.duration_seconds
    if not -LEAD_SECONDS <= elapsed < duration:
        return 0
    mean_rate = contest.teams * _SUBMISSIONS_PER_TEAM / duration
    if elapsed > duration / 4:
        mean_rate = min(mean_rate, contest.submissions / elapsed)
    return _PEAK * mean_rate * contest.cost_seconds


def needed(demand: Demand) -> int:
    """The workers that are needed just now."""
    busy = demand.arrivals_per_second * demand.cost_seconds
    if demand.oldest_seconds > OLD_SECONDS:
        busy += demand.queued * demand.cost_seconds / _CATCH_UP_SECONDS
    return max(staffed(max(busy, sum(map(peak_load, demand.contests)))), min(demand.queued, 1))


class Scaling:
    """Follows a need upwards at once. Downwards it waits five minutes, then falls by a tenth a minute."""

    def __init__(self, now: float = -math.inf, wanted: int = 0) -> None:
        self.wanted = wanted
        self._level = float(wanted)
        self._needs = deque([(now, wanted)])  # by time

    def update(self, now: float, demand: Demand) -> int:
        minutes = (now - self._needs[-1][0]) / 60
        self._needs.append((now, needed(demand)))
        while self._needs[0][0] < now - _HOLD_SECONDS:
            self._needs.popleft()
        fallen = self._level - minutes * max(1, self._level * _FALL_PER_MINUTE)
        self._level = max(fallen, *(need for _, need in self._needs))
        self.wanted = math.ceil(self._level)
        return self.wanted


class LastingScaling(Scaling):
    """Keeps its number in a file, so that a restart under load stops no machines."""

    def __init__(self, file: Path) -> None:
        self._file, self._saved, wanted = file, (0, 0.0), 0
        with suppress(OSError, ValueError):
            if time.time() - file.stat().st_mtime < _HOLD_SECONDS:
                wanted = int(file.read_text())
        super().__init__(time.monotonic(), wanted)

    def update(self, now: float, demand: Demand) -> int:
        if self._saved != (state := (super().update(now, demand), now // 60)):
            self._saved = state
            with suppress(OSError):
                self._file.write_text(str(self.wanted))
        return self.wanted
