"""Who may do and see what. Every such question is answered here, about an account and a contest.

Staff may do what `_LEAST_RANK` says. What a contestant may do depends on their team and on the clock.
What somebody may not see is a 404, the same as what does not exist.
"""

from collections.abc import Iterable
from typing import Literal, get_args

from msgspec.structs import replace

from judged.contest.model import CLASS_LIST, Contest, ContestProblem, Team
from judged.contest.times import spoken_moment
from judged.schema.accounts import ANONYMOUS, Account
from judged.services.refusals import Refusal, conflict, forbidden, not_found
from judged.store import contests, courses, teams, versions
from judged.store.database import Connection
from judged.store.submissions import Submission

Action = Literal["deliver", "see everything", "answer", "rule", "direct", "set up", "operate"]
Rank = Literal["observer", "contestant", "runner", "jury", "admin"]

_RANKS: tuple[Rank, ...] = get_args(Rank)  # each may do all that the one before may

# The least rank that may do each thing in a contest, and outside one.
_LEAST_RANK: dict[Action, tuple[Rank, Rank]] = {
    "deliver": ("runner", "jury"),  # balloons
    "see everything": ("jury", "jury"),  # drafts, secret problems, unfrozen standings, every submission
    "answer": ("jury", "jury"),  # clarifications
    "rule": ("jury", "admin"),  # override, retry and rejudge
    "direct": ("jury", "admin"),  # a contest that exists: its settings, its teams and its problems' versions
    "set up": ("admin", "admin"),  # make and delete contests and problems, import teams, appoint staff
    "operate": ("admin", "admin"),  # accounts, status and backups; no limit holds for whoever may
}


def rank_in(account: Account, contest_id: str | None) -> Rank:
    """The higher of the account's own role, which holds in every contest, and its role in this one."""
    if account.role == "contestant" and contest_id:
        return next((role for id, role in account.staff if id.lower() == contest_id.lower()), "contestant")
    return account.role


def may(account: Account, action: Action, contest_id: str | None = None) -> bool:
    """True if the account may do this in that contest or, with none, to what belongs to no one contest."""
    return _RANKS.index(rank_in(account, contest_id)) >= _RANKS.index(_LEAST_RANK[action][contest_id is None])


def require(account: Account, action: Action, contest_id: str | None = None) -> None:
    """Refuses an account that may not."""
    if not may(account, action, contest_id):
        least = _LEAST_RANK[action][contest_id is None]
        whom = {"admin": "admins", "runner": "the staff"}.get(least, "the jury")
        raise forbidden(f"this is for {whom} only")


def require_everywhere(account: Account, action: Action, contest_ids: Iterable[str]) -> None:
    """Refuses an account that may not do this in each of these contests or, with none, outside one."""
    ids: list[str | None] = [*contest_ids]
    for id in ids or [None]:
        require(account, action, id)


def may_observe(account: Account, contest_id: str) -> bool:
    """True if the CLICS API keeps nothing of the contest from the account. That is all an observer may."""
    return is_jury(account, contest_id) or rank_in(account, contest_id) == "observer"


def is_staff(account: Account) -> bool:
    """True if the account is more than a contestant anywhere."""
    return account.role != "contestant" or bool(account.staff)


def is_on_a_jury(account: Account) -> bool:
    return account.role != "contestant" or any(role == "jury" for _, role in account.staff)


def is_jury(account: Account, contest_id: str | None = None) -> bool:
    """True if nothing is kept from the account. Its own submissions then never count."""
    return may(account, "see everything", contest_id)


# Contests


def contest_for(db: Connection, account: Account, id: str, action: Action | None = None) -> Contest:
    """The contest as this account may know it. With an `action`, the account must be allowed that too."""
    if action:
        require(account, action, id)
    contest = contests.get(db, id)
    if contest is None or not _knows_of(db, account, contest):
        raise not_found(f"contest {id}")
    check_whole(contest)
    check_reach(account, contest.id)
    return _as_known(account, contest)


def contests_for(db: Connection, account: Account) -> list[Contest]:
    """Those that the account knows of. One that it is barred from is listed, without its problems."""
    return [
        _as_known(account, contest if reaches(account, contest.id) else replace(contest, problems=()))
        for contest in contests.every(db)
        if _knows_of(db, account, contest) and (not account.sitting or contest.id in account.sitting)
    ]


