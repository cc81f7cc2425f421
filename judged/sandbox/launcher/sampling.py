"""The meter for hosts without a cgroup: look at the run's processes a hundred times a second."""

from contextlib import suppress

import psutil

from .linux import read
from .tasks import members
from .wire import Spec

_OWN_PROCESSES = 4  # the launcher's, which may share the run's uid


class Sampler:
    """Measures a run from its processes, and says when it is past a limit."""

    interval = 0.01
    birthplace = None

    def __init__(self, spec: Spec, own_count: bool) -> None:
        """Begin to measure. `own_count` says that RLIMIT_NPROC counts this launcher's runs alone."""
        self.max_processes = spec.tasks + _OWN_PROCESSES if own_count else None
        self._spec = spec
        self._seconds: dict[int, float] = {}  # by pid, so that the dead still count
        self._cpu = 0.0
        self._peak = 0

    def join(self) -> None:
        pass

    def exceeded(self, pid: int) -> bool:
        pids = members(pid)
        resident = tasks = 0
        reaped = 0.0
        for member in pids:
            with suppress(psutil.Error):
                process = psutil.Process(member)
                with process.oneshot():
                    times = process.cpu_times()
                    self._seconds[member] = times.user + times.system
                    reaped += self._seconds[member] + times.children_user + times.children_system
                    tasks += process.num_threads()
                    resident += process.memory_info().rss
        if resident > self._spec.memory_bytes and len(pids) > 1:
            resident = sum(map(_proportional_size, pids))  # slower, but counts shared pages once
        self._cpu = max(self._cpu, reaped, sum(self._seconds.values()))
        self._peak = max(self._peak, resident)
        return resident > self._spec.memory_bytes or tasks > self._spec.tasks + _OWN_PROCESSES

    def cpu_seconds(self) -> float:
        return self._cpu

    def totals(self, resident: int, cpu: float) -> tuple[float, int, bool]:
        # The first process's own peak catches one between two samples, but starts at the launcher's.
        if resident >> 10 > int(read("/proc/self/status").partition(b"VmHWM:")[2].split()[0]) + 1024:
            self._peak = max(self._peak, resident)
        return max(self._cpu, cpu), self._peak, self._peak > self._spec.memory_bytes


def _proportional_size(pid: int) -> int:
    try:
        return int(psutil.Process(pid).memory_full_info().pss)
    except psutil.Error:
        return 0
