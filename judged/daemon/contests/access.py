"""Who may do what in a contest, and when. The server's clock decides."""

from typing import TYPE_CHECKING

from judged.contest.model import Contest, ContestProblem, Team
from judged.contest.roster import identifier
from judged.contest.times import spoken_moment
from judged.daemon.refusal import Refusal, forbidden, not_found
from judged.store import contests, teams
from judged.store.accounts import ANONYMOUS, Account
from judged.store.database import Connection

if TYPE_CHECKING:
    from judged.daemon.core import Daemon


def find(db: Connection, viewer: Account, id: str) -> Contest:
    contest = contests.get(db, id)
    if contest is None or not knows_of(viewer, contest):
        raise not_found(f"contest {id}")
    return contest


def knows_of(viewer: Account, contest: Contest) -> bool:
    return viewer.has("jury") or (not contest.draft and (viewer != ANONYMOUS or contest.public_scoreboard))


def problem_of(contest: Contest, name: str) -> ContestProblem:
    if (problem := contest.problem(name)) is None:
        raise not_found(f"problem {name} in contest {contest.id}")
    return problem


def slug_in(contest: Contest, name: str) -> str:
    """For a filter, in which a name that the contest does not know simply matches nothing."""
    return problem.id if (problem := contest.problem(name)) else name


def takes_part(db: Connection, account: Account, contest: Contest) -> bool:
    """Or may, by submitting."""
    return not contest.draft and (
        contest.open_registration or bool(teams.of_account(db, contest.id, account.id))
    )


def closed_by(db: Connection, slug: str) -> list[Contest]:
    """The contests that keep a problem from being practised."""
    return [contest for contest in contests.holding(db, slug) if not contest.released]


def plays(db: Connection, account: Account, contest: Contest, now_ms: int) -> bool:
    """Whether the contest is running for this account."""
    team = teams.of_account(db, contest.id, account.id)
    return contest.phase(now_ms, team.extra_ms if team else 0) == "running" and takes_part(
        db, account, contest
    )


def never_ran(db: Connection, contest: Contest, now_ms: int) -> bool:
    """Its time was over when it was made: contest.yaml often has a date that is yet to be corrected."""
    if contest.phase(now_ms) != "ended" or contest.released or contests.has_run(db, contest.id):
        return False
    return (teams.last_deadline_ms(db, contest) or 0) <= now_ms


def has_begun(db: Connection, contest: Contest, now_ms: int) -> bool:
    """Until then even the names of its problems are secret."""
    return contest.phase(now_ms) != "upcoming" and not never_ran(db, contest, now_ms)


def shows_problems(db: Connection, account: Account, contest: Contest, now_ms: int) -> bool:
    return has_begun(db, contest, now_ms) and takes_part(db, account, contest)


def check_started(contest: Contest, now_ms: int) -> None:
    if contest.phase(now_ms) == "upcoming":
        when = f"; it starts at {spoken_moment(contest.start_ms)}" if contest.start_ms else ""
        raise Refusal(403, "not_started", f"contest {contest.id} has not started{when}")


async def playing_team(daemon: "Daemon", account: Account, contest: Contest, now_ms: int) -> Team:
    """The team for which an account may act now. Under open registration its first act makes one."""
    check_started(contest, now_ms)
    team = teams.of_account(daemon.db.reader, contest.id, account.id)
    if team is None and not contest.open_registration:
        raise Refusal(403, "not_registered", f"{account.name} is not registered for contest {contest.id}")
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
