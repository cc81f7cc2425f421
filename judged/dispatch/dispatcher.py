"""Gives queued jobs to free workers, hears what the machines say, and has long jobs give way."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from itertools import count

from judged.dispatch.damage import Damage
from judged.dispatch.jobs import DispatchSettings, Hooks, Matching
from judged.dispatch.leases import Leases
from judged.dispatch.live import Live
from judged.dispatch.machines import Machines, Running
from judged.dispatch.meter import Meter
from judged.dispatch.toolchains import Toolchains
from judged.dispatch.transport import LOCAL, Transport
from judged.dispatch.turns import Preemption, lanes_in_order
from judged.log import log
from judged.schema.status import WorkerStatus
from judged.store import queue, rejudges
from judged.store.database import Connection, Database, StorageError
from judged.store.line import LANES, Line
from judged.tasks import Tasks
from judged.worker.loading import Loader
from judged.worker.messages import (
    ChoreDone,
    Drop,
    FromMachine,
    GiveWay,
    Gone,
    Heartbeat,
    Hello,
    Job,
    Judged,
)

_BEATS_PER_LEASE = 4
_TICK_SECONDS = 0.25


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
        self._tasks = Tasks()
        self.leases = Leases(
            db, line, clock, hooks, self.machines, self.live, self.meter, self.damage, self._tasks
        )
        self._preemption = Preemption(line, self.leases.histories)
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
        return len(self.leases.running)

    def workers(self) -> list[WorkerStatus]:
        """Every worker and its job. A job that no process has taken up yet is shown on a free one."""
        found = []
        for machine in self.machines.connected.values():
            busy, free = {job.pid for job in machine.jobs}, len(machine.hello.pids) - len(machine.jobs)
            spare = (pid for pid in machine.hello.pids if pid not in busy)
            for job in machine.jobs:
                if pid := job.pid or next(spare, 0):  # to `kill`, 0 would mean the caller's own group
                    lease, seconds = job.lease, round(job.seconds, 3)
                    found.append(WorkerStatus(pid, lease.id, lease.lane, seconds, machine.name))
            found += [WorkerStatus(pid, None, None, None, machine.name) for pid in [*spare][: max(free, 0)]]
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
            self._settings.backend,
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
        while self.leases.ending or self.leases.running:
            await asyncio.sleep(0.02)

    def reconsider(self) -> None:
        """Looks again at every machine and held job. Call this when a machine's standing has changed."""
        for machine in self.machines.connected.values():
            self.machines.review(machine)
        self._tasks.spawn(self._write_surely(partial(queue.requeue, state="held")))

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
            lanes = lanes_in_order(self.leases.lanes, self.size, contest_on, self._since_rejudge)
            if (found := matching.claim(self._line, lanes)) is None:
                break
            claimed.append(found)
            self.leases.add(running := found[0])
            self._since_rejudge = 0 if running.lease.lane == "rejudge" else self._since_rejudge + 1
        for id, reason in matching.hopeless.items():
            queue.hold(db, id, reason)
        return matching.hopeless

    def _matching(self, db: Connection) -> Matching:
        return Matching(db, self.machines, self._hooks, self._settings, self.leases.histories)

    def _hand_out(
        self, claimed: list[tuple[Running, Job, int]], commit: asyncio.Future[dict[int, str]]
    ) -> None:
        if error := commit.exception():
            log("claim_failed", reason=error)
            for running, _, _ in claimed:
                self.leases.release(running)
            if self._retry:
                self._retry.cancel()
            self._retry = asyncio.get_running_loop().call_later(1, self._wake)
            return
        for running, job, queued_ms in claimed:
            if (job.id, job.token) in self.leases.running:  # else its machine left meanwhile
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

    # From the machines.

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
                self.leases.lose(job, message.reason, message.suspect)
        elif isinstance(message, ChoreDone):
            if (answer := machine.chores.get(message.number)) and not answer.done():
                answer.set_result(message)
        elif (running := self.leases.running.get((message.id, message.token))) and running.machine is machine:
            self.leases.follow(running, message)
        elif isinstance(message, Judged):
            self.meter.add("fenced")
        elif isinstance(message, Heartbeat) and name != LOCAL:  # it has not heard that the job was taken away
            machine.send(Drop(message.id, message.token))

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
            for job in list(self.leases.running.values()):
                self.leases.check_lease(job, tick, self._settings.lease_seconds)
            if self._claiming:
                self._share_workers()
            if ticks % 4 == 0:
                await self.leases.drop_withdrawn()
                self._wake()
            if not self.leases.running:
                self._leased.clear()

    def _share_workers(self) -> None:
        restarting = sum(one.hello.size - len(one.hello.pids) for one in self.machines.connected.values())
        fits = self._matching(self._db.reader).fits
        asked, cut = self._preemption.review(self.leases.running.values(), restarting, fits)
        for job in asked:
            if job.asked is None:
                job.asked = job.seconds
                job.machine.send(GiveWay(job.lease.id, job.lease.token))
        for job in cut:
            job.history.was_cut = True
            job.drop()
            step = "test" if job.built else "build"
            self.leases.give_back(job, "gave_way", f"its {step} is long, and others wait")
