"""What keeps one user, or all of them, from swamping the daemon."""

import math
import time
from collections import Counter, OrderedDict, deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Literal

from msgspec import Meta, Struct

from judged.schema.accounts import ANONYMOUS, Account
from judged.services import permissions
from judged.services.refusals import Refusal
from judged.store.folder import DataFolder

Allowance = Literal["submissions", "sample runs", "printouts"]  # each is counted apart
Count = Annotated[int, Meta(ge=1)]


class Quotas(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The settings of judge.toml that limit callers."""

    submissions_per_minute: Count = 10  # and as many sample runs, and printouts
    queue_limit: Count = 100_000  # in each lane, so that practice cannot shut a contest out
    streams_per_user: Count = 64
    streams_per_address: Count = 1024  # for those who have not logged in
    min_free_mib: Annotated[int, Meta(ge=0)] = 64


class Usage:
    """Counts what callers use, and refuses what is past the quotas."""

    def __init__(self, quotas: Quotas, data: DataFolder) -> None:
        self._quotas = quotas
        self._data = data
        self._recent: OrderedDict[tuple[str, Allowance], deque[float]] = OrderedDict()  # the latest is last
        self._streams: Counter[str] = Counter()

    def free_mib(self) -> int:
        return self._data.free_mib()

    def disk_full(self) -> bool:
        """True while there is still room for the verdicts of what was accepted, but for no new work."""
        return self.free_mib() < self._quotas.min_free_mib

    def check_disk(self) -> None:
        if self.disk_full():
            raise Refusal(
                503, "disk_full", "the judge's disk is full, so it takes no new work; tell an admin", 60
            )

    def check_queue(self, depth: int) -> None:
        if depth >= (limit := self._quotas.queue_limit):
            raise Refusal(
                503, "queue_full", f"the queue is full, with {limit} waiting; try again shortly", 10
            )

    def count(self, account: Account, owner: str, what: Allowance) -> None:
        """Uses up one of the owner's allowance for this minute."""
        if permissions.may(account, "operate"):
            return
        now = time.monotonic()
        while self._recent and next(iter(self._recent.values()))[-1] <= now - 60:
            self._recent.popitem(last=False)
        recent = self._recent.setdefault((owner, what), deque(maxlen=self._quotas.submissions_per_minute))
        if len(recent) == recent.maxlen and (wait := math.ceil(recent[0] + 60 - now)) > 0:
            raise Refusal(
                429, "rate_limited", f"the limit is {len(recent)} {what} a minute; wait {wait} s", wait
            )
        recent.append(now)
        self._recent.move_to_end((owner, what))

    @contextmanager
    def stream(self, account: Account, address: str) -> Iterator[None]:
        """Counts an open stream. Those who have not logged in are counted by their address."""
        anonymous = account is ANONYMOUS
        who = f"at {address}" if anonymous else account.name
        limit = self._quotas.streams_per_address if anonymous else self._quotas.streams_per_user
        if self._streams[who] >= limit and not permissions.may(account, "operate"):
            raise Refusal(429, "too_many_streams", f"the limit is {limit} open streams; close some", 5)
        self._streams[who] += 1
        try:
            yield
        finally:
            self._streams[who] -= 1
            if not self._streams[who]:
                del self._streams[who]
