"""Who may do what in a contest, and when. The server's clock decides."""

from typing import TYPE_CHECKING

from msgspec.structs import replace

from judged.contest.model import Contest, ContestProblem, Team
from judged.contest.records import identifier
from judged.contest.times import spoken_moment
from judged.daemon.refusal import Refusal, conflict, forbidden, not_found
from judged.store import contests, teams
from judged.store.accounts import ANONYMOUS, Account
from judged.store.database import Connection

if TYPE_CHECKING:
    from judged.daemon.core import Daemon


def find(db: Connection, viewer: Account, id: str) -> Contest:
    contest = contests.get(db, id)
    if contest is None or not _knows_of(viewer, contest):
        raise not_found(f"contest {id}")
    check_whole(contest)
    return _as_known(viewer, contest)


def check_whole(contest: Contest) -> None:
    """Half of its submissions would give wrong grades, in an export or in a new contest of the same id."""
    if contest.deleting:
        raise conflict(f"{contest.id} is partly deleted; `judge contest delete {contest.id}` finishes that")


def every(db: Connection, viewer: Account) -> list[Contest]:
    return [_as_known(viewer, contest) for contest in contests.every(db) if _knows_of(viewer, contest)]


def _as_known(viewer: Account, contest: Contest) -> Contest:
    return replace(contest, set_aside=()) if contest.set_aside and not viewer.has("jury") else contest


def _knows_of(viewer: Account, contest: Contest) -> bool:
    return viewer.has("jury") or (not contest.draft and (viewer != ANONYMOUS or contest.public_scoreboard))


def problem_of(contest: Contest, name: str) -> ContestProblem:
    """Also one that is set aside, if the contest was found for the jury."""
    if (problem := contest.aside(name) or contest.problem(name)) is None:
        raise not_found(f"problem {name} in contest {contest.id}")
    return problem


def slug_in(contest: Contest, name: str) -> str:
    """For a filter, in which a name that the contest does not know simply matches nothing."""
    return problem.id if (problem := contest.aside(name) or contest.problem(name)) else name


def takes_part(db: Connection, account: Account, contest: Contest) -> bool:
    """Or may, by submitting."""
    return not contest.draft and (
        contest.open_registration or bool(teams.of_account(db, contest.id, account.id))
    )


def closed_by(db: Connection, slug: str) -> list[Contest]:
    """The contests that keep a problem from being practised. A release opens only what its contest lists."""
    holders = contests.holding(db, slug)
    listed = any(contest.lists(slug) for contest in holders)
    return [contest for contest in holders if not (contest.released and listed)]


def plays(db: Connection, account: Account, contest: Contest, now_ms: int) -> bool:
    """Whether the contest is running for this account."""
    team = teams.of_account(db, contest.id, account.id)
    running = contest.phase(now_ms, team.extra_ms if team else 0) == "running"
    return running and takes_part(db, account, contest)


def never_ran(db: Connection, contest: Contest, now_ms: int) -> bool:
    """Its time was over when it was made: contest.yaml often has a date that is yet to be corrected."""
    if contest.phase(now_ms) != "ended" or contest.released or contests.has_run(db, contest.id):
        return False
    return (teams.last_deadline_ms(db, contest) or 0) <= now_ms


def has_begun(db: Connection, contest: Contest, now_ms: int) -> bool:
    """Until then even the names of its problems are secret."""
    return contest.phase(now_ms) != "upcoming" and not never_ran(db, contest, now_ms)


def shows(db: Connection, account: Account, contest: Contest, slug: str, now_ms: int) -> bool:
    return contest.lists(slug) and has_begun(db, contest, now_ms) and takes_part(db, account, contest)


def not_registered(account: Account, contest: Contest) -> Refusal:
    return Refusal(403, "not_registered", f"{account.name} is not registered for contest {contest.id}")


def check_started(contest: Contest, now_ms: int) -> None:
    if contest.phase(now_ms) == "upcoming":
        when = f"; it starts at {spoken_moment(contest.start_ms)}" if contest.start_ms else ""
        raise Refusal(403, "not_started", f"contest {contest.id} has not started{when}")


async def playing_team(daemon: "Daemon", account: Account, contest: Contest, now_ms: int) -> Team:
    """The team for which an account may act now. Under open registration its first act makes one."""
    check_started(contest, now_ms)
    team = teams.of_account(daemon.db.reader, contest.id, account.id)
    if team is None and not contest.open_registration:
        raise not_registered(account, contest)
    if team and team.disqualified:
        raise forbidden(f"your team is disqualified from contest {contest.id}")
    if contest.phase(now_ms, team.extra_ms if team else 0) == "ended":
        practice = "; its problems are open for practice, without --contest" * contest.released
        raise Refusal(403, "ended", f"contest {contest.id} has ended{practice}")
    if team is None:
        team = await daemon.db.write(lambda db: _register(db, account, contest))
        daemon.contests.projection(contest).update(team.id, None)
    return team


def _register(db: Connection, account: Account, contest: Contest) -> Team:
    find(db, account, contest.id)  # it may have been deleted meanwhile
    if team := teams.of_account(db, contest.id, account.id):
        return team
    id = identifier(account.name)
    while teams.get(db, contest.id, id):  # never join a team that merely has the same name
        id = identifier(f"{id} {account.id}")
    team = Team(id, account.name)
    teams.save(db, contest.id, [team])
    teams.enrol(db, contest.id, account.id, id, "")
    return team
