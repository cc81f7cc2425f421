"""Rejudges: new judgements that stay out of sight until they are applied."""

from typing import Literal

import msgspec
from msgspec import Struct

from judged.judging.results import Verdict
from judged.store.database import Connection

State = Literal["open", "applied", "cancelled", "rolled back"]

_SETTLED = "CASE WHEN verdict = 'IE' AND hand_run IS NULL THEN 'dead' ELSE 'done' END"
# Before a rejudge is applied, `old_run` is unset and the old result is the submission's own.
_COMPARED = """
    FROM rejudge_items AS item JOIN submissions AS s ON s.id = item.submission
    LEFT JOIN judgements AS old ON old.submission = s.id AND old.run = coalesce(item.old_run, s.judged_run)
    LEFT JOIN judgements AS new ON new.submission = s.id AND new.run = item.new_run
"""
_DIFFERS = """s.hand_run IS NULL AND new.run IS NOT NULL
    AND (old.verdict, old.exact_score, old.group_scores)
    IS NOT (new.verdict, new.exact_score, new.group_scores)"""


class Selection(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """A submission must match one value of every field that has any."""

    problems: tuple[str, ...] = ()
    contests: tuple[str, ...] = ()
    users: tuple[str, ...] = ()
    languages: tuple[str, ...] = ()
    verdicts: tuple[Verdict, ...] = ()
    ids: tuple[int, ...] = ()


class Rejudge(Struct, frozen=True):
    id: int
    state: State
    actor: str
    created_ms: int
    selection: Selection
    total: int
    pending: int
    errors: int  # results that are IE
    changed: int
    kept: int  # verdicts set by hand


class Change(Struct, frozen=True):
    submission_id: int
    user: str
    problem_id: str
    contest_id: str | None
    old_verdict: Verdict | None
    new_verdict: Verdict
    old_score: str | None
    new_score: str | None
    new_group_scores: str | None  # JSON, as in the submissions table


_CONDITIONS = {
    "problems": "problem IN {}",
    "contests": "contest IN {}",
    "users": "account IN (SELECT id FROM accounts WHERE name IN {})",
    "languages": "language IN {}",
    "verdicts": "(verdict IN {} OR verdict IS NULL)",  # one in flight may yet get that verdict
    "ids": "id IN {}",
}


def start(db: Connection, selection: Selection, actor: str, now_ms: int) -> int:
    """Queues the selection on each problem's current version. Those in flight follow when they finish."""
    chosen = msgspec.json.encode(selection).decode()
    db.execute("INSERT INTO rejudges VALUES (NULL, 'open', ?, ?, ?)", (actor, chosen, now_ms))
    values = {"id": db.last_insert_rowid(), "chosen": chosen, "now": now_ms}
    where = "".join(
        " AND " + condition.format(f"(SELECT value FROM json_each(:chosen, '$.{field}'))")
        for field, condition in _CONDITIONS.items()
        if getattr(selection, field)
    )
    db.execute(
        f"""INSERT INTO rejudge_items (rejudge, submission, version)
        SELECT :id, id, coalesce((SELECT version FROM problems WHERE slug = problem), version)
        FROM submissions WHERE mode = 'submit' {where};

        UPDATE submissions SET state = 'queued', rejudge = :id, attempts = 0, queued_ms = :now
        WHERE id IN (SELECT submission FROM rejudge_items WHERE rejudge = :id)
            AND state IN ('done', 'dead') AND rejudge IS NULL""",
        values,
    )
    return int(db.execute("SELECT max(id) FROM rejudges").get)


def overlapping(db: Connection, id: int, state: State, after: int = 0) -> int | None:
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
        f"""SELECT count(*), count(*) - count(new.run), count(*) FILTER (WHERE new.verdict = 'IE'),
        count(*) FILTER (WHERE {_DIFFERS}), count(s.hand_run) {_COMPARED} WHERE item.rejudge = ?""",
        (id,),
    ).get
    return Rejudge(id, row[0], row[1], row[2], msgspec.json.decode(row[3], type=Selection), *counts)


def latest(db: Connection, limit: int, state: State | None = None) -> list[Rejudge]:
    query = "SELECT id FROM rejudges WHERE state = coalesce(?, state) ORDER BY id DESC LIMIT ?"
    return [found for (id,) in list(db.execute(query, (state, limit))) if (found := get(db, id))]


def changes(db: Connection, id: int) -> list[Change]:
    rows = db.execute(
        f"""SELECT s.id, (SELECT name FROM accounts WHERE id = s.account), s.problem, s.contest,
        old.verdict, new.verdict, old.exact_score, new.exact_score, new.group_scores
        {_COMPARED} WHERE item.rejudge = ? AND {_DIFFERS} ORDER BY item.submission""",
        (id,),
    )
    return [Change(*row) for row in rows]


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


def _switch(db: Connection, id: int, run: str, state: State) -> list[int]:
    rows = db.execute(
        f"""UPDATE submissions SET judged_run = item.{run} FROM rejudge_items AS item
        WHERE item.rejudge = ? AND item.submission = submissions.id RETURNING id""",
        (id,),
    )
    switched = [submission for (submission,) in rows]
    _close(db, id, state)
    return switched


def _close(db: Connection, id: int, state: State) -> None:
    """Takes its jobs off the queue, which fences off their workers. One left at IE is a dead letter."""
    db.execute(
        f"""UPDATE submissions SET state = {_SETTLED}, rejudge = NULL
        WHERE id IN (SELECT submission FROM rejudge_items WHERE rejudge = :id) AND judged_run IS NOT NULL;
        UPDATE rejudges SET state = :state WHERE id = :id""",
        {"id": id, "state": state},
    )
