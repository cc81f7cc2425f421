"""Password hashes and sessions."""

from msgspec import Struct

from judged.store.accounts import Account
from judged.store.database import Connection

MOST_SESSIONS = 100  # of one account


class Hashed(Struct, frozen=True):
    hash: str
    hint: bytes | None = None


def password(db: Connection, name: str) -> Hashed | None:
    row = db.execute(
        "SELECT hash, hint FROM passwords JOIN accounts ON id = account WHERE name = ?", (name,)
    ).get
    return Hashed(*row) if row else None


def set_password(db: Connection, account: Account, hashed: Hashed) -> None:
    """Whoever came in by the old one is logged out."""
    db.execute("INSERT OR REPLACE INTO passwords VALUES (?, ?, ?)", (account.id, hashed.hash, hashed.hint))
    db.execute("DELETE FROM sessions WHERE account = ?", (account.id,))


def add_session(db: Connection, digest: bytes, account: Account, expires_ms: int) -> None:
    db.execute("INSERT INTO sessions VALUES (?, ?, ?)", (digest, account.id, expires_ms))
    db.execute(
        """DELETE FROM sessions WHERE rowid IN (
            SELECT rowid FROM sessions WHERE account = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?)""",
        (account.id, MOST_SESSIONS),
    )


def account_of(db: Connection, digest: bytes, now_ms: int) -> Account | None:
    row = db.execute(
        """SELECT id, name, role, uid FROM sessions JOIN accounts ON id = account
        WHERE digest = ? AND expires_ms > ?""",
        (digest, now_ms),
    ).get
    return Account(*row) if row else None


def end_session(db: Connection, digest: bytes) -> None:
    db.execute("DELETE FROM sessions WHERE digest = ?", (digest,))
