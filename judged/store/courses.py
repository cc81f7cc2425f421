"""Courses. A course's class list and staff are kept as those of a contest that is never played.

Its id is `course:ID`, which no real contest can have, and which `store.contests` never returns. So a class
list is imported, and staff are appointed, exactly as a contest's are.
"""

import msgspec

from judged.contest.model import CLASS_LIST, Contest
from judged.store import contests
from judged.store.database import Connection


def get(db: Connection, id: str) -> Contest | None:
    body = db.execute("SELECT body FROM contests WHERE id = ?", (CLASS_LIST + id,)).get
    return msgspec.json.decode(body, type=Contest) if body else None


def every(db: Connection) -> list[Contest]:
    rows = db.execute("SELECT body FROM contests WHERE id LIKE ? ORDER BY rowid", (f"{CLASS_LIST}%",))
    return [msgspec.json.decode(body, type=Contest) for (body,) in rows]


def assignments(db: Connection, id: str) -> list[Contest]:
    """A course's contests, drafts too, in the order of their deadlines."""
    found = (contest for contest in contests.every(db) if contest.course == id)
    return sorted(found, key=lambda contest: (contest.start_ms is None, contest.deadline_ms() or 0))


def teams_by_account(db: Connection, contest: str) -> dict[int, str]:
    return dict(db.execute("SELECT account, team FROM members WHERE contest = ?", (contest,)))


def teams_by_username(db: Connection, contest: str) -> dict[str, str]:
    query = "SELECT accounts.name, team FROM members JOIN accounts ON id = account WHERE contest = ?"
    return dict(db.execute(query, (contest,)))


def login_and_name(db: Connection, course: Contest, account: int) -> tuple[str, str]:
    query = """SELECT accounts.name, members.name FROM members JOIN accounts ON id = account
        WHERE contest = ? AND account = ?"""
    login, name = db.execute(query, (course.id, account)).get
    return login, name


def leavers(db: Connection, contest: str) -> dict[int, str]:
    """The team that is kept for each account that has left the contest."""
    return dict(db.execute("SELECT account, team FROM leavers WHERE contest = ?", (contest,)))


def copy_members(db: Connection, course: Contest, contest: str, teams: dict[int, str]) -> None:
    """Gives the contest these accounts of the class list, as that describes them, each in the team given."""
    db.executemany(
        """INSERT INTO members (account, contest, team, name, student_number, email, section)
        SELECT account, ?1, ?4, name, student_number, email, section FROM members
        WHERE contest = ?2 AND account = ?3
        ON CONFLICT DO UPDATE SET (team, name, student_number, email, section)
            = (?4, excluded.name, excluded.student_number, excluded.email, excluded.section)""",
        ((contest, course.id, account, team) for account, team in teams.items()),
    )


def remove_member(db: Connection, contest: str, account: int, kept: str | None) -> None:
    """Takes an account out of a contest. `kept` is the team to which it may come back."""
    db.execute("DELETE FROM members WHERE contest = ? AND account = ?", (contest, account))
    db.execute("DELETE FROM leavers WHERE contest = ? AND account = ?", (contest, account))
    if kept:
        db.execute("INSERT INTO leavers VALUES (?, ?, ?)", (account, contest, kept))


def copy_staff(db: Connection, course: Contest, contest: str) -> None:
    db.execute(
        "REPLACE INTO staff SELECT account, ?, role FROM staff WHERE contest = ?", (contest, course.id)
    )


def remove_staff(db: Connection, course: Contest, contest: str) -> None:
    theirs = "SELECT account FROM staff WHERE contest = ?"
    db.execute(f"DELETE FROM staff WHERE contest = ? AND account IN ({theirs})", (contest, course.id))