def reaches(account: Account, contest_id: str | None) -> bool:
    """True unless an exam keeps the account from that contest or, with none, from practice."""
    return (not account.sitting or contest_id in account.sitting) and contest_id not in dict(account.barred)


def check_reach(account: Account, contest_id: str | None) -> None:
    if not reaches(account, contest_id):
        reason = dict(account.barred).get(contest_id or "")
        message = f"{contest_id} {reason}" if reason else f"this is closed while you sit {account.sitting[0]}"
        raise Refusal(403, "exam", message)


def course_for(db: Connection, account: Account, id: str, action: Action) -> Contest:
    """A course's class list, for an account that may do this in the course."""
    require(account, action, CLASS_LIST + id)
    if (course := courses.get(db, id)) is None:
        raise not_found(f"course {id}")
    return course


def check_whole(contest: Contest) -> None:
    """Refuses a contest that is partly deleted, since half of its submissions would give wrong grades."""
    if contest.deleting:
        raise conflict(f"{contest.id} is partly deleted; `judge contest delete {contest.id}` finishes that")


def _knows_of(db: Connection, account: Account, contest: Contest) -> bool:
    """True if the account may know that the contest exists. Only its course knows of an assignment."""
    if is_jury(account, contest.id):
        return True
    if contest.draft or (account == ANONYMOUS and not contest.public_scoreboard):
        return False
    return not contest.course or may_see_board(db, account, contest)


def _as_known(account: Account, contest: Contest) -> Contest:
    """The contest without what only its jury knows of."""
    if not (contest.set_aside or contest.groups) or is_jury(account, contest.id):
        return contest
    return replace(contest, set_aside=(), groups=tuple(group for group in contest.groups if not group.hidden))


def takes_part(db: Connection, account: Account, contest: Contest) -> bool:
    """True if the account is on a team, or registration is open."""
    if contest.draft or account == ANONYMOUS or rank_in(account, contest.id) == "observer":
        return False
    return contest.open_registration or bool(teams.of_account(db, contest.id, account.id))


def only_works_for(db: Connection, account: Account, contest: Contest) -> bool:
    """True for a contest's staff, unless it is a runner who is on one of its teams too."""
    rank = rank_in(account, contest.id)
    return teams.of_account(db, contest.id, account.id) is None if rank == "runner" else rank != "contestant"


def is_admitted(db: Connection, account: Account, contest: Contest) -> bool:
    """True if the account may read the contest's clarifications and, once it has begun, its problems."""
    return is_jury(account, contest.id) or takes_part(db, account, contest)


def may_see_board(db: Connection, account: Account, contest: Contest) -> bool:
    """True if the account may read the public standings, which hold names and marks."""
    staff = rank_in(account, contest.id) != "contestant"
    return contest.public_scoreboard or staff or takes_part(db, account, contest)


def sees_only_own(db: Connection, account: Account, contest: Contest, now_ms: int) -> bool:
    """True if the account is told of no team but its own: no row, rank, first solve or award of another."""
    if may_observe(account, contest.id):
        return False
    return contest.private_results or awaits_start(db, account, contest, now_ms)


def not_registered(account: Account, contest: Contest) -> Refusal:
    return Refusal(403, "not_registered", f"{account.name} is not registered for contest {contest.id}")


def plays(db: Connection, account: Account, contest: Contest, now_ms: int) -> bool:
    """True if the contest is running for this account."""
    team = teams.of_account(db, contest.id, account.id)
    running = contest.phase(now_ms, team) == "running"
    return running and takes_part(db, account, contest)


def never_ran(db: Connection, contest: Contest, now_ms: int) -> bool:
    """True if its time was over when it was made, as when contest.yaml has a date yet to be corrected."""
    if contest.phase(now_ms) != "ended" or contest.released or contests.has_run(db, contest.id):
        return False
    return (teams.last_deadline_ms(db, contest) or 0) <= now_ms


def has_begun(db: Connection, contest: Contest, now_ms: int) -> bool:
    """True once the contest has started. Until then even the names of its problems are secret."""
    return contest.phase(now_ms) != "upcoming" and not never_ran(db, contest, now_ms)


