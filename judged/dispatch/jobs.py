"""From a queued submission to a job, and a machine that may judge it."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from judged.dispatch.machines import JobHistory, Machine, Machines, Needs, Running
from judged.judging.results import JudgingOptions
from judged.sandbox import SandboxName
from judged.schema.submissions import Lane
from judged.store import fleet, queue, submissions, versions
from judged.store.database import Connection
from judged.store.line import Line, Waiting
from judged.store.submissions import Submission
from judged.worker.messages import ON_THE_HOST, InImages, Job

_OUTPUT_ONLY = "output"  # in place of a language


class DispatchSettings(Struct, frozen=True, kw_only=True):
    snapshots: Path  # the folder of test files
    lease_seconds: float = 10
    backend: SandboxName = "native"
    judging_seconds: float | None = None  # of runs, for one submission; its remaining tests are then TLE


class Terms(Struct, frozen=True, kw_only=True):
    """What a submission's contest or problem lays down for judging it."""

    time_multipliers: dict[str, float] = {}
    toolchain: str | None = None  # the pinned fingerprint; only a worker that has it gets the job
    backend: str | None = None  # the pinned sandbox, likewise
    images: InImages = ON_THE_HOST
    all_shown: bool = False  # its sender sees the program's output on every test


class Hooks(Protocol):
    """What the dispatcher asks and tells the layer above it."""

    def terms(self, db: Connection, submission: Submission) -> Terms: ...

    def images_of(self, slug: str) -> InImages:
        """The images that a problem's own solutions are timed in."""

    def contest_on(self) -> bool: ...

    def judged(self, db: Connection, submission_id: int) -> None:
        """Is called inside the write that gives a submission a new current result."""


class Matching:
    """Pairs jobs with machines, for one round of claims. It remembers what each contest asks."""

    def __init__(
        self,
        db: Connection,
        machines: Machines,
        hooks: Hooks,
        settings: DispatchSettings,
        histories: dict[int, JobHistory],
    ) -> None:
        self._db, self._machines, self._hooks, self._settings = db, machines, hooks, settings
        self._histories = histories
        self._needs: dict[tuple[str | None, str], Needs] = {}
        self._lacks: dict[Needs, str | None] = {}
        self._read: dict[int, tuple[Submission, Terms]] = {}
        self.hopeless: dict[int, str] = {}  # the jobs it met that no connected machine can take, and why

    def claim(self, line: Line, lanes: Iterable[Lane]) -> tuple[Running, Job, int] | None:
        """Leases the next job that an idle machine can take. The last value is when it was queued."""
        for lane in filter(line.depth, lanes):
            for anywhere in False, True:
                chosen: list[Machine] = []
                if lease := queue.claim(self._db, line, [lane], partial(self._place, chosen, anywhere)):
                    return self._job(lease, chosen[0])
        return None

    def fits(self, waiting: Waiting, running: Running) -> bool:
        """Whether the waiting job could have the worker of the running one."""
        needs, machine = self._needs_of(waiting), running.machine
        return bool(needs and self._machines.serves(machine) and self._machines.suits(machine, needs))

    def _place(self, chosen: list[Machine], anywhere: bool, job: Waiting) -> bool:
        """Adds a machine for the job to `chosen`.

        A job prefers the machine that has its build, and any other to the one on which it failed. After an
        IE it waits for another, since a broken machine fails fast and so is always the idle one.
        """
        needs, history = self._needs_of(job), self._histories.get(job.id)
        assert needs
        idle = (machine for machine in self._machines.idle() if self._machines.suits(machine, needs))
        if history and history.failed_on and (not anywhere or self._waits_for_another(history, needs)):
            idle = (machine for machine in idle if machine.name != history.failed_on)
        elif history and history.machines and not anywhere:
            idle = (machine for machine in idle if machine.name == history.machines[-1])
        if machine := next(idle, None):
            chosen.append(machine)
            return True
        if needs not in self._lacks:
            self._lacks[needs] = self._machines.lack(needs)
        if reason := self._lacks[needs]:
            self.hopeless[job.id] = reason
        return False

    def _waits_for_another(self, history: JobHistory, needs: Needs) -> bool:
        machines = self._machines
        return history.shuns and any(
            one.name != history.failed_on
            and one.hello.pids
            and machines.serves(one)
            and machines.suits(one, needs)
            for one in machines.connected.values()
        )

    def _needs_of(self, job: Waiting) -> Needs | None:
        """None for a job that this connection cannot see yet."""
        key = job.contest, job.language
        if key not in self._needs and (read := self._submission(job.id)):
            terms = read[1]
            anywhere = job.language == _OUTPUT_ONLY or job.language in terms.images.profiles
            speed = self._reference_speed(job.contest)
            self._needs[key] = Needs(
                None if anywhere else job.language, terms.toolchain, speed, terms.backend
            )
        return self._needs.get(key)

    def _reference_speed(self, contest: str | None) -> float | None:
        """A contest keeps the speed that was usual at its first job in a fleet."""
        if contest is None or not any(machine.hello.speed for machine in self._machines.connected.values()):
            return None
        speed = fleet.reference_speed(self._db, contest)
        if speed is None and (speed := self._machines.usual_speed()) and not self._db.readonly("main"):
            fleet.pin_speed(self._db, contest, speed)
        return speed

    def _submission(self, id: int) -> tuple[Submission, Terms] | None:
        if id not in self._read and (submission := submissions.get(self._db, id)):
            self._read[id] = submission, self._hooks.terms(self._db, submission)
        return self._read.get(id)

    def _job(self, lease: queue.Lease, machine: Machine) -> tuple[Running, Job, int]:
        db, read = self._db, self._submission(lease.id)
        assert read
        submission, terms = read
        history = self._histories.get(lease.id)
        if history is None or history.rejudge != submission.rejudge:
            history = self._histories[lease.id] = JobHistory(submission.rejudge)
            if earlier := submission.rejudge and fleet.reusable(db, lease.id, submission.rejudge):
                history.known, history.machines = earlier.kept, list(earlier.workers)
        work = submissions.work(db, lease.id)
        options = JudgingOptions(
            samples_only=submission.mode == "run",
            input=work.input,
            jury=work.jury,
            owner=submission.owner,
            time_multipliers=terms.time_multipliers,
            budget_seconds=self._settings.judging_seconds,
            all_shown=terms.all_shown,
            keep_outputs=submission.mode == "submit",
        )
        job = Job(
            lease.id,
            lease.token,
            problem=versions.body(db, lease.version),
            source=work.source,
            options=options,
            toolchain=terms.toolchain,
            images=terms.images,
            known=history.known,
        )
        return (
            Running(
                lease,
                machine,
                submission.owner,
                submission.contest,
                submission.language,
                history,
                rejudgeable=submission.mode == "submit",
            ),
            job,
            submission.queued_ms,
        )
