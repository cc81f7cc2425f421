"""Questions, answers and announcements."""

from judged.contest.model import Clarification
from judged.store.database import Connection

_SELECT = """SELECT m.id, m.kind, m.created_ms, m.team, m.problem, m.reply_to, m.text, asked.text,
    EXISTS (SELECT 1 FROM messages WHERE reply_to = m.id)
    FROM messages AS m LEFT JOIN messages AS asked ON asked.id = m.reply_to"""


def _select(db: Connection, where: str, *values: int | str | None) -> list[Clarification]:
    rows = db.execute(f"{_SELECT} WHERE {where} ORDER BY m.id", values)
    return [
        Clarification(**dict(zip(Clarification.__struct_fields__, (*row, answered == 1), strict=True)))
        for *row, answered in rows
    ]


def every(db: Connection, contest: str, after: int = 0) -> list[Clarification]:
    return _select(db, "m.contest = ? AND m.id > ?", contest, after)


def for_team(db: Connection, contest: str, team: str | None, after: int = 0) -> list[Clarification]:
    return _select(db, "m.contest = ? AND (m.team IS NULL OR m.team = ?) AND m.id > ?", contest, team, after)


def get(db: Connection, contest: str, id: int) -> Clarification | None:
    return next(iter(_select(db, "m.contest = ? AND m.id = ?", contest, id)), None)


def repeated(db: Connection, contest: str, message: Clarification, key: str) -> Clarification | None:
    """The clarification that was stored with this key and this content before."""
    same = "m.contest = ? AND m.team IS ? AND m.key = ? AND m.text = ? AND m.kind = ? AND m.reply_to IS ?"
    found = _select(db, same, contest, message.team_id, key, message.text, message.kind, message.reply_to)
    return found[0] if found else None


def unanswered(db: Connection, contest: str) -> list[Clarification]:
    no_answer = "NOT EXISTS (SELECT 1 FROM messages WHERE reply_to = m.id)"
    return _select(db, f"m.contest = ? AND m.kind = 'question' AND {no_answer}", contest)


def add(db: Connection, contest: str, message: Clarification, key: str = "") -> Clarification:
    """Stores a clarification, and returns it with its id."""
    said = message.kind, message.time_ms, message.team_id, message.problem_id, message.reply_to, message.text
    db.execute("INSERT INTO messages VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", (contest, *said, key or None))
    return _select(db, "m.id = ?", db.last_insert_rowid())[0]


def read_up_to(db: Connection, contest: str, account: int) -> int | None:
    query = "SELECT read_up_to FROM members WHERE account = ? AND contest = ?"
    last: int | None = db.execute(query, (account, contest)).get
    return last


def mark_read(db: Connection, contest: str, account: int, up_to: int) -> None:
    query = "UPDATE members SET read_up_to = max(read_up_to, ?) WHERE account = ? AND contest = ?"
    db.execute(query, (up_to, account, contest))
