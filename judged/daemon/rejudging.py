"""Judging again: rejudges, and retries of dead letters."""

from typing import Literal

import msgspec
from msgspec import Struct

from judged.daemon import users
from judged.daemon.contests import rejudges as standings
from judged.daemon.core import Daemon
from judged.daemon.refusal import conflict, not_found
from judged.errors import InputError
from judged.store import queue, rejudges, submissions
from judged.store.accounts import Account
from judged.store.database import Connection
from judged.store.rejudges import Change, Rejudge, Selection

Action = Literal["apply", "cancel", "rollback"]


class Comparison(Struct, frozen=True):
    rejudge: Rejudge
    changes: list[Change]
    moves: list[standings.Move]  # of ranks in contests, while it is open


async def start(daemon: Daemon, actor: Account, selection: Selection) -> Rejudge:
    if selection == Selection():
        raise InputError("say what to rejudge: a problem, a contest, a user, a language, a verdict or ids")
    daemon.limits.check_disk()

    def write(db: Connection) -> Rejudge:
        for name in selection.users:
            users.named(db, name)
        rejudge = _get(db, rejudges.start(db, selection, actor.name, daemon.clock()))
        if not rejudge.total:
            raise InputError("no submission matches, so there is nothing to rejudge")
        if other := rejudges.overlapping(db, rejudge.id, "open"):
            raise conflict(
                f"rejudge {other} is open on some of the same submissions; apply or cancel it first"
            )
        daemon.audit(db, actor, "start rejudge", f"{rejudge.id} of {msgspec.json.encode(selection).decode()}")
        return rejudge

    rejudge = await daemon.db.write(write, heavy=True)
    daemon.dispatcher.wake()
    return rejudge


async def progress(daemon: Daemon, id: int) -> Rejudge:
    return await daemon.db.read(lambda db: _get(db, id))


async def compare(daemon: Daemon, id: int) -> Comparison:
    def read(db: Connection) -> Comparison:
        rejudge, changes = _get(db, id), rejudges.changes(db, id)
        return Comparison(rejudge, changes, standings.moves(db, changes) if rejudge.state == "open" else [])

    return await daemon.db.read(read)


async def settle(daemon: Daemon, actor: Account, id: int, action: Action) -> Rejudge:
    """All of it happens in one transaction."""

    def write(db: Connection) -> tuple[Rejudge, list[int]]:
        _check(db, _get(db, id), action)
        switch = {"apply": rejudges.apply, "cancel": rejudges.cancel, "rollback": rejudges.roll_back}[action]
        switched = switch(db, id)
        contests = standings.switched(db, switched, action == "rollback", daemon.clock())
        for contest in contests or (None,):
            daemon.audit(db, actor, f"{action} rejudge", str(id), contest)
        return _get(db, id), switched

    rejudge, switched = await daemon.db.write(write, heavy=True)
    daemon.changed(switched)
    return rejudge


async def retry(daemon: Daemon, actor: Account, id: int | None) -> list[int]:
    """Queues one dead letter again, or with None all of them."""

    def write(db: Connection) -> list[int]:
        if id is None:
            dead = queue.dead_letters(db, limit=-1)
        elif (submission := submissions.get(db, id)) is None:
            raise not_found(f"submission {id}")
        elif submission.state != "dead":
            raise conflict(
                f"submission {id} is not a dead letter; `judge rejudge start --id {id}` judges it again"
            )
        else:
            dead = [submission]
        for submission in dead:
            queue.retry(db, submission, daemon.clock())
            daemon.audit(db, actor, "retry", f"submission {submission.id}", submission.contest)
        return [submission.id for submission in dead]

    ids = await daemon.db.write(write, heavy=True)
    daemon.changed(ids)
    daemon.dispatcher.wake()
    return ids


def _get(db: Connection, id: int) -> Rejudge:
    rejudge = rejudges.get(db, id)
    if rejudge is None:
        raise not_found(f"rejudge {id}")
    return rejudge


def _check(db: Connection, rejudge: Rejudge, action: Action) -> None:
    id, needed = rejudge.id, "applied" if action == "rollback" else "open"
    if rejudge.state != needed:
        raise conflict(f"rejudge {id} is {rejudge.state}, not {needed}")
    if action == "apply" and rejudge.pending:
        raise conflict(f"rejudge {id} has {rejudge.pending} of {rejudge.total} results still pending")
    if action == "apply" and rejudge.errors:
        raise conflict(
            f"rejudge {id} has {rejudge.errors} results that are IE; see `judge status`, then retry them"
        )
    if action == "rollback":
        if other := rejudges.overlapping(db, id, "open"):
            raise conflict(f"rejudge {other} is open on some of the same submissions; cancel it first")
        if other := rejudges.overlapping(db, id, "applied", after=id):
            raise conflict(f"rejudge {other} was applied on top of it; roll that back first")
