"""Accounts, their password hashes and their sessions."""

from collections.abc import Iterable
from typing import Any, Literal

from msgspec import Struct, json

from judged.schema.accounts import Account, Role, StaffRole
from judged.store.database import Connection

MOST_SESSIONS = 100  # of one account
Origin = Literal["unsaved", "imported", "set"]  # the schema says what each means
_SELECT = """SELECT id, name, role, uid, (
    SELECT json_group_array(json_array(contest, role)) FROM staff WHERE staff.account = accounts.id
) FROM accounts"""
_STAFF = json.Decoder(tuple[tuple[str, StaffRole], ...])


class StoredPassword(Struct, frozen=True):
    hash: str
    hint: bytes | None = None
    origin: Origin = "set"


def _account(row: tuple[Any, ...]) -> Account:
    id, name, role, uid, staff = row
    return Account(id, name, role, uid, _STAFF.decode(staff))


def find(db: Connection, column: Literal["id", "name", "uid"], value: int | str) -> Account | None:
    row = db.execute(f"{_SELECT} WHERE {column} = ?", (value,)).get
    return _account(row) if row else None


def every(db: Connection) -> list[Account]:
    return [_account(row) for row in db.execute(f"{_SELECT} ORDER BY name")]


def listed_as(db: Connection, name: str) -> list[Account]:
    """The accounts on a list of teams that have this user name or, failing that, this email."""
    by_name = f"{_SELECT} WHERE name = ? AND EXISTS (SELECT 1 FROM members WHERE account = id)"
    by_email = f"{_SELECT} WHERE id IN (SELECT account FROM members WHERE email = ? COLLATE NOCASE)"
    rows = db.execute(by_name, (name,)).fetchall() or (db.execute(by_email, (name,)) if "@" in name else ())
    return [_account(row) for row in rows]


def add(db: Connection, name: str, role: Role = "contestant", uid: int | None = None) -> Account:
    db.execute("INSERT INTO accounts (name, role, uid) VALUES (?, ?, ?)", (name, role, uid))
    return Account(db.last_insert_rowid(), name, role, uid)


def update(db: Connection, account: Account) -> None:
    db.execute(
        "UPDATE accounts SET name = ?, role = ?, uid = ? WHERE id = ?",
        (account.name, account.role, account.uid, account.id),
    )


def contests_of(db: Connection, account: Account) -> list[str]:
    """The ids of the contests whose standings have something of the account."""
    query = """SELECT contest FROM members WHERE account = ?1
        UNION SELECT contest FROM submissions WHERE account = ?1 AND team IS NOT NULL"""
    return [id for (id,) in db.execute(query, (account.id,))]


def teams_of(db: Connection, account: int) -> list[tuple[str, str]]:
    """The contest and the id of each team that the account is on."""
    rows = db.execute("SELECT contest, team FROM members WHERE account = ?", (account,))
    return [(contest, team) for contest, team in rows]


def delete(db: Connection, account: Account) -> int:
    """Deletes an account with its submissions, and returns how many those were."""
    count: int = db.execute("SELECT count(*) FROM submissions WHERE account = ?", (account.id,)).get
    db.execute("DELETE FROM accounts WHERE id = ?", (account.id,))
    return count


def password(db: Connection, name: str) -> StoredPassword | None:
    row = db.execute(
        "SELECT hash, hint, origin FROM passwords JOIN accounts ON id = account WHERE name = ?", (name,)
    ).get
    return StoredPassword(*row) if row else None


def set_password(db: Connection, account: Account, hashed: StoredPassword, kept: bytes = b"") -> None:
    """Replaces the password, and ends every session but the one with the digest `kept`."""
    row = account.id, hashed.hash, hashed.hint, hashed.origin
    db.execute("REPLACE INTO passwords VALUES (?, ?, ?, ?)", row)
    db.execute("DELETE FROM sessions WHERE account = ? AND digest != ?", (account.id, kept))


def mark_saved(db: Connection, names: Iterable[str]) -> None:
    """Notes that somebody has the generated passwords of these accounts."""
    db.executemany(
        """UPDATE passwords SET origin = 'imported'
        WHERE origin = 'unsaved' AND account = (SELECT id FROM accounts WHERE name = ?)""",
        [(name,) for name in names],
    )


def add_session(db: Connection, digest: bytes, account: Account, expires_ms: int) -> None:
    db.execute("INSERT INTO sessions VALUES (?, ?, ?)", (digest, account.id, expires_ms))
    db.execute(
        """DELETE FROM sessions WHERE rowid IN (
            SELECT rowid FROM sessions WHERE account = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?)""",
        (account.id, MOST_SESSIONS),
    )


def of_session(db: Connection, digest: bytes, now_ms: int) -> Account | None:
    row = db.execute(
        f"{_SELECT} JOIN sessions ON id = account WHERE digest = ? AND expires_ms > ?",
        (digest, now_ms),
    ).get
    return _account(row) if row else None


def end_session(db: Connection, digest: bytes) -> None:
    db.execute("DELETE FROM sessions WHERE digest = ?", (digest,))
