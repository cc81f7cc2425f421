"""Rejudges: new judgements that stay out of sight until they are applied."""

from collections.abc import Sequence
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
    "workers": """EXISTS (SELECT 1 FROM provenance AS made, {} AS named
        WHERE submission = submissions.id AND run = judged_run
            AND instr(workers, ',' || named.value || ','))""",
}


def survey(db: Connection, selection: Selection) -> tuple[list[int], int | None]:
    """The submissions that match, in order, and an open rejudge that has some of them."""
    conditions = "".join(
        " AND " + condition.format(f"(SELECT value FROM json_each(?1, '$.{field}'))")
        for field, condition in _CONDITIONS.items()
        if getattr(selection, field)
    )
    ids, other = db.execute(
        f"""SELECT json_group_array(id), max((
            SELECT item.rejudge FROM rejudge_items AS item
            WHERE submission = submissions.id AND +item.rejudge IN ({_OPEN})
        )) FROM submissions WHERE mode = 'submit'{conditions}""",
        (msgspec.json.encode(selection).decode(),),
    ).get
    return sorted(msgspec.json.decode(ids)), other


def draft(db: Connection, selection: Selection, actor: str, now_ms: int) -> int:
    """Makes an empty rejudge. It stands as cancelled until `start`, so a crash leaves none half open."""
    db.execute(
        "INSERT INTO rejudges (state, actor, selection, created_ms) VALUES ('cancelled', ?, ?, ?)",
        (actor, msgspec.json.encode(selection).decode(), now_ms),
    )
    return db.last_insert_rowid()


def include(db: Connection, id: int, selection: Selection, ids: Sequence[int]) -> Portion:
    """Adds a portion of what `survey` found to a draft, to be judged on each problem's current version."""
    db.execute(
        """INSERT INTO rejudge_items (rejudge, submission, version)
        SELECT ?, id, coalesce((SELECT version FROM problems WHERE slug = problem), version)
        FROM submissions WHERE id IN (SELECT value FROM json_each(?))""",
        (id, msgspec.json.encode(ids).decode()),
    )
    portion = Portion(id, ids[0], ids[-1])
    if not (selection.fresh or selection.workers):  # where no problem has changed, the results are in doubt
        db.execute(
            """UPDATE rejudges SET fresh = 0 WHERE id = ?1 AND EXISTS (
                SELECT 1 FROM rejudge_items AS item JOIN submissions AS s ON s.id = item.submission
                JOIN judgements AS old ON old.submission = s.id AND old.run = s.judged_run
                WHERE item.rejudge = ?1 AND item.submission BETWEEN ?2 AND ?3 AND old.version != item.version
            )""",
            portion,
        )
    return portion


def start(db: Connection, id: int) -> None:
    """Opens a draft that has all its submissions. `enqueue` comes next."""
    db.execute("UPDATE rejudges SET state = 'open' WHERE id = ?", (id,))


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
    counts += db.execute(
        """SELECT coalesce(sum(ran), 0), coalesce(sum(reused), 0) FROM rejudge_items AS item
        JOIN provenance AS made ON made.submission = item.submission AND run = new_run WHERE rejudge = ?""",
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


def versions_used(db: Connection, id: int) -> list[int]:
    """The versions of problems on which its new results were judged."""
    rows = db.execute(
        """SELECT DISTINCT new.version FROM rejudge_items AS item
        JOIN judgements AS new ON new.submission = item.submission AND run = new_run
        WHERE rejudge = ? AND verdict != 'IE'""",
        (id,),
    )
    return [version for (version,) in rows]


def newest_first(db: Connection) -> list[tuple[int, Selection]]:
    rows = db.execute("SELECT id, selection FROM rejudges ORDER BY id DESC")
    return [(id, msgspec.json.decode(selection, type=Selection)) for id, selection in rows]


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


def selection_of(db: Connection, id: int) -> Selection | None:
    stored = db.execute("SELECT selection FROM rejudges WHERE id = ?", (id,)).get
    return msgspec.json.decode(stored, type=Selection) if stored else None


def touched(db: Connection, id: int) -> dict[str, set[str]]:
    """The problems on which teams have submissions in the rejudge, by contest."""
    found: dict[str, set[str]] = {}
    for contest, problem in db.execute(
        """SELECT DISTINCT contest, problem FROM rejudge_items AS item JOIN submissions ON id = submission
        WHERE item.rejudge = ? AND team IS NOT NULL""",
        (id,),
    ):
        found.setdefault(contest, set()).add(problem)
    return found


def settle(db: Connection, id: int, state: RejudgeState) -> None:
    """Decides a rejudge for good. `switch_some` then carries that out, also after a restart."""
    db.execute("UPDATE rejudges SET state = ?, switching = 0 WHERE id = ?", (state, id))


def switching(db: Connection) -> int | None:
    """The rejudge that is settled but not fully carried out. Meanwhile results are part old, part new."""
    id: int | None = db.execute("SELECT min(id) FROM rejudges WHERE switching IS NOT NULL").get
    return id


def switch_some(db: Connection, id: int) -> bool:
    """Carries a settled rejudge out for its next portion of submissions. Returns True when all are done.

    An IE never replaces a result. Its jobs leave the queue, which fences off their workers.
    """
    state, first = db.execute("SELECT state, switching FROM rejudges WHERE id = ?", (id,)).get
    query = """SELECT submission FROM rejudge_items WHERE rejudge = ? AND submission >= ?
        ORDER BY 1 LIMIT 1 OFFSET ?"""
    following = db.execute(query, (id, first, PORTION)).get
    portion = "item.rejudge = :id AND item.submission >= :first AND item.submission < :following"
    values = {"id": id, "first": first, "following": following or 1 << 62}
    if state == "applied":
        current = "SELECT judged_run FROM submissions WHERE id = submission"
        db.execute(f"UPDATE rejudge_items AS item SET old_run = ({current}) WHERE {portion}", values)
    if state != "cancelled":
        db.execute(
            f"""UPDATE submissions SET judged_run = item.{"new_run" if state == "applied" else "old_run"}
            FROM rejudge_items AS item
            JOIN judgements AS new ON new.submission = item.submission AND new.run = item.new_run
            WHERE {portion} AND item.submission = submissions.id AND new.verdict != 'IE'""",
            values,
        )
    db.execute(
        f"""UPDATE submissions SET state = {SETTLED}, rejudge = NULL
        WHERE id IN (SELECT submission FROM rejudge_items AS item WHERE {portion}) AND judged_run IS NOT NULL
            AND (rejudge IS NOT NULL OR state != {SETTLED})""",
        values,
    )
    db.execute("UPDATE rejudges SET switching = ? WHERE id = ?", (following, id))
    return following is None
