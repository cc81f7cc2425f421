"""Whose turn it is at the gate, which serves either the shown side or the secret one.

A worker that has work for a side holds a ticket, which is a time. The side with the earliest one is served:

- All runs of that side may start. So no worker idles while a waiter's elders finish.
- Runs of the other side are recalled. They keep their tickets, and so are repeated without being disturbed.
- Workers that waited for one side take its earliest ticket, so that one change of sides serves them all.
- A ticket lasts about as long as its worker had to wait for it.
- After a long run, its owner's tickets lie in the future for a while. That bounds a sleeper's share.

The tickets only decide who goes next. The sides are kept apart by two locks, one held by all who run on each.
A ticket is a lock as well, on the byte that has its number, so a worker that dies leaves nothing behind.
"""

import math
import os
import struct
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from enum import IntEnum

from judged.worker import locks

LONG_RUN_SECONDS = 1
DEBT_FACTOR = 3  # for each second of a run beyond that, its owner lets others go first for this many
_SHORTEST_SLICE_SECONDS = 0.05  # enough for the samples of a small program
_LONGEST_SLICE_SECONDS = 1
_MEMORY_SECONDS = 3600  # for which an owner is known for a long run
_OWNERS = 4096  # places in the table of debts. Owners who share one are delayed together, and no more
_DEBTS = 1 << 16  # where that table starts in the file
_TIME = struct.Struct("d")
_TICKS_PER_SECOND = 1e6


class Side(IntEnum):
    """A kind of run. The value is the byte that its runs lock, and its tickets follow that byte."""

    SHOWN = 1 << 60
    SECRET = 1 << 61

    @property
    def other(self) -> "Side":
        return Side.SECRET if self is Side.SHOWN else Side.SHOWN


class Ticket:
    """One worker's place in the line. It never waits, and is not thread-safe."""

    def __init__(self, file: int, clock: Callable[[], float] = time.monotonic) -> None:
        """`file` is open for this worker alone, since locks belong to an open file and not to a process."""
        self._file, self._clock = file, clock
        self._debt = _DEBTS  # where it says from when the owner of this worker's job is free of debt
        self._side: Side | None = None
        self._byte = 0
        self._waiting_since = 0.0
        self._slice_end = math.inf
        self._inside = self._refused = self._recalled = False

    def serve(self, owner: str) -> None:
        """Names the owner of the runs to come."""
        self._debt = _DEBTS + zlib.crc32(owner.encode()) % _OWNERS * _TIME.size

    def enter(self, side: Side) -> bool:
        """Whether a run may start now. If not, the worker is in line."""
        now = self._clock()
        if side is not self._side or now >= self._slice_end:
            if self._inside and (side is not self._side or self._earliest(side.other)):
                return False  # a new ticket would cost the runs under way their place
            self._draw(side)
        if self._overruled(side):
            self._refused = True
            return False
        if self._refused and self._byte <= _byte_at(side, now):
            self._hold(self._earliest(side, self._byte) or self._byte)
        self._refused = False
        if not self._inside:
            locks.share(self._file, side)
            if locks.find(self._file, side.other) is not None:
                locks.release(self._file, side)
                return False
            self._inside = True
        if self._slice_end == math.inf:
            waited = now - self._waiting_since
            self._slice_end = now + min(max(waited, _SHORTEST_SLICE_SECONDS), _LONGEST_SLICE_SECONDS)
        return True

    def leave(self) -> None:
        """Says that the last run under way has ended. The ticket stays, for the next one."""
        if self._inside and self._side:
            locks.release(self._file, self._side)
        self._inside = False

    def withdraw(self) -> None:
        """Gives up the ticket. No run is under way."""
        if self._byte:
            locks.release(self._file, self._byte)
        self._side, self._byte, self._recalled = None, 0, False

    def lapse(self) -> None:
        """Gives up the ticket if its time is over. For a worker that has no run, as while a checker works."""
        if self._slice_end == math.inf or self._clock() >= self._slice_end:
            self.withdraw()

    def has_run_long(self) -> bool:
        """Whether the owner has had a long run of late."""
        return self._free_from() > max(self._clock() - _MEMORY_SECONDS, 0)

    def charge(self, seconds: float) -> None:
        """Notes a run that has had this long."""
        self._recalled = False
        if seconds > LONG_RUN_SECONDS:
            free = self._clock() + DEBT_FACTOR * (seconds - LONG_RUN_SECONDS)
            with suppress(OSError):  # on a full disk the debt is forgiven
                os.pwrite(self._file, _TIME.pack(max(free, self._free_from())), self._debt)

    def demote(self, seconds: float) -> None:
        """Sends a run that has had this long, and is still under way, to the back of the line."""
        assert self._side
        self.charge(seconds)
        self._draw(self._side)

    def recalls(self) -> bool:
        """Whether the runs under way must end now, to be repeated later."""
        if not (self._inside and self._side and self._overruled(self._side)):
            return False
        self._waiting_since, self._slice_end = self._clock(), math.inf
        self._refused = self._recalled = True
        return True

    def owed(self) -> bool:
        """Whether a run was recalled and is due for its repeat, which leaving the line would forfeit."""
        return bool(self._recalled and self._side and self._byte <= _byte_at(self._side, self._clock()))

    def _draw(self, side: Side) -> None:
        now = self._clock()
        self._hold(_byte_at(side, max(now, self._free_from())))
        self._side, self._waiting_since, self._slice_end = side, now, math.inf
        self._refused = self._recalled = False

    def _hold(self, ticket: int) -> None:
        locks.share(self._file, ticket)
        if self._byte not in (0, ticket):
            locks.release(self._file, self._byte)
        self._byte = ticket

    def _free_from(self) -> float:
        return float(_TIME.unpack(os.pread(self._file, _TIME.size, self._debt).ljust(_TIME.size, b"\0"))[0])

    def _overruled(self, side: Side) -> bool:
        """Whether the earliest of all tickets is for the other side."""
        theirs = self._earliest(side.other, self._byte - side + side.other)
        return bool(theirs and not self._earliest(side, theirs - side.other + side + 1))

    def _earliest(self, side: Side, before: int | None = None) -> int | None:
        """The byte of the earliest ticket that another worker holds for a side."""
        earliest, end = None, before or side + Side.SHOWN
        while end > side + 1 and (found := locks.find(self._file, side + 1, end - side - 1)):
            earliest = end = found
        return earliest


def _byte_at(side: Side, seconds: float) -> int:
    return side + 2 + int(seconds * _TICKS_PER_SECOND)  # the kernel would merge a lock next to the side's own
