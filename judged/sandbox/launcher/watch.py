"""Watch runs until they end: one alone, or a program and its interactor."""

import fcntl
import os
import select
import sys
import time
from contextlib import ExitStack, suppress

from . import scratch, tasks
from .backend import Backend
from .run import Run, Stream, open_content
from .wire import Spec, receive

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

CHANNEL = 0
_NAP = 0.001
_TRICKLE = 256 << 10
_LOOK = 0.25  # seconds between looks at how an interactor keeps up
_BACKLOG_BYTES, _BACKLOG_SECONDS = 4096, 10
_RECORDED_BYTES = 4 << 20
_FIONREAD = 0x541B


class Interrupted(Exception):
    """The judge has cancelled the request."""


def run_alone(backend: Backend, spec: Spec, stdin: bytes | str, cleanup: ExitStack) -> object:
    reader, writer = backend.pipe(cleanup)
    with ExitStack() as ends:
        ends.callback(os.close, writer)
        sealed = scratch.sealed(open_content(stdin, ends))
        ends.callback(os.close, sealed)
        run = Run(backend, spec, 0, sealed, writer, cleanup)
    run.streams.append(Stream(reader, spec.output_bytes, spec.output_bytes))
    _wait(run)
    return run.result


def converse(
    backend: Backend, program_spec: Spec, interactor_spec: Spec, accepts: int, cleanup: ExitStack
) -> object:
    """The launcher holds on to the pipes: no write fails, and the interactor sees no end until it is shown.

    That makes "who ended first" a fact of the conversation and not of the scheduler: the interactor is first
    if it reaches its verdict from what the program wrote, without needing the end of the file.
    """
    with ExitStack() as queries_end, ExitStack() as answers_end:
        queries, program_out = backend.pipe(cleanup)
        queries_end.callback(os.close, program_out)
        answers, interactor_out = backend.pipe(cleanup)
        answers_end.callback(os.close, interactor_out)
        interactor_spec.wall_ms += 4 * program_spec.wall_ms  # a stalled conversation is the program's fault
        interactor = Run(backend, interactor_spec, 1, queries, interactor_out, cleanup)
        answers_end.close()
        program = Run(backend, program_spec, 0, answers, program_out, cleanup)
        program.peer, interactor.peer = interactor, program
        cleanup.callback(setattr, program, "peer", None)  # the launcher collects no cycles
        backlog = _Backlog(program, interactor, queries)
        _wait(program, interactor, look=backlog.look)
        if not interactor.result:
            if program.stopped:  # the queries that it left behind get no more time than it had
                spent = round(interactor.cpu_seconds() * 1000)
                interactor_spec.cpu_ms = min(interactor_spec.cpu_ms, spent + program_spec.cpu_ms)
                interactor.due = time.monotonic()
            # What it had to say anyway is no flood, only what it says once it has been shown the end.
            interactor.streams.append(unheard := Stream(answers, 0, float("inf")))
            backlog.answers = unheard
            _wait(
                interactor,
                until=lambda: interactor.blocked() and not _unread(queries, answers),
                look=backlog.look,
            )
            unheard.limit = unheard.count + interactor_spec.output_bytes
        first = bool(interactor.result)
        queries_end.close()
        _wait(interactor, look=backlog.look)
        if interactor.stopped == "peer" or (program.stopped and interactor.stopped == "cpu"):
            interactor.result["stopped"], first = "peer", False
        if not program.result:
            if interactor.result["exit_code"] != accepts:
                program.stop("peer")
            program.streams.append(Stream(queries, 0, program_spec.output_bytes))
            _wait(program)
        return program.result, interactor.result, first


def record(backend: Backend, program_spec: Spec, interactor_spec: Spec, cleanup: ExitStack) -> object:
    """As `converse`, but the launcher passes each piece on itself. Returns them, and whether that is all."""
    runs, taps = [], list[_Tap]()
    said: list[tuple[bool, bytes]] = []
    with ExitStack() as ends:
        pipes = [backend.pipe(cleanup) for _ in range(4)]  # from each side, then to each
        for index in (0, 1):
            (heard, stdout), (_, onward) = pipes[index], pipes[3 - index]
            ends.callback(os.close, stdout)
            taps.append(_Tap(heard, onward, index == 0, said, cleanup))
        for index, spec in enumerate((program_spec, interactor_spec)):
            runs.append(Run(backend, spec, index, pipes[2 + index][0], pipes[index][1], cleanup))
    deadline = time.monotonic() + program_spec.wall_ms / 1000
    while (left := deadline - time.monotonic()) > 0 and any(tap.open for tap in taps):
        readers = {tap.fd: tap for tap in taps if tap.open and not tap.unsent}
        writers = {tap.onward: tap for tap in taps if tap.unsent}
        errors = {stream.fd: stream for run in runs for stream in run.streams if stream.open}
        poller = select.poll()
        for fd in (CHANNEL, *readers, *writers, *errors):
            poller.register(fd, select.POLLOUT if fd in writers else select.POLLIN)
        for fd, _ in poller.poll(left * 1000):
            if fd == CHANNEL:
                receive(CHANNEL)
                raise Interrupted
            (errors.get(fd) or readers.get(fd) or writers[fd]).drain()
        if not taps[
            1
        ].open:  # the interactor has had its last word, and the program gets a moment for its own
            deadline = min(deadline, time.monotonic() + _LOOK)
        if max(tap.count for tap in taps) > _RECORDED_BYTES:
            break
    return said, not taps[1].open


