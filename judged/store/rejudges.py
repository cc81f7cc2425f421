"""Rejudges: new judgements that stay out of sight until they are applied."""

from typing import NamedTuple

import msgspec

from judged.schema.rejudges import OpenRejudge, Rejudge, RejudgeState, Selection, VerdictChange
from judged.store.database import Connection
from judged.store.submissions import SETTLED

PORTION = 1000

_OPEN = "SELECT id FROM rejudges WHERE state = 'open'"
_PENDING = f"""SELECT submission FROM rejudge_items
    WHERE rejudge = ?1 AND submission BETWEEN ?2 AND ?3 AND new_run IS NULL AND ?1 IN ({_OPEN})"""
# Before a rejudge is applied, `old_run` is unset and the old result is the submission's own.
_COMPARED = """
    FROM rejudge_items AS item JOIN submissions AS s ON s.id = item.submission
    LEFT JOIN judgements AS old ON old.submission = s.id AND old.run = coalesce(item.old_run, s.judged_run)
    LEFT JOIN judgements AS new ON new.submission = s.id AND new.run = item.new_run
"""
_FAILED = "new.verdict = 'IE' AND s.hand_run IS NULL AND NOT s.ignored"
_DIFFERS = """s.hand_run IS NULL AND new.run IS NOT NULL AND NOT (s.ignored AND new.verdict = 'IE')
    AND (old.verdict, old.exact_score, old.group_scores)
    IS NOT (new.verdict, new.exact_score, new.group_scores)"""


class Portion(NamedTuple):
    rejudge: int
    first: int
    last: int


_CONDITIONS = {
    "problems": "problem IN {}",
    "contests": "contest IN {}",
    "users": "account IN (SELECT id FROM accounts WHERE name IN {})",
    "languages": "language IN {}",
    "verdicts": "(verdict IN {} OR verdict IS NULL)",  # one in flight may yet get that verdict
    "ids": "id IN {}",
}


def survey(db: Connection, selection: Selection) -> tuple[int, int | None]:
    """How many submissions match, and an open rejudge that has some of them."""
    count, other = db.execute(
        f"""SELECT count(*), max((
            SELECT item.rejudge FROM rejudge_items AS item
            WHERE submission = submissions.id AND +item.rejudge IN ({_OPEN})
        )) {_matching(selection)}""",
        {"chosen": msgspec.json.encode(selection).decode()},
    ).get
    return count, other


def start(db: Connection, selection: Selection, actor: str, now_ms: int) -> int:
    """Notes the selection, to be judged on each problem's current version. `enqueue` comes next."""
    chosen = msgspec.json.encode(selection).decode()
    db.execute("INSERT INTO rejudges VALUES (NULL, 'open', ?, ?, ?)", (actor, chosen, now_ms))
    id = db.last_insert_rowid()
    db.execute(
        f"""INSERT INTO rejudge_items (rejudge, submission, version)
        SELECT :id, id, coalesce((SELECT version FROM problems WHERE slug = problem), version)
        {_matching(selection)}""",
        {"id": id, "chosen": chosen},
    )
    return id


def portions(db: Connection, id: int) -> list[Portion]:
    """Its submissions, in parts that are small enough to queue between other writes."""
    query = "SELECT submission FROM rejudge_items WHERE rejudge = ? ORDER BY 1"
    ids = [submission for (submission,) in db.execute(query, (id,))]
    return [Portion(id, ids[at], ids[at : at + PORTION][-1]) for at in range(0, len(ids), PORTION)]


def enqueue(db: Connection, portion: Portion, now_ms: int) -> None:
    """Queues a portion. It is safe to repeat. Those in flight follow when they finish."""
    db.execute(
        f"""UPDATE submissions SET state = 'queued', rejudge = ?1, attempts = 0, queued_ms = ?4
        WHERE id IN ({_PENDING}) AND state IN ('done', 'dead') AND rejudge IS NULL""",
        (*portion, now_ms),
    )


def dequeue(db: Connection, portion: Portion) -> None:
    """Takes a portion off the queue, which leaves `cancel` less to do in one go."""
    db.execute(
        f"""UPDATE submissions SET state = {SETTLED}, rejudge = NULL
        WHERE id IN ({_PENDING}) AND rejudge = ?1""",
        portion,
    )


def resume(db: Connection, now_ms: int) -> None:
    """Queues what the open rejudges had not yet queued when the daemon stopped."""
    for (id,) in list(db.execute(_OPEN)):
        for portion in portions(db, id):
            enqueue(db, portion, now_ms)


def overlapping(db: Connection, id: int, state: RejudgeState, after: int = 0) -> int | None:
    """The latest other rejudge in `state` that shares a submission with this one."""
    other: int | None = db.execute(
        """SELECT max(other.rejudge) FROM rejudge_items AS item
        JOIN rejudge_items AS other ON other.submission = item.submission AND other.rejudge != item.rejudge
        JOIN rejudges ON rejudges.id = other.rejudge
        WHERE item.rejudge = ? AND state = ? AND other.rejudge > ?""",
        (id, state, after),
    ).get
    return other


