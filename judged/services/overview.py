"""The jury's overview: the queue, and how each problem of a contest is going."""

import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from judged.contest.model import Contest, ContestProblem
from judged.dispatch.dispatcher import Dispatcher
from judged.judging.verdicts import BORDERLINE
from judged.languages import languages
from judged.schema.accounts import Account
from judged.schema.fleet import MachineView
from judged.schema.submissions import Lane, SubmissionView
from judged.services import permissions
from judged.services.events import Event, Service
from judged.services.fleet import Fleet
from judged.services.submissions import Submissions
from judged.store import contests, queue, submissions, versions
from judged.store.contests import JudgedRun
from judged.store.database import Connection
from judged.store.line import LANES, Line
from judged.store.submissions import State, Submission

STEPS = 20  # of a contest's time, and of the run times up to the limit
_JOBS_SHOWN = 50  # in each state
_STATES: tuple[State, ...] = ("dead", "held", "running", "queued")
_CLOSE = 0.85  # of the time limit
_FEWEST_STUCK, _SHARE_STUCK = 3, 0.8  # of the teams that tried a problem
_LEISURE = 20  # a digest is not made again for this many times as long as it took


class QueueView(NamedTuple):
    workers: int
    busy: int
    depths: dict[Lane, int]  # in the whole judge, since all contests share the workers
    counts: dict[State, int]
    jobs: list[tuple[Submission, SubmissionView]]  # the first of each state
    machines: list[MachineView]  # none without a fleet


class ProblemDigest(NamedTuple):
    """How one problem is going."""

    problem: ContestProblem
    time_limit_ms: int
    verdicts: Counter[str]
    timeline: list[list[int]]  # how many were accepted and rejected, in each step of the contest's time
    runtimes: Counter[int]  # accepted runs by their step of the limit; TLE is the step after the last
    close: list[int]  # the submissions that are close to the limit, on either side
    crashes: list[int]  # the submissions whose output the checker failed on
    stuck: tuple[str, int, int] | None  # a test that stops nearly every team, how many, and of how many


@dataclass
class Overview(Service):
    line: Line
    dispatcher: Dispatcher
    submissions: Submissions
    fleet: Fleet
    _digests: dict[str, tuple[float, list[ProblemDigest]]] = field(default_factory=dict)  # good until when

    def __post_init__(self) -> None:
        self.events.listeners.append(self._heard)

    def queue(self, actor: Account, contest_id: str | None = None) -> QueueView:
        """The jobs of one contest, or of the whole judge."""
        db = self.db.reader
        permissions.require(actor, "see everything", contest_id)
        id = permissions.contest_for(db, actor, contest_id).id if contest_id else None
        jobs = [job for state in _STATES for job in submissions.unfinished(db, state, _JOBS_SHOWN, id)]
        return QueueView(
            workers=self.dispatcher.size,
            busy=queue.count(db, "running"),
            depths={lane: self.line.depth(lane) for lane in LANES},
            counts={state: submissions.count_unfinished(db, state, id) for state in _STATES[:2]},
            jobs=[(job, self.submissions.view(actor, job)) for job in jobs],
            machines=[one for one in self.fleet.machines() if self.fleet.network and one.state != "revoked"],
        )

    async def problems(self, actor: Account, id: str) -> list[ProblemDigest]:
        contest = permissions.contest_for(self.db.reader, actor, id, "see everything")
        until, digests = self._digests.get(contest.id, (0, []))
        if (began := time.monotonic()) >= until:
            served = {one.id: versions.current(self.db.reader, one.id) for one in contest.problems}
            lenient = {
                slug
                for slug, version in served.items()
                if version and self.submissions.catalog.problem(version.id).language_multipliers
            }
            digests = await self.db.read(partial(_digests, contest=contest, lenient=lenient))
            self._digests[contest.id] = began + (time.monotonic() - began) * _LEISURE, digests
        return digests

    def _heard(self, events: Sequence[Event]) -> None:
        for event in events:
            if event.kind in ("contest", "results"):
                self._digests.pop(event.contest or "", None)


def _digests(db: Connection, contest: Contest, lenient: set[str]) -> list[ProblemDigest]:
    """`lenient` names the problems on which a language gets its profile's extra time."""
    by_problem: dict[str, list[JudgedRun]] = defaultdict(list)
    for one in contests.judged_runs(db, contest.id):
        by_problem[one.problem].append(one)
    usual = {id: language.time_multiplier for id, language in languages().items()}
    return [
        _digest(
            db,
            contest,
            one,
            by_problem[one.id],
            (usual if one.id in lenient else {}) | contest.language_multipliers,
        )
        for one in contest.problems
    ]


def _digest(
    db: Connection,
    contest: Contest,
    problem: ContestProblem,
    runs: list[JudgedRun],
    multipliers: dict[str, float],
) -> ProblemDigest:
    timeline = [[0, 0] for _ in range(STEPS)]
    runtimes: Counter[int] = Counter()
    close = []
    stopped_by: dict[str, str | None] = {}  # the test that each team failed last, or None once it has passed
    for run in runs:
        step = (run.created_ms - (contest.start_ms or 0)) * STEPS // contest.duration_ms
        timeline[max(0, min(STEPS - 1, step))][run.verdict != "AC"] += 1
        share = run.runtime_ms / (run.time_limit_ms * multipliers.get(run.language, 1) or 1)
        if run.verdict in ("AC", "TLE") and run.time_limit_ms:
            runtimes[STEPS if run.verdict == "TLE" else min(STEPS - 1, int(share * STEPS))] += 1
            # A run that is still going at the borderline is killed, so one that took less came to its end.
            if share >= _CLOSE if run.verdict == "AC" else 1 <= share < BORDERLINE:
                close.append(run.id)
        if run.verdict not in ("CE", "IE") and stopped_by.get(run.team, "") is not None:
            stopped_by[run.team] = run.failed_case if run.verdict != "AC" or run.failed_case else None

    tests = Counter(test for test in stopped_by.values() if test).most_common(1)
    suspect = tests and tests[0][1] >= max(_FEWEST_STUCK, _SHARE_STUCK * len(stopped_by))
    served = versions.current(db, problem.id)
    return ProblemDigest(
        problem=problem,
        time_limit_ms=served.time_limit_ms if served else 0,
        verdicts=Counter(run.verdict for run in runs),
        timeline=timeline,
        runtimes=runtimes,
        close=close,
        crashes=[run.id for run in runs if run.checker_failed],
        stuck=(*tests[0], len(stopped_by)) if suspect else None,
    )
