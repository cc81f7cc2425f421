"""How the workers of one machine share its cores, and keep an account's runs apart.

Cores. Each worker has a seat, and a run needs one. A worker may borrow an idle worker's seat for one run,
so a submission's tests spread over a quiet machine. When the lender gets a job, that run moves to the
borrower's own seat if that is free, and is otherwise recalled.

Accounts. Two programs that run at once can signal through the CPU's caches and clock. So an account's
builds and shown runs never run beside one of that account's, or its team's, runs on a secret test.

Both are locks on bytes of one file. Its content says for each seat from when it may be borrowed.
"""

import fcntl
import math
import os
import struct
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from judged.judging.schedule import Recalled
from judged.sandbox import Cancel, Cancelled

_LOCK = struct.Struct("hhqqi4x")  # struct flock
_TIME = struct.Struct("d")
_ACCOUNTS = 1 << 20  # from here on, three bytes for each: a turnstile, shown runs, secret runs
_SHORTEST_POLL_SECONDS = 0.0001
_LONGEST_POLL_SECONDS = 0.02
Check = Callable[[], None]  # is called while waiting, and raises to end the wait


@dataclass(eq=False)
class _Turn:
    """A run that has a seat, or waits for one."""

    shown: bool
    cancel: Cancel | None
    seat: int = -1
    recalled: bool = False


class Seat:
    """One worker's part in the sharing. Thread-safe."""

    def __init__(self, file: int, number: int, seats: int) -> None:
        """`file` is open for this worker alone, since locks belong to an open file and not to a process."""
        self._file, self._number, self._seats = file, number, seats
        self._waiting: deque[_Turn] = deque()  # runs start in the order in which they ask
        self._taken: dict[int, _Turn] = {}  # by this worker's runs, which are all of one kind
        self._changing = threading.Lock()

    def occupy(self, check: Check) -> None:
        """Takes the seat for a job, once a borrower's run has ended."""
        os.pwrite(self._file, _TIME.pack(math.inf), self._number * _TIME.size)
        _until(lambda: _lock(self._file, self._number), check)

    def vacate(self, after_seconds: float) -> None:
        """Lends the seat, but not at once: the next job may be on its way."""
        _lock(self._file, self._number, fcntl.F_UNLCK)
        os.pwrite(self._file, _TIME.pack(time.monotonic() + after_seconds), self._number * _TIME.size)

    def width(self) -> int:
        """How many runs this worker may have at once."""
        return 1 + len(self._idle())

    def recall_loans(self) -> None:
        """Frees the borrowed seats whose own workers want them back."""
        with self._changing:
            for seat in self._taken.keys() - {self._number, *self._idle()}:
                turn = self._taken[seat]
                if self._number not in self._taken:
                    turn.seat, self._taken[self._number] = self._number, self._taken.pop(seat)
                    _lock(self._file, seat, fcntl.F_UNLCK)
                elif turn.cancel:
                    turn.recalled = True
                    turn.cancel.set()

    @contextmanager
    def turn(
        self, accounts: Sequence[int], shown: bool, check: Check, cancel: Cancel | None = None
    ) -> Iterator[None]:
        """Waits until one run may start, and holds its locks. Raises Recalled if `recall_loans` ends it."""
        turnstiles = [_ACCOUNTS + 3 * account for account in sorted(accounts)]
        self._start(turn := _Turn(shown, cancel), turnstiles, check)
        try:
            yield
        except Cancelled:
            if turn.recalled:
                raise Recalled from None
            raise
        finally:
            with self._changing:
                del self._taken[turn.seat]
                if turn.seat != self._number:
                    _lock(self._file, turn.seat, fcntl.F_UNLCK)
                for turnstile in () if self._taken else turnstiles:
                    _lock(self._file, turnstile + 1, fcntl.F_UNLCK, length=2)

    def _start(self, turn: _Turn, turnstiles: list[int], check: Check) -> None:
        """Waits for a seat. It holds the turnstiles meanwhile, so that runs of the other kind cannot pass."""
        self._waiting.append(turn)
        try:
            _until(lambda: self._waiting[0] is turn, check)
            try:
                for turnstile in turnstiles:
                    _until(partial(_lock, self._file, turnstile), check)
                _until(partial(self._sit, turn, turnstiles), check)
            finally:
                for turnstile in turnstiles:
                    _lock(self._file, turnstile, fcntl.F_UNLCK)
        finally:
            self._waiting.remove(turn)

    def _sit(self, turn: _Turn, turnstiles: list[int]) -> bool:
        """Takes a free seat, unless a run of the other kind is under way."""
        own, other = (1, 2) if turn.shown else (2, 1)
        with self._changing:
            if any(seated.shown != turn.shown for seated in self._taken.values()):
                return False
            for turnstile in turnstiles:
                if not _lock(self._file, turnstile + other):
                    return False
                _lock(self._file, turnstile + other, fcntl.F_UNLCK)
            for seat in self._number, *self._idle():
                if seat not in self._taken and _lock(self._file, seat):
                    turn.seat, self._taken[seat] = seat, turn
                    for turnstile in turnstiles:
                        _lock(self._file, turnstile + own, fcntl.F_RDLCK)
                    return True
        return False

    def _idle(self) -> list[int]:
        now, times = time.monotonic(), os.pread(self._file, self._seats * _TIME.size, 0)
        return [seat for seat, (since,) in enumerate(_TIME.iter_unpack(times)) if 0 < since <= now]


def release_all(file: int) -> None:
    """Takes every lock from a worker that no longer counts, even if it is only paused."""
    _lock(file, 0, fcntl.F_UNLCK, length=0)


def _lock(file: int, byte: int, kind: int = fcntl.F_WRLCK, length: int = 1) -> bool:
    """Locks or unlocks without waiting. A length of 0 means all bytes from there on."""
    try:
        fcntl.fcntl(file, fcntl.F_OFD_SETLK, _LOCK.pack(kind, os.SEEK_SET, byte, length, 0))
    except BlockingIOError:
        return False
    return True


def _until(attempt: Callable[[], bool], check: Check) -> None:
    began = time.monotonic()
    while not attempt():
        check()
        waited = time.monotonic() - began
        time.sleep(min(max(waited / 10, _SHORTEST_POLL_SECONDS), _LONGEST_POLL_SECONDS))