def get(db: Connection, id: int) -> Rejudge | None:
    row = db.execute("SELECT state, actor, created_ms, selection FROM rejudges WHERE id = ?", (id,)).get
    if row is None:
        return None
    counts = db.execute(
        f"""SELECT count(*), count(*) - count(new.run), count(*) FILTER (WHERE {_FAILED}),
        count(*) FILTER (WHERE {_DIFFERS}), count(s.hand_run) {_COMPARED} WHERE item.rejudge = ?""",
        (id,),
    ).get
    return Rejudge(id, row[0], row[1], row[2], msgspec.json.decode(row[3], type=Selection), *counts)


def state_of(db: Connection, id: int) -> RejudgeState | None:
    state: RejudgeState | None = db.execute("SELECT state FROM rejudges WHERE id = ?", (id,)).get
    return state


def unsettled(db: Connection, id: int) -> tuple[int, int, int]:
    """Its total, and how many of those are pending or IE. This is quicker than `get`."""
    total, judged, errors = db.execute(
        f"""SELECT count(*), count(run), count(*) FILTER (WHERE verdict = 'IE' AND EXISTS (
            SELECT 1 FROM submissions AS s WHERE s.id = item.submission AND {_FAILED}
        )) FROM rejudge_items AS item
        LEFT JOIN judgements AS new ON new.submission = item.submission AND run = new_run
        WHERE rejudge = ?""",
        (id,),
    ).get
    return total, total - judged, errors


def outdated_problem(db: Connection, id: int) -> str | None:
    """A problem whose version in the rejudge is no longer the one that is served."""
    slug: str | None = db.execute(
        """SELECT slug FROM versions JOIN problems ON slug = problem AND problems.version != versions.id
        WHERE versions.id IN (SELECT version FROM rejudge_items WHERE rejudge = ?) LIMIT 1""",
        (id,),
    ).get
    return slug


def latest(db: Connection, limit: int) -> list[Rejudge]:
    query = "SELECT id FROM rejudges ORDER BY id DESC LIMIT ?"
    return [found for (id,) in list(db.execute(query, (limit,))) if (found := get(db, id))]


def open_ones(db: Connection) -> list[OpenRejudge]:
    rows = db.execute(
        f"""SELECT rejudge, count(*), count(*) - count(new_run) FROM rejudge_items
        WHERE rejudge IN ({_OPEN}) GROUP BY rejudge"""
    )
    return [OpenRejudge(*row) for row in rows]


def changes(db: Connection, id: int) -> list[VerdictChange]:
    rows = db.execute(
        f"""SELECT s.id, (SELECT name FROM accounts WHERE id = s.account), s.problem, s.contest,
        old.verdict, new.verdict, old.exact_score, new.exact_score, new.group_scores
        {_COMPARED} WHERE item.rejudge = ? AND {_DIFFERS} ORDER BY item.submission""",
        (id,),
    )
    return [VerdictChange(*row) for row in rows]


def apply(db: Connection, id: int) -> list[int]:
    """Makes the new judgements current. Returns the submissions it switched, as the next two do."""
    db.execute(
        """UPDATE rejudge_items SET old_run = (SELECT judged_run FROM submissions WHERE id = submission)
        WHERE rejudge = ?""",
        (id,),
    )
    return _switch(db, id, "new_run", "applied")


def roll_back(db: Connection, id: int) -> list[int]:
    return _switch(db, id, "old_run", "rolled back")


def cancel(db: Connection, id: int) -> list[int]:
    _close(db, id, "cancelled")
    return []


def _matching(selection: Selection) -> str:
    """The SQL that finds the selected submissions. It takes the selection's JSON as `:chosen`."""
    return "FROM submissions WHERE mode = 'submit'" + "".join(
        " AND " + condition.format(f"(SELECT value FROM json_each(:chosen, '$.{field}'))")
        for field, condition in _CONDITIONS.items()
        if getattr(selection, field)
    )


def _switch(db: Connection, id: int, run: str, state: RejudgeState) -> list[int]:
    """Makes each item's `run` current. An IE that the jury has dealt with leaves the old result in place."""
    rows = db.execute(
        f"""UPDATE submissions SET judged_run = item.{run} FROM rejudge_items AS item
        WHERE item.rejudge = ? AND item.submission = submissions.id AND (
            (hand_run IS NULL AND NOT ignored) OR 'IE' != (
                SELECT verdict FROM judgements WHERE submission = item.submission AND run = item.new_run
            )
        ) RETURNING id""",
        (id,),
    )
    switched = [submission for (submission,) in rows]
    _close(db, id, state)
    return switched


def _close(db: Connection, id: int, state: RejudgeState) -> None:
    """Takes its jobs off the queue, which fences off their workers. One left at IE is a dead letter."""
    db.execute(
        f"""UPDATE submissions SET state = {SETTLED}, rejudge = NULL
        WHERE id IN (SELECT submission FROM rejudge_items WHERE rejudge = :id) AND judged_run IS NOT NULL
            AND (rejudge IS NOT NULL OR state != {SETTLED});
        UPDATE rejudges SET state = :state WHERE id = :id""",
        {"id": id, "state": state},
    )
