"""The submissions table as a queue.

    queued -> running -> done
      ^         |-> queued    a failed attempt, or it gave way, or its machine or the daemon stopped
      |         |-> dead      the last failed attempt; the verdict is IE
      +-> held                while no worker has what it needs

A claim takes a lease with a fresh fencing token, and only that token can end it.
"""

from collections.abc import Callable, Iterable

from msgspec import Struct

from judged.judging.results import Judgement
from judged.schema.submissions import Lane
from judged.store import fleet, submissions
from judged.store.database import Connection
from judged.store.fleet import Provenance
from judged.store.line import Line, Waiting
from judged.store.submissions import IN_STATE, LANE, SETTLED, State, Submission

MAX_ATTEMPTS = 3

_LEASED = "id = ? AND token = ? AND state = 'running'"


class Lease(Struct, frozen=True):
    id: int
    token: int
    lane: Lane
    version: int  # to judge against


def claim(
    db: Connection, line: Line, lanes: Iterable[Lane], suits: Callable[[Waiting], bool] = lambda job: True
) -> Lease | None:
    """Leases the next job that `suits`, from the first of `lanes` that has one."""
    for lane in lanes:
        if job := next(filter(suits, line.heads(lane)), None):
            line.serve(job)
            token, version = db.execute(
                """UPDATE submissions SET state = 'running', token = token + 1 WHERE id = ?
                RETURNING token, coalesce((
                    SELECT version FROM rejudge_items AS item
                    WHERE item.rejudge = submissions.rejudge AND item.submission = submissions.id
                ), version)""",
                (job.id,),
            ).get
            return Lease(job.id, token, lane, version)
    return None


def holding(db: Connection) -> set[tuple[int, int]]:
    """The id and token of each lease that has not ended."""
    return set(db.execute(f"SELECT id, token FROM submissions WHERE {IN_STATE}", ("running",)))


def finish(
    db: Connection,
    lease: Lease,
    judgement: Judgement,
    now_ms: int,
    most_attempts: int = MAX_ATTEMPTS,
    provenance: Provenance | None = None,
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
    if provenance:
        fleet.note(db, lease.id, run, provenance)
    if rejudge:
        db.execute(
            "UPDATE rejudge_items SET new_run = ? WHERE rejudge = ? AND submission = ?",
            (run, rejudge, lease.id),
        )
    else:
        db.execute("UPDATE submissions SET judged_run = ? WHERE id = ?", (run, lease.id))
        if failed:  # an IE that the jury has overridden or ignored is no dead letter
            db.execute(f"UPDATE submissions SET state = {SETTLED} WHERE id = ?", (lease.id,))
        _join_open_rejudge(db, lease.id, now_ms)
    return state


def give_back(db: Connection, lease: Lease) -> State | None:
    """Ends a lease at no cost in attempts. Returns the new state, or None if fenced off."""
    db.execute(f"UPDATE submissions SET state = 'queued' WHERE {_LEASED}", (lease.id, lease.token))
    return "queued" if db.changes() else None


def hold(db: Connection, id: int, reason: str) -> None:
    """Keeps a queued job out of the line until `requeue`."""
    db.execute(
        "UPDATE submissions SET state = 'held', note = ? WHERE id = ? AND state = 'queued'", (reason, id)
    )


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


def _join_open_rejudge(db: Connection, id: int, now_ms: int) -> None:
    """A submission that was in flight when a rejudge chose it takes its turn there now."""
    db.execute(
        """UPDATE submissions SET state = 'queued', rejudge = item.rejudge, attempts = 0, queued_ms = ?2
        FROM rejudge_items AS item JOIN rejudges ON rejudges.id = item.rejudge
        WHERE submissions.id = ?1 AND item.submission = ?1 AND rejudges.state = 'open'""",
        (id, now_ms),
    )
