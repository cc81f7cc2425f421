"""Locks on the bytes of a file. They belong to an open file, and go when it is closed."""

import fcntl
import os
import struct
import time
from collections.abc import Callable

_LOCK = struct.Struct("hhqqi4x")  # struct flock
_SHORTEST_POLL_SECONDS = 0.0001
_LONGEST_POLL_SECONDS = 0.005
Check = Callable[[], None]  # is called while waiting, and raises to end the wait


def take(file: int, byte: int) -> bool:
    """Locks a byte for this file alone. False if another has it."""
    try:
        _ask(file, fcntl.F_OFD_SETLK, fcntl.F_WRLCK, byte, 1)
    except BlockingIOError:
        return False
    return True


def share(file: int, byte: int) -> None:
    """Locks a byte that others may lock too, and that nobody takes."""
    _ask(file, fcntl.F_OFD_SETLK, fcntl.F_RDLCK, byte, 1)


def release(file: int, byte: int) -> None:
    _ask(file, fcntl.F_OFD_SETLK, fcntl.F_UNLCK, byte, 1)


def release_all(file: int) -> None:
    """Takes every lock from a worker that no longer counts, even if it is only paused."""
    _ask(file, fcntl.F_OFD_SETLK, fcntl.F_UNLCK, 0, 0)


def find(file: int, start: int, length: int = 1) -> int | None:
    """Where some lock of another's starts, of those within these bytes."""
    kind, _, found, _, _ = _LOCK.unpack(_ask(file, fcntl.F_OFD_GETLK, fcntl.F_WRLCK, start, length))
    return None if kind == fcntl.F_UNLCK else int(found)


def until(attempt: Callable[[], bool], check: Check) -> None:
    """Tries until it succeeds. The kernel's own wait for a lock could not be broken off."""
    began = time.monotonic()
    while not attempt():
        check()
        waited = time.monotonic() - began
        time.sleep(min(max(waited / 10, _SHORTEST_POLL_SECONDS), _LONGEST_POLL_SECONDS))


def _ask(file: int, command: int, kind: int, start: int, length: int) -> bytes:
    return fcntl.fcntl(file, command, _LOCK.pack(kind, os.SEEK_SET, start, length, 0))
