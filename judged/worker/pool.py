"""The worker processes of one machine: the daemon's own, or one of a fleet."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path

import msgspec

from judged.errors import JudgeError
from judged.folders import work_folder
from judged.languages import languages
from judged.log import log
from judged.tasks import Tasks
from judged.worker.child import Child, OnDemand
from judged.worker.locks import release_all
from judged.worker.messages import (
    Chore,
    ChoreDone,
    ChoreTask,
    Drop,
    Failed,
    FromMachine,
    GiveWay,
    Heartbeat,
    Hello,
    Installed,
    Job,
    JobEnding,
    JobNews,
    Lost,
    PrepareLanguage,
    Ready,
    Survey,
    ToMachine,
)
from judged.worker.setup import WorkerSetup
from judged.worker.speed import measure_speed

_PAUSED_SECONDS = 60  # how long a worker that was hung up on has to wake and clean up after itself
_decode_news = msgspec.msgpack.Decoder(Ready | Failed | JobNews).decode
_decode_done = msgspec.msgpack.Decoder(ChoreDone).decode


class _Worker:
    def __init__(self, child: Child[Ready | JobNews]) -> None:
        self.child = child
        self.job: tuple[int, int] | None = None  # its id and token
        self.dismissal = asyncio.timeout(None)  # is made to expire when its job is dropped


class WorkerPool:
    """Keeps its workers alive, gives each job to an idle one, and passes what they say to `tell`."""

    def __init__(self, setup: WorkerSetup, tell: Callable[[FromMachine], None], beat_seconds: float) -> None:
        self._setup, self._tell, self._beat_seconds = setup, tell, beat_seconds
        self._workers: list[_Worker] = []
        self._idle: list[_Worker] = []  # a stack, so that a quiet machine uses its warmest worker
        self._backlog: list[Job] = []  # sent for a worker that died meanwhile
        self._helpers: dict[type, OnDemand[ChoreDone]] = {}
        self._installed: Installed | None = None
        self._sandbox, self._prepared, self._speed = "", False, 0.0
        self._tasks = Tasks()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Raises JudgeError if this host cannot run a worker."""
        if self._setup.measured:  # first, while the machine is quiet
            self._speed = await asyncio.to_thread(measure_speed)
        with work_folder() as folder:
            (seats := folder / "seats").touch()
            started = [asyncio.get_running_loop().create_future() for _ in range(self._setup.size)]
            try:
                for seat, ready in enumerate(started):
                    self._tasks.spawn(self._keep_seat(seats, seat, ready))
                surveyed = await self._do(Survey())
                for error in *await asyncio.gather(*started), surveyed.error:
                    if error:
                        raise JudgeError(f"a worker cannot start: {error}")
                self._tasks.spawn(self._prepare_hourly())
                yield
            finally:
                await self._tasks.close()
                await asyncio.gather(*(helper.close() for helper in self._helpers.values()))

    def take(self, message: ToMachine) -> None:
        if isinstance(message, Chore):
            self._tasks.spawn(self._answer(message))
        elif isinstance(message, Job):
            self._backlog.append(message)
            self._hand_out()
        else:
            job = message.id, message.token
            worker = next((worker for worker in self._workers if worker.job == job), None)
            if worker and isinstance(message, GiveWay):
                worker.child.send(message)
            elif worker:
                worker.dismissal.reschedule(0)
                self._retire(worker)
            elif isinstance(message, Drop):
                self._backlog = [one for one in self._backlog if (one.id, one.token) != job]

    def say_hello(self) -> None:
        if self._installed:
            pids = tuple(worker.child.pid for worker in self._workers)
            self._tell(
                Hello(
                    size=self._setup.size,
                    pids=pids,
                    sandbox=self._sandbox,
                    backend=self._setup.backend,
                    installed=self._installed,
                    prepared=self._prepared,
                    speed=self._speed,
                )
            )

    def _hand_out(self) -> None:
        while self._backlog and self._idle:
            job, worker = self._backlog.pop(0), self._idle.pop()
            worker.job = job.id, job.token
            worker.child.send(job)
            self._tell(Heartbeat(job.id, job.token, worker.child.pid))

    async def _keep_seat(self, seats: Path, seat: int, first: asyncio.Future[str | None]) -> None:
        """Starts one worker after another. `first` is told why the first one failed, or None."""
        while True:
            try:
                with seats.open("r+b") as file:
                    arguments = (
                        "judged.worker.main",
                        self._setup.as_argument(),
                        file.fileno(),
                        seat,
                        self._beat_seconds,
                    )
                    error = await self._serve(
                        await Child.start(_decode_news, *arguments, files=[file.fileno()]), first
                    )
                    release_all(file.fileno())
            except OSError as failure:
                error = str(failure)
            if error and not first.done():
                return first.set_result(error)
            if error:
                log("worker_failed", reason=error)
                await asyncio.sleep(1)

    async def _serve(self, child: Child[Ready | JobNews], first: asyncio.Future[str | None]) -> str | None:
        """Returns when the worker has died or been dismissed: with the cause, if it never became ready."""
        worker, reason = _Worker(child), "it was taken off its job"
        try:
            ready = await child.receive()
            if not isinstance(ready, Ready):
                await child.stop()
                return str(getattr(ready, "reason", ready))
            async with worker.dismissal:
                self._sandbox = ready.sandbox
                self._workers.append(worker)
                self._idle.insert(0, worker)
                log("worker_ready", pid=child.pid)
                if not first.done():
                    first.set_result(None)
                self._hand_out()
                self.say_hello()
                reason = await self._listen(worker)
        except TimeoutError:
            pass
        except asyncio.CancelledError:
            await child.stop()
            raise
        log("worker_lost", pid=child.pid, submission=worker.job and worker.job[0], reason=reason)
        stopped = asyncio.Event()
        self._tasks.spawn(_stop(child, stopped))
        if self._retire(worker) and worker.job:
            self._tell(Lost(*worker.job, reason[:1000]))
        try:
            await asyncio.wait_for(stopped.wait(), 1)
        except TimeoutError:  # it is paused, and its runs must not outlast its place at the gate
            child.kill_descendants()
        return None

    async def _listen(self, worker: _Worker) -> str:
        while not isinstance(news := await worker.child.receive(), Failed | Ready):
            if worker.job == (news.id, news.token) and worker in self._workers:
                if isinstance(news, JobEnding):
                    worker.job = None
                    self._idle.append(worker)
                    self._hand_out()
                self._tell(news)
        return str(getattr(news, "reason", news))

    def _retire(self, worker: _Worker) -> bool:
        """Takes a worker off the lists. False if that was done before."""
        if worker not in self._workers:
            return False
        self._workers.remove(worker)
        if worker in self._idle:
            self._idle.remove(worker)
        self.say_hello()
        return True

    async def _answer(self, chore: Chore) -> None:
        self._tell(msgspec.structs.replace(await self._do(chore.task), number=chore.number))

    async def _do(self, task: ChoreTask) -> ChoreDone:
        """Does a chore. Each kind has a process, since inferring a limit can take minutes."""
        if type(task) not in self._helpers:
            arguments = "judged.worker.chores", self._setup.as_argument()
            self._helpers[type(task)] = OnDemand(_decode_done, *arguments, idle_seconds=5)
        done = await self._helpers[type(task)].ask(Chore(0, task))
        if isinstance(done, Failed):
            return ChoreDone(0, done.reason)
        if done.installed:
            self._installed = done.installed
            self.say_hello()
        return done

    async def _prepare_hourly(self) -> None:
        """Makes precompiled headers and the like, C++'s first, and again after an upgrade of a toolchain."""
        while self._installed:
            supported = [one.id for one in languages().values() if one.support]
            for id in sorted(self._installed.toolchains.keys() & supported, key=lambda id: (id != "cpp", id)):
                if error := (await self._do(PrepareLanguage(id))).error:
                    log("language_unprepared", language=id, reason=error)
            self._prepared = True
            self.say_hello()
            await asyncio.sleep(3600)
            await self._do(Survey())


async def _stop(child: Child[Ready | JobNews], stopped: asyncio.Event) -> None:
    await child.stop(_PAUSED_SECONDS)
    stopped.set()
