"""A contest's teams: finding, listing, editing and removing them."""

import secrets

from msgspec.structs import asdict, replace

from judged.contest.model import Contest, Member, Team
from judged.contest.records import LONGEST_NAME, identifier
from judged.contest.times import parse_duration, parse_moment
from judged.errors import InputError
from judged.schema.accounts import Account
from judged.schema.teams import TeamEdit, TeamView
from judged.services import permissions
from judged.services.contests import check_may_go_on, described
from judged.services.events import Events, Service
from judged.services.refusals import conflict, not_found
from judged.store import accounts, contests, courses, teams
from judged.store.database import Connection


class Teams(Service):
    async def listing(self, actor: Account, id: str) -> list[TeamView]:
        def read(db: Connection) -> list[TeamView]:
            contest = permissions.contest_for(db, actor, id, "see everything")
            views = {team.id: TeamView(team, []) for team in teams.every(db, contest.id)}
            for member in teams.members(db, contest.id):
                views[member.team_id].members.append(member)
            return list(views.values())

        return await self.db.read(read)

    async def edit(self, actor: Account, id: str, name: str, wanted: TeamEdit) -> Team:
        permissions.require(actor, "direct", id)
        changes = {key: value for key, value in asdict(wanted).items() if value is not None}
        if not changes:
            raise InputError("say what to change about the team")
        if wanted.name is not None and not 0 < len(wanted.name.strip()) <= LONGEST_NAME:
            raise InputError(f"a team's name has 1 to {LONGEST_NAME} characters")
        if wanted.extra_time is not None and wanted.end_time is not None:
            raise InputError("give either the team's extra time or its end")
        fields = {key: value for key, value in changes.items() if key in Team.__struct_fields__}

        def write(db: Connection) -> Team:
            contest = permissions.contest_for(db, actor, id)
            team = replace(team_named(db, contest, name), **fields)
            team = with_extra_time(contest, team, wanted.extra_time, wanted.end_time, self.clock())
            teams.save(db, contest.id, [team])
            check_may_go_on(db, contest, self.clock())
            contests.save(db, contest)
            self.events.emit(db, "contest", contest.id)
            self.events.audit(db, actor, "edit team", f"{name}: {described(changes)}", contest.id)
            return team

        return await self.db.write(write)

    async def remove(self, actor: Account, id: str, name: str) -> Team:
        """Removes a team that has submitted nothing, with its messages. Its members' accounts stay."""

        def write(db: Connection) -> Team:
            contest = permissions.contest_for(db, actor, id, "set up")
            team = team_named(db, contest, name)
            if contest.course and team.id in courses.teams_by_account(db, contest.id).values():
                raise conflict(
                    f"its students are the course's; use `judge course drop {contest.course} LOGIN`"
                )
            if teams.has_submitted(db, contest.id, team.id):
                raise conflict(
                    f"team {team.id} has submissions, which would be lost; to take it off the board, use"
                    f" `judge contest edit {contest.id} --team {team.id} --disqualify`"
                )
            teams.delete(db, contest.id, team.id)
            contests.save(db, contest)
            self.events.emit(db, "contest", contest.id)
            self.events.audit(db, actor, "remove team", f"{team.id}: {team.name}", contest.id)
            return team

        return await self.db.write(write)


def with_extra_time(contest: Contest, team: Team, extra: str | None, end: str | None, now_ms: int) -> Team:
    """The team with this much extra time in all, or with as much as takes it to that end."""
    if extra is not None:
        return replace(team, extra_ms=parse_duration(extra.removeprefix("+")))
    if end is None:
        return team
    if contest.allowed_ms and contest.opened_at(team) is None:
        raise InputError(f"{team.id} has not started its own time, so give it extra time and not an end")
    usual, own = contest.deadline_ms(replace(team, extra_ms=0)), parse_moment(end, now_ms)
    if usual is None or own < usual:
        raise InputError("a team's own end must come after the contest's")
    return replace(team, extra_ms=own - usual)


def team_named(db: Connection, contest: Contest, name: str) -> Team:
    """The team with this id or this name, or with a member who has this login, email or student number."""
    if team := teams.get(db, contest.id, name):
        return team
    if (account := accounts.find(db, "name", name)) and (
        team := teams.of_account(db, contest.id, account.id)
    ):
        return team
    theirs = {member.team_id for member in teams.members_known_as(db, contest.id, name)}
    named = [team for id in theirs if (team := teams.get(db, contest.id, id))]
    named = named or teams.with_name(db, contest.id, name)
    if len(named) > 1:
        raise conflict(
            f"{len(named)} teams are named {name}; give an id: {', '.join(t.id for t in named[:5])}"
        )
    if not named:
        raise not_found(f"team {name} in contest {contest.id}")
    return named[0]


def registered(db: Connection, events: Events, account: Account, contest: Contest, now_ms: int) -> Team:
    """The team that the account may play for now. Under open registration, this makes a team of one."""
    if team := permissions.playing_team(db, account, contest, now_ms):
        return team
    id = identifier(account.name)
    while teams.get(db, contest.id, id):  # never join a team that merely has the same name
        id = f"team-{secrets.token_hex(4)}"
    team = Team(id, account.name)
    teams.save(db, contest.id, [team])
    teams.enrol(db, contest.id, account, team, Member(account.name, "", id))
    events.emit(db, "team", contest.id, team=id)
    return team
