"""Making and deleting contests. A new one is a draft until its problems are uploaded and tried out.

The draft comes first, so that no problem is ever served without a contest to keep it secret.
"""

from functools import partial
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from judged.contest.model import Contest, ContestProblem
from judged.contest.problems import check_problems
from judged.contest.records import check_identifier
from judged.contest.settings import configure
from judged.daemon.contests import access, managing, problems
from judged.daemon.core import Daemon
from judged.daemon.refusal import conflict, not_found
from judged.languages import language_named
from judged.store import contests, versions
from judged.store.accounts import Account
from judged.store.database import Connection

_PORTION = 500  # submissions


class Draft(Struct, frozen=True, forbid_unknown_fields=True):
    id: str
    settings: dict[str, Any]  # as in contest.yaml
    problems: tuple[ContestProblem, ...]


class Deleted(Struct, frozen=True):
    id: str
    submissions: int
    open_for_practice: list[str]  # its problems that were released, or lie in the problems folder


async def draft(daemon: Daemon, actor: Account, wanted: Draft) -> Contest:
    """Replaces an earlier draft of the same id, whose teams it keeps."""
    check_identifier(wanted.id, "a contest's id")
    check_problems(wanted.problems)
    blank = Contest(id=wanted.id, name=wanted.id, duration_ms=0, problems=wanted.problems, draft=True)
    contest = managing.with_known_languages(configure(blank, wanted.settings, daemon.clock()))

    def write(db: Connection) -> Contest:
        if before := contests.get(db, contest.id):
            access.check_whole(before)
        if before and (not before.draft or before.id != contest.id):
            raise conflict(
                f"there is already a contest {before.id}; edit it, delete it, or give another --id"
            )
        contests.save(db, contest)
        if before:
            dropped = [problem for problem in before.held if not contest.lists(problem.id)]
            problems.check_namesakes(db, contest, dropped)
            problems.let_go(db, dropped)
        daemon.audit(db, actor, "create contest", managing.described(wanted.settings), contest.id)
        return contest

    return await daemon.db.write(write)


async def try_language(daemon: Daemon, language: str) -> None:
    """Builds and runs the language's self-test as a worker would. Raises InputError with the cause."""
    await daemon.toolchains.self_test(language_named(language))


async def open_draft(daemon: Daemon, actor: Account, id: str, times: dict[str, Any]) -> Contest:
    """`times` are the start and end again, since `now` means after the trial."""

    def change(db: Connection, contest: Contest) -> Contest:
        if not contest.draft:
            raise conflict(f"contest {contest.id} is open already")
        if missing := [problem.id for problem in contest.problems if not versions.current(db, problem.id)]:
            raise conflict(f"{', '.join(missing)} must be uploaded first")
        unscheduled = replace(contest, draft=False, start_ms=None if times else contest.start_ms)
        return configure(unscheduled, times, daemon.clock())

    return await managing.change(daemon, actor, id, "open contest", managing.described(times), change)


async def delete(daemon: Daemon, actor: Account, id: str) -> Deleted:
    """With its teams, submissions and messages. The accounts and the admin log stay.

    It goes a portion at a time, since one long write would hold up every other contest. Meanwhile, and after
    a crash, it is good for nothing but being deleted.
    """

    def doomed(db: Connection) -> Contest:
        if (contest := contests.get(db, id)) is None:
            raise not_found(f"contest {id}")
        problems.check_namesakes(db, contest, contest.held)
        return contest

    def hide(db: Connection) -> Contest:
        contest = doomed(db)
        contests.save(db, replace(contest, draft=True, deleting=True))
        daemon.audit(db, actor, "begin deleting", "", contest.id)
        return contest

    def finish(db: Connection) -> Deleted:
        contest = doomed(db)
        gone.extend(contests.delete_submissions(db, contest.id))
        contests.delete(db, contest.id)
        opened = problems.let_go(db, contest.problems, contest.released)
        opened += problems.let_go(db, contest.set_aside)
        daemon.audit(db, actor, "delete contest", f"with {len(gone)} submissions", contest.id)
        return Deleted(contest.id, len(gone), opened)

    gone: list[int] = []
    delete_some = partial(contests.delete_submissions, id=(await daemon.db.write(hide)).id, most=_PORTION)
    try:
        while portion := await daemon.db.write(delete_some, heavy=True):
            gone += portion
        deleted = await daemon.db.write(finish, heavy=True)
    finally:
        daemon.contests.refresh()
        daemon.changed(gone)
    await problems.tidy(daemon)
    return deleted
