"""Accounts, and the log of what admins did."""

from typing import Literal

from msgspec import Struct

from judged.store.database import Connection

Role = Literal["contestant", "jury", "admin"]
ROLES: tuple[Role, ...] = ("contestant", "jury", "admin")  # each may do all that the one before may

_SELECT = "SELECT id, name, role, uid FROM accounts"


class Account(Struct, frozen=True):
    id: int
    name: str
    role: Role
    uid: int | None = None

    def has(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)


ANONYMOUS = Account(0, "", "contestant")  # a caller who has not logged in


class LogEntry(Struct, frozen=True):
    created_ms: int
    actor: str
    action: str
    detail: str
    contest: str | None = None


def find(db: Connection, column: Literal["id", "name", "uid"], value: int | str) -> Account | None:
    row = db.execute(f"{_SELECT} WHERE {column} = ?", (value,)).get
    return Account(*row) if row else None


def every(db: Connection) -> list[Account]:
    return [Account(*row) for row in db.execute(f"{_SELECT} ORDER BY name")]


def add(db: Connection, name: str, role: Role = "contestant", uid: int | None = None) -> Account:
    db.execute("INSERT INTO accounts (name, role, uid) VALUES (?, ?, ?)", (name, role, uid))
    return Account(db.last_insert_rowid(), name, role, uid)


def update(db: Connection, account: Account) -> None:
    db.execute(
        "UPDATE accounts SET name = ?, role = ?, uid = ? WHERE id = ?",
        (account.name, account.role, account.uid, account.id),
    )


def delete(db: Connection, account: Account) -> list[int]:
    """Its submissions go with it. Returns their ids."""
    ids = [id for (id,) in db.execute("SELECT id FROM submissions WHERE account = ?", (account.id,))]
    db.execute("DELETE FROM accounts WHERE id = ?", (account.id,))
    return ids


def log(db: Connection, entry: LogEntry) -> None:
    db.execute(
        "INSERT INTO admin_log (created_ms, actor, action, detail, contest) VALUES (?, ?, ?, ?, ?)",
        (entry.created_ms, entry.actor, entry.action, entry.detail, entry.contest),
    )
