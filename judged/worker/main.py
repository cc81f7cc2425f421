"""A worker process: it judges one job at a time, and says how that goes.

Arguments: its `WorkerSetup`, the open file of seats, its own seat, and the seconds between heartbeats.
"""

import gc
import math
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any
from weakref import WeakSet

import msgspec
from msgspec.structs import replace

from judged.errors import InputError, JudgeError
from judged.folders import cache_folder
from judged.judging.engine import Engine, Pace, Paused
from judged.judging.known import KnownResults
from judged.judging.results import CaseDone, Judgement, JudgingEvent, RunResult
from judged.judging.verdicts import wall_limit_ms
from judged.languages import detect, reload_languages, toolchain
from judged.packages.model import Problem, Test
from judged.sandbox import Cancel, Command
from judged.worker import files
from judged.worker.gate import Gate, T
from judged.worker.link import Link
from judged.worker.messages import (
    MOST_RESULT_BYTES,
    Built,
    Damaged,
    Declined,
    Failed,
    GaveWay,
    GiveWay,
    Heartbeat,
    Job,
    JobEnding,
    Judged,
    Ready,
    Tested,
)
from judged.worker.setup import WorkerSetup
from judged.worker.sharing import Seat
from judged.worker.tickets import Side

_NEXT_JOB_SECONDS = 0.02  # within which the next job comes, if one was waiting
_WANTED_SECONDS = 1  # the same, at the very most, for a job that is known to wait
_RECALL_SECONDS = 0.05  # between looks at whether a run must make room
_LONG_WAIT_SECONDS = 0.25  # at the gate
_BUILD_SECONDS = 4  # for this and a test's wall limit, a build that runs code may keep secret runs waiting
_TRIM_SECONDS = 30  # of idleness, after which the launchers for borrowed cores go
_NO_TEXTS: dict[str, Any] = {"message": "", "team_message": "", "detail": None}
_RESULTS = msgspec.msgpack.Decoder(dict[str, RunResult])


class Worker:
    def __init__(
        self, link: Link[Job | GiveWay], engine: Engine, seat: Seat, gate: Gate, store: Path
    ) -> None:
        self.link, self.engine, self.seat, self.gate, self.store = link, engine, seat, gate, store
        self._job: Job | None = None
        self._busy = threading.Event()

    def serve(self) -> None:
        while True:
            if (job := self.link.receive(_TRIM_SECONDS)) is None:
                self.engine.sandbox.trim()
                job = self.link.receive()
            if isinstance(job, Job):  # else a request to give way, which its job has met or outlived
                self._job = job
                self._busy.set()
                ending = _Attempt(self, job).run()
                self._busy.clear()
                self.gate.withdraw()
                self.seat.vacate(_WANTED_SECONDS if self.link.has_mail() else _NEXT_JOB_SECONDS)
                self.link.send(ending)

    def beat(self, seconds: float) -> None:
        while self._busy.wait():
            time.sleep(seconds)
            if job := self._job:
                self.link.send(Heartbeat(job.id, job.token, os.getpid()))

    def make_room(self) -> None:
        while self._busy.wait():
            time.sleep(_RECALL_SECONDS)
            self.seat.recall_loans()
            self.gate.review()


