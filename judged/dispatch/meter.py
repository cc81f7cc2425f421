"""Counts since the daemon started, and rates over the last five minutes."""

import time
from collections import defaultdict, deque
from typing import Literal

Figure = Literal[
    "accepted", "refused", "started", "wait_seconds", "judged", "judging_seconds", "reclaimed", "fenced"
]
WINDOW_SECONDS = 300
_MOST_CONTESTS = 1000


class Meter:
    def __init__(self) -> None:
        self.started = time.monotonic()
        self.totals: dict[Figure, float] = defaultdict(float)
        self.costs: dict[str | None, float] = {}  # of a job, by contest. None: of any job
        self._costed: dict[str | None, int] = {}
        self._seconds: deque[tuple[int, dict[Figure, float]]] = deque(maxlen=WINDOW_SECONDS)

    def add(self, figure: Figure, amount: float = 1) -> None:
        now = int(time.monotonic())
        if not self._seconds or self._seconds[-1][0] != now:
            self._seconds.append((now, defaultdict(float)))
        self._seconds[-1][1][figure] += amount
        self.totals[figure] += amount

    def add_cost(self, contest: str | None, seconds: float) -> None:
        """Notes what a job cost. `costs` is the mean of about the last hundred."""
        if len(self.costs) > _MOST_CONTESTS:  # most of them long over, or deleted
            self.costs, self._costed = {}, {}
        for key in {contest, None}:
            self._costed[key] = count = min(self._costed.get(key, 0) + 1, 100)
            self.costs[key] = self.costs.get(key, 0) + (seconds - self.costs.get(key, 0)) / count

    def recent(self, figure: Figure, seconds: int = WINDOW_SECONDS) -> float:
        since = time.monotonic() - seconds
        return sum(figures[figure] for second, figures in self._seconds if second >= since)

    def mean(self, amount: Figure, count: Figure) -> float | None:
        return self.recent(amount) / counted if (counted := self.recent(count)) else None
