"""Blur how far a run on a secret test has moved the kernel's inode counters.

Pipes, sockets and the files of /proc are numbered from one counter for the whole machine, and shared memory
from another. A run could move them by a number of its choice, for a later run to read with `stat`. They have
no namespace, and the calls cannot be rationed: a signal makes one fail that seccomp has passed to the judge.

So after the run the launcher takes numbers too, on the same core. Each core draws them in batches.
"""

import _socket
import os
import time

from .linux import memory_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_BATCH = 1024
_ROOM = 128  # left in the batch at a run's start, since a new one would add what other cores have taken
_SMALL_NOISE = 4096  # up to here it is cheap, and may be sixteen times what was taken
_PER_MS = 250  # numbers that the launcher takes in about a millisecond


def _new_socket() -> int:
    return _socket.socket(_socket.AF_UNIX).detach()


class _Counter:
    """One counter, from just before a run. `make` opens a file that takes a number from it."""

    def __init__(self, make: "Callable[[], int]", usual: int) -> None:
        self._make, self._usual = make, usual
        self._before = self._read()
        while not 0 < self._before % _BATCH <= _BATCH - _ROOM:  # at 0 a batch may be used up
            self._before = self._read()

    def blur(self, most: int) -> None:
        """Bring a usual run's numbers up to a fixed count. To any other's add a random count.

        After a new batch, what was taken includes other cores' noise. So a large count is not multiplied.
        """
        taken = (self._read() - self._before) % (1 << 32)
        if (count := self._usual - taken) < 0:
            count = int.from_bytes(os.urandom(8)) % (min(16 * taken, _SMALL_NOISE) + min(taken, most))
        for _ in range(count):
            os.close(self._make())

    def _read(self) -> int:
        fd = self._make()
        try:
            return os.fstat(fd).st_ino
        finally:
            os.close(fd)


class Blur:
    """Made before a run starts. `finish` follows its end, and takes about as long at most, per counter."""

    def __init__(self, cpu_ms: int) -> None:
        self._cpu_ms, self._began = cpu_ms, time.monotonic()
        self._counters = [_Counter(_new_socket, usual=8), _Counter(memory_file, usual=2)]

    def finish(self) -> None:
        most = int(min(self._cpu_ms, (time.monotonic() - self._began) * 1000) * _PER_MS)
        while self._counters:
            self._counters.pop().blur(most)
