"""Keeps a course's assignments in step with its class list, in the transaction that changes either."""

import secrets
from collections.abc import Mapping

from msgspec.structs import replace

from judged.contest.model import Contest, Team
from judged.contest.records import identifier
from judged.schema.accounts import Account
from judged.services import permissions
from judged.services.events import Events
from judged.services.refusals import conflict, not_found
from judged.store import contests, courses, teams
from judged.store.database import Connection
from judged.words import some_of

_FEW = 20  # new teams


def attached(db: Connection, actor: Account, before: Contest | None, contest: Contest) -> None:
    """Saves a contest whose `course` may have changed, with that course's students and staff in it.

    Only an admin may change it, or an assistant could bring themselves another course's class list.
    """
    was = before.course if before else ""
    if was.casefold() == contest.course.casefold():
        contests.save(db, replace(contest, course=was))
        return
    permissions.require(actor, "set up")
    contests.save(db, contest)
    if old := courses.get(db, was):
        courses.remove_staff(db, old, contest.id)
        for account, team in courses.teams_by_account(db, contest.id).items():
            if not _has_record(db, contest, team):
                leave(db, contest, account)
    if not contest.course:
        return
    if (course := courses.get(db, contest.course)) is None:
        raise not_found(f"course {contest.course}; `judge course create` makes one")
    listed = courses.teams_by_username(db, course.id)
    if strangers := [name for name in courses.teams_by_username(db, contest.id) if name not in listed]:
        raise conflict(f"not on the class list of {course.course}, but in {contest.id}: {some_of(strangers)}")
    _enrol(db, course, replace(contest, course=course.course), {})


def share(db: Connection, events: Events, course: Contest, before: Mapping[int, str]) -> None:
    """Gives every assignment the class list as it is now. `before` has each account's team until now."""
    for assignment in courses.assignments(db, course.course):
        joined = _enrol(db, course, assignment, before)
        if joined is None or len(joined) > _FEW:
            events.emit(db, "contest", assignment.id)
        else:  # which spares the standings of a whole term a rebuild for one latecomer
            for team in joined:
                events.emit(db, "team", assignment.id, team=team)


def leave(db: Connection, contest: Contest, account: int) -> None:
    """Takes an account out of a contest. A team with a record stays, for the day that they come back."""
    if team := teams.of_account(db, contest.id, account):
        kept = team.id if _has_record(db, contest, team.id) else None
        courses.remove_member(db, contest.id, account, kept)
        if not kept:
            teams.drop_if_unused(db, contest.id, team.id)


def _enrol(db: Connection, course: Contest, contest: Contest, before: Mapping[int, str]) -> list[str] | None:
    """Copies the class list into one assignment. Returns the new teams, or None if an old one has changed.

    A student follows the class list into another team, unless this assignment has given them a team of its
    own, or either team has a record in it: nobody loses or gains an old mark by changing partners.
    So one who comes back to the course returns to their old team, and a newcomer whose partners have a
    record gets a team of their own.
    """
    own, places = courses.teams_by_account(db, contest.id), courses.teams_by_account(db, course.id)
    listed = set(places.values())
    left, alone = courses.leavers(db, contest.id), []
    for account in places.keys() - own.keys():
        if account in left:
            places[account] = left[account]
        elif _has_record(db, contest, places[account]):
            alone.append(_team_of_one(db, course, contest, account, places[account]))
            places[account] = alone[-1]
    for account, team in own.items():
        moves = places.get(account, team) != team == before.get(account)
        if not moves or _has_record(db, contest, team) or _has_record(db, contest, places[account]):
            places[account] = team
    there, wanted = {team.id: team for team in teams.every(db, contest.id)}, listed & set(places.values())
    copies = (_copied(team, there.get(team.id)) for team in teams.every(db, course.id) if team.id in wanted)
    changed = {team.id: team for team in copies if team != there.get(team.id)}
    teams.save(db, contest.id, changed.values())
    courses.copy_members(db, course, contest.id, places)
    for team in set(own.values()) - set(places.values()):
        teams.drop_if_unused(db, contest.id, team)
    courses.copy_staff(db, course, contest.id)
    groups = tuple({group.id: group for group in (*contest.groups, *course.groups)}.values())
    contests.save(db, replace(contest, groups=groups))
    same = groups == contest.groups and own.items() <= places.items() and not changed.keys() & there.keys()
    return [*changed, *alone] if same else None


def _team_of_one(db: Connection, course: Contest, contest: Contest, account: int, listed: str) -> str:
    """Saves a team for one student, in the groups of their team on the class list, and returns its id."""
    login, name = courses.login_and_name(db, course, account)
    id = identifier(login)
    while teams.get(db, contest.id, id) or teams.get(db, course.id, id):
        id = f"team-{secrets.token_hex(4)}"
    groups = team.groups if (team := teams.get(db, course.id, listed)) else ()
    teams.save(db, contest.id, [Team(id, name or login, groups=groups, login=login, number=account)])
    return id


def _copied(listed: Team, own: Team | None) -> Team:
    """An assignment's team takes its name and groups from the class list, and keeps what staff gave it."""
    if own is None:
        return listed
    return replace(own, name=listed.name, groups=listed.groups, login=listed.login, number=listed.number)


def _has_record(db: Connection, contest: Contest, id: str) -> bool:
    """True if the team has begun work, or staff have marked it, extended it or disqualified it."""
    team = teams.get(db, contest.id, id)
    noted = team and (team.final_mark or team.extra_ms or team.opened_ms or team.disqualified)
    return bool(noted) or teams.has_submitted(db, contest.id, id)
