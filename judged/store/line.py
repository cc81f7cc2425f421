"""The order in which queued submissions get their turn.

Within a lane, the owner who has used the least worker time goes first. Time spent idle earns no credit: an
owner who comes with a new job starts level with those being served. This is start-time fair queueing.

It is an index of the submissions table, kept in memory because SQLite can count the rows before a given one
only by visiting them. Temporary triggers keep it in step with any statement that touches the table.
"""

import threading
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from sortedcontainers import SortedList

from judged.schema.submissions import Lane
from judged.store.database import Connection
from judged.store.submissions import IN_STATE

LANES: tuple[Lane, ...] = ("contest", "practice", "rejudge")
ADVANCE_SECONDS = 0.5  # charged with each claim, until the job's real cost is known
_MOST_DEBT_SECONDS = 1  # how far behind the others an owner with nothing in the queue can start
_SAMPLE_RUN_SECONDS = 5  # a sample run waits as if its owner had used this much more
_URGENT_SECONDS = -1e9  # an urgent job goes before all others
_MOST_HEADS = 256  # that a claim looks at, which bounds the cost of jobs that no idle worker can take

_COLUMNS = (
    "{0}state, {0}mode = 'run', {0}id, iif({0}rejudge, 'rejudge', {0}lane), {0}owner, {0}contest, {0}language"
)
_COUNTS = "{0}.state IN ('queued', 'running')"
_NEW = f"SELECT line_move({{0}}, {_COLUMNS.format('new.')})"
_TRIGGERS = f"""
    CREATE TEMP TRIGGER line_insert AFTER INSERT ON submissions BEGIN {_NEW.format(0)}; END;
    CREATE TEMP TRIGGER line_update AFTER UPDATE OF state ON submissions
        WHEN {_COUNTS.format("old")} OR {_COUNTS.format("new")}
        BEGIN {_NEW.format("new.attempts > old.attempts")}; END;
    CREATE TEMP TRIGGER line_delete AFTER DELETE ON submissions
        WHEN {_COUNTS.format("old")} BEGIN SELECT line_leave(old.id); END;
"""


class Waiting(NamedTuple):
    """A queued job. One owner's jobs go in the order of these fields."""

    rank: int  # 0: urgent, since its last attempt failed or it was hurried; 1: a submission; 2: a sample run
    id: int
    lane: Lane
    owner: str
    contest: str | None
    language: str


class _Owner:
    def __init__(self, used: float) -> None:
        self.used = used
        self.queued: SortedList[Waiting] = SortedList()
        self.running = 0

    def head(self) -> tuple[float, int, Waiting]:
        job = self.queued[0]
        return self.used + (_URGENT_SECONDS, 0, _SAMPLE_RUN_SECONDS)[job.rank], job.id, job


class _Turns:
    """One lane."""

    def __init__(self) -> None:
        self.owners: dict[str, _Owner] = {}
        self.heads: SortedList[tuple[float, int, Waiting]] = SortedList()  # each owner's first job
        self.rounds: list[int] = []  # how many owners have a first job queued, a second, and so on
        self.depth = 0
        self.level = 0.0  # the time used by those being served
        self._sweep_at = 1000

    def owner(self, name: str, arriving: bool = False) -> _Owner:
        if len(self.owners) > self._sweep_at:
            self.owners = {
                name: one
                for name, one in self.owners.items()
                if one.queued or one.running or one.used > self.level
            }
            self._sweep_at = 2 * len(self.owners) + 1000
        if name not in self.owners:
            self.owners[name] = _Owner(self.level)
        owner = self.owners[name]
        if arriving and not owner.queued and not owner.running:
            owner.used = min(max(owner.used, self.level), self.level + _MOST_DEBT_SECONDS)
        return owner

    def change(
        self, owner: _Owner, seconds: float = 0, add: Waiting | None = None, remove: Waiting | None = None
    ) -> None:
        if owner.queued:
            self.heads.remove(owner.head())
        owner.used += seconds
        if add:
            if len(owner.queued) == len(self.rounds):
                self.rounds.append(0)
            self.rounds[len(owner.queued)] += 1
            owner.queued.add(add)
        if remove:
            owner.queued.remove(remove)
            self.rounds[len(owner.queued)] -= 1
        self.depth += bool(add) - bool(remove)
        if owner.queued:
            self.heads.add(owner.head())