class _Attempt(Pace):
    """One go at a job, until it ends or gives way."""

    def __init__(self, worker: Worker, job: Job) -> None:
        self._worker, self._job = worker, job
        self._results: dict[str, RunResult] = {}
        with suppress(msgspec.DecodeError):  # none, or kept by another version of the judge
            self._results = _RESULTS.decode(job.known)
        self._known = KnownResults(self._results, self._results.__setitem__)
        self._cases = 0
        self._built: Built | None = None
        self._build_seconds = 0.0
        self._begun: WeakSet[Cancel] = WeakSet()  # stand for the tests that have had a run

    def run(self) -> JobEnding:
        job = self._job
        if declined := _declined(job):
            return declined
        problem, hashes = _problem(job.problem, self._worker.store, job.options.samples_only)
        hashes = hashes.union(job.images.sizes) if job.images.sizes else hashes
        if damaged := files.damaged(self._worker.store, hashes):
            return Damaged(job.id, job.token, damaged)
        ending = self._judge(problem)
        if damaged := files.damaged(self._worker.store, hashes):  # meanwhile, so no result can be trusted
            return Damaged(job.id, job.token, damaged)
        return ending

    def _judge(self, problem: Problem) -> Judged | GaveWay:
        job, known = self._job, self._known
        self._build_seconds = _BUILD_SECONDS + wall_limit_ms(problem.limits.time_ms or 0) / 1000
        self._worker.gate.serve(job.options.owner)
        self._worker.engine.sandbox.gate = self._pass_gate
        try:
            self._worker.seat.occupy(self._give_way_if_asked)
            engine = self._worker.engine.using(job.images.located(self._worker.store))
            judgement = engine.judge(problem, job.source, job.options, self._report, known, self)
        except Paused:
            return GaveWay(job.id, job.token, _encoded(self._results), len(known.new))
        except (
            InputError
        ) as error:  # the request was checked on arrival, so the problem or the host has changed
            judgement = Judgement(verdict="IE", message=str(error))
        kept = _encoded({key: self._results[key] for key in known.used})
        return Judged(
            job.id, job.token, abridged(judgement), kept, len(known.new), len(known.used - known.new)
        )

    def width(self) -> int:
        return self._worker.seat.width()

    @contextmanager
    def turn(self, test: Test, cancel: Cancel) -> Iterator[None]:
        def check() -> None:
            cancel.check()
            self._give_way_if_asked()

        if self._known.new:  # so that every go gets somewhere
            self._give_way_if_asked()
        shown = test.sample or self._job.options.all_shown
        with self._worker.seat.turn(shown, check, cancel):
            yield

    def building(self) -> AbstractContextManager[None]:
        return self._worker.seat.turn(True, self._give_way_if_asked)

    def _pass_gate(self, command: Command, call: Callable[[Cancel], T], cancel: Cancel) -> T:
        """Runs a contestant's code. The job may give way while that waits, but not within a test."""
        asked = time.monotonic()

        def start(own: Cancel) -> T:
            if self._built and time.monotonic() > asked + _LONG_WAIT_SECONDS:
                self._worker.link.send(self._built)  # or the wait would pass for a test that hangs
            return call(own)

        give_up = (lambda: None) if cancel in self._begun else self._give_way_if_asked
        self._begun.add(cancel)
        side = Side.SECRET if command.secret else Side.SHOWN
        most_seconds = self._build_seconds if command.policy == "build" else math.inf  # a run has its limits
        return self._worker.gate.run(side, start, cancel, give_up, most_seconds)

    def _give_way_if_asked(self) -> None:
        if self._worker.link.has_mail():  # a busy worker is sent nothing else
            raise Paused

    def _report(self, event: JudgingEvent) -> None:
        job = self._job
        if isinstance(event, CaseDone):
            self._worker.link.send(Tested(job.id, job.token, self._cases, (event.case,)))
            self._cases += 1
        else:
            self._built = Built(job.id, job.token, event.cases_total, wall_limit_ms(event.time_limit_ms))
            self._worker.link.send(self._built)


def abridged(judgement: Judgement) -> Judgement:
    """The judgement, with the texts of its later cases left out if it would be too large to send."""
    if len(msgspec.msgpack.encode(judgement)) <= MOST_RESULT_BYTES:
        return judgement
    room, cases = MOST_RESULT_BYTES // 4, []
    for case in judgement.cases:
        room -= len(msgspec.msgpack.encode(case))
        cases.append(case if room > 0 else replace(case, **_NO_TEXTS))
    return replace(judgement, message=judgement.message[: 64 << 10], cases=tuple(cases))


def _encoded(results: dict[str, RunResult]) -> bytes:
    """The results, to be kept. If they are too large to send, those with an excerpt lose it."""
    kept = msgspec.msgpack.encode(results)
    if len(kept) <= MOST_RESULT_BYTES:
        return kept
    room, brief = MOST_RESULT_BYTES // 4, {}
    for key, result in results.items():
        room -= len(msgspec.msgpack.encode(result))
        brief[key] = result if room > 0 else replace(result, output=b"", **_NO_TEXTS)
    return msgspec.msgpack.encode(brief)


def _declined(job: Job) -> Declined | None:
    if job.toolchain and _fingerprint(job) != job.toolchain:
        with suppress(InputError):  # the pin may be of a profile that is newer than this worker
            reload_languages()
        if (found := _fingerprint(job)) != job.toolchain:
            return Declined(job.id, job.token, found)
    return None


def _fingerprint(job: Job) -> str | None:
    try:
        return toolchain(detect(job.source)).fingerprint
    except (InputError, JudgeError):  # as in the middle of an upgrade
        return None


@lru_cache(maxsize=32)
def _problem(encoded: bytes, store: Path, samples_only: bool) -> tuple[Problem, frozenset[str]]:
    """The problem with its files in `store`, and the hashes of those that judging reads."""
    problem = msgspec.msgpack.decode(encoded, type=Problem)
    return files.located(store, problem), frozenset(files.of_tests(problem, samples_only))


def main(link: Link[Job | GiveWay]) -> None:
    setup, (seats, number, beat_seconds) = WorkerSetup.of_this_process(), sys.argv[2:]
    os.set_inheritable(int(seats), False)
    try:
        with setup.sandbox(jobs=setup.size) as sandbox:
            seat = Seat(int(seats), int(number), setup.size)
            worker = Worker(link, Engine(sandbox, cache_folder()), seat, Gate(int(seats)), setup.store)
            threading.Thread(target=worker.beat, args=(float(beat_seconds),), daemon=True).start()
            threading.Thread(target=worker.make_room, daemon=True).start()
            gc.freeze()
            seat.vacate(_WANTED_SECONDS)
            link.send(Ready(sandbox.level))
            worker.serve()
    except (JudgeError, OSError) as error:
        link.send(Failed(str(error)))


if __name__ == "__main__":
    Link(msgspec.msgpack.Decoder(Job | GiveWay).decode).run(main)
