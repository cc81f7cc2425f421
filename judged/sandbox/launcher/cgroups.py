"""The meter made of a fresh cgroup: v2, and an adapter for hosts that keep their controllers on v1."""

import os
from contextlib import ExitStack, suppress

from .linux import open_until, read, write
from .spawn import can_start_in_cgroup
from .wire import Spec

TYPE_CHECKING = False
if TYPE_CHECKING:
    from resource import struct_rusage

_HOST_OUT_OF_MEMORY = "the machine ran out of memory and killed the run"


class _Cgroup:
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


class CgroupV2(_Cgroup):
    def __init__(self, parents: dict[str, str], name: str, spec: Spec, cleanup: ExitStack) -> None:
        super().__init__(parents, name, cleanup)
        self._folder = folder = self._folders[""]
        if can_start_in_cgroup():  # moving a process waits for an RCU grace period, as long as ten runs
            self.birthplace = open_until(cleanup, folder, os.O_PATH)
        else:
            self._doors = [open_until(cleanup, folder + "cgroup.procs", os.O_WRONLY)]
        write(folder + "memory.max", spec.memory_bytes)
        write(folder + "memory.oom.group", 1)
        write(folder + "pids.max", spec.tasks)
        with suppress(FileNotFoundError):  # a kernel built without swap
            write(folder + "memory.swap.max", 0)

    def cpu_seconds(self) -> float:
        return _counters(self._folder + "cpu.stat")[b"usage_usec"] / 1e6

    def totals(self, usage: "struct_rusage") -> tuple[float, int, bool]:
        """CPU seconds, peak bytes, and whether the run hit its memory limit."""
        events = _counters(self._folder + "memory.events")
        if events[b"oom_kill"] and not events[b"oom"]:
            raise MemoryError(_HOST_OUT_OF_MEMORY)
        try:
            peak = int(read(self._folder + "memory.peak"))
        except FileNotFoundError:  # before Linux 5.19; this one starts at the launcher's size
            peak = usage.ru_maxrss << 10
        return self.cpu_seconds(), peak, events[b"oom_kill"] > 0


class CgroupV1(_Cgroup):
    def __init__(self, parents: dict[str, str], name: str, spec: Spec, cleanup: ExitStack) -> None:
        super().__init__(parents, name, cleanup)
        # Moving a thread through `tasks` spares the machine-wide lock that `cgroup.procs` takes.
        self._doors = [open_until(cleanup, path + "tasks", os.O_WRONLY) for path in {*self._folders.values()}]
        self._memory, self._limit = self._folders["memory"] + "memory.", spec.memory_bytes
        write(self._memory + "limit_in_bytes", spec.memory_bytes)
        write(self._folders["pids"] + "pids.max", spec.tasks)

    def cpu_seconds(self) -> float:
        return int(read(self._folders["cpuacct"] + "cpuacct.usage")) / 1e9

    def totals(self, usage: "struct_rusage") -> tuple[float, int, bool]:
        peak = int(read(self._memory + "max_usage_in_bytes"))
        killed = _counters(self._memory + "oom_control")[b"oom_kill"] > 0
        if killed and peak < self._limit - (1 << 20):  # v1 counts kills of any origin
            raise MemoryError(_HOST_OUT_OF_MEMORY)
        return self.cpu_seconds(), peak, killed


def _counters(path: str) -> dict[bytes, int]:
    fields = read(path).split()
    return dict(zip(fields[::2], map(int, fields[1::2]), strict=True))
