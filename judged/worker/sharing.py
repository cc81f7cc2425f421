"""How the workers of one machine share its cores.

Each worker has a seat, and a run needs one. A worker may borrow an idle worker's seat for one run, so a
submission's tests spread over a quiet machine. When the lender gets a job, that run moves to the borrower's
own seat if that is free, and is otherwise recalled.

A seat is a lock on one byte of a file. The file's content says for each seat from when it may be borrowed.
"""

import math
import os
import struct
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from judged.judging.schedule import Recalled
from judged.sandbox import Cancel, Cancelled
from judged.worker import locks
from judged.worker.locks import Check, until

_TIME = struct.Struct("d")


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
        self._taken: dict[int, _Turn] = {}  # by this worker's runs
        self._changing = threading.Lock()

    def occupy(self, check: Check) -> None:
        """Takes the seat for a job, once a borrower's run has ended."""
        os.pwrite(self._file, _TIME.pack(math.inf), self._number * _TIME.size)
        until(lambda: locks.take(self._file, self._number), check)

    def vacate(self, after_seconds: float) -> None:
        """Lends the seat, but not at once: the next job may be on its way."""
        locks.release(self._file, self._number)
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
                    locks.release(self._file, seat)
                elif turn.cancel:
                    turn.recalled = True
                    turn.cancel.set()

    @contextmanager
    def turn(self, shown: bool, check: Check, cancel: Cancel | None = None) -> Iterator[None]:
        """Waits for a seat for one run, and holds it. Raises Recalled if `recall_loans` ends the run."""
        self._waiting.append(turn := _Turn(shown, cancel))
        try:
            until(lambda: self._waiting[0] is turn, check)
            until(partial(self._sit, turn), check)
        finally:
            self._waiting.remove(turn)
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
                    locks.release(self._file, turn.seat)

    def _sit(self, turn: _Turn) -> bool:
        """Takes a free seat. A secret test that ran ahead would keep the samples waiting at the gate."""
        with self._changing:
            if any(seated.shown != turn.shown for seated in self._taken.values()):
                return False
            for seat in self._number, *self._idle():
                if seat not in self._taken and locks.take(self._file, seat):
                    turn.seat, self._taken[seat] = seat, turn
                    return True
        return False

    def _idle(self) -> list[int]:
        now, times = time.monotonic(), os.pread(self._file, self._seats * _TIME.size, 0)
        return [seat for seat, (since,) in enumerate(_TIME.iter_unpack(times)) if 0 < since <= now]
