"""A contest's problems: uploading, adding and withdrawing them.

A contest holds a problem before it is uploaded, so that none is ever served without one to keep it secret.
"""

from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from judged.contest import problems as lineup
from judged.contest.model import Contest, ContestProblem
from judged.contest.records import identifier
from judged.contest.settings import check_rules
from judged.daemon.contests import access, managing
from judged.daemon.core import Daemon
from judged.daemon.problems import publishing
from judged.daemon.refusal import conflict
from judged.packages.model import Problem
from judged.store import contests, messages, versions
from judged.store.accounts import Account
from judged.store.database import Connection
from judged.store.versions import Version


class Outcome(Struct, frozen=True):
    """What became of a problem."""

    id: str
    label: str
    submissions: int  # of teams, which have begun or ceased to count
    open_for_practice: bool = False  # now that no contest holds it


class Revised(Struct, frozen=True):
    added: Outcome | None = None
    withdrawn: Outcome | None = None


async def upload(
    daemon: Daemon, actor: Account, id: str, name: str, archive: Path, time_limit_ms: int | None
) -> Version:
    """Publishes a package as one of the contest's problems."""
    db = daemon.db.reader
    contest = access.find(db, actor, id)
    slug = access.problem_of(contest, name).id
    new = contest.draft or not (contest.lists(slug) or contests.attempts(db, contest.id, slug))

    def place(db: Connection, problem: Problem) -> Problem:
        """A new one gets another slug, if another contest has a different problem under this one."""
        contest = access.find(db, actor, id)
        if (held := next((one for one in contest.held if one.id == slug), None)) is None:
            raise conflict(f"{slug} was withdrawn during its upload")  # nothing would keep it secret
        served = versions.current(db, slug)
        taken = any(other.id != contest.id for other in contests.holding(db, slug))
        if not (new and taken and served and served.digest != versions.digest(problem)):
            return problem
        renamed = replace(held, id=identifier(f"{contest.id}.{slug}"), package=slug)
        contests.save(db, lineup.with_problem(contest, held, renamed))
        return replace(problem, slug=renamed.id)

    limit_ms = time_limit_ms or (None if new else daemon.policy.kept_time_limit_ms(slug))
    return await publishing.publish_upload(daemon, actor, slug, archive, limit_ms, place)


async def add(daemon: Daemon, actor: Account, id: str, wanted: lineup.ProblemAddition) -> Revised:
    """Until it is `ready`, this only sets the problem aside, and checks that it could be listed."""
    revised = Revised()

    def how(db: Connection, contest: Contest) -> Contest:
        nonlocal revised
        before, problem = lineup.staged(contest, wanted.id)
        after = lineup.listed(before, problem, wanted)
        check_rules(after)
        attempts = contests.attempts(db, contest.id, problem.id)
        if contest.released and not attempts:
            raise conflict(f"{contest.id} is over and released, so it takes no new problem")
        if not wanted.ready:
            return before
        if not (contest.aside(wanted.id) and versions.current(db, problem.id)):
            raise conflict(f"{problem.id} must be uploaded first")
        label = access.problem_of(after, problem.id).label
        added, gone = Outcome(problem.id, label, attempts), None
        if old := next((one for one in contest.problems if one in after.set_aside), None):
            after, gone = _retire(db, after, old)
        revised = Revised(added, gone)
        return _announced(daemon, db, after, revised)

    action = "add problem" if wanted.ready else "try problem"
    replacing = f" in place of {wanted.replaces}" if wanted.replaces else ""
    await managing.change(daemon, actor, id, action, wanted.id + replacing, how)
    await tidy(daemon)
    return revised


async def withdraw(daemon: Daemon, actor: Account, id: str, name: str) -> Revised:
    slug, revised = access.problem_of(access.find(daemon.db.reader, actor, id), name).id, Revised()

    def how(db: Connection, contest: Contest) -> Contest:
        nonlocal revised
        problem = access.problem_of(contest, slug)
        if contest.problems == (problem,):
            raise conflict(f"{problem.id} is the only problem of {contest.id}; add another first")
        listed = problem in contest.problems
        if not listed and contests.attempts(db, contest.id, slug):  # its name may be another's label now
            raise conflict(f"the problem named {slug} is withdrawn already; give another by its name")
        after, gone = _retire(db, lineup.withdrawn(contest, problem) if listed else contest, problem)
        revised = Revised(withdrawn=gone)
        return _announced(daemon, db, after, revised) if listed else after

    await managing.change(daemon, actor, id, "withdraw problem", slug, how)
    await tidy(daemon)
    return revised


def _retire(db: Connection, contest: Contest, problem: ContestProblem) -> tuple[Contest, Outcome]:
    """A problem stays set aside only for the sake of the teams' submissions to it."""
    if attempts := contests.attempts(db, contest.id, problem.id):
        return contest, Outcome(problem.id, problem.label, attempts)
    contest = replace(contest, set_aside=tuple(one for one in contest.set_aside if one != problem))
    check_namesakes(db, contest, [problem])
    contests.save(db, contest)
    return contest, Outcome(problem.id, problem.label, 0, bool(let_go(db, [problem])))


def _announced(daemon: Daemon, db: Connection, contest: Contest, revised: Revised) -> Contest:
    """Before the start, even the labels are secret."""
    if contest.draft or not access.has_begun(db, contest, daemon.clock()):
        return contest
    news = []
    if gone := revised.withdrawn:
        news.append(f"Problem {gone.label} is withdrawn, and submissions to it no longer count.")
    if added := revised.added:
        back = f"{added.id} is back as problem {added.label}, and earlier submissions to it count again."
        news.append(back if added.submissions else f"There is a new problem {added.label}.")
    messages.announce(db, contest.id, " ".join(news), daemon.clock())
    return replace(contest, version=contest.version + 1)


def let_go(db: Connection, problems: Iterable[ContestProblem], released: bool = False) -> list[str]:
    """Secret problems that no contest holds any more cease to be served. Returns those that open instead."""
    opened = []
    for slug in (problem.id for problem in problems if not contests.holding(db, problem.id)):
        folder = versions.folder_of(db, slug)
        if released or folder:
            opened.append(slug)
        if not released:
            versions.withdraw(db, slug)
            if folder:  # it is read again, since it may hold another problem than the contest did
                versions.forget_folders(db, [folder])
    return opened


def check_namesakes(db: Connection, contest: Contest, leaving: Iterable[ContestProblem]) -> None:
    """A later contest's problem that had to take another slug may be in the problems folder by this one."""
    others = [other for other in contests.every(db) if other.id != contest.id]
    freed = {problem.id for problem in leaving if versions.folder_of(db, problem.id)}
    freed -= {problem.id for other in others for problem in other.held}
    for other in others:
        if not other.released and (names := freed & {problem.package for problem in other.held}):
            raise conflict(
                f"that would open {min(names)} in the problems folder, and {other.id} has a secret problem of"
                " that name; move it out of the folder first"
            )


async def tidy(daemon: Daemon) -> None:
    """Call this after committing `let_go`."""
    if daemon.watcher:
        daemon.watcher.recheck()
    await daemon.catalog.prune()
