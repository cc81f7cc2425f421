"""Blur how far a run on a secret test has moved the kernel's inode counters.

Pipes, sockets and the files of /proc are numbered from one counter for the whole machine, and shared memory
from another. A run could move them by a number of its choice, for a later run to read with `stat`. They have
no namespace, and the calls cannot be rationed: a signal makes one fail that seccomp has passed to the judge.

So after the run the launcher takes numbers too, on the same core. Each core draws them in batches.
"""

import _socket
import os

from .linux import memory_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_BATCH = 1024
_ROOM = 128  # left in the batch at a run's start, since a new one would add what other cores have taken
_NOISE = 16  # times what the run took, at most
_PER_MS = 250  # numbers that the launcher takes in about a millisecond


def _new_socket() -> int:
    return _socket.socket(_socket.AF_UNIX).detach()


class _Counter:
    """One counter, from just before a run. `make` opens a file that takes a number from it."""

    def __init__(self, make: "Callable[[], int]", usual: int) -> None:
        self._make, self._usual = make, usual
        self._before = self._read()
        while self._before % _BATCH > _BATCH - _ROOM:
            self._before = self._read()

    def blur(self, most: int) -> None:
        """Bring a usual run's numbers up to a fixed count. To any other's add a random one, below `most`."""
        taken = (self._read() - self._before) % (1 << 32)
        noise = int.from_bytes(os.urandom(8)) % min(_NOISE * taken, most)
        for _ in range(self._usual - taken if taken <= self._usual else noise):
            os.close(self._make())

    def _read(self) -> int:
        fd = self._make()
        try:
            return os.fstat(fd).st_ino
        finally:
            os.close(fd)


class Blur:
    """Made before a run starts. `finish` follows its end, and takes at most about the run's CPU limit."""

    def __init__(self, cpu_ms: int) -> None:
        self._most = max(cpu_ms * _PER_MS, _BATCH)
        self._counters = [_Counter(_new_socket, usual=16), _Counter(memory_file, usual=4)]

    def finish(self) -> None:
        while self._counters:
            self._counters.pop().blur(self._most)