def awaits_start(db: Connection, account: Account, contest: Contest, now_ms: int) -> bool:
    """True if the contest allows each team a fixed time, and this account has not begun its own."""
    if not contest.allowed_ms or may_observe(account, contest.id):
        return False
    team = teams.of_account(db, contest.id, account.id)
    if team is None:  # it could pass the problems on to a team with extra time
        return contest.phase(now_ms) != "upcoming" and now_ms < (teams.last_deadline_ms(db, contest) or 0)
    return contest.opened_at(team) is None and contest.phase(now_ms, team) == "running"


def has_begun_for(db: Connection, account: Account, contest: Contest, now_ms: int) -> bool:
    """True once this account may know the contest's problems."""
    return has_begun(db, contest, now_ms) and not awaits_start(db, account, contest, now_ms)


def check_own_time(db: Connection, account: Account, contest: Contest, now_ms: int) -> None:
    if takes_part(db, account, contest) and awaits_start(db, account, contest, now_ms):
        how = f"start it on the contest's page; `judge contest start {contest.id}` does too"
        raise Refusal(403, "not_started", f"your time in {contest.id} has not started, so {how}")


def check_started(contest: Contest, now_ms: int) -> None:
    if contest.phase(now_ms) == "upcoming":
        when = f"; it starts at {spoken_moment(contest.start_ms)}" if contest.start_ms else ""
        raise Refusal(403, "not_started", f"contest {contest.id} has not started{when}")


def playing_team(db: Connection, account: Account, contest: Contest, now_ms: int) -> Team | None:
    """The team for which the account may submit or ask now. None if it may, but has yet to register."""
    check_started(contest, now_ms)
    team = teams.of_account(db, contest.id, account.id)
    if team is None and not takes_part(db, account, contest):
        raise not_registered(account, contest)
    if team and team.disqualified:
        raise forbidden(f"your team is disqualified from contest {contest.id}")
    if contest.phase(now_ms, team) == "ended":
        practice = "; its problems are open for practice" * contest.released
        raise Refusal(403, "ended", f"contest {contest.id} has ended{practice}")
    return team


# Problems


def problem_in(contest: Contest, name: str) -> ContestProblem:
    """A contest's problem, by its name or label. The jury also finds one that is set aside."""
    if (problem := contest.aside(name) or contest.problem(name)) is None:
        raise not_found(f"problem {name} in contest {contest.id}")
    return problem


def closed_by(db: Connection, slug: str) -> list[Contest]:
    """The contests that keep a problem from being practised. A release opens only what its contest lists."""
    holders = contests.holding(db, slug)
    listed = any(contest.lists(slug) for contest in holders)
    return [contest for contest in holders if not (contest.released and listed)]


def is_open_for_practice(db: Connection, slug: str, now_ms: int) -> bool:
    """True if no contest and no embargo holds the problem back."""
    served = versions.current(db, slug)
    return not (served and (served.embargo_ms or 0) > now_ms) and not closed_by(db, slug)


def showing(db: Connection, account: Account, slug: str, now_ms: int) -> list[Contest]:
    """The contests that let this account read a problem which is not open for practice."""
    return [
        contest
        for contest in closed_by(db, slug) or contests.holding(db, slug)
        if contest.lists(slug) and takes_part(db, account, contest)
        if has_begun_for(db, account, contest, now_ms) and reaches(account, contest.id)
    ]


def may_read_problem(db: Connection, account: Account, slug: str, now_ms: int) -> bool:
    if is_jury(account) or showing(db, account, slug, now_ms):
        return True
    if reaches(account, None) and is_open_for_practice(db, slug, now_ms):
        return True
    return any(is_jury(account, contest.id) for contest in contests.holding(db, slug))


# Submissions


def may_see_submission(db: Connection, account: Account, submission: Submission) -> bool:
    """True for the jury, the author and the author's team."""
    if not reaches(account, submission.contest):
        return False
    if is_jury(account, submission.contest):
        return True
    if submission.account == account.id:  # what it sent as a contest's jury stays with that jury
        return submission.contest is None or submission.team is not None
    team = teams.of_account(db, submission.contest, account.id) if submission.contest else None
    return team is not None and team.id == submission.team
