"""`judge worker`: a machine's end of the fleet. It fetches each job's files, and hands the job to a worker.

It opens no port and has no database. Whatever it loses, the daemon queues again.
"""

import asyncio
import errno
import hashlib
import os
import shutil
import signal
import tempfile
from functools import lru_cache
from pathlib import Path

import msgspec
from msgspec.structs import replace

from judged.errors import InputError
from judged.fleet import wire
from judged.fleet.cache import DamagedFiles, FileCache
from judged.fleet.uplink import Uplink
from judged.fleet.wire import Alive, Dismissed, Shipment, Stored, WhoIsThere
from judged.folders import cache_folder
from judged.log import log
from judged.packages.model import Problem
from judged.sandbox import SandboxName
from judged.schema.fleet import Invitation
from judged.tasks import Tasks
from judged.worker import files
from judged.worker.messages import (
    Built,
    Chore,
    ChoreDone,
    Damaged,
    Drop,
    FromMachine,
    GiveWay,
    Gone,
    Heartbeat,
    Hello,
    InferLimit,
    Job,
    JobEnding,
    Judged,
    Lost,
    PrepareProblem,
    Tested,
    TryLanguage,
)
from judged.worker.pool import WorkerPool
from judged.worker.setup import WorkerSetup

_CALL_SECONDS = 0.25  # between calls to a daemon that has not yet answered
_ALIVE_SECONDS = 1  # at most, so that a restarted daemon soon hears of the machine
_LEAST_FREE_BYTES = 64 << 20
_REST_SECONDS = 10  # after a fault of the machine's own, before it takes jobs again


