"""Gives queued jobs to free workers, watches their leases, and writes down what they find."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from itertools import count

from msgspec.structs import replace

from judged.dispatch.damage import Damage
from judged.dispatch.jobs import DispatchSettings, Hooks, Matching
from judged.dispatch.live import Live, Progress
from judged.dispatch.machines import JobHistory, Machines, Running
from judged.dispatch.meter import Meter
from judged.dispatch.toolchains import Toolchains
from judged.dispatch.transport import LOCAL, Transport
from judged.dispatch.turns import giving_way, lanes_in_order
from judged.judging.results import Judgement
from judged.log import log
from judged.schema.status import WorkerStatus
from judged.schema.submissions import Lane
from judged.store import fleet, queue, rejudges
from judged.store.database import Connection, Database, StorageError
from judged.store.fleet import Provenance
from judged.store.line import ADVANCE_SECONDS, LANES, Line
from judged.store.submissions import State
from judged.tasks import Tasks
from judged.worker.loading import Loader
from judged.worker.messages import (
    Built,
    ChoreDone,
    Damaged,
    Declined,
    Drop,
    FromMachine,
    GaveWay,
    GiveWay,
    Gone,
    Heartbeat,
    Hello,
    Job,
    JobEnding,
    JobNews,
    Judged,
    Lost,
    Tested,
)

FREE_LOSSES = 3  # a job that loses more machines than this is taken for the cause
_BEATS_PER_LEASE = 4
_TICK_SECONDS = 0.25
_STUCK_SECONDS = 3600  # for one build or one test, each of which has far shorter limits of its own
_MOST_WAITING = 32  # of each lane, for whom others are asked to give way at once
_EVENTS = {"done": "judged", "queued": "attempt_failed", "dead": "dead_letter", None: "fenced"}


class Dispatcher:
    def __init__(
        self,
        db: Database,
        line: Line,
        settings: DispatchSettings,
        transports: Sequence[Transport],
        clock: Callable[[], int],
        hooks: Hooks,
    ) -> None:
        self._db, self._line, self._settings, self._clock, self._hooks = db, line, settings, clock, hooks
        self._transports = transports
        self.machines, self.live, self.meter = Machines(settings.backend), Live(), Meter()
        self.toolchains = Toolchains(self.machines)
        self._mender = self.loader()
        self.damage = Damage(db, settings.snapshots, self._mender)
        self._running: dict[tuple[int, int], Running] = {}  # by id and token
        self._lanes: Counter[Lane] = Counter()  # of those
        self._ending: set[Running] = set()  # on their way to the disk
        self._histories: dict[int, JobHistory] = {}
        self._tasks = Tasks()
        self._leased = asyncio.Event()
        self._retry: asyncio.Handle | None = None
        self._since_rejudge = 0
        self._claiming = False
        db.before_commit.append(self._wake)

    @property
    def size(self) -> int:
        """How many workers the connected machines have."""
        return self.machines.size

    @property
    def sandbox(self) -> str:
        """The level of sandbox that the workers have, in one line."""
        return "; ".join(dict.fromkeys(one.hello.sandbox for one in self.machines.connected.values()))

    @property
    def busy(self) -> int:
        return len(self._running)

    def workers(self) -> list[WorkerStatus]:
        found = []
        for machine in self.machines.connected.values():
            for job in machine.jobs:
                found.append(
                    WorkerStatus(job.pid, job.lease.id, job.lease.lane, round(job.seconds, 3), machine.name)
                )
            busy, free = {job.pid for job in machine.jobs}, len(machine.hello.pids) - len(machine.jobs)
            idle = [pid for pid in machine.hello.pids if pid not in busy][: max(free, 0)]
            found += [WorkerStatus(pid, None, None, None, machine.name) for pid in idle]
        return sorted(found, key=lambda worker: (worker.machine, worker.pid))

    def why_waiting(self) -> str | None:
        """Why the jobs that are queued have no worker, if any are."""
        machines = self.machines
        if not any(map(self._line.depth, LANES)):
            return None
        if not any(map(machines.serves, machines.connected.values())):
            return "no machine is serving; see `judge fleet list`"
        if not machines.any_idle():
            return "every worker is busy"
        if not self._line.depth("contest") and self._hooks.contest_on():
            return "half of the workers are kept for the contest"
        return "the idle workers lack their toolchain or their contest's speed; see `judge fleet list`"

    def loader(self) -> Loader:
        """A new reader of packages, with a process of its own. The caller closes it."""
        return Loader(
            self._settings.snapshots,
            lambda package: self.toolchains.infer_time_limit(
                package, self._hooks.images_of(package.problem.slug)
            ),
        )

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Judges until the block ends. Raises JudgeError if a transport cannot start."""
        await self._db.write(partial(queue.requeue, state="running"))  # their workers went with a daemon
        await self._db.write(partial(rejudges.resume, now_ms=self._clock()))
        beat_seconds = self._settings.lease_seconds / _BEATS_PER_LEASE
        async with AsyncExitStack() as stack:
            stack.push_async_callback(self._mender.close)
            stack.push_async_callback(self._tasks.close)
            for transport in self._transports:
                await stack.enter_async_context(
                    transport.running(partial(self._hear, transport), beat_seconds)
                )
            self._claiming = True
            self._tasks.spawn(self._watch(min(_TICK_SECONDS, beat_seconds)))
            self._wake()
            try:
                yield
            finally:
                self._claiming = False

    async def drain(self) -> None:
        """Starts no more jobs, and returns when none is running."""
        self._claiming = False
        while self._ending or self._running:
            await asyncio.sleep(0.02)

    def reconsider(self) -> None:
        """Looks again at every machine and held job. Call this when a machine's standing has changed."""
        for machine in self.machines.connected.values():
            self.machines.review(machine)
        self._tasks.spawn(self._write_surely(partial(queue.requeue, state="held")))

    async def distrust(self, name: str) -> None:
        """Sees to it that no result from this machine is ever reused."""
        for id, history in self._histories.items():
            if name in history.machines:
                history.known, history.ran, history.machines = b"", 0, []
                self.live.progress.pop(id, None)
                for job in [job for job in self._running.values() if job.history is history]:
                    job.machine.send(Drop(job.lease.id, job.lease.token))
                    self._give_back(job, "requeued", f"it had results from {name}")
        await self._db.write(partial(fleet.distrust, name=name), heavy=True)

    # From the queue to a worker.

    def _wake(self) -> None:
        """Claims jobs for idle workers. It runs before every commit, so a claim shares that of its job."""
        if self._claiming and self.machines.any_idle() and any(map(self._line.depth, LANES)):
            claimed: list[tuple[Running, Job, int]] = []
            self._db.write(partial(self._claim, claimed)).add_done_callback(partial(self._hand_out, claimed))

    def _claim(self, claimed: list[tuple[Running, Job, int]], db: Connection) -> dict[int, str]:
        """Fills `claimed` with each job and when it was queued. Returns the jobs that it held."""
        matching, contest_on = self._matching(db), self._hooks.contest_on()
        while self._claiming and self.machines.any_idle():
            lanes = lanes_in_order(self._lanes, self.size, contest_on, self._since_rejudge)
            if (found := matching.claim(self._line, lanes)) is None:
                break
            running, job, _ = found
            claimed.append(found)
            running.charged = ADVANCE_SECONDS
            self._running[job.id, job.token] = running
            self._lanes[running.lease.lane] += 1
            running.machine.jobs.add(running)
            self.machines.review(running.machine)
            self._since_rejudge = 0 if running.lease.lane == "rejudge" else self._since_rejudge + 1
        for id, reason in matching.hopeless.items():
            queue.hold(db, id, reason)
        return matching.hopeless

    def _matching(self, db: Connection) -> Matching:
        return Matching(db, self.machines, self._hooks, self._settings, self._histories)

    def _hand_out(
        self, claimed: list[tuple[Running, Job, int]], commit: asyncio.Future[dict[int, str]]
    ) -> None:
        if error := commit.exception():
            log("claim_failed", reason=error)
            for running, _, _ in claimed:
                self._release(running)
            if self._retry:
                self._retry.cancel()
            self._retry = asyncio.get_running_loop().call_later(1, self._wake)
            return
        for running, job, queued_ms in claimed:
            if (job.id, job.token) in self._running:  # else its machine left meanwhile
                running.machine.send(job)
                self._leased.set()
                self.live.touch(job.id)
                if running.lease.lane != "rejudge" and not running.history.seconds:
                    self.meter.add("started")
                    self.meter.add("wait_seconds", max(0, self._clock() - queued_ms) / 1000)
        if held := commit.result():
            for id, reason in held.items():
                log("held", submission=id, reason=reason)
            self._wake()

    # From a worker to the database.

    def _hear(self, transport: Transport, name: str, message: FromMachine) -> None:
        if isinstance(message, Hello):
            if self.machines.greet(name, transport, message):
                self.reconsider()
            self._wake()
        elif (machine := self.machines.connected.get(name)) is None:
            self.meter.add("fenced", isinstance(message, Judged))
        elif isinstance(message, Gone):
            self.machines.remove(machine, message.reason)
            self.toolchains.remember(machine)
            for job in list(machine.jobs):
                self._lose(job, message.reason, message.suspect)
        elif isinstance(message, ChoreDone):
            if (answer := machine.chores.get(message.number)) and not answer.done():
                answer.set_result(message)
        elif (running := self._running.get((message.id, message.token))) and running.machine is machine:
            self._follow(running, message)
        elif isinstance(message, Judged):
            self.meter.add("fenced")
        elif isinstance(message, Heartbeat) and name != LOCAL:  # it has not heard that the job was taken away
            machine.send(Drop(message.id, message.token))

    def _follow(self, job: Running, news: JobNews) -> None:
        id, job.silent = job.lease.id, 0
        match news:
            case Heartbeat():
                job.pid = news.pid
            case Built():
                job.built, job.stalled = True, 0
                if job.lease.lane != "rejudge":
                    self.live.progress.setdefault(id, Progress(news.cases_total))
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
                job.history.machines.append(job.machine.name)
                self._give_back(job, "gave_way")
            case Declined(toolchain=found):
                hello = job.machine.hello
                others = {id: one for id, one in hello.installed.toolchains.items() if id != job.language}
                installed = replace(
                    hello.installed, toolchains=others | ({job.language: found} if found else {})
                )
                job.machine.hello = replace(hello, installed=installed)
                self._lose(job, f"its {job.language} toolchain has changed", suspect=False)
            case Damaged():
                self._release(job)
                self._ending.add(job)
                self._tasks.spawn(self._mend(job, ending.hashes))
            case Lost():
                self._lose(job, ending.reason, ending.suspect)

    async def _mend(self, job: Running, hashes: Sequence[str]) -> None:
        job.history.losses += 1
        alert = await self.damage.mend(hashes)
        if alert or job.history.losses > FREE_LOSSES:
            self._fail(job, alert or "its test files are damaged again and again", most_attempts=1)
        else:
            self._give_back(job, "files_mended")

    def _lose(self, job: Running, reason: str, suspect: bool = True) -> None:
        """Queues the job of a lost worker again. That costs an attempt only if the job may be the cause."""
        self.meter.add("reclaimed")
        job.history.losses += suspect
        job.history.failed_on = job.machine.name
        if suspect and (job.machine.name == LOCAL or job.history.losses > FREE_LOSSES):
            self._fail(job, f"the worker was lost: {reason}")
        else:
            self._give_back(job, "requeued", reason)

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
            history.failed_on = job.machine.name

        def write(db: Connection) -> State | None:
            state = queue.finish(db, lease, judgement, self._clock(), most_attempts, provenance)
            if lease.lane != "rejudge" and state in ("done", "dead"):
                self._hooks.judged(db, lease.id)
            return state

        def written(state: State | None) -> None:
            if state:
                self.live.progress.pop(lease.id, None)
            if state in ("done", "dead"):
                self._histories.pop(lease.id, None)
                if lease.lane != "rejudge":
                    self.meter.add_cost(job.contest, history.seconds)
            self.meter.add("judged" if state else "fenced")
            reason = judgement.message[:2000] if judgement.verdict == "IE" else None
            facts = {"verdict": judgement.verdict, "ms": round(job.history.seconds * 1000), "reason": reason}
            worker = None if job.machine.name == LOCAL else job.machine.name
            log(_EVENTS[state], submission=lease.id, lane=lease.lane, **facts, worker=worker)

        self._record(job, write, written)

    def _give_back(self, job: Running, event: str, reason: str | None = None) -> None:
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
            if error := commit.exception():
                log("verdict_delayed", submission=job.lease.id, reason=error)
                asyncio.get_running_loop().call_later(1, self._record, job, write, written)
                return
            self._ending.remove(job)
            written(commit.result())
            self.live.touch(job.lease.id)

        self._release(job)
        self._ending.add(job)
        self._db.write(write).add_done_callback(committed)

    def _release(self, job: Running) -> None:
        if self._running.pop((job.lease.id, job.lease.token), None):
            self._lanes[job.lease.lane] -= 1
            job.machine.jobs.remove(job)
            self.machines.review(job.machine)
            self._charge(job)
            job.history.seconds += job.charged
            self.meter.add("judging_seconds", job.charged)

    def _charge(self, job: Running) -> None:
        seconds = job.seconds
        self._line.charge(job.lease.lane, job.owner, seconds - job.charged)
        job.charged = seconds

    async def _write_surely(self, change: Callable[[Connection], None]) -> None:
        while True:
            with suppress(StorageError):
                return await self._db.write(change, heavy=True)
            await asyncio.sleep(1)

    # While jobs run.

    async def _watch(self, tick: float) -> None:
        """Looks at the running jobs a few times a second, and sleeps while there are none."""
        for ticks in count(1):
            await self._leased.wait()
            await asyncio.sleep(tick)
            for job in list(self._running.values()):
                self._check_lease(job, tick)
            self._share_workers()
            if ticks % 4 == 0:
                await self._drop_withdrawn()
            if not self._running:
                self._leased.clear()

    def _check_lease(self, job: Running, tick: float) -> None:
        """Time is counted in ticks, so that a daemon which was paused itself blames no worker."""
        job.silent += tick
        job.stalled += tick
        if job.silent > self._settings.lease_seconds:
            job.machine.send(Drop(job.lease.id, job.lease.token))
            self._lose(job, "its lease ran out")
        elif job.stalled > _STUCK_SECONDS:
            job.machine.send(Drop(job.lease.id, job.lease.token))
            self._fail(job, "the worker was lost: it was stuck", most_attempts=1)
        elif job.seconds > job.charged:
            self._charge(job)

    def _share_workers(self) -> None:
        running = [(self._line.used(job.lease.lane, job.owner), job) for job in self._running.values()]
        for lane in LANES:
            if used := [used for used, job in running if job.lease.lane == lane]:
                self._line.catch_up(lane, min(used))
        waiting = [first for lane in LANES for first in self._line.waiting(lane, _MOST_WAITING)]
        if not waiting or not self._claiming:
            return
        for job in giving_way(waiting, running, self._matching(self._db.reader).fits):
            if not job.built:
                job.history.build_was_cut = True
                job.machine.send(Drop(job.lease.id, job.lease.token))
                self._give_back(job, "gave_way", "its build is long, and others wait")
            elif not job.asked:
                job.asked = True
                job.machine.send(GiveWay(job.lease.id, job.lease.token))

    async def _drop_withdrawn(self) -> None:
        """Frees the workers of jobs that were cancelled or deleted, and forgets what those have left."""
        before = dict(self._running)
        with suppress(StorageError):
            holding = await self._db.write(queue.holding)  # as a write, to come after their claims
            for key, job in before.items():
                if key not in holding and key in self._running:
                    job.machine.send(Drop(*key))
                    self._release(job)
            self._wake()
        for kept in self._histories, self.live.progress:
            for id in [id for id in kept if id not in self._line]:
                del kept[id]
