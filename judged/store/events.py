"""The numbered stream of events, and the log of what admins and the jury did."""

from typing import Literal

from msgspec import Struct

from judged.schema.contests import LogEntry
from judged.store.database import Connection

EventKind = Literal[
    "submission",  # one has arrived
    "result",  # a submission's current result has changed, or it has begun or ceased to be ignored
    "results",  # those of many submissions have, or they are deleted
    "contest",  # its settings, problems or teams have changed, or it is deleted
    "moment",  # the clock has reached a contest's start, freeze or end
    "team",  # one has registered itself
    "clarification",
    "problem",  # one is published or deleted
    "folder",  # a package in the problems folder may no longer be what is served
    "rejudge",  # one is started or settled
    "balloon",  # one is taken or put back
    "account",  # one is changed or deleted, or its logins have ended
]


class Event(Struct, frozen=True, gc=False):
    """Says what has changed, and where. What it has changed to is in the other tables."""

    number: int
    created_ms: int
    kind: EventKind
    contest: str | None
    team: str | None
    problem: str | None
    account: int | None
    subject: int | None  # the id of the submission, clarification or rejudge


_SELECT = f"SELECT {', '.join(Event.__struct_fields__)} FROM events"


def add(
    db: Connection,
    now_ms: int,
    kind: EventKind,
    contest: str | None = None,
    team: str | None = None,
    problem: str | None = None,
    account: int | None = None,
    subject: int | None = None,
) -> None:
    row = now_ms, kind, contest, team, problem, account, subject
    db.execute("INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", row)


def add_for_submission(db: Connection, now_ms: int, kind: EventKind, id: int) -> None:
    db.execute(
        """INSERT INTO events
        SELECT NULL, ?, ?, contest, team, problem, account, id FROM submissions WHERE id = ?""",
        (now_ms, kind, id),
    )


def after(db: Connection, number: int) -> list[Event]:
    return [Event(*row) for row in db.execute(f"{_SELECT} WHERE number > ? ORDER BY number", (number,))]


def last_number(db: Connection) -> int:
    return int(db.execute("SELECT coalesce(max(number), 0) FROM events").get)


def prune(db: Connection, before_ms: int, most: int) -> int:
    """Removes old events, other than those of a contest that still exists. Returns how many."""
    db.execute(
        """DELETE FROM events WHERE number IN (
            SELECT number FROM events WHERE created_ms < ?
            AND (contest IS NULL OR contest NOT IN (SELECT id FROM contests)) LIMIT ?)""",
        (before_ms, most),
    )
    return db.changes()


def log(db: Connection, entry: LogEntry) -> None:
    db.execute(
        "INSERT INTO admin_log (created_ms, actor, action, detail, contest) VALUES (?, ?, ?, ?, ?)",
        (entry.created_ms, entry.actor, entry.action, entry.detail, entry.contest),
    )


def logged(db: Connection, contest: str) -> list[LogEntry]:
    """The log of one contest, also of one that has been deleted."""
    query = (
        "SELECT created_ms, actor, action, detail, contest FROM admin_log WHERE contest = ? COLLATE NOCASE"
    )
    return [LogEntry(*row) for row in db.execute(query, (contest,))]
