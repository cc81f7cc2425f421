"""Slows guessing down, and locks nobody out.

No account is ever closed: failures count against the address that they came from. Attempts from there stand
in line, and once it has failed too often each failure holds the line up for a moment.
"""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial

from judged.daemon.refusal import Refusal

Check = Callable[[], Awaitable[bool]]

FORGOTTEN_SECONDS = 900
_LONGEST_LINE = 1000
_MOST_REMEMBERED = 50_000


@dataclass
class _Line:
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    waiting: int = 0
    failures: int = 0
    failed_at: float = 0

    def recent_failures(self) -> int:
        return self.failures if time.monotonic() - self.failed_at < FORGOTTEN_SECONDS else 0


class _Lines:
    def __init__(self, free_failures: int, pause_seconds: float, longest_slowed: int) -> None:
        self._free_failures = free_failures
        self._pause_seconds = pause_seconds
        self._longest_slowed = longest_slowed
        self._lines: OrderedDict[str, _Line] = OrderedDict()  # the one used longest ago is first

    def slowed(self, key: str) -> bool:
        return key in self._lines and self._lines[key].recent_failures() > self._free_failures

    async def attempt(self, key: str, check: Check) -> bool:
        line = self._lines.setdefault(key, _Line())
        self._lines.move_to_end(key)
        if len(self._lines) > _MOST_REMEMBERED:
            self._lines.popitem(last=False)
        crowded = Refusal(429, "rate_limited", "too many logins are being tried from your address; wait", 5)
        if line.waiting >= _LONGEST_LINE:
            raise crowded
        line.waiting += 1
        try:
            async with line.turn:
                if self.slowed(key) and line.waiting > self._longest_slowed:
                    raise crowded  # or a burst would last for hours
                if await check():
                    return True
                line.failures, line.failed_at = line.recent_failures() + 1, time.monotonic()
                await asyncio.sleep(self._pause_seconds * self.slowed(key))
                return False
        finally:
            line.waiting -= 1


class Throttle:
    def __init__(self) -> None:
        self._names = _Lines(free_failures=5, pause_seconds=1, longest_slowed=10)
        # Its one attempt at a time also makes addresses take turns at hashing. A room may share an address.
        self._addresses = _Lines(free_failures=100, pause_seconds=0.1, longest_slowed=100)
        self._likely = _Lines(free_failures=5, pause_seconds=1, longest_slowed=10)

    async def attempt(self, address: str, name: str, check: Check, likely: bool) -> bool:
        """What `check` says. A `likely` attempt does not stand behind the guessers of its address."""
        key = f"{address} {name.casefold()[:64]}"
        if likely:
            return await self._likely.attempt(key, check)
        right = await self._names.attempt(key, partial(self._addresses.attempt, address, check))
        if not right and self._names.slowed(key):
            raise Refusal(429, "rate_limited", "wrong user name or password; attempts are now slowed down", 1)
        return right