class Agent:
    """Takes jobs and chores from the daemon to this machine's workers. `setup.files` is its cache."""

    def __init__(
        self, way: Invitation, setup: WorkerSetup, cache_bytes: int, sandbox: SandboxName | None = None
    ) -> None:
        self._way, self._setup, self._sandbox = way, setup, sandbox
        self._uplink = Uplink(way, self._on_message)
        self._cache = FileCache(setup.store, cache_bytes, self._uplink.download)
        self._pool: WorkerPool | None = None
        self._hello: Hello | None = None
        self._terms: WhoIsThere | None = None  # the daemon's, once it has answered
        self._new_terms = asyncio.Event()
        self._jobs: dict[tuple[int, int], asyncio.Task[None]] = {}
        self._endings: dict[tuple[int, int], asyncio.Future[JobEnding]] = {}  # of the jobs that a worker has
        self._chores: dict[int, asyncio.Future[ChoreDone]] = {}
        self._trouble = ""  # why it takes no jobs just now
        self._stopping = False
        self._ended = asyncio.Future[None]()
        self._tasks = Tasks()

    async def run(self) -> None:
        """Judges until `stop` has taken effect. Raises InputError if the daemon will not have it."""
        work = self._uplink.keep(), self._beat(), self._keep_pool()
        tasks = [asyncio.create_task(each) for each in work]
        try:
            done, _ = await asyncio.wait([self._ended, *tasks], return_when=asyncio.FIRST_COMPLETED)
            self._uplink.tell(Gone("it was stopped", suspect=False))
            await self._uplink.flush()
            done.pop().result()
        finally:
            await self._tasks.close()
            for task in *tasks, *self._jobs.values():
                task.cancel()
            await asyncio.wait(tasks)

    def stop(self) -> None:
        """Takes no more jobs, and ends once those that it has are done. A second call ends it at once."""
        if self._stopping or not self._jobs:
            self._end()
        self._stopping = True
        log("draining", jobs=len(self._jobs))
        self._say_hello()

    def _end(self, error: Exception | None = None) -> None:
        if not self._ended.done():
            self._ended.set_exception(error) if error else self._ended.set_result(None)

    def make_pool(self, terms: WhoIsThere) -> WorkerPool:
        return WorkerPool(
            replace(self._setup, backend=self._sandbox or terms.sandbox), self._on_news, terms.beat_seconds
        )

    async def _keep_pool(self) -> None:
        """Runs the workers on the daemon's terms, and anew if a restarted daemon has others."""
        await self._new_terms.wait()
        while terms := self._terms:
            self._new_terms.clear()
            self._pool = self.make_pool(terms)
            async with self._pool.running():
                await self._new_terms.wait()

    # From the daemon.

    def _on_message(self, message: wire.Downward) -> None:
        match message:
            case Shipment(job):
                self._jobs[job.id, job.token] = asyncio.create_task(self._judge(job, message.problem))
            case GiveWay() if self._pool:
                self._pool.take(message)
            case Drop():
                self._drop((message.id, message.token))
            case Chore() if message.number not in self._chores:  # else it is a repeat of one under way
                self._chores[message.number] = asyncio.Future()
                self._tasks.spawn(self._do(message))
            case WhoIsThere():
                for key in list(self._jobs):
                    self._drop(key)
                if message != self._terms:
                    self._terms, self._hello = message, None
                    self._new_terms.set()
                self._say_hello()
            case Dismissed(reason):
                self._end(InputError(f"the daemon has dismissed {self._way.name}: {reason}"))

    def _drop(self, key: tuple[int, int]) -> None:
        if task := self._jobs.pop(key, None):
            task.cancel()
            if self._pool:
                self._pool.take(Drop(*key))
            self._forget(key)

    def _forget(self, key: tuple[int, int]) -> None:
        self._jobs.pop(key, None)
        self._endings.pop(key, None)
        if self._stopping and not self._jobs:
            self._end()

    async def _judge(self, job: Job, problem: Stored) -> None:
        key, ending = (job.id, job.token), None
        try:
            for _ in range(2):  # the second time, with new copies of the files that the worker found damaged
                encoded = await self._problem(problem)
                async with self._cache.holding(_sizes(encoded, job.options.samples_only) | job.images.sizes):
                    assert self._pool
                    self._endings[key] = asyncio.Future()
                    self._pool.take(replace(job, problem=encoded))
                    ending = await self._endings[key]
                if not isinstance(ending, Damaged):
                    break
                del self._endings[key]
                for hash in ending.hashes:
                    self._cache.forget(hash)
            else:  # they arrived whole, so the daemon has nothing to mend
                ending = self._rest(job, "its disk damages files")
            failed = isinstance(ending, Lost) or (
                isinstance(ending, Judged) and ending.judgement.verdict == "IE"
            )
            if failed and min(shutil.disk_usage(path).free for path in _folders()) < _LEAST_FREE_BYTES:
                self._cache.shrink(0)
                ending = self._rest(job, "its disk is full")
        except DamagedFiles as damage:
            ending = Damaged(*key, damage.hashes)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                self._cache.shrink(0)
            ending = self._rest(job, f"it cannot fetch or store files: {error.strerror or 'no answer'}")
        assert ending
        self._uplink.tell(ending)
        self._forget(key)

    def _rest(self, job: Job, trouble: str) -> Lost:
        """Gives the job back for a fault of this machine's, and takes no others for a while."""

        def recover() -> None:
            self._trouble = ""
            self._say_hello()

        log("resting", reason=trouble)
        if not self._trouble:
            asyncio.get_running_loop().call_later(_REST_SECONDS, recover)
        self._trouble = trouble
        self._say_hello()
        return Lost(job.id, job.token, trouble, suspect=False)

    async def _do(self, chore: Chore) -> None:
        task = chore.task
        sizes = task.images.sizes if isinstance(task, TryLanguage | PrepareProblem | InferLimit) else {}
        if isinstance(task, InferLimit):
            sizes = sizes | files.of_tests(task.package.problem)
        elif isinstance(task, PrepareProblem):
            sizes = sizes | _sizes(task.problem, False)
        try:
            for hash in await asyncio.to_thread(files.damaged, self._setup.store, sizes):
                self._cache.forget(hash)
            async with self._cache.holding(sizes):
                assert self._pool
                self._pool.take(chore)
                self._uplink.tell(await self._chores[chore.number])
        except (DamagedFiles, OSError) as error:
            self._uplink.tell(ChoreDone(chore.number, f"{self._way.name} could not fetch the files: {error}"))
        del self._chores[chore.number]

    async def _problem(self, problem: Stored) -> bytes:
        for _ in range(2):
            async with self._cache.holding({problem.hash: problem.size}):
                if files.intact(self._setup.store, problem.hash):
                    return _content(self._setup.store / problem.hash)
            self._cache.forget(problem.hash)
        raise DamagedFiles([problem.hash])

    # To the daemon.

    def _on_news(self, news: FromMachine) -> None:
        match news:
            case Hello():
                self._hello = news
                self._say_hello()
            case ChoreDone():
                self._chores[news.number].set_result(news)
            case Heartbeat() | Built() | Tested():
                self._uplink.tell(news)
            case _ if isinstance(news, JobEnding) and (ending := self._endings.get((news.id, news.token))):
                ending.set_result(news)

    def _say_hello(self) -> None:
        if self._hello:
            self._uplink.tell(
                replace(self._hello, trouble="it is stopping" if self._stopping else self._trouble)
            )

    async def _beat(self) -> None:
        while True:
            await asyncio.sleep(
                min(self._terms.beat_seconds, _ALIVE_SECONDS) if self._terms else _CALL_SECONDS
            )
            self._uplink.tell(Alive(os.getloadavg()[0], self._cache.hits, self._cache.misses))
            for key in self._jobs.keys() - self._endings.keys():  # these wait for their files
                self._uplink.tell(Heartbeat(*key))


async def work(way: Invitation, size: int, cache_bytes: int, sandbox: SandboxName | None) -> None:
    """Joins the fleet and judges, until SIGTERM or Ctrl-C and the end of the jobs in hand."""
    setup = WorkerSetup(size=size, files=bytes(cache_of(way)), hidden=(), measured=True)
    agent = Agent(way, setup, cache_bytes, sandbox)
    for number in signal.SIGTERM, signal.SIGINT:
        asyncio.get_running_loop().add_signal_handler(number, agent.stop)
    await agent.run()


def cache_of(way: Invitation) -> Path:
    """The folder of a machine's test files."""
    return cache_folder() / "fleet" / f"{way.name}-{hashlib.sha256(way.url.encode()).hexdigest()[:8]}"


def _folders() -> tuple[Path, str]:
    return cache_folder(), tempfile.gettempdir()


@lru_cache(maxsize=32)
def _content(path: Path) -> bytes:
    return path.read_bytes()


@lru_cache(maxsize=64)
def _sizes(problem: bytes, samples_only: bool) -> dict[str, int]:
    return files.of_tests(msgspec.msgpack.decode(problem, type=Problem), samples_only)
