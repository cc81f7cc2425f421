"""The device on which each student sits an exam."""

from typing import NamedTuple

from judged.contest.model import Contest
from judged.store.database import Connection


class Device(NamedTuple):
    login: bytes  # the digest of a token
    address: str


def get(db: Connection, contest: Contest, account: int) -> Device | None:
    query = "SELECT login, address FROM devices WHERE contest = ? AND account = ? AND start_ms = ?"
    row = db.execute(query, (contest.id, account, contest.start_ms)).get
    return Device(*row) if row else None


def save(db: Connection, contest: Contest, account: int, device: Device) -> None:
    db.execute(
        "REPLACE INTO devices VALUES (?, ?, ?, ?, ?)", (account, contest.id, contest.start_ms, *device)
    )


def forget(db: Connection, contest: Contest, account: int) -> None:
    db.execute("DELETE FROM devices WHERE contest = ? AND account = ?", (contest.id, account))
