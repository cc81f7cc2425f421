"""Keeps the workers alive and fed, and writes down what they find."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple, Protocol

from msgspec import Struct

from judged.dispatch.lanes import lanes_in_order
from judged.dispatch.live import Live, Progress
from judged.dispatch.local import LocalTransport
from judged.dispatch.meter import Meter
from judged.dispatch.toolchains import Toolchains
from judged.errors import JudgeError
from judged.judging.options import Options
from judged.judging.results import CaseDone, Compiled, Judgement
from judged.log import log
from judged.store import queue, rejudges, submissions, versions
from judged.store.database import Connection, Database, StorageError
from judged.store.line import LANES, Line
from judged.store.queue import Lease
from judged.store.submissions import State, Submission
from judged.tasks import Tasks
from judged.worker.child import Child
from judged.worker.loading import Loader
from judged.worker.messages import Failed, Heartbeat, Held, Job, Judged, Reply

_EVENTS = {"done": "judged", "queued": "attempt_failed", "dead": "dead_letter", "held": "held"}
_BEATS_PER_LEASE = 4
_LAST_TEST_SECONDS = 300  # a worker starts no test past its budget; one that goes on this long after is stuck
_PAUSED_SECONDS = 60  # how long a fenced-off worker has to wake and clean up after itself


@dataclass(eq=False)
class Worker:
    child: Child[Reply]
    fence: asyncio.Timeout  # made to expire when its lease has
    lease: Lease | None = None
    since: float = 0


class _Claimed(NamedTuple):
    worker: Worker
    job: Job
    queued_ms: int


class _Ending(NamedTuple):
    lease: Lease
    reply: Judged | Held
    seconds: float
    most_attempts: int


class DispatchSettings(Struct, frozen=True, kw_only=True):
    snapshots: Path  # the folder of test files
    lease_seconds: float = 10
    judging_seconds: float = 1800


class Terms(Struct, frozen=True, kw_only=True):
    """What a submission's contest lays down for judging it."""

    time_multipliers: dict[str, float] = {}
    toolchain: str | None = None  # the pinned fingerprint; only a worker that has it gets the job
    image: str | None = None


class Hooks(Protocol):
    """What the dispatcher asks and tells the layer above it."""

    def terms(self, db: Connection, submission: Submission) -> Terms: ...

    def contest_on(self) -> bool: ...

    def judged(self, db: Connection, submission_id: int) -> None:
        """Is called inside the write that gives a submission a new current result."""


