"""The teams of a contest, and the accounts that play for them."""

from collections.abc import Iterable, Iterator
from typing import Any

from msgspec.structs import astuple

from judged.contest.model import Contest, Member, Team
from judged.store.database import Connection

_SELECT = "SELECT id, name, organization, hidden, unofficial, disqualified, extra_ms FROM teams"


def _select(db: Connection, rest: str, *values: Any) -> Iterator[Team]:
    return map(_team, db.execute(f"{_SELECT} {rest}", values))


def _one(db: Connection, rest: str, *values: Any) -> Team | None:
    row = db.execute(f"{_SELECT} {rest}", values).get
    return _team(row) if row else None


def _team(row: tuple[Any, ...]) -> Team:
    id, name, organization, hidden, unofficial, disqualified, extra_ms = row
    return Team(id, name, organization, hidden == 1, unofficial == 1, disqualified == 1, extra_ms)


def every(db: Connection, contest: str) -> Iterator[Team]:
    return _select(db, "WHERE contest = ? ORDER BY id", contest)


def get(db: Connection, contest: str, id: str) -> Team | None:
    return _one(db, "WHERE contest = ? AND id = ?", contest, id)


def of_account(db: Connection, contest: str, account: int) -> Team | None:
    member = "SELECT team FROM members WHERE contest = ?1 AND account = ?2"
    return _one(db, f"WHERE contest = ?1 AND id = ({member})", contest, account)


def with_name(db: Connection, contest: str, name: str) -> list[Team]:
    """The teams with this name or id, in any letter case."""
    where = "WHERE contest = ?1 AND (name = ?2 COLLATE NOCASE OR id = ?2 COLLATE NOCASE)"
    return list(_select(db, where, contest, name))


def last_deadline_ms(db: Connection, contest: Contest) -> int | None:
    """When the team with the most extra time must stop."""
    extra = db.execute("SELECT max(extra_ms) FROM teams WHERE contest = ?", (contest.id,)).get or 0
    return contest.deadline_ms(extra)


def own_deadlines_ms(db: Connection, contest: Contest) -> list[int]:
    """The moments at which teams with extra time must stop."""
    query = "SELECT DISTINCT extra_ms FROM teams WHERE contest = ? AND extra_ms > 0"
    return [contest.deadline_ms(extra) or 0 for (extra,) in db.execute(query, (contest.id,))]


def latest_names(db: Connection, account: int) -> tuple[str, str]:
    """The name of an account's person and of their team, in the latest contest that they are in."""
    row = db.execute(
        """SELECT members.name, teams.name FROM members
        JOIN teams ON (teams.contest, teams.id) = (members.contest, team)
        JOIN contests ON contests.id = teams.contest
        WHERE account = ? ORDER BY contests.rowid DESC LIMIT 1""",
        (account,),
    ).get
    return (row[0], row[1]) if row else ("", "")


def save(db: Connection, contest: str, teams: Iterable[Team]) -> None:
    db.executemany(
        """INSERT INTO teams VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT DO UPDATE
        SET (name, organization, hidden, unofficial, disqualified, extra_ms) = (?3, ?4, ?5, ?6, ?7, ?8)""",
        ((contest, *astuple(team)) for team in teams),
    )


def drop_if_unused(db: Connection, contest: str, id: str) -> None:
    db.execute(
        """DELETE FROM teams WHERE contest = ?1 AND id = ?2
        AND NOT EXISTS (SELECT 1 FROM members WHERE contest = ?1 AND team = ?2)
        AND NOT EXISTS (SELECT 1 FROM submissions WHERE contest = ?1 AND team = ?2)""",
        (contest, id),
    )


def members(db: Connection, contest: str) -> list[Member]:
    query = """SELECT accounts.name, members.name, team FROM members JOIN accounts ON id = account
        WHERE contest = ? ORDER BY accounts.name"""
    return [Member(*row) for row in db.execute(query, (contest,))]


def enrol(db: Connection, contest: str, account: int, team: str, name: str) -> None:
    db.execute(
        """INSERT INTO members (account, contest, team, name) VALUES (?1, ?2, ?3, ?4)
        ON CONFLICT DO UPDATE SET team = ?3, name = ?4""",
        (account, contest, team, name),
    )
