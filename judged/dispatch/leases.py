"""The jobs that workers have: following each one, and ending its lease in the database."""

import asyncio
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import replace

from judged.dispatch.damage import Damage
from judged.dispatch.jobs import Hooks
from judged.dispatch.live import JobProgress, Live
from judged.dispatch.machines import JobHistory, Machines, Running
from judged.dispatch.meter import Meter
from judged.dispatch.transport import LOCAL
from judged.judging.results import Judgement
from judged.log import log
from judged.schema.submissions import Lane
from judged.store import fleet, queue
from judged.store.database import Connection, Database, StorageError
from judged.store.fleet import Provenance
from judged.store.line import ADVANCE_SECONDS, Line
from judged.store.submissions import State
from judged.tasks import Tasks
from judged.worker.messages import (
    Built,
    Damaged,
    Declined,
    GaveWay,
    Heartbeat,
    JobEnding,
    JobNews,
    Judged,
    Lost,
    Tested,
)

FREE_LOSSES = 3  # a job that loses more machines than this is taken for the cause
_STUCK_SECONDS = 3600  # for one build or one test, each of which has far shorter limits of its own
_EVENTS = {"done": "judged", "queued": "attempt_failed", "dead": "dead_letter", None: "fenced"}


@dataclass
class Leases:
    db: Database
    line: Line
    clock: Callable[[], int]
    hooks: Hooks
    machines: Machines
    live: Live
    meter: Meter
    damage: Damage
    tasks: Tasks
    running: dict[tuple[int, int], Running] = field(default_factory=dict)  # by id and token
    lanes: Counter[Lane] = field(default_factory=Counter)  # of those
    ending: set[Running] = field(default_factory=set)  # on their way to the disk
    histories: dict[int, JobHistory] = field(default_factory=dict)

    def add(self, job: Running) -> None:
        job.charged = ADVANCE_SECONDS
        self.running[job.lease.id, job.lease.token] = job
        self.lanes[job.lease.lane] += 1
        job.machine.jobs.add(job)
        self.machines.review(job.machine)

    def check_lease(self, job: Running, tick: float, lease_seconds: float) -> None:
        """Takes the job from a worker that is silent or stuck, and charges its owner.

        Time is counted in ticks, so that a daemon which was paused itself blames no worker.
        """
        job.silent += tick
        job.stalled += tick
        if job.silent > lease_seconds:
            job.drop()
            self.lose(job, "its lease ran out")
        elif job.stalled > _STUCK_SECONDS:
            job.drop()
            self._fail(job, "the worker was lost: it was stuck", most_attempts=1)
        elif job.seconds > job.charged:
            self._charge(job)

    async def drop_withdrawn(self) -> None:
        """Frees the workers of jobs that were cancelled or deleted, and forgets what those have left."""
        before = dict(self.running)
        with suppress(StorageError):
            holding = await self.db.write(queue.holding)  # as a write, to come after their claims
            for key, job in before.items():
                if key not in holding and key in self.running:
                    job.drop()
                    self.release(job)
        for kept in self.histories, self.live.progress:
            for id in [id for id in kept if id not in self.line]:
                del kept[id]

    async def distrust(self, name: str) -> None:
        """Sees to it that no result from this machine is ever reused."""
        self._forget_results_of(name)
        await self.db.write(partial(fleet.distrust, name=name), heavy=True)
        self._forget_results_of(name)  # a claim may have read some meanwhile

    def _forget_results_of(self, name: str) -> None:
        for id, history in self.histories.items():
            if name in history.machines:
                history.known, history.ran, history.machines = b"", 0, []
                self.live.progress.pop(id, None)
                for job in [job for job in self.running.values() if job.history is history]:
                    job.drop()
                    self.give_back(job, "requeued", f"it had results from {name}")

    def follow(self, job: Running, news: JobNews) -> None:
        id, job.silent = job.lease.id, 0
        match news:
            case Heartbeat():
                job.pid = news.pid
            case Built():
                job.built, job.stalled, job.wall_limit = True, 0, news.wall_limit_ms / 1000
                if job.lease.lane != "rejudge":
                    self.live.progress.setdefault(id, JobProgress(news.cases_total))
                    self.live.touch(id)
            case Tested():
                job.stalled = 0
                if progress := self.live.progress.get(id):
                    progress.add(news.first, news.cases)
                    self.live.touch(id)
            case _:
                self._end(job, news)

    def _end(self, job: Running, ending: JobEnding) -> None:
        match ending:
            case Judged():
                self._finish(job, ending)
            case GaveWay():
                job.history.known, job.history.ran = ending.kept, job.history.ran + ending.ran
                job.history.machines = [*set(job.history.machines) - {job.machine.name}, job.machine.name]
                self.give_back(job, "gave_way")
            case Declined(toolchain=found):
                hello = job.machine.hello
                others = {id: one for id, one in hello.installed.toolchains.items() if id != job.language}
                installed = replace(
                    hello.installed, toolchains=others | ({job.language: found} if found else {})
                )
                job.machine.hello = replace(hello, installed=installed)
                self.lose(job, f"its {job.language} toolchain has changed", suspect=False)
            case Damaged():
                self.release(job)
                self.live.progress.pop(job.lease.id, None)
                self.ending.add(job)
                self.tasks.spawn(self._mend(job, ending.hashes))
            case Lost():
                self.lose(job, ending.reason, ending.suspect)

    async def _mend(self, job: Running, hashes: Sequence[str]) -> None:
        job.history.losses += 1
        job.history.failed_on, job.history.shuns = job.machine.name, True
        try:
            alert = await self.damage.mend(hashes)
        except Exception as error:  # its lease must still end, and the next attempt will ask again
            log("mending_failed", submission=job.lease.id, reason=error)
            alert = None
        if alert or job.history.losses > FREE_LOSSES:
            self._fail(job, alert or "its test files are damaged again and again", most_attempts=1)
        else:
            self.give_back(job, "files_mended")

    def lose(self, job: Running, reason: str, suspect: bool = True) -> None:
        """Queues the job of a lost worker again. That costs an attempt only if the job may be the cause."""
        self.meter.add("reclaimed")
        job.history.losses += suspect
        job.history.failed_on, job.history.shuns = job.machine.name, False
        if suspect and (job.machine.name == LOCAL or job.history.losses > FREE_LOSSES):
            self._fail(job, f"the worker was lost: {reason}")
        else:
            self.give_back(job, "requeued", reason)

    def _fail(self, job: Running, message: str, most_attempts: int = queue.MAX_ATTEMPTS) -> None:
        failure = Judged(job.lease.id, job.lease.token, Judgement(verdict="IE", message=message))
        self._finish(job, failure, most_attempts)

    def _finish(self, job: Running, judged: Judged, most_attempts: int = queue.MAX_ATTEMPTS) -> None:
        lease, judgement, history = job.lease, judged.judgement, job.history
        reused = max(0, judged.reused - history.ran)
        sources = history.machines if judged.reused else []
        workers = *sorted(set(sources) - {job.machine.name}), job.machine.name
        kept = judged.kept if job.rejudgeable else b""
        provenance = Provenance(workers, kept, judged.ran + history.ran, reused)
        if judgement.verdict == "IE":
            history.failed_on, history.shuns = job.machine.name, True

        def write(db: Connection) -> State | None:
            state = queue.finish(db, lease, judgement, self.clock(), most_attempts, provenance)
            if lease.lane != "rejudge" and state in ("done", "dead"):
                self.hooks.judged(db, lease.id)
            return state

        def written(state: State | None) -> None:
            if state:
                self.live.progress.pop(lease.id, None)
            if state in ("done", "dead"):
                self.histories.pop(lease.id, None)
                if lease.lane != "rejudge":
                    self.meter.add_cost(job.contest, history.seconds)
            self.meter.add("judged" if state else "fenced")
            reason = judgement.message[:2000] if judgement.verdict == "IE" else None
            facts = {"verdict": judgement.verdict, "ms": round(job.history.seconds * 1000), "reason": reason}
            worker = None if job.machine.name == LOCAL else job.machine.name
            log(_EVENTS[state], submission=lease.id, lane=lease.lane, **facts, worker=worker)
            if state and (case := next((case for case in judgement.cases if case.checker_failed), None)):
                log("checker_failed", submission=lease.id, test=case.name[:200], reason=case.message[:2000])

        self._record(job, write, written)

    def give_back(self, job: Running, event: str, reason: str | None = None) -> None:
        def written(state: State | None) -> None:
            log(event, submission=job.lease.id, lane=job.lease.lane, worker=job.machine.name, reason=reason)

        self._record(job, partial(queue.give_back, lease=job.lease), written)

    def _record(
        self,
        job: Running,
        write: Callable[[Connection], State | None],
        written: Callable[[State | None], None],
    ) -> None:
        """Frees the job's worker and ends its lease. The result is kept until the disk has room for it."""

        def committed(commit: asyncio.Future[State | None]) -> None:
            if isinstance(error := commit.exception(), StorageError):
                log("verdict_delayed", submission=job.lease.id, reason=error)
                asyncio.get_running_loop().call_later(1, self._record, job, write, written)
                return
            self.ending.remove(job)
            if error:
                message = f"its result could not be stored: {error!r}"[:2000]
                asyncio.get_running_loop().call_later(1, self._fail, job, message)
            else:
                written(commit.result())
                self.live.touch(job.lease.id)

        self.release(job)
        self.ending.add(job)
        self.db.write(write).add_done_callback(committed)

    def release(self, job: Running) -> None:
        if self.running.pop((job.lease.id, job.lease.token), None):
            self.lanes[job.lease.lane] -= 1
            job.machine.jobs.remove(job)
            self.machines.review(job.machine)
            self._charge(job)
            job.history.seconds += job.charged
            self.meter.add("judging_seconds", job.charged)

    def _charge(self, job: Running) -> None:
        seconds = job.seconds
        self.line.charge(job.lease.lane, job.owner, seconds - job.charged)
        job.charged = seconds
