"""The teams of a contest, and the accounts that play for them."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from msgspec.structs import astuple

from judged.contest.model import Contest, Member, Organization, Team
from judged.contest.records import made_from_login
from judged.schema.accounts import Account
from judged.store.database import Connection

_COLUMNS = (
    "id",
    "name",
    "organization",
    "hidden",
    "unofficial",
    "disqualified",
    "extra_ms",
    "login",
    "number",
)
_DETAILS = Team.__struct_fields__[len(_COLUMNS) :]  # these share one column, since most teams have none
_SELECT = f"SELECT {', '.join(_COLUMNS)}, details FROM teams"

_MEMBERS = """SELECT accounts.name, members.name, team, student_number, email, section
    FROM members JOIN accounts ON id = account WHERE contest = ?1"""


def _select(db: Connection, rest: str, *values: Any) -> Iterator[Team]:
    return map(_team, db.execute(f"{_SELECT} {rest}", values))


def _one(db: Connection, rest: str, *values: Any) -> Team | None:
    row = db.execute(f"{_SELECT} {rest}", values).get
    return _team(row) if row else None


def _team(row: tuple[Any, ...]) -> Team:
    id, name, organization, hidden, unofficial, disqualified, extra_ms, login, number, details = row
    if details:
        fields = dict(zip(_COLUMNS, row, strict=False)) | msgspec.json.decode(details)
        return msgspec.convert(fields, Team, strict=False)
    return Team(
        id, name, organization, hidden == 1, unofficial == 1, disqualified == 1, extra_ms, login, number
    )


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
    """When the team with the most extra time must stop, late work included."""
    extra = db.execute("SELECT max(extra_ms) FROM teams WHERE contest = ?", (contest.id,)).get or 0
    end = contest.deadline_ms()
    return None if end is None else end + extra + contest.late_ms


def with_own_deadline(db: Connection, contest: Contest) -> list[Team]:
    """The teams whose deadline may not be the contest's."""
    return list(_select(db, "WHERE contest = ?" + " AND extra_ms > 0" * (not contest.allowed_ms), contest.id))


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
    def values(team: Team) -> tuple[Any, ...]:
        details = {key: value for key in _DETAILS if (value := getattr(team, key))}
        return (
            contest,
            *astuple(team)[: len(_COLUMNS)],
            msgspec.json.encode(details).decode() if details else None,
        )

    columns = ", ".join((*_COLUMNS, "details"))
    marks = ", ".join(f"?{number}" for number in range(2, len(_COLUMNS) + 3))
    db.executemany(
        f"""INSERT INTO teams (contest, {columns}) VALUES (?1, {marks})
        ON CONFLICT DO UPDATE SET ({columns.removeprefix("id, ")}) = ({marks.removeprefix("?2, ")})""",
        map(values, teams),
    )


def has_submitted(db: Connection, contest: str, id: str) -> bool:
    return bool(
        db.execute("SELECT 1 FROM submissions WHERE contest = ? AND team = ? LIMIT 1", (contest, id)).get
    )


def delete(db: Connection, contest: str, id: str) -> None:
    """Its members and its messages go with it."""
    db.execute("DELETE FROM teams WHERE contest = ? AND id = ?", (contest, id))


def drop_if_unused(db: Connection, contest: str, id: str) -> None:
    manned = db.execute("SELECT 1 FROM members WHERE contest = ? AND team = ? LIMIT 1", (contest, id)).get
    marked = (team := get(db, contest, id)) and team.final_mark
    if not (manned or marked or has_submitted(db, contest, id)):
        delete(db, contest, id)


def organizations(db: Connection, contest: str) -> list[Organization]:
    query = "SELECT id, name, formal_name, country, icpc_id FROM organizations WHERE contest = ?"
    return [Organization(*row) for row in db.execute(query, (contest,))]


def save_organizations(db: Connection, contest: str, listed: Iterable[Organization]) -> None:
    rows = ((contest, *astuple(one)) for one in listed)
    db.executemany("INSERT OR REPLACE INTO organizations VALUES (?, ?, ?, ?, ?, ?)", rows)


def members(db: Connection, contest: str) -> list[Member]:
    return [Member(*row) for row in db.execute(f"{_MEMBERS} ORDER BY accounts.name", (contest,))]


def members_known_as(db: Connection, contest: str, name: str) -> list[Member]:
    """The member with this login or, failing that, those with this email or student number."""
    query = (
        f"{_MEMBERS} AND (accounts.name = ?2 OR ?2 != '' AND ?2 COLLATE NOCASE IN (email, student_number))"
    )
    found = [Member(*row) for row in db.execute(query, (contest, name))]
    return [member for member in found if member.username.casefold() == name.casefold()] or found


def enrol(db: Connection, contest: str, account: Account, team: Team, member: Member) -> None:
    """Puts the account on a saved team, and notes if that team's id or name gives the login away."""
    if not team.login and (team.name == account.name or made_from_login(team.id, account.name)):
        query = "UPDATE teams SET login = ?, number = ? WHERE contest = ? AND id = ? AND login = ''"
        db.execute(query, (account.name, account.id, contest, team.id))
    db.execute(
        """INSERT INTO members (account, contest, name, team, student_number, email, section)
        VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
        ON CONFLICT DO UPDATE SET (name, team, student_number, email, section) = (?3, ?4, ?5, ?6, ?7)""",
        (account.id, contest, *astuple(member)[1:]),
    )
