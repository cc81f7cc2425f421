"""What a run's threads are doing."""

import os
from contextlib import suppress

from .linux import read

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


def members(group: int) -> list[int]:
    """The processes of a process group."""
    pids = []
    for name in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError):
            if os.getpgid(int(name)) == group:
                pids.append(int(name))
    return pids


def queueing(pids: list[int]) -> float:
    """The longest that one thread has run or waited for a core, in seconds."""
    return max((sum(map(int, text.split()[:2])) / 1e9 for text in _of_threads(pids, "schedstat")), default=0)


def core_idle_seconds() -> float:
    """For how long this process's one core has had nothing to run, since the machine started."""
    name = f"cpu{min(os.sched_getaffinity(0))} ".encode()
    with open("/proc/stat", "rb") as lines:
        ticks = next(line for line in lines if line.startswith(name)).split()
    return (int(ticks[4]) + int(ticks[5])) / os.sysconf("SC_CLK_TCK")


def blocked(members: "Callable[[], list[int]]") -> bool:
    """Whether every thread waits for someone else. One that sleeps or asks the judge will wake anyway.

    A look takes time, in which a shell may start a child or hear of its end. So two looks must agree.
    """

    def look() -> list[bytes] | None:
        states = _states(pids := members())
        if b"S" not in states or not states <= {b"S", b"Z", b"t"}:
            return None
        # Since Linux 6.12 a sleeper may linger on the run queue, with no wchan. Reading this takes it off.
        _of_threads(pids, "syscall")
        asleep = any(b"nanosleep" in text or b"seccomp" in text for text in _of_threads(pids, "wchan"))
        return None if asleep else _of_threads(pids, "schedstat")

    return (first := look()) is not None and first == look()


def busy(pids: list[int]) -> bool:
    """Whether any thread runs, or waits for a core or for the disk."""
    return bool(_states(pids) & {b"R", b"D"})


def _states(pids: list[int]) -> set[bytes]:
    return {text.rpartition(b") ")[2][:1] for text in _of_threads(pids, "stat")}


def _of_threads(pids: list[int], file: str) -> list[bytes]:
    texts = []
    for pid in pids:
        with suppress(OSError):
            texts += [read(f"/proc/{pid}/task/{tid}/{file}") for tid in os.listdir(f"/proc/{pid}/task")]
    return texts
