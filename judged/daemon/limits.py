"""What keeps one user, or all of them, from swamping the daemon."""

import math
import time
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from judged.daemon.refusal import Refusal
from judged.store.accounts import ANONYMOUS, Account
from judged.store.submissions import Lane

if TYPE_CHECKING:
    from judged.daemon.core import Daemon


class Limits:
    def __init__(self, daemon: "Daemon") -> None:
        self._daemon = daemon
        self._settings = daemon.settings
        self._recent: dict[str, deque[float]] = defaultdict(deque)
        self._streams: Counter[str] = Counter()

    def check_disk(self) -> None:
        """New work stops while there is still room for the verdicts of what was accepted."""
        if self._daemon.data.free_mib() < self._settings.min_free_mib:
            raise Refusal(
                503, "disk_full", "the judge's disk is full, so it takes no new work; tell an admin", 60
            )

    def check_queue(self, lane: Lane) -> None:
        if self._daemon.line.depth(lane) >= (limit := self._settings.queue_limit):
            raise Refusal(
                503, "queue_full", f"the queue is full, with {limit} waiting; try again shortly", 10
            )

    def count_submission(self, account: Account, owner: str) -> None:
        if account.has("admin"):
            return
        now, recent = time.monotonic(), self._recent[owner]
        while recent and recent[0] <= now - 60:
            recent.popleft()
        if len(recent) >= (limit := self._settings.submissions_per_minute):
            wait = math.ceil(recent[0] + 60 - now)
            raise Refusal(
                429, "rate_limited", f"the limit is {limit} submissions a minute; wait {wait} s", wait
            )
        recent.append(now)

    @contextmanager
    def stream(self, account: Account, address: str) -> Iterator[None]:
        """Those who have not logged in are counted by their address."""
        settings, anonymous = self._settings, account is ANONYMOUS
        who = f"at {address}" if anonymous else account.name
        limit = settings.streams_per_address if anonymous else settings.streams_per_user
        if self._streams[who] >= limit and not account.has("admin"):
            raise Refusal(429, "too_many_streams", f"the limit is {limit} open streams; close some", 5)
        self._streams[who] += 1
        try:
            yield
        finally:
            self._streams[who] -= 1
            if not self._streams[who]:
                del self._streams[who]
