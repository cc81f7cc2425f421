"""The submissions table as a queue.

    queued -> running -> done
      ^         |-> queued    a failed attempt, or the daemon stopped
      |         |-> dead      the last failed attempt; the verdict is IE
      +---------+-> held      until an admin releases it

A claim takes a lease with a fresh fencing token, and only that token can end it.
"""

from collections.abc import Iterable

from msgspec import Struct

from judged.judging.results import Judgement
from judged.schema.submissions import Lane, Mode
from judged.store import submissions
from judged.store.database import Connection
from judged.store.line import MODES, Line
from judged.store.submissions import IN_STATE, LANE, State, Submission

MAX_ATTEMPTS = 3
MAX_RUNNING = 3  # of one owner, in one lane

_LEASED = "id = ? AND token = ? AND state = 'running'"


class Lease(Struct, frozen=True):
    id: int
    token: int
    lane: Lane
    version: int  # to judge against


def claim(db: Connection, line: Line, lanes: Iterable[Lane], until: float) -> Lease | None:
    """Leases the next job of the first of `lanes` that has one."""
    for lane in lanes:
        if not line.depth(lane):
            continue
        if id := line.next(lane, _barred(db, lane)):
            token, version = db.execute(
                """UPDATE submissions SET state = 'running', token = token + 1, lease_until = ? WHERE id = ?
                RETURNING token, coalesce((
                    SELECT version FROM rejudge_items AS item
                    WHERE item.rejudge = submissions.rejudge AND item.submission = submissions.id
                ), version)""",
                (until, id),
            ).get
            return Lease(id, token, lane, version)
    return None


def extend(db: Connection, lease: Lease, until: float) -> bool:
    db.execute(f"UPDATE submissions SET lease_until = ? WHERE {_LEASED}", (until, lease.id, lease.token))
    return db.changes() > 0


def holding(db: Connection, now: float) -> set[tuple[int, int]]:
    """The id and token of each lease that has neither ended nor run out."""
    query = f"SELECT id, token FROM submissions WHERE {IN_STATE} AND lease_until >= ?"
    return set(db.execute(query, ("running", now)))


def finish(
    db: Connection, lease: Lease, judgement: Judgement, now_ms: int, most_attempts: int = MAX_ATTEMPTS
) -> State | None:
    """Ends a lease with its result; IE is a failed attempt. Returns the new state, or None if fenced off."""
    row = db.execute(
        f"SELECT attempts, rejudge FROM submissions WHERE {_LEASED}", (lease.id, lease.token)
    ).get
    if row is None:
        return None
    attempts, rejudge = row
    failed = judgement.verdict == "IE"
    state: State = "done" if not failed else "dead" if attempts + 1 >= most_attempts else "queued"
    left = (attempts + 1, judgement.message, rejudge) if failed else (attempts, None, None)
    db.execute(
        "UPDATE submissions SET state = ?, attempts = ?, note = ?, rejudge = ? WHERE id = ?",
        (state, *left, lease.id),
    )
    if state == "queued":
        return state
    run = submissions.append(db, lease.id, lease.version, judgement, now_ms)
    if rejudge:
        db.execute(
            "UPDATE rejudge_items SET new_run = ? WHERE rejudge = ? AND submission = ?",
            (run, rejudge, lease.id),
        )
    else:
        db.execute("UPDATE submissions SET judged_run = ? WHERE id = ?", (run, lease.id))
        _join_open_rejudge(db, lease.id, now_ms)
    return state


def hold(db: Connection, lease: Lease, reason: str) -> State | None:
    """Ends a lease at no cost, and keeps the job out of the queue until `requeue`."""
    db.execute(
        f"UPDATE submissions SET state = 'held', note = ? WHERE {_LEASED}", (reason, lease.id, lease.token)
    )
    return "held" if db.changes() else None


def requeue(db: Connection, state: State) -> None:
    """Queues every job that is in `state`, at no cost in attempts."""
    db.execute(f"UPDATE submissions SET state = 'queued', note = NULL WHERE {IN_STATE}", (state,))


def retry(db: Connection, dead: Submission, now_ms: int) -> None:
    """Queues a dead letter again, on its problem's current version: the cure may be a new checker."""
    current = db.execute("SELECT version FROM problems WHERE slug = ?", (dead.problem,)).get or dead.version
    if dead.rejudge:
        db.execute(
            "UPDATE rejudge_items SET new_run = NULL, version = ? WHERE rejudge = ? AND submission = ?",
            (current, dead.rejudge, dead.id),
        )
    else:
        db.execute("UPDATE submissions SET judged_run = NULL, version = ? WHERE id = ?", (current, dead.id))
    db.execute(
        "UPDATE submissions SET state = 'queued', attempts = 0, note = NULL, queued_ms = ? WHERE id = ?",
        (now_ms, dead.id),
    )


def oldest_ms(db: Connection, lane: Lane) -> int | None:
    query = f"SELECT min(queued_ms) FROM submissions WHERE {IN_STATE} AND {LANE} = ?"
    oldest: int | None = db.execute(query, ("queued", lane)).get
    return oldest


def count(db: Connection, state: State) -> int:
    return int(db.execute(f"SELECT count(*) FROM submissions WHERE {IN_STATE}", (state,)).get)


def dead_letters(db: Connection, limit: int) -> list[Submission]:
    return submissions.select(db, f"{IN_STATE} ORDER BY +id DESC LIMIT ?", "dead", limit)


def held(db: Connection) -> dict[str, int]:
    """How many jobs wait for each reason."""
    return dict(db.execute(f"SELECT note, count(*) FROM submissions WHERE {IN_STATE} GROUP BY 1", ("held",)))


def _barred(db: Connection, lane: Lane) -> set[tuple[str, Mode]]:
    """Who must wait, with which kind of job.

    Programs that run at once can signal through the CPU, and a sample run's output is shown. So it never
    runs beside its owner's real submission, which could pass it a secret test.
    """
    query = f"SELECT owner, mode, count(*) FROM submissions WHERE {IN_STATE} AND {LANE} = ? GROUP BY 1, 2"
    return {
        (owner, mode)
        for owner, running, count in db.execute(query, ("running", lane))
        for mode in MODES
        if mode != running or count >= MAX_RUNNING
    }


def _join_open_rejudge(db: Connection, id: int, now_ms: int) -> None:
    """A submission that was in flight when a rejudge chose it takes its turn there now."""
    db.execute(
        """UPDATE submissions SET state = 'queued', rejudge = item.rejudge, attempts = 0, queued_ms = ?2
        FROM rejudge_items AS item JOIN rejudges ON rejudges.id = item.rejudge
        WHERE submissions.id = ?1 AND item.submission = ?1 AND rejudges.state = 'open'""",
        (id, now_ms),
    )
