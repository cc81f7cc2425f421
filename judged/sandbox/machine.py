"""Share the machine's cores and memory with every other judge process on it."""

import _socket
import math
import os
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

from judged.sandbox.delegation import own_groups
from judged.sandbox.launcher.linux import read

_MEMORY_WAIT = 120  # seconds; names can be squatted on, so nothing waits for one for ever
_LEAST_MEMORY = 128 << 20  # that is worth a try


def claim(kind: str, numbers: Iterable[int], holder: ExitStack) -> int | None:
    """The first number that no process holds. An abstract socket is a lock that even `kill -9` releases."""
    lock = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
    holder.callback(lock.close)
    for number in numbers:
        with suppress(OSError):
            lock.bind(f"\0judge-{kind}-{number}")
            return number
    return None


def default_jobs() -> int:
    """How many runs can have a physical core each, within this process's affinity and CPU quota."""
    return max(1, math.floor(min(len(_physical_cores()), _cpu_quota())))


def claim_core(preferred: int, holder: ExitStack) -> int:
    """A free physical core, else a free hyper-thread, else the preferred core although it is taken."""
    cores = _physical_cores()
    first = [threads[0] for threads in cores]
    wanted = [preferred, *first, *(thread for threads in cores for thread in threads[1:])]
    found = claim("core", wanted, holder)
    return preferred if found is None else found


def nth_core(index: int) -> int:
    cores = _physical_cores()
    return cores[index % len(cores)][0]


def claim_memory(size: int, holder: ExitStack, check: Callable[[], None], less_may_do: bool = False) -> int:
    """Where the free memory cannot hold a run of this size on every core, wait for one of fewer seats.

    Return the bytes to use. If `less_may_do`, that may be the one small seat, which spares a modest run the
    wait for a long one.
    """
    deadline = time.monotonic() + _MEMORY_WAIT
    while (seats := (free := available_memory()) // size) < _cpu_count() and time.monotonic() < deadline:
        small = 1 << min(free // 4, size // 2).bit_length() >> 1  # a power of two, so that it seldom changes
        for kind, count, granted in ("seat", max(seats, 1), size), ("small-seat", less_may_do, small):
            with ExitStack() as attempt:
                if granted >= min(size, _LEAST_MEMORY) and claim(kind, range(count), attempt) is not None:
                    holder.push(attempt.pop_all())
                    return granted
        check()
        time.sleep(0.005)
    return size


def available_memory() -> int:
    kib = read("/proc/meminfo").partition(b"MemAvailable:")[2].split(None, 1)[0]
    return int(min(int(kib) << 10, _memory_limit()))


def reservable_memory(wanted: int) -> int:
    """How many of the `wanted` bytes a heap or a stack may ask for at once.

    Linux refuses a mapping that is larger than the machine's memory, even if little of it is ever used.
    """
    return min(wanted, _total_memory() * 7 // 8)


@cache
def _total_memory() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


@cache
def _cpu_count() -> int:
    return os.cpu_count() or 1


@cache
def _physical_cores() -> list[list[int]]:
    """The usable CPUs of each core. The last come first, since interrupts favour CPU 0."""
    cores: dict[bytes | int, list[int]] = {}
    for cpu in sorted(os.sched_getaffinity(0)):
        try:
            core: bytes | int = read(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        except OSError:
            core = cpu
        cores.setdefault(core, []).append(cpu)
    return list(cores.values())[::-1]


@cache
def _memory_limit() -> float:
    limits = [*_inherited("", "memory.max"), *_inherited("memory", "memory.limit_in_bytes")]
    return min((int(limit) for (limit,) in limits if limit != "max"), default=math.inf)


def _cpu_quota() -> float:
    quotas = [*_inherited("", "cpu.max"), *_inherited("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return min((int(quota) / int(period) for quota, period in quotas if quota.isdigit()), default=math.inf)


def _inherited(controller: str, *files: str) -> list[list[str]]:
    """The words of some files in this process's cgroup and in each above it."""
    found = []
    own: Path | None = own_groups().get(controller)
    for folder in (own, *own.parents) if own else ():
        with suppress(OSError):
            found.append([word for file in files for word in (folder / file).read_text().split()])
    return found
