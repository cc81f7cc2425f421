"""The meter made of a fresh cgroup: v2, and an adapter for hosts that keep their controllers on v1."""

import os
from contextlib import ExitStack, suppress

from .linux import open_until, read, write
from .spawn import can_start_in_cgroup

_HOST_OUT_OF_MEMORY = "the machine ran out of memory and killed the run"


class _Group:
    """A cgroup for one command, removed by `cleanup`."""

    interval = float("inf")  # the kernel enforces the limits, so nothing needs looking at in between
    max_processes: int | None = None
    birthplace: int | None = None  # the group to start the program in, which then need not `join`

    def __init__(self, parents: dict[str, str], name: str, cleanup: ExitStack) -> None:
        self._folders = {controller: f"{parent}/{name}/" for controller, parent in parents.items()}
        self._doors: list[int] = []
        for folder in set(self._folders.values()):
            os.mkdir(folder)
            cleanup.callback(os.rmdir, folder)

    def join(self) -> None:
        for door in self._doors:
            os.write(door, b"0")

    def exceeded(self, pid: int) -> bool:
        return False

    def restart_peak(self) -> None:
        """Forget the most memory used so far, where the kernel can."""

    def processes(self) -> list[int]:
        with open(next(iter(self._folders.values())) + "cgroup.procs", "rb") as file:
            return list(map(int, file))


class CgroupV2(_Group):
    def __init__(self, parents: dict[str, str], name: str, cleanup: ExitStack) -> None:
        super().__init__(parents, name, cleanup)
        self._folder = folder = self._folders[""]
        if can_start_in_cgroup():  # moving a process waits for an RCU grace period, as long as ten runs
            self.birthplace = open_until(cleanup, folder, os.O_PATH)
        else:
            self._doors = [open_until(cleanup, folder + "cgroup.procs", os.O_WRONLY)]

    def limit(self, memory_bytes: int, tasks: int) -> None:
        write(self._folder + "memory.max", memory_bytes)
        write(self._folder + "memory.oom.group", 1)
        write(self._folder + "pids.max", tasks)
        with suppress(FileNotFoundError):  # a kernel built without swap
            write(self._folder + "memory.swap.max", 0)

    def cpu_seconds(self) -> float:
        return _counters(self._folder + "cpu.stat")[b"usage_usec"] / 1e6

    def memory(self) -> tuple[int, int]:
        """The bytes in use, and how many of them are cached files, which give way when memory is short."""
        counters = _counters(self._folder + "memory.stat")
        return int(read(self._folder + "memory.current")), counters[b"file"] - counters[b"shmem"]

    def populated(self) -> bool:
        """Whether any thread is left. One that is dying still counts, though `processes` leaves it out."""
        return bool(_counters(self._folder + "cgroup.events")[b"populated"])

    def killed(self) -> bool:
        """Whether the kernel has killed a process of the group for want of memory."""
        return _counters(self._folder + "memory.events")[b"oom_kill"] > 0

    def totals(self, resident: int, cpu: float) -> tuple[float, int, bool]:
        """CPU seconds, peak bytes, and whether memory ran out. It is given the first process's own."""
        events = _counters(self._folder + "memory.events")
        if events[b"oom_kill"] and not events[b"oom"]:
            raise MemoryError(_HOST_OUT_OF_MEMORY)
        try:
            peak = int(read(self._folder + "memory.peak"))
        except FileNotFoundError:  # before Linux 5.19; this one starts at the launcher's size
            peak = resident
        return self.cpu_seconds(), peak, events[b"oom_kill"] > 0


class CgroupV1(_Group):
    def __init__(self, parents: dict[str, str], name: str, cleanup: ExitStack) -> None:
        super().__init__(parents, name, cleanup)
        # Moving a thread through `tasks` spares the machine-wide lock that `cgroup.procs` takes.
        self._doors = [open_until(cleanup, path + "tasks", os.O_WRONLY) for path in {*self._folders.values()}]
        self._memory, self._limit = self._folders["memory"] + "memory.", 0

    def limit(self, memory_bytes: int, tasks: int) -> None:
        self._limit = memory_bytes
        write(self._memory + "limit_in_bytes", memory_bytes)
        write(self._folders["pids"] + "pids.max", tasks)

    def cpu_seconds(self) -> float:
        return int(read(self._folders["cpuacct"] + "cpuacct.usage")) / 1e9

    def memory(self) -> tuple[int, int]:
        counters = _counters(self._memory + "stat")
        return int(read(self._memory + "usage_in_bytes")), counters[b"cache"] - counters[b"shmem"]

    def populated(self) -> bool:
        return any(read(folder + "tasks") for folder in self._folders.values())

    def restart_peak(self) -> None:
        write(self._memory + "max_usage_in_bytes", 0)

    def killed(self) -> bool:
        return _counters(self._memory + "oom_control")[b"oom_kill"] > 0

    def totals(self, resident: int, cpu: float) -> tuple[float, int, bool]:
        peak, killed = int(read(self._memory + "max_usage_in_bytes")), self.killed()
        if killed and peak < self._limit - (1 << 20):  # v1 counts kills of any origin
            raise MemoryError(_HOST_OUT_OF_MEMORY)
        return self.cpu_seconds(), peak, killed


Cgroup = CgroupV1 | CgroupV2


def new_cgroup(parents: dict[str, str], name: str, cleanup: ExitStack) -> Cgroup:
    return (CgroupV2 if "" in parents else CgroupV1)(parents, name, cleanup)


def _counters(path: str) -> dict[bytes, int]:
    fields = read(path).split()
    return dict(zip(fields[::2], map(int, fields[1::2]), strict=True))
