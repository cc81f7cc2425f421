"""One run: its start, its limits and its end."""

import ctypes
import fcntl
import os
import resource
import time
from contextlib import ExitStack, suppress

from . import linux, scratch, tasks
from .cgroups import CgroupV1, CgroupV2
from .spawn import spawn
from .wire import OWN_PID, Settings, Spec

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .landlock import Landlock
    from .namespaces import Namespaces
    from .sampling import Sampler

    # Starts the program: takes the child's first steps, the argv, the environment and flags for `clone`.
    Launch = Callable[[Callable[[], None], list[str], dict[str, str], int], int]

_STDERR_KEPT = 64 << 10
_OPEN_FILES = 1024
_PIPE_SIZE = 1 << 20
_PATIENCE = 4  # on a busy machine the wall clock stretches to this many times its length
_IDLE_LOOK = 0.1  # seconds between two looks at whether a run is idle


def pipe(cleanup: ExitStack) -> tuple[int, int]:
    """The caller closes the writing end."""
    reader, writer = os.pipe()
    cleanup.callback(os.close, reader)
    os.fchmod(writer, 0o666)  # so that a run under another uid can open /dev/stdout
    with suppress(PermissionError):  # over the user's allowance it is merely slower
        fcntl.fcntl(writer, linux.F_SETPIPE_SZ, _PIPE_SIZE)
    return reader, writer


class Stream:
    """The reading end of one of a run's pipes. More than `limit` bytes end the run."""

    def __init__(self, fd: int, keep: int, limit: float) -> None:
        os.set_blocking(fd, False)
        self.fd, self.keep, self.limit, self.count, self.open = fd, keep, limit, 0, True
        self.chunks: list[bytes] = []

    def drain(self) -> int:
        try:
            chunk = os.read(self.fd, _PIPE_SIZE)
        except BlockingIOError:
            return 0
        if self.count < self.keep:
            self.chunks.append(chunk[: self.keep - self.count])
        self.count += len(chunk)
        self.open = bool(chunk)
        return len(chunk)


