"""The native backend: the host's kernel confines a run, through a cell, a meter and a seccomp filter."""

import ctypes
import os
import resource
from contextlib import ExitStack, suppress

from . import linux, tasks
from .backend import OPEN_FILES, PIPE_SIZE, Guest
from .cgroups import Cgroup, new_cgroup
from .landlock import Landlock
from .namespaces import Namespaces
from .spawn import spawn
from .wire import OWN_PID, LauncherSettings, Spec

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .backend import Furnish
    from .sampling import Sampler


class Native:
    """Starts commands in the cell and under the meter that the host allows."""

    def __init__(self, settings: LauncherSettings) -> None:
        if not settings.cgroups:
            from . import sampling  # noqa: F401  (while the host's files are still in view)
        self._settings = settings
        self._cell = Namespaces(settings) if settings.namespaces else Landlock(settings)

    def pipe(self, cleanup: ExitStack) -> tuple[int, int]:
        reader, writer = os.pipe()
        cleanup.callback(os.close, reader)
        linux.widen_pipe(writer, PIPE_SIZE)
        return reader, writer

    def start(
        self, spec: Spec, index: int, stdio: tuple[int, int, int], furnish: "Furnish", cleanup: ExitStack
    ) -> Guest:
        return self.start_afresh(spec, index, stdio, furnish, cleanup)

    def start_afresh(
        self, spec: Spec, index: int, stdio: tuple[int, int, int], furnish: "Furnish", cleanup: ExitStack
    ) -> "NativeGuest":
        settings, meter = self._settings, _meter(self._settings, spec, index, cleanup)
        uid = settings.uids[min(index, 1)] if settings.uids else -1

        def launch(enter: "Callable[[], None]", argv: list[str], env: dict[str, str], flags: int) -> int:
            def prepare() -> None:
                enter()
                _confine(spec, meter, stdio, uid, settings.filters[spec.policy])

            return spawn(prepare, argv, env, flags, spec.built, meter.birthplace)

        started = self._cell.start(spec, index, lambda work: furnish(work, uid), launch, cleanup)
        return NativeGuest(spec, self._cell, meter, *started, cleanup)

    def close(self) -> None:
        pass


class NativeGuest:
    """The filter keeps its processes in the group of the first, `pid`. Killing `leader` ends them all."""

    stdout_file: int | None = None
    relays = False

    def __init__(
        self,
        spec: Spec,
        cell: Namespaces | Landlock,
        meter: "Cgroup | Sampler",
        pid: int,
        leader: int,
        work: int,
        cleanup: ExitStack,
    ) -> None:
        self._spec, self._cell, self.meter, self._leader = spec, cell, meter, leader
        self.pid, self.work = pid, work
        self.interval = 0.01 if isinstance(cell, Landlock) else meter.interval
        self.ended = linux.call("pidfd_open", pid, 0)
        cleanup.callback(os.close, self.ended)

    def members(self) -> list[int]:
        return tasks.members(self.pid)

    def cpu_seconds(self) -> float:
        return self.meter.cpu_seconds()

    def exceeded(self) -> bool:
        return self.meter.exceeded(self.pid)

    def overfull(self) -> bool:
        return self._cell.overfull(self.work, self._spec)

    def end(self) -> tuple[int, float, int, bool]:
        os.kill(self._leader, linux.SIGKILL)
        _, status, usage = os.wait4(self.pid, 0)
        with suppress(ChildProcessError):
            while True:
                os.waitpid(self._leader, 0)
        return os.waitstatus_to_exitcode(status), *self.meter.totals(usage.ru_maxrss << 10, sum(usage[:2]))


def _meter(settings: LauncherSettings, spec: Spec, index: int, cleanup: ExitStack) -> "Cgroup | Sampler":
    if settings.cgroups:
        cgroup = new_cgroup(settings.cgroups, f"{settings.name}-{index}", cleanup)
        cgroup.limit(spec.memory_bytes, spec.tasks)
        return cgroup
    from .sampling import Sampler

    return Sampler(spec, own_count=settings.namespaces)


def _confine(
    spec: Spec, meter: "Cgroup | Sampler", stdio: tuple[int, int, int], uid: int, program: bytes
) -> None:
    """The child's last steps. Every other descriptor closes on exec."""
    for number, fd in enumerate(stdio):
        os.dup2(fd, number)
    os.setpgid(0, 0)
    # Recursive solutions often ask for an unlimited stack, and the memory limit bounds it anyway.
    _limit(resource.RLIMIT_STACK, spec.stack_bytes, hard=resource.getrlimit(resource.RLIMIT_STACK)[1])
    _limit(resource.RLIMIT_FSIZE, spec.file_bytes)
    _limit(resource.RLIMIT_CPU, spec.cpu_ms // 1000 + 2)  # in case the launcher stalls
    _limit(resource.RLIMIT_NOFILE, OPEN_FILES)
    if meter.max_processes:
        _limit(resource.RLIMIT_NPROC, meter.max_processes)
    program = program.replace(bytes(ctypes.c_uint32(OWN_PID)), bytes(ctypes.c_uint32(os.getpid())))
    meter.join()
    if uid >= 0:
        os.setgroups([])
        os.setresgid(uid, uid, uid)
        os.setresuid(uid, uid, uid)
    linux.call("capset", linux.words(0x20080522), linux.words(0, 0, 0))
    code = ctypes.create_string_buffer(program)
    linux.prctl(linux.PR_SET_SECCOMP, 2, linux.words(len(program) // 8, ctypes.addressof(code)))


def _limit(kind: int, value: int, hard: int | None = None) -> None:
    try:
        resource.setrlimit(kind, (value, value if hard is None else hard))
    except ValueError:
        option = {resource.RLIMIT_STACK: "s", resource.RLIMIT_FSIZE: "f", resource.RLIMIT_CPU: "t"}
        option |= {resource.RLIMIT_NOFILE: "n", resource.RLIMIT_NPROC: "u"}
        raise OSError(f"the hard limit `ulimit -H{option[kind]}` is too low for a run; raise it") from None