class Line:
    def __init__(self, db: Connection) -> None:
        self._db = db
        self._lock = threading.RLock()  # heavy writes fire the triggers from a thread
        self._lanes = {lane: _Turns() for lane in LANES}
        self._jobs: dict[int, tuple[Waiting, bool]] = {}  # with whether it is queued, and not running
        self.rebuild()
        db.create_scalar_function("line_move", self._move)
        db.create_scalar_function("line_leave", self._leave)
        db.execute(_TRIGGERS)

    def rebuild(self) -> None:
        """Reads the table again. Triggers are not told of a rollback, so this must follow one."""
        with self._lock:
            query = f"SELECT {_COLUMNS.format('')} FROM submissions WHERE {IN_STATE}"
            rows = {
                row[2]: row for state in ("queued", "running") for row in self._db.execute(query, (state,))
            }
            for id in self._jobs.keys() - rows.keys():
                self._leave(id)
            for row in rows.values():
                self._move(False, *row)

    def __contains__(self, id: int) -> bool:
        """Whether the job is queued or running."""
        return id in self._jobs

    def depth(self, lane: Lane) -> int:
        return self._lanes[lane].depth

    def position(self, id: int) -> int | None:
        """A job's place in line: 1 if it is next, and None if it is not queued.

        Behind an owner's first job it is an estimate, as if all jobs took equally long.
        """
        with self._lock:
            job, queued = self._jobs.get(id, (None, False))
            if job is None or not queued:
                return None
            turns = self._lanes[job.lane]
            owner = turns.owners[job.owner]
            own = owner.queued.bisect_left(job)
            within = sum(turns.rounds[: own + 1]) if own else turns.heads.bisect_left(owner.head()) + 1
            return sum(map(self.depth, LANES[: LANES.index(job.lane)])) + within

    def heads(self, lane: Lane) -> Iterator[Waiting]:
        """Each owner's first job, in the order of their turns. The line must not change meanwhile."""
        return (job for _, _, job in islice(self._lanes[lane].heads, _MOST_HEADS))

    def waiting(self, lane: Lane, most: int) -> list[tuple[float, Waiting]]:
        """The first of `heads`, each with the time by which it is ranked."""
        with self._lock:
            return [(used, job) for used, _, job in islice(self._lanes[lane].heads, most)]

    def serve(self, job: Waiting) -> None:
        """Uses up the turn of a job that is about to be leased."""
        with self._lock:
            turns = self._lanes[job.lane]
            owner = turns.owners[job.owner]
            if job.rank:
                turns.level = max(turns.level, owner.used)
            turns.change(owner, ADVANCE_SECONDS)

    def hurry(self, job: Waiting) -> None:
        """Moves a job that is still queued to the front of its lane."""
        with self._lock:
            if self._jobs.get(job.id) == (job, True):
                self._move(True, "queued", False, *job[1:])

    def thrifty(self, lane: Lane, name: str) -> bool:
        """Whether an owner has used no more time than one who has just come can have."""
        with self._lock:
            return self.used(lane, name) <= self._lanes[lane].level + _MOST_DEBT_SECONDS

    def charge(self, lane: Lane, name: str, seconds: float) -> None:
        """Adds to the worker time that an owner has used."""
        with self._lock:
            turns = self._lanes[lane]
            turns.change(turns.owner(name), seconds)

    def used(self, lane: Lane, name: str) -> float:
        with self._lock:
            return self._lanes[lane].owner(name).used

    def catch_up(self, lane: Lane, least_running: float) -> None:
        """Lets the level follow the time of running jobs, so that a long one earns newcomers no credit."""
        with self._lock:
            turns = self._lanes[lane]
            turns.level = max(
                turns.level, min([least_running, *(used for used, _, _ in islice(turns.heads, 1))])
            )

    def _move(self, *row: Any) -> None:
        urgent, state, sample_run, *fields = row
        job = Waiting(0 if urgent else 1 + sample_run, *fields)
        with self._lock:
            arriving = job.id not in self._jobs
            self._leave(job.id)
            if state in ("queued", "running"):
                turns = self._lanes[job.lane]
                owner = turns.owner(job.owner, arriving)
                self._jobs[job.id] = job, state == "queued"
                if state == "queued":
                    turns.change(owner, add=job)
                else:
                    owner.running += 1

    def _leave(self, *row: Any) -> None:
        with self._lock:
            if row[0] in self._jobs:
                job, queued = self._jobs.pop(row[0])
                turns = self._lanes[job.lane]
                if queued:
                    turns.change(turns.owners[job.owner], remove=job)
                else:
                    turns.owners[job.owner].running -= 1
