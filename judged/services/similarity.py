"""The jury's report of a contest's similar submissions.

A process of low priority makes it, one contest at a time, and the last few reports are kept in memory.
"""

import asyncio
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import msgspec

from judged.log import log
from judged.schema.accounts import Account
from judged.services import permissions
from judged.services.events import Event, Service
from judged.services.exports import Exports, Writer
from judged.similarity.model import SimilarityReport

_KEPT = 4  # reports
_PATIENCE_SECONDS = 2  # a class's report is there in the first reply


@dataclass
class SimilarityJob:
    """One comparison of a contest. It is under way until it has a `report` or has `failed`."""

    started_ms: int
    status: str = "Waiting for another contest's report"
    report: SimilarityReport | None = None
    failed: bool = False
    task: asyncio.Task[None] = field(init=False)


@dataclass
class SimilarityReports(Service):
    exports: Exports

    def __post_init__(self) -> None:
        self._jobs: dict[str, SimilarityJob] = {}  # by contest, oldest first
        self._turn = asyncio.Lock()
        self.events.listeners.append(self._heard)

    async def latest(self, actor: Account, id: str, again: bool = False) -> SimilarityJob:
        """The contest's last comparison. Starts one if there is none, or `again` if that has ended."""
        id = permissions.contest_for(self.db.reader, actor, id, "see everything").id
        job = self._jobs.get(id)
        if job is None or (again and job.task.done()):
            self._jobs.pop(id, None)
            for old in [name for name, other in self._jobs.items() if other.task.done()][: 1 - _KEPT]:
                del self._jobs[old]
            job = self._jobs[id] = SimilarityJob(self.clock())
            job.task = asyncio.create_task(self._run(job, id, self.exports.sources(actor, id)))
            await asyncio.wait([job.task], timeout=_PATIENCE_SECONDS)
        return job

    async def close(self) -> None:
        for job in self._jobs.values():
            job.task.cancel()
        await asyncio.gather(*(job.task for job in self._jobs.values()), return_exceptions=True)

    async def _run(self, job: SimilarityJob, id: str, sources: Writer) -> None:
        try:
            async with self._turn:
                job.status = "Fetching the sources"
                job.report = await _compare(job, sources)
        except Exception as error:
            log("similarity_failed", contest=id, reason=repr(error))
        finally:
            job.failed = job.report is None

    def _heard(self, events: Sequence[Event]) -> None:
        """Forgets a report whose submissions may have been deleted."""
        for event in events:
            if event.kind == "results" and (job := self._jobs.pop(event.contest or "", None)):
                job.task.cancel()


async def _compare(job: SimilarityJob, sources: Writer) -> SimilarityReport:
    """Feeds the sources to `judged.similarity.reporter`, and follows what it says."""
    reading, writing = os.pipe()

    def feed() -> None:
        with suppress(BrokenPipeError), pipe:  # the child's status tells why it is gone
            sources(pipe)

    pipe = open(writing, "wb")  # noqa: SIM115
    with open(reading, "rb") as stdin:
        command = sys.executable, "-P", "-m", "judged.similarity.reporter"
        child = await asyncio.create_subprocess_exec(
            *command, stdin=stdin, stdout=asyncio.subprocess.PIPE, process_group=0
        )
    try:
        assert child.stdout
        await asyncio.to_thread(feed)
        while status := (await child.stdout.readline()).strip():
            job.status = status.decode()
        reply = await child.stdout.read()
        if code := await child.wait():
            raise ChildProcessError(f"its process ended with status {code}")
        return msgspec.msgpack.decode(reply, type=SimilarityReport)
    finally:
        if child.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
            await child.wait()