class Run:
    def __init__(
        self,
        settings: Settings,
        cell: "Namespaces | Landlock",
        spec: Spec,
        index: int,
        stdin: int,
        stdout: int,
        cleanup: ExitStack,
    ) -> None:
        self.spec, self._cell = spec, cell
        self.stopped: str | None = None
        self.result: dict[str, object] = {}
        self.peer: Run | None = None
        self.written = 0
        self._counters: int | None = None
        self._meter = _meter(settings, spec, index, cleanup)
        reader, stderr = pipe(cleanup)
        self.streams = [Stream(reader, _STDERR_KEPT, spec.output_bytes)]
        uid = settings.uids[index] if settings.uids else -1

        def launch(enter: "Callable[[], None]", argv: list[str], env: dict[str, str], flags: int) -> int:
            def prepare() -> None:
                enter()
                self._confine((stdin, stdout, stderr), uid, settings.filters[spec.policy])

            return spawn(prepare, argv, env, flags, spec.built, self._meter.birthplace)

        with ExitStack() as opened:
            opened.callback(os.close, stderr)
            files = {name: open_content(content, opened) for name, content in spec.files.items()}
            self._file_bytes = spec.scratch_bytes
            self._given = {name: scratch.size(content) for name, content in files.items()}
            spec.scratch_bytes += sum(map(scratch.in_pages, self._given.values()))
            self.pid, self._leader, self._work = cell.start(
                spec, index, lambda work: scratch.furnish(work, files, uid), launch, cleanup
            )
        self._started, self._own_cpu = time.monotonic(), time.process_time()
        self._interval = self._meter.interval if settings.namespaces else 0.01
        if spec.idle_ms is not None:
            self._interval = min(self._interval, _IDLE_LOOK)
        self.due = self._started + min(self._interval / 5, spec.cpu_ms / 1000, spec.wall_ms / 1000)
        self._cpu = self._delayed = self._idle = 0.0
        self._last_look = self._started, 0.0
        self._starved = False
        cleanup.callback(self.finish)
        self.pidfd = linux.call("pidfd_open", self.pid, 0)
        cleanup.callback(os.close, self.pidfd)

    def _confine(self, descriptors: tuple[int, int, int], uid: int, program: bytes) -> None:
        """The child's last steps. Every other descriptor closes on exec."""
        spec = self.spec
        for number, fd in enumerate(descriptors):
            os.dup2(fd, number)
        os.setpgid(0, 0)
        # Recursive solutions often ask for an unlimited stack, and the memory limit bounds it anyway.
        _limit(resource.RLIMIT_STACK, spec.stack_bytes, hard=resource.getrlimit(resource.RLIMIT_STACK)[1])
        _limit(resource.RLIMIT_FSIZE, self._file_bytes)
        _limit(resource.RLIMIT_CPU, spec.cpu_ms // 1000 + 2)  # in case the launcher stalls
        _limit(resource.RLIMIT_NOFILE, _OPEN_FILES)
        if self._meter.max_processes:
            _limit(resource.RLIMIT_NPROC, self._meter.max_processes)
        program = program.replace(bytes(ctypes.c_uint32(OWN_PID)), bytes(ctypes.c_uint32(os.getpid())))
        self._meter.join()
        if uid >= 0:
            os.setgroups([])
            os.setresgid(uid, uid, uid)
            os.setresuid(uid, uid, uid)
        linux.call("capset", linux.words(0x20080522), linux.words(0, 0, 0))
        code = ctypes.create_string_buffer(program)
        linux.prctl(linux.PR_SET_SECCOMP, 2, linux.words(len(program) // 8, ctypes.addressof(code)))

    def count_writes(self, cleanup: ExitStack) -> None:
        """For output that does not pass through the launcher. A dead process's file would not open."""
        with suppress(OSError):
            self._counters = linux.open_until(cleanup, f"/proc/{self.pid}/io")

    def enforce(self, now: float) -> None:
        """Stop the run if it is past a limit, else note when it next could be."""
        spec = self.spec
        if self._meter.exceeded(self.pid):
            return self.stop(None)
        if self._cell.overfull(self._work, spec):
            return self.stop("output")
        cpu_left = spec.cpu_ms / 1000 - self.cpu_seconds()
        if cpu_left < 0:
            return self.stop("cpu")
        if spec.idle_ms is not None and self._idle_seconds(now) > spec.idle_ms / 1000:
            return self.stop("idle")
        # Time in which the interactor or a stranger held the core is not the run's.
        wall = spec.wall_ms / 1000
        peer_cpu = self.peer.cpu_seconds() if self.peer else 0
        wall_left = self._started + wall + peer_cpu - now
        if wall_left <= 0:
            ours = self.cpu_seconds() + peer_cpu + time.process_time() - self._own_cpu
            # Each side apart, or the time in which they kept each other waiting would pass for a stranger's.
            queued = sum(max(tasks.queueing(run.pid) - ours, 0) for run in (self, self.peer) if run)
            self._delayed = max(self._delayed, queued, now - self.due - ours)
            wall_left += min(self._delayed, (_PATIENCE - 1) * wall)
            if wall_left <= 0:
                self._starved = self._delayed > (_PATIENCE - 1) * wall  # else it has had its full time
                return self.stop("wall")
        # On one core, CPU time cannot grow faster than the clock.
        self.due = now + max(min(cpu_left, wall_left, self._interval), 0.001)
        return None

    def _idle_seconds(self, now: float) -> float:
        """Add up the time between looks that found every thread asleep, less the CPU time used meanwhile."""
        (then, cpu_then), cpu = self._last_look, self.cpu_seconds()
        self._last_look = now, cpu
        if not tasks.busy(self.pid):
            self._idle += max(min(now - then, 2 * _IDLE_LOOK) - (cpu - cpu_then), 0)
        return self._idle

    def cpu_seconds(self) -> float:
        return self._cpu if self.result else self._meter.cpu_seconds()

    def stop(self, reason: str | None) -> None:
        self.stopped = reason
        self.finish()

    def finish(self) -> None:
        """Kill whatever is left of the run, wait until all of it is gone, and fill in `result`."""
        if self.result:
            return
        self.result["wall_ms"] = (time.monotonic() - self._started) * 1000
        if self._counters is not None:
            with suppress(OSError):
                self.written = int(os.read(self._counters, 4096).partition(b"wchar:")[2].split()[0])
        os.kill(self._leader, linux.SIGKILL)
        _, status, usage = os.wait4(self.pid, 0)
        with suppress(ChildProcessError):
            while True:
                os.waitpid(self._leader, 0)
        self._cpu, peak, out_of_memory = self._meter.totals(usage)
        for stream in self.streams:
            while stream.open and stream.drain():
                pass
        files = scratch.collect(self._work, self.spec.collect, self.spec.scratch_bytes)
        left = scratch.growth(self._work, self._given) if self.spec.joint_output and self.spec.writable else 0
        if files is None or self.flooded(left) or self._cell.overfull(self._work, self.spec):
            self.stopped = self.stopped or "output"
        code = os.waitstatus_to_exitcode(status)
        self.result.update(
            exit_code=code if code >= 0 else None,
            signal=-code if code < 0 else None,
            cpu_ms=self._cpu * 1000,
            memory_kb=peak >> 10,
            stopped=self.stopped,
            out_of_memory=out_of_memory,
            starved=self._starved,
            stderr=b"".join(self.streams[0].chunks),
            stdout=b"".join([chunk for stream in self.streams[1:] for chunk in stream.chunks]),
            files=files or {},
        )
        self.streams = []

    def flooded(self, in_files: float = 0) -> bool:
        """Whether the run has written more than its limit."""
        if self.spec.joint_output:
            return in_files + sum(stream.count for stream in self.streams) > self.spec.output_bytes
        return any(stream.count > stream.limit for stream in self.streams)


def open_content(content: bytes | str, cleanup: ExitStack) -> scratch.Content:
    return content if isinstance(content, bytes) else linux.open_until(cleanup, content)


def _meter(settings: Settings, spec: Spec, index: int, cleanup: ExitStack) -> "CgroupV1 | CgroupV2 | Sampler":
    if settings.cgroups:
        version = CgroupV2 if "" in settings.cgroups else CgroupV1
        return version(settings.cgroups, f"{settings.name}-{index}", spec, cleanup)
    from .sampling import Sampler

    return Sampler(spec, own_count=settings.namespaces)


def _limit(kind: int, value: int, hard: int | None = None) -> None:
    try:
        resource.setrlimit(kind, (value, value if hard is None else hard))
    except ValueError:
        option = {resource.RLIMIT_STACK: "s", resource.RLIMIT_FSIZE: "f", resource.RLIMIT_CPU: "t"}
        option |= {resource.RLIMIT_NOFILE: "n", resource.RLIMIT_NPROC: "u"}
        raise OSError(f"the hard limit `ulimit -H{option[kind]}` is too low for a run; raise it") from None
