"""Counts since the daemon started, and rates over the last five minutes."""

import time
from collections import defaultdict, deque
from typing import Literal

Figure = Literal[
    "accepted", "refused", "started", "wait_seconds", "judged", "judging_seconds", "reclaimed", "fenced"
]
WINDOW_SECONDS = 300


class Meter:
    def __init__(self) -> None:
        self.started = time.monotonic()
        self.totals: dict[Figure, float] = defaultdict(float)
        self._seconds: deque[tuple[int, dict[Figure, float]]] = deque(maxlen=WINDOW_SECONDS)

    def add(self, figure: Figure, amount: float = 1) -> None:
        now = int(time.monotonic())
        if not self._seconds or self._seconds[-1][0] != now:
            self._seconds.append((now, defaultdict(float)))
        self._seconds[-1][1][figure] += amount
        self.totals[figure] += amount

    def recent(self, figure: Figure, seconds: int = WINDOW_SECONDS) -> float:
        since = time.monotonic() - seconds
        return sum(figures[figure] for second, figures in self._seconds if second >= since)

    def mean(self, amount: Figure, count: Figure) -> float | None:
        return self.recent(amount) / counted if (counted := self.recent(count)) else None
