"""One run: its start, its limits and its end."""

import os
import time
from contextlib import ExitStack
from functools import partial

from . import linux, scratch, tasks
from .backend import PIPE_SIZE, Backend
from .wire import Spec

_STDERR_KEPT = 64 << 10
_PATIENCE = 4  # on a busy machine the wall clock stretches to this many times its length
_IDLE_LOOK = 0.1  # seconds between two looks at whether a run is idle
_PLAINLY_BUSY = 0.9  # with this share of the core, a run is spared the look at its threads


class Stream:
    """The reading end of one of a run's pipes. More than `limit` bytes end the run."""

    def __init__(self, fd: int, keep: int, limit: float) -> None:
        os.set_blocking(fd, False)
        self.fd, self.keep, self.limit, self.count, self.open = fd, keep, limit, 0, True
        self.chunks: list[bytes] = []

    def drain(self) -> int:
        try:
            chunk = os.read(self.fd, PIPE_SIZE)
        except BlockingIOError:
            return 0
        if self.count < self.keep:
            self.chunks.append(chunk[: self.keep - self.count])
        self.count += len(chunk)
        self.open = bool(chunk)
        return len(chunk)


class Run:
    """A command under way, with its clocks and its output. `result` is filled in when it has ended."""

    def __init__(
        self, backend: Backend, spec: Spec, index: int, stdin: int, stdout: int, cleanup: ExitStack
    ) -> None:
        self.spec = spec
        self.stopped: str | None = None
        self.result: dict[str, object] = {}
        self.peer: Run | None = None
        reader, stderr = backend.pipe(cleanup)
        self.streams = [Stream(reader, _STDERR_KEPT, spec.output_bytes)]
        with ExitStack() as opened:
            opened.callback(os.close, stderr)
            files = {name: open_content(content, opened) for name, content in spec.files.items()}
            self._given = {name: scratch.size(content) for name, content in files.items()}
            spec.scratch_bytes += sum(map(scratch.in_pages, self._given.values()))
            furnish = partial(scratch.furnish, files)
            self.guest = backend.start(spec, index, (stdin, stdout, stderr), furnish, cleanup)
        self._started, self._own_cpu = time.monotonic(), time.process_time()
        self._interval = self.guest.interval if spec.idle_ms is None else min(self.guest.interval, _IDLE_LOOK)
        self.due = self._started + min(self._interval / 5, spec.cpu_ms / 1000, spec.wall_ms / 1000)
        self._cpu = self._delayed = self._idle = self._awake = 0.0
        self._last_look = self._last_sample = self._started, 0.0  # when, and its CPU time then
        self._core_idle = tasks.core_idle_seconds() if self.guest.relays else 0
        self._starved = False
        cleanup.callback(self.finish)

    def enforce(self, now: float) -> None:
        """Stop the run if it is past a limit, else note when it next could be."""
        spec = self.spec
        if self.guest.exceeded():
            return self.stop(None)
        if self.guest.overfull():
            return self.stop("output")
        cpu_left = spec.cpu_ms / 1000 - self.cpu_seconds()
        if cpu_left < 0:
            return self.stop("cpu")
        if spec.idle_ms is not None and self._idle_seconds(now) > spec.idle_ms / 1000:
            return self.stop("idle")
        interval = self._sample(now) if self.guest.relays else self._interval
        # Time in which the interactor or a stranger held the core is not the run's.
        wall = spec.wall_ms / 1000
        peer_cpu = self.peer.cpu_seconds() if self.peer else 0
        wall_left = self._started + wall + peer_cpu - now
        if wall_left <= 0:
            ours = self.cpu_seconds() + peer_cpu + time.process_time() - self._own_cpu
            # Each side apart, or the time in which they kept each other waiting would pass for a stranger's.
            queued = sum(max(tasks.queueing(pids) - ours, 0) for pids in self._sides())
            if self.guest.relays:  # a sample itself makes a napper wait, so only a busy core is believed
                in_use = now - self._started - (tasks.core_idle_seconds() - self._core_idle)
                queued = max(queued, min(self._awake, in_use) - ours)
            self._delayed = max(self._delayed, queued, now - self.due - ours)
            wall_left += min(self._delayed, (_PATIENCE - 1) * wall)
            if wall_left <= 0:
                self._starved = self._delayed > (_PATIENCE - 1) * wall  # else it has had its full time
                return self.stop("wall")
        # On one core, CPU time cannot grow faster than the clock.
        self.due = now + max(min(cpu_left, wall_left, interval), 0.001)
        return None

    def _sample(self, now: float) -> float:
        """Add to the time in which some thread wanted the core. Returns the seconds until the next sample.

        Threads that relay the work each see only part of a wait. The samples come at random, or a sleeper
        could wake just for them.
        """
        (then, cpu_then), cpu = self._last_sample, self.cpu_seconds()
        self._last_sample = now, cpu
        if cpu - cpu_then > _PLAINLY_BUSY * (now - then) or any(map(tasks.busy, self._sides())):
            self._awake += now - then
        return self._interval * os.urandom(1)[0] / 255

    def _sides(self) -> list[list[int]]:
        """The processes of this run, and those of its peer, while they last."""
        return [run.guest.members() for run in (self, self.peer) if run and not run.result]

    def _idle_seconds(self, now: float) -> float:
        """Add up the time between looks that found every thread asleep, less the CPU time used meanwhile."""
        (then, cpu_then), cpu = self._last_look, self.cpu_seconds()
        self._last_look = now, cpu
        if not tasks.busy(self.guest.members()):
            self._idle += max(min(now - then, 2 * _IDLE_LOOK) - (cpu - cpu_then), 0)
        return self._idle

    def cpu_seconds(self) -> float:
        return self._cpu if self.result else self.guest.cpu_seconds()

    def blocked(self) -> bool:
        """Whether it waits for someone else."""
        return tasks.blocked(self.guest.members)

    def stop(self, reason: str | None) -> None:
        self.stopped = reason
        self.finish()

    def finish(self) -> None:
        """Kill whatever is left of the run, wait until all of it is gone, and fill in `result`."""
        if self.result:
            return
        self.result["wall_ms"] = (time.monotonic() - self._started) * 1000
        code, self._cpu, peak, out_of_memory = self.guest.end()
        spec, work = self.spec, self.guest.work
        if self.guest.stdout_file is not None:
            self.streams[1:] = [Stream(self.guest.stdout_file, spec.output_bytes, spec.output_bytes)]
        for stream in self.streams:
            while stream.open and stream.count <= stream.limit and stream.drain():
                pass
        files = scratch.collect(work, spec.collect, spec.scratch_bytes)
        left = scratch.growth(work, self._given) if spec.joint_output and spec.writable else 0
        if files is None or self.flooded(left) or self.guest.overfull():
            self.stopped = self.stopped or "output"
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


def open_content(content: bytes | str, cleanup: ExitStack) -> scratch.FileData:
    return content if isinstance(content, bytes) else linux.open_until(cleanup, content)
