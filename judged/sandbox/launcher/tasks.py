"""What a run's threads are doing. The filter keeps a run in one process group, named by its first pid."""

import os
from contextlib import suppress

from .linux import read


def members(group: int) -> list[int]:
    pids = []
    for name in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError):
            if os.getpgid(int(name)) == group:
                pids.append(int(name))
    return pids


def queueing(group: int) -> float:
    """The longest that one thread has run or waited for a core, in seconds."""
    return max((sum(map(int, text.split()[:2])) / 1e9 for text in _of_threads(group, "schedstat")), default=0)


def blocked(group: int) -> bool:
    """Whether every thread waits for someone else. One that sleeps or asks the judge will wake anyway."""
    states = _states(group)
    asleep = any(b"nanosleep" in text or b"seccomp" in text for text in _of_threads(group, "wchan"))
    return b"S" in states and states <= {b"S", b"Z"} and not asleep


def busy(group: int) -> bool:
    """Whether any thread runs, or waits for a core or for the disk."""
    return bool(_states(group) & {b"R", b"D"})


def _states(group: int) -> set[bytes]:
    return {text.rpartition(b") ")[2][:1] for text in _of_threads(group, "stat")}


def _of_threads(group: int, file: str) -> list[bytes]:
    texts = []
    for pid in members(group):
        with suppress(OSError):
            texts += [read(f"/proc/{pid}/task/{tid}/{file}") for tid in os.listdir(f"/proc/{pid}/task")]
    return texts
