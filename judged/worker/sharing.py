"""How the workers of one machine share its cores, and keep an account's runs apart.

Cores. Each worker has a seat, and a run needs one. A worker may borrow an idle worker's seat for one run,
so a submission's tests spread over a quiet machine, and a new job has its seat back within one test.

Accounts. Two programs that run at once can signal through the CPU's caches and clock. So a run whose output
an account is shown never runs beside one of that account's, or its team's, runs on a secret test.

Both are locks on bytes of one file, which the kernel releases when a worker dies. The file's content says
for each seat from when it may be borrowed.
"""

import fcntl
import math
import os
import struct
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

_LOCK = struct.Struct("hhqqi4x")  # struct flock
_TIME = struct.Struct("d")
_ACCOUNTS = 1 << 20  # from here on, three bytes for each: a turnstile, shown runs, secret runs
_SHORTEST_POLL_SECONDS = 0.0001
_LONGEST_POLL_SECONDS = 0.02
Check = Callable[[], None]  # is called while waiting, and raises to end the wait


class Seat:
    """One worker's part in the sharing. Thread-safe."""

    def __init__(self, path: str, number: int, seats: int) -> None:
        self._path, self._number, self._seats = path, number, seats
        self._file = os.open(path, os.O_RDWR)
        self._own = threading.Lock()
        self._waiting: deque[object] = deque()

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

    @contextmanager
    def turn(self, accounts: Sequence[int], shown: bool, check: Check) -> Iterator[None]:
        """Waits until one run may start, and holds its locks."""
        with ExitStack() as held:
            file = os.open(self._path, os.O_RDWR)  # locks belong to an open file, and go with it
            held.callback(os.close, file)
            for account in sorted(accounts):
                _keep_apart(file, _ACCOUNTS + 3 * account, shown, check)
            self._waiting.append(ticket := object())
            try:
                _until(lambda: self._waiting[0] is ticket and self._sit(file, held), check)
            finally:
                self._waiting.remove(ticket)
            yield

    def _sit(self, file: int, held: ExitStack) -> bool:
        if self._own.acquire(blocking=False):
            held.callback(self._own.release)
            return True
        return any(_lock(file, seat) for seat in self._idle())

    def _idle(self) -> list[int]:
        now, times = time.monotonic(), os.pread(self._file, self._seats * _TIME.size, 0)
        return [seat for seat, (since,) in enumerate(_TIME.iter_unpack(times)) if 0 < since <= now]


def _keep_apart(file: int, turnstile: int, shown: bool, check: Check) -> None:
    """Joins the runs of one kind. The turnstile stops a stream of the other kind from passing it by."""
    own, other = (turnstile + 1, turnstile + 2) if shown else (turnstile + 2, turnstile + 1)
    _until(lambda: _lock(file, turnstile), check)
    _until(lambda: _lock(file, other), check)
    _lock(file, other, fcntl.F_UNLCK)
    _lock(file, own, fcntl.F_RDLCK)
    _lock(file, turnstile, fcntl.F_UNLCK)


def _lock(file: int, byte: int, kind: int = fcntl.F_WRLCK) -> bool:
    try:
        fcntl.fcntl(file, fcntl.F_OFD_SETLK, _LOCK.pack(kind, os.SEEK_SET, byte, 1, 0))
    except BlockingIOError:
        return False
    return True


def _until(attempt: Callable[[], bool], check: Check) -> None:
    began = time.monotonic()
    while not attempt():
        check()
        waited = time.monotonic() - began
        time.sleep(min(max(waited / 10, _SHORTEST_POLL_SECONDS), _LONGEST_POLL_SECONDS))
