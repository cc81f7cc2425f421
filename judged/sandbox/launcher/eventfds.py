"""Lend eventfds to a run on a secret test, so that it makes none of its own.

Linux gives each eventfd the lowest id that is free on the whole machine, and shows it in /proc. A run could
hold a chosen number of them, for another to count. Node cannot do without them, so the launcher's
parent answers the call from a stock that it made beforehand and never closes.
"""

import errno
import fcntl
import mmap
import os
from contextlib import suppress

from . import linux

STOCK = 256  # for one run; Node takes three, and one for each thread or child that it starts

_run = memoryview(mmap.mmap(-1, 8)).cast("Q")  # a secret run's number, or 0; the parent shares this memory


def announce(number: int) -> None:
    """Tell the launcher's parent which secret run is next. 0 means that the next run is none."""
    _run[0] = number


class Stock:
    """Eventfds, each lent at most once to each of the secret runs that have this `uid`."""

    def __init__(self, uid: int) -> None:
        self._uid, self._run, self._lent = uid, 0, 0
        self.fds = [linux.call("eventfd", 0, os.O_CLOEXEC) for _ in range(STOCK)]

    def serves(self, uid: int) -> bool:
        """Whether the asker must borrow. An interactor does not, or a program could leave it none."""
        return bool(_run[0]) and uid == self._uid

    def lend(self, count: int, flags: int) -> int:
        """The next eventfd, made as new."""
        if self._run != _run[0]:
            self._run, self._lent = _run[0], 0
        if self._lent == STOCK:
            raise OSError(errno.EMFILE, "no eventfd is left")
        fd, self._lent = self.fds[self._lent], self._lent + 1
        os.set_blocking(fd, False)
        with suppress(BlockingIOError):
            os.read(fd, 8)
        linux.call("eventfd_write", fd, count)
        fcntl.fcntl(fd, linux.F_SETFL, flags & os.O_NONBLOCK)
        return fd
