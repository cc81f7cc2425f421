"""Judging again: rejudges, and retries of dead letters."""

import asyncio
from functools import partial
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from judged.daemon.accounts import users
from judged.daemon.contests import access
from judged.daemon.contests import rejudges as standings
from judged.daemon.core import Daemon
from judged.daemon.refusal import conflict, not_found
from judged.daemon.submissions import filters
from judged.errors import InputError
from judged.store import queue, rejudges, submissions, versions
from judged.store.accounts import Account
from judged.store.database import Connection, StorageError
from judged.store.rejudges import Change, Portion, Rejudge, Selection
from judged.store.submissions import Submission

Action = Literal["apply", "cancel", "rollback"]


class Comparison(Struct, frozen=True):
    rejudge: Rejudge
    changes: list[Change]
    moves: list[standings.Move]  # of ranks in contests, while it is open


async def start(daemon: Daemon, actor: Account, selection: Selection) -> Rejudge:
    if selection == Selection():
        raise InputError("say what to rejudge: a problem, a contest, a user, a language, a verdict or ids")
    daemon.limits.check_disk()

    def write(db: Connection) -> tuple[int, list[Portion]]:
        chosen = _spelled_out(db, actor, selection)
        count, other = rejudges.survey(db, chosen)
        if not count:
            raise InputError("no submission matches, so there is nothing to rejudge")
        if other:
            raise conflict(
                f"rejudge {other} is open on some of the same submissions; apply or cancel it first"
            )
        id = rejudges.start(db, chosen, actor.name, daemon.clock())
        first, *rest = rejudges.portions(db, id)
        rejudges.enqueue(db, first, daemon.clock())
        for contest in chosen.contests or (None,):
            daemon.audit(
                db, actor, "start rejudge", f"{id} of {msgspec.json.encode(chosen).decode()}", contest
            )
        return id, rest

    id, rest = await daemon.db.write(write, heavy=True)
    daemon.spawn(_enqueue(daemon, rest))
    return await progress(daemon, id)


def _spelled_out(db: Connection, actor: Account, selection: Selection) -> Selection:
    """With names as they are stored. One that is wrong is refused, or its submissions would be left out."""
    for name in selection.users:
        users.named(db, name)
    for id in selection.ids:
        if _submission(db, id).mode == "run":
            raise InputError(f"submission {id} is a trial run, and those are never rejudged")
    named = [access.find(db, actor, id) for id in selection.contests]
    problems = []
    for name in selection.problems:  # in a contest, a label will do
        slugs = [problem.id for contest in named if (problem := contest.problem(name))]
        if not slugs and not versions.history(db, name):
            raise not_found(f"problem {name}")
        problems += slugs or [name]
    return replace(
        selection,
        problems=tuple(problems),
        contests=tuple(contest.id for contest in named),
        languages=tuple(map(filters.language, selection.languages)),
        verdicts=tuple(map(filters.verdict, selection.verdicts)),
    )


async def _enqueue(daemon: Daemon, portions: list[Portion]) -> None:
    while portions:
        try:
            await daemon.db.write(lambda db: rejudges.enqueue(db, portions[0], daemon.clock()))
        except StorageError:
            await asyncio.sleep(1)
        else:
            del portions[0]


async def progress(daemon: Daemon, id: int) -> Rejudge:
    return await daemon.db.read(lambda db: _get(db, id))


async def compare(daemon: Daemon, id: int) -> Comparison:
    def read(db: Connection) -> Comparison:
        rejudge, changes = _get(db, id), rejudges.changes(db, id)
        return Comparison(rejudge, changes, standings.moves(db, changes) if rejudge.state == "open" else [])

    return await daemon.db.read(read)


async def settle(daemon: Daemon, actor: Account, id: int, action: Action) -> Rejudge:
    """All that anyone can see happens in one transaction."""
    if action == "cancel":
        for portion in await daemon.db.read(partial(rejudges.portions, id=id)):
            await daemon.db.write(partial(rejudges.dequeue, portion=portion))

    def write(db: Connection) -> list[int]:
        _check(db, id, action)
        switch = {"apply": rejudges.apply, "cancel": rejudges.cancel, "rollback": rejudges.roll_back}[action]
        switched = switch(db, id)
        touched = standings.switched(db, switched, action == "rollback", daemon.clock())
        for contest in touched or (None,):
            daemon.audit(db, actor, f"{action} rejudge", str(id), contest)
        return switched

    daemon.changed(await daemon.db.write(write, heavy=True))
    return await progress(daemon, id)


async def retry(daemon: Daemon, actor: Account, id: int | None) -> list[int]:
    """Queues one dead letter again, or with None all of them."""

    def write(db: Connection) -> list[int]:
        if id is None:
            dead = queue.dead_letters(db, limit=-1)
        elif (submission := _submission(db, id)).state != "dead":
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
    return ids


def _submission(db: Connection, id: int) -> Submission:
    submission = submissions.get(db, id)
    if submission is None:
        raise not_found(f"submission {id}")
    return submission


def _get(db: Connection, id: int) -> Rejudge:
    rejudge = rejudges.get(db, id)
    if rejudge is None:
        raise not_found(f"rejudge {id}")
    return rejudge


def _check(db: Connection, id: int, action: Action) -> None:
    state, needed = rejudges.state_of(db, id), "applied" if action == "rollback" else "open"
    if state is None:
        raise not_found(f"rejudge {id}")
    if state != needed:
        raise conflict(f"rejudge {id} is {state}, not {needed}")
    if action == "apply":
        total, pending, errors = rejudges.unsettled(db, id)
        if pending:
            raise conflict(f"rejudge {id} has {pending} of {total} results still pending")
        if errors:
            raise conflict(
                f"rejudge {id} has {errors} results that are IE; see `judge status`, then retry them"
            )
    if action == "rollback":
        if other := rejudges.overlapping(db, id, "open"):
            raise conflict(f"rejudge {other} is open on some of the same submissions; cancel it first")
        if other := rejudges.overlapping(db, id, "applied", after=id):
            raise conflict(f"rejudge {other} was applied on top of it; roll that back first")