class _Tap:
    """Passes on what one side writes, and notes it."""

    def __init__(
        self, fd: int, onward: int, by_program: bool, said: list[tuple[bool, bytes]], cleanup: ExitStack
    ) -> None:
        os.set_blocking(onward, False)
        self.fd, self.onward, self.open, self.unsent, self.count = fd, onward, True, b"", 0
        self._by_program, self._said = by_program, said
        self._end = cleanup.enter_context(ExitStack())
        self._end.callback(os.close, onward)

    def drain(self) -> None:
        if not self.unsent:
            self.unsent = os.read(self.fd, _TRICKLE)
            if not self.unsent:
                self.open = False
                return self._end.close()
            self.count += len(self.unsent)
            self._said.append((self._by_program, self.unsent))
        with suppress(BlockingIOError):
            self.unsent = self.unsent[os.write(self.onward, self.unsent) :]
        return None


class _Backlog:
    """Stops an interactor that the program has buried in queries, with "peer" as the reason."""

    def __init__(self, program: Run, interactor: Run, queries: int) -> None:
        self.answers: Stream | None = None  # what it says once the program has ended
        self._program, self._interactor, self._queries = program, interactor, queries
        self._caught_up = 0.0  # its CPU time when it last had little left to read
        self._idle_when_alone: float | None = None

    def look(self) -> None:
        interactor = self._interactor
        unread = int.from_bytes(fcntl.ioctl(self._queries, _FIONREAD, bytes(4)), sys.byteorder)
        if unread < _BACKLOG_BYTES:
            self._caught_up = interactor.cpu_seconds()
        elif interactor.cpu_seconds() - self._caught_up > _BACKLOG_SECONDS:
            return interactor.stop("peer")
        if self.answers:  # left alone, it may sleep for as long as the program might have
            idle = time.monotonic() - max(
                tasks.queueing(interactor.guest.members()), interactor.cpu_seconds()
            )
            self._idle_when_alone = self._idle_when_alone or idle
            if idle - self._idle_when_alone > self._program.spec.wall_ms / 1000:
                interactor.stop("peer" if self.answers.count or unread >= _BACKLOG_BYTES else "idle")
        return None


def _unread(*pipes: int) -> bool:
    """Unlike `select`, this tells data from the end of a pipe that its writer has closed."""
    poller = select.poll()
    for fd in pipes:
        poller.register(fd, select.POLLIN)
    return any(events & select.POLLIN for _, events in poller.poll(0))


def _wait(
    *runs: Run, until: "Callable[[], bool] | None" = None, look: "Callable[[], None] | None" = None
) -> None:
    """Drain pipes and enforce limits until one of the runs has ended. `look` is called now and then."""
    # The launcher shares the run's core. Waking for each small write would bill the run for the switches,
    # so after a trickle the pipes are left to fill for a moment.
    napping, next_look = True, time.monotonic() + (_LOOK if look else float("inf"))
    while not any(run.result for run in runs):
        poller = select.poll()
        poller.register(CHANNEL, select.POLLIN)
        for run in runs:
            poller.register(run.guest.ended, select.POLLIN)
            for stream in () if napping else run.streams:
                if stream.open:
                    poller.register(stream.fd, select.POLLIN)
        timeout = _NAP if napping or until else min(next_look, *(run.due for run in runs)) - time.monotonic()
        ready = dict(poller.poll(max(timeout, 0) * 1000))
        if CHANNEL in ready:
            receive(CHANNEL)
            raise Interrupted
        drained = 0
        for run in runs:
            if run.guest.ended in ready:
                run.finish()
                continue
            drained += sum(stream.drain() for stream in run.streams if stream.open)
            if run.flooded():
                run.stop("output")
            elif (now := time.monotonic()) >= run.due:
                run.enforce(now)
        napping = 0 < drained < _TRICKLE
        if look and time.monotonic() >= next_look and not any(run.result for run in runs):
            next_look = time.monotonic() + _LOOK
            look()
        if until and until():
            return