class Dispatcher:
    def __init__(
        self,
        db: Database,
        line: Line,
        settings: DispatchSettings,
        transports: Sequence[LocalTransport],
        clock: Callable[[], int],
        hooks: Hooks,
    ) -> None:
        (self._transport,) = transports
        self.size = self._transport.size
        self.workers: list[Worker] = []
        self.sandbox = ""
        self.live, self.meter, self.toolchains = Live(), Meter(), Toolchains(self.loader())
        self._db, self._line, self._settings, self._clock, self._hooks = db, line, settings, clock, hooks
        self._tasks = Tasks()
        self._retry: asyncio.Handle | None = None
        self._leased = asyncio.Event()
        self._ending: set[Lease] = set()  # on their way to the disk
        self._since_rejudge = 0
        self._draining = False
        db.before_commit.append(self._wake)

    def loader(self) -> Loader:
        """A new reader of packages, with a process of its own. The caller closes it."""
        return Loader(*self._transport.folders)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Raises JudgeError if this host cannot run a worker."""
        try:
            await self._db.write(partial(queue.requeue, state="running"))  # their workers died with a daemon
            await self._db.write(partial(rejudges.resume, now_ms=self._clock()))
            for child in await asyncio.gather(*(self._spawn() for _ in range(self.size))):
                self._tasks.spawn(self._keep_seat(child))
            self._tasks.spawn(self._reap())
            self._tasks.spawn(self.toolchains.prepare_hourly())
            yield
        finally:
            self._draining = True
            await self._tasks.close()
            await self.toolchains.loader.close()

    async def drain(self) -> None:
        """Starts no more jobs, and returns when none is running."""
        self._draining = True
        while self._ending or any(worker.lease for worker in self.workers):
            await asyncio.sleep(0.02)

    def _wake(self) -> None:
        """Claims jobs for idle workers. It runs before every commit, so a claim shares that of its job."""
        idle = any(worker.lease is None for worker in self.workers)
        if idle and not self._draining and any(map(self._line.depth, LANES)):
            claimed: list[_Claimed] = []
            self._db.write(partial(self._claim, claimed)).add_done_callback(partial(self._hand_out, claimed))

    def _claim(self, claimed: list[_Claimed], db: Connection) -> None:
        for worker in self.workers:
            if worker.lease or self._draining:
                continue
            running = [other.lease.lane for other in self.workers if other.lease]
            lanes = lanes_in_order(running, self.size, self._hooks.contest_on(), self._since_rejudge)
            lease = queue.claim(db, self._line, lanes, self._lease_end())
            if lease is None:
                return
            submission = submissions.get(db, lease.id)
            assert submission
            claimed.append(_Claimed(worker, self._job(db, submission, lease.version), submission.queued_ms))
            worker.lease, worker.since = lease, time.monotonic()
            self._since_rejudge = 0 if lease.lane == "rejudge" else self._since_rejudge + 1

    def _job(self, db: Connection, submission: Submission, version: int) -> Job:
        terms, work = self._hooks.terms(db, submission), submissions.work(db, submission.id)
        options = Options(
            samples_only=submission.mode == "run",
            input=work.input,
            jury=work.jury,
            owner=submission.owner,
            time_multipliers=terms.time_multipliers,
            budget_seconds=self._settings.judging_seconds,
        )
        return Job(versions.body(db, version), work.source, options, terms.toolchain)

    def _hand_out(self, claimed: list[_Claimed], commit: asyncio.Future[None]) -> None:
        if error := commit.exception():
            log("claim_failed", reason=error)
            for worker, _, _ in claimed:
                worker.lease = None
            if self._retry:
                self._retry.cancel()
            self._retry = asyncio.get_running_loop().call_later(1, self._wake)
            return
        for worker, job, queued_ms in claimed:
            if lease := worker.lease:  # else it died meanwhile
                worker.child.send(job)
                self._leased.set()
                self.live.touch(lease.id)
                if lease.lane != "rejudge":
                    self.meter.add("started")
                    self.meter.add("wait_seconds", max(0, self._clock() - queued_ms) / 1000)

    async def _spawn(self) -> Child[Reply]:
        child, self.sandbox = await self._transport.spawn(self._settings.lease_seconds / _BEATS_PER_LEASE)
        return child

    async def _keep_seat(self, child: Child[Reply]) -> None:
        while True:
            await self._employ(child)
            while True:
                try:
                    child = await self._spawn()
                    break
                except (JudgeError, OSError) as error:
                    log("worker_failed", reason=error)
                    await asyncio.sleep(1)

    async def _employ(self, child: Child[Reply]) -> None:
        """Returns when the worker has died or lost its lease."""
        worker = Worker(child, asyncio.timeout(None))
        try:
            async with worker.fence:
                self.workers.append(worker)
                log("worker_ready", pid=child.pid)
                self._wake()
                reason = await self._listen(worker)
        except TimeoutError:
            reason = "its lease ran out"
        except asyncio.CancelledError:
            await child.stop()
            raise
        finally:
            self.workers.remove(worker)
        log("worker_lost", pid=child.pid, submission=worker.lease and worker.lease.id, reason=reason)
        self._tasks.spawn(child.stop(_PAUSED_SECONDS))
        if worker.lease:
            self.meter.add("reclaimed")
            lost = Judgement(verdict="IE", message=f"the worker was lost: {reason}")
            self._end(worker, Judged(lost))

    async def _listen(self, worker: Worker) -> str:
        live, longest = self.live, self._settings.judging_seconds + _LAST_TEST_SECONDS
        while not isinstance(reply := await worker.child.receive(), Failed):
            if (lease := worker.lease) is None:
                continue  # a last heartbeat
            match reply:
                case Judged() | Held():
                    self._end(worker, reply)
                case Heartbeat() if time.monotonic() - worker.since < longest:
                    self._tasks.spawn(self._extend(lease))
                case Compiled() if lease.lane != "rejudge":
                    live.progress[lease.id, lease.token] = Progress(reply.cases_total)
                    live.touch(lease.id)
                case CaseDone(case) if progress := live.progress.get((lease.id, lease.token)):
                    progress.cases.append(case)
                    live.touch(lease.id)
        return reply.reason

    def _end(self, worker: Worker, reply: Judged | Held) -> None:
        lease, worker.lease = worker.lease, None
        assert lease
        seconds = time.monotonic() - worker.since
        self.meter.add("judged")
        self.meter.add("judging_seconds", seconds)
        self._ending.add(lease)
        hopeless = seconds > self._settings.judging_seconds
        self._record(_Ending(lease, reply, seconds, 1 if hopeless else queue.MAX_ATTEMPTS))

    def _record(self, ending: _Ending) -> None:
        lease, reply = ending.lease, ending.reply

        def write(db: Connection) -> State | None:
            if isinstance(reply, Held):
                return queue.hold(db, lease, reply.reason)
            state = queue.finish(db, lease, reply.judgement, self._clock(), ending.most_attempts)
            if lease.lane != "rejudge" and state in ("done", "dead"):
                self._hooks.judged(db, lease.id)
            return state

        def written(commit: asyncio.Future[State | None]) -> None:
            if error := commit.exception():  # keep the result until the disk has room for it
                log("verdict_delayed", submission=lease.id, reason=error)
                asyncio.get_running_loop().call_later(1, self._record, ending)
                return
            self._ending.remove(lease)
            self.live.progress.pop((lease.id, lease.token), None)
            state = commit.result()
            self.live.touch(lease.id)
            _log_end(ending, state)

        self._db.write(write).add_done_callback(written)

    def _lease_end(self) -> float:
        return time.monotonic() + self._settings.lease_seconds

    async def _extend(self, lease: Lease) -> None:
        with suppress(StorageError):
            await self._db.write(lambda db: queue.extend(db, lease, self._lease_end()))

    async def _reap(self) -> None:
        """Sleeps while nothing is leased. It asks as a write, to come after any waiting heartbeat."""
        while await self._leased.wait():
            now = time.monotonic()  # before the sleep, in which a daemon that was paused hears its workers
            await asyncio.sleep(self._settings.lease_seconds / _BEATS_PER_LEASE)
            leased = [(worker, worker.lease) for worker in self.workers if worker.lease]
            with suppress(StorageError):
                holding = await self._db.write(partial(queue.holding, now=now))
                for worker, lease in leased:  # a job that was cancelled or deleted loses its lease too
                    if worker.lease is lease and (lease.id, lease.token) not in holding:
                        worker.fence.reschedule(0)
            if not any(worker.lease for worker in self.workers):
                self._leased.clear()


def _log_end(ending: _Ending, state: State | None) -> None:
    lease, reply, ms = ending.lease, ending.reply, round(ending.seconds * 1000)
    verdict = reply.judgement.verdict if isinstance(reply, Judged) else None
    reason = reply.reason if isinstance(reply, Held) else reply.judgement.message if verdict == "IE" else None
    event = _EVENTS[state] if state else "fenced"
    log(event, submission=lease.id, lane=lease.lane, verdict=verdict, ms=ms, reason=reason)
