"""Making and deleting contests. A new one is a draft until its problems are uploaded and tried out.

The draft comes first, so that no problem is ever served without a contest to keep it secret.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from judged.contest.folder import check_problems
from judged.contest.model import IDENTIFIER, IDENTIFIER_RULE, Contest, ContestProblem
from judged.contest.roster import identifier
from judged.contest.settings import configure
from judged.daemon.contests import access, managing
from judged.daemon.core import Daemon
from judged.daemon.problems import publishing
from judged.daemon.processes.messages import Prepare
from judged.daemon.refusal import conflict
from judged.errors import InputError
from judged.languages import detect
from judged.packages.model import Problem
from judged.source import Source
from judged.store import contests, versions
from judged.store.accounts import Account
from judged.store.database import Connection
from judged.store.versions import Version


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
    if not IDENTIFIER.fullmatch(wanted.id):
        raise InputError(f"{wanted.id!r} cannot be a contest's id; {IDENTIFIER_RULE}")
    check_problems(wanted.problems)
    blank = Contest(id=wanted.id, name=wanted.id, duration_ms=0, problems=wanted.problems, draft=True)
    contest = managing.with_known_languages(configure(blank, wanted.settings, daemon.clock()))

    def write(db: Connection) -> Contest:
        before = contests.get(db, contest.id)
        if before and (not before.draft or before.id != contest.id):
            raise conflict(
                f"there is already a contest {before.id}; edit it, delete it, or give another --id"
            )
        contests.save(db, contest)
        _let_go(db, before.problems if before else (), released=False)
        daemon.audit(db, actor, "create contest", managing.described(wanted.settings), contest.id)
        return contest

    return await daemon.db.write(write)


async def upload(
    daemon: Daemon, actor: Account, id: str, name: str, archive: Path, time_limit_ms: int | None
) -> Version:
    """Publishes a package as one of the contest's problems."""

    def place(db: Connection, problem: Problem) -> Problem:
        contest = access.find(db, actor, id)
        listed = access.problem_of(contest, name)
        served = versions.current(db, listed.id)
        taken = any(other.id != contest.id for other in contests.holding(db, listed.id))
        if not (taken and served and served.digest != versions.digest(problem)):
            return problem
        slug = identifier(f"{contest.id}.{listed.id}")
        renamed = replace(listed, id=slug, package=listed.id)
        contests.save(
            db, replace(contest, problems=tuple(renamed if p == listed else p for p in contest.problems))
        )
        return replace(problem, slug=slug)

    contest = access.find(daemon.db.reader, actor, id)
    slug = access.problem_of(contest, name).id
    placing = place if contest.draft else None
    return await publishing.publish_upload(daemon, actor, slug, archive, time_limit_ms, placing)


async def try_language(daemon: Daemon, language: str) -> None:
    """Builds and runs the language's self-test as a worker would. Raises InputError with the cause."""
    await daemon.catalog.on_request.ask(Prepare(detect(Source({}, language)).id, test=True))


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
    """With its teams, submissions and messages. The accounts and the admin log stay."""

    def write(db: Connection) -> tuple[Deleted, list[int]]:
        contest = access.find(db, actor, id)
        gone = contests.delete(db, contest.id)
        _check_namesakes(db, contest)
        opened = _let_go(db, contest.problems, contest.released)
        daemon.audit(db, actor, "delete contest", f"with {len(gone)} submissions", contest.id)
        return Deleted(contest.id, len(gone), opened), gone

    deleted, gone = await daemon.db.write(write, heavy=True)
    daemon.contests.refresh()
    daemon.changed(gone)
    if daemon.watcher:
        daemon.watcher.recheck()
    await daemon.catalog.prune()
    return deleted


def _check_namesakes(db: Connection, deleted: Contest) -> None:
    """A later contest's problem that had to take another slug may be in the problems folder by this one."""
    freed = {
        p.id for p in deleted.problems if versions.folder_of(db, p.id) and not contests.holding(db, p.id)
    }
    for other in contests.every(db):
        if not other.released and (names := freed & {problem.package for problem in other.problems}):
            raise conflict(
                f"that would open {min(names)} in the problems folder, and {other.id} has a secret problem of"
                " that name; move it out of the folder first"
            )


def _let_go(db: Connection, listed: Iterable[ContestProblem], released: bool) -> list[str]:
    """Secret problems that no contest holds any more are withdrawn. Returns those that are open instead."""
    opened = []
    for problem in listed:
        if contests.holding(db, problem.id):
            continue
        folder = versions.folder_of(db, problem.id)
        if released or folder:
            opened.append(problem.id)
        if not released:
            versions.withdraw(db, problem.id)
            if folder:  # it is read again, since it may hold another problem than the contest did
                versions.forget_folders(db, [folder])
    return opened
