"""Keeps the workers alive and fed, and writes down what they find."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from judged.daemon.log import log
from judged.daemon.processes.child import Child
from judged.daemon.processes.messages import Failed, Heartbeat, Held, Job, Judged, Ready, Reply, decode_reply
from judged.daemon.submissions.lanes import lanes_in_order
from judged.daemon.submissions.live import Progress
from judged.errors import JudgeError
from judged.judging.options import Options
from judged.judging.results import CaseDone, Compiled, Judgement
from judged.store import queue, rejudges, submissions, versions
from judged.store.database import Connection, StorageError
from judged.store.queue import Lease
from judged.store.submissions import State, Submission

if TYPE_CHECKING:
    from judged.daemon.core import Daemon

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


class Dispatcher:
    def __init__(self, daemon: "Daemon", size: int) -> None:
        self.size = size
        self.workers: list[Worker] = []
        self.sandbox = ""
        self._daemon = daemon
        self._retry: asyncio.Handle | None = None
        self._leased = asyncio.Event()
        self._ending: set[Lease] = set()  # on their way to the disk
        self._since_rejudge = 0
        self._draining = False

    async def start(self) -> None:
        """Raises JudgeError if this host cannot run a worker."""
        write = self._daemon.db.write
        await write(partial(queue.requeue, state="running"))  # their workers died with a daemon
        await write(partial(rejudges.resume, now_ms=self._daemon.clock()))
        for child in await asyncio.gather(*(self._spawn() for _ in range(self.size))):
            self._daemon.spawn(self._keep_seat(child))
        self._daemon.spawn(self._reap())

    async def drain(self) -> None:
        """Starts no more jobs, and returns when none is running."""
        self._draining = True
        while self._ending or any(worker.lease for worker in self.workers):
            await asyncio.sleep(0.02)

    def wake(self) -> None:
        """Call this right after starting a write that queues work: the claim then shares its commit."""
        if not self._draining and any(worker.lease is None for worker in self.workers):
            claimed: list[_Claimed] = []
            self._daemon.db.write(partial(self._claim, claimed)).add_done_callback(
                partial(self._hand_out, claimed)
            )

    def _claim(self, claimed: list[_Claimed], db: Connection) -> None:
        daemon = self._daemon
        for worker in self.workers:
            if worker.lease or self._draining:
                continue
            running = [other.lease.lane for other in self.workers if other.lease]
            lanes = lanes_in_order(running, self.size, daemon.policy.contest_on(), self._since_rejudge)
            lease = queue.claim(db, daemon.line, lanes, self._lease_end())
            if lease is None:
                return
            submission = submissions.get(db, lease.id)
            assert submission
            claimed.append(_Claimed(worker, self._job(db, submission, lease.version), submission.queued_ms))
            worker.lease, worker.since = lease, time.monotonic()
            self._since_rejudge = 0 if lease.lane == "rejudge" else self._since_rejudge + 1

    def _job(self, db: Connection, submission: Submission, version: int) -> Job:
        terms, work = self._daemon.policy.terms(submission), submissions.work(db, submission.id)
        options = Options(
            samples_only=submission.mode == "run",
            input=work.input,
            jury=work.jury,
            owner=submission.owner,
            time_multipliers=terms.time_multipliers,
            budget_seconds=self._daemon.settings.judging_seconds,
        )
        return Job(versions.body(db, version), work.source, options, terms.toolchain)

    def _hand_out(self, claimed: list[_Claimed], commit: asyncio.Future[None]) -> None:
        daemon = self._daemon
        if error := commit.exception():
            log("claim_failed", reason=error)
            for worker, _, _ in claimed:
                worker.lease = None
            if self._retry:
                self._retry.cancel()
            self._retry = asyncio.get_running_loop().call_later(1, self.wake)
            return
        for worker, job, queued_ms in claimed:
            if lease := worker.lease:  # else it died meanwhile
                worker.child.send(job)
                self._leased.set()
                daemon.live.touch(lease.id)
                if lease.lane != "rejudge":
                    daemon.meter.add("started")
                    daemon.meter.add("wait_seconds", max(0, daemon.clock() - queued_ms) / 1000)

    async def _spawn(self) -> Child[Reply]:
        daemon = self._daemon
        interval = daemon.settings.lease_seconds / _BEATS_PER_LEASE
        arguments = interval, daemon.data.snapshots, *daemon.hidden
        child = await Child.start(decode_reply, "judged.daemon.processes.worker", *arguments)
        try:
            match await child.receive():
                case Ready(level):
                    self.sandbox = level
                    return child
                case reply:
                    raise JudgeError(f"a worker cannot start: {getattr(reply, 'reason', reply)}")
        except BaseException:
            await child.stop()
            raise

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
                self.wake()
                reason = await self._listen(worker)
        except TimeoutError:
            reason = "its lease ran out"
        except asyncio.CancelledError:
            await child.stop()
            raise
        finally:
            self.workers.remove(worker)
        log("worker_lost", pid=child.pid, submission=worker.lease and worker.lease.id, reason=reason)
        self._daemon.spawn(child.stop(_PAUSED_SECONDS))
        if worker.lease:
            self._daemon.meter.add("reclaimed")
            lost = Judgement(verdict="IE", message=f"the worker was lost: {reason}")
            self._end(worker, Judged(lost))

    async def _listen(self, worker: Worker) -> str:
        live, longest = self._daemon.live, self._daemon.settings.judging_seconds + _LAST_TEST_SECONDS
        while not isinstance(reply := await worker.child.receive(), Failed):
            if (lease := worker.lease) is None:
                continue  # a last heartbeat
            match reply:
                case Judged() | Held():
                    self._end(worker, reply)
                case Heartbeat() if time.monotonic() - worker.since < longest:
                    self._daemon.spawn(self._extend(lease))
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
        self._daemon.meter.add("judged")
        self._daemon.meter.add("judging_seconds", seconds)
        self._ending.add(lease)
        hopeless = seconds > self._daemon.settings.judging_seconds
        self._record(_Ending(lease, reply, seconds, 1 if hopeless else queue.MAX_ATTEMPTS))

    def _record(self, ending: _Ending) -> None:
        daemon, lease, reply = self._daemon, ending.lease, ending.reply

        def write(db: Connection) -> State | None:
            if isinstance(reply, Held):
                return queue.hold(db, lease, reply.reason)
            return queue.finish(db, lease, reply.judgement, daemon.clock(), ending.most_attempts)

        def written(commit: asyncio.Future[State | None]) -> None:
            if error := commit.exception():  # keep the result until the disk has room for it
                log("verdict_delayed", submission=lease.id, reason=error)
                asyncio.get_running_loop().call_later(1, self._record, ending)
                return
            self._ending.remove(lease)
            daemon.live.progress.pop((lease.id, lease.token), None)
            state = commit.result()
            if lease.lane != "rejudge" and state in ("done", "dead"):
                daemon.changed([lease.id])
            daemon.live.touch(lease.id)
            _log_end(ending, state)

        daemon.db.write(write).add_done_callback(written)
        self.wake()

    def _lease_end(self) -> float:
        return time.monotonic() + self._daemon.settings.lease_seconds

    async def _extend(self, lease: Lease) -> None:
        with suppress(StorageError):
            await self._daemon.db.write(lambda db: queue.extend(db, lease, self._lease_end()))

    async def _reap(self) -> None:
        """Sleeps while nothing is leased. It asks as a write, to come after any waiting heartbeat."""
        while await self._leased.wait():
            now = time.monotonic()  # before the sleep, in which a daemon that was paused hears its workers
            await asyncio.sleep(self._daemon.settings.lease_seconds / _BEATS_PER_LEASE)
            leased = [(worker, worker.lease) for worker in self.workers if worker.lease]
            with suppress(StorageError):
                holding = await self._daemon.db.write(partial(queue.holding, now=now))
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
