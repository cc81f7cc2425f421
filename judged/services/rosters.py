"""Importing teams and their logins, into a contest or a course's class list.

An import is worked out first, which is all that a dry run does, and then written in one transaction.
"""

import asyncio
import pwd
from collections.abc import Callable
from dataclasses import dataclass, field

from msgspec.structs import replace

from judged.contest.model import CLASS_LIST, Contest, Member, Roster, RosterAccount, RosterRole, Team
from judged.contest.roster.changes import changed_teams, lookalikes, with_groups
from judged.contest.roster.entries import refuse
from judged.errors import InputError
from judged.schema.accounts import Account
from judged.schema.teams import ImportedLogin, ImportReport, TeamImport
from judged.services import classlists, passwords, permissions
from judged.services.accounts import Accounts, account_named, check_name
from judged.services.events import Service
from judged.services.passwords import NewPassword
from judged.store import accounts, contests, courses, staff, teams
from judged.store.database import Connection
from judged.words import some_of

_BY_REACH: tuple[RosterRole, ...] = ("contestant", "runner", "observer", "jury", "admin")


@dataclass
class _Plan:
    """What an import would do."""

    contest: Contest
    before: dict[str, Team]
    members: dict[str, Member]  # as they were, by username
    teams: dict[str, Team] = field(default_factory=dict)
    accounts: list[tuple[Account, RosterAccount]] = field(default_factory=list)  # a new account has the id 0


@dataclass
class Rosters(Service):
    accounts: Accounts
    # One import at a time, or one whose client has gone could replace the passwords of its own repeat.
    _importing: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def import_roster(self, actor: Account, id: str, wanted: TeamImport) -> ImportReport:
        """Adds and updates teams and logins. It removes nobody, and changes no existing account's role."""
        permissions.require(actor, "set up", id)
        return await self.import_into(lambda db: permissions.contest_for(db, actor, id), actor, wanted)

    async def import_into(
        self, target: Callable[[Connection], Contest], actor: Account, wanted: TeamImport
    ) -> ImportReport:
        """Imports into a contest or a course's class list, for an actor who has been found to be allowed."""

        def planned(db: Connection) -> _Plan:
            return self._plan(db, target(db), wanted)

        if wanted.dry_run:
            return await self.db.read(lambda db: self._report(planned(db), wanted, {}, []))

        def write(db: Connection) -> ImportReport:
            plan = planned(db)
            still = {name: new[name] for name in self._given_passwords(plan) if name in new}
            report = self._report(plan, wanted, still, kept)
            before = courses.teams_by_account(db, plan.contest.id)
            _apply(db, plan)
            if plan.contest.id.startswith(CLASS_LIST):
                classlists.share(db, self.events, plan.contest, before)
            teams.save_organizations(db, plan.contest.id, wanted.roster.organizations)
            for name, password in still.items():
                if password.hashed:
                    account = account_named(db, name)
                    accounts.set_password(db, account, password.hashed)
                    self.events.emit(db, "account", account=account.id)
            self.events.emit(db, "contest", plan.contest.id)
            counts = f"{report.teams_added} teams added, {report.teams_changed} changed"
            self.events.audit(
                db, actor, "import teams", f"{counts}, {len(plan.accounts)} logins", plan.contest.id
            )
            return report

        async with self._importing:
            given = {}
            if wanted.passwords != "none":
                given = await self.db.read(lambda db: self._given_passwords(planned(db)))
            new, kept = await passwords.for_import(self.db.reader, given, wanted)
            return await self.db.write(write, heavy=True)

    def _plan(self, db: Connection, contest: Contest, wanted: TeamImport) -> _Plan:
        roster, before = wanted.roster, {team.id: team for team in teams.every(db, contest.id)}
        contest = with_groups(contest, roster)
        plan = _Plan(contest, before, {member.username: member for member in teams.members(db, contest.id)})
        plan.teams = changed_teams(contest, before, teams.organizations(db, contest.id), roster)
        seen: set[str] = set()
        errors = []
        for login in roster.logins:
            try:
                if login.username.casefold() in seen or (login.team_id and login.team_id not in plan.teams):
                    raise InputError(f"{login.username} is listed twice, or its team is not listed")
                seen.add(login.username.casefold())
                account = _account(db, login)
                assignment = contest.course and not contest.id.startswith(CLASS_LIST)
                if assignment and login.team_id and account.name not in plan.members:
                    advice = f"`judge course enrol {contest.course} {account.name}` adds them"
                    raise InputError(f"{account.name} is not on the course's class list; {advice}")
                for team in _move(plan, account, login):
                    if team.final_mark is not None:
                        advice = f"`judge course mark {contest.id} {team.id} --clear` removes it"
                        raise InputError(
                            f"{team.id} has a final mark, so {account.name} cannot move; {advice}"
                        )
                if login.team_id and permissions.rank_in(account, contest.id) == "observer":
                    raise InputError(f"{account.name} reads the frozen results here, so cannot be on a team")
                plan.accounts.append(
                    (self._linked(db, account) if wanted.link_unix_users else account, login)
                )
            except InputError as error:
                errors.append((login.line, str(error)))
        refuse(errors)
        return plan

    def _given_passwords(self, plan: _Plan) -> dict[str, str | None]:
        """The file's password for each login. A student who shares an admin's name gets no slip for it."""
        return {
            account.name: login.password
            for account, login in plan.accounts
            if not account.id or _highest_role(self.accounts.with_unix_rights(account)) == login.role
        }

    def _linked(self, db: Connection, account: Account) -> Account:
        try:
            uid = pwd.getpwnam(account.name).pw_uid
        except KeyError:
            raise InputError(f"this machine has no Unix user {account.name}") from None
        linked = replace(account, uid=uid)
        if account.uid != uid:
            if account.uid is not None or accounts.find(db, "uid", uid):
                raise InputError(
                    f"{account.name} or its Unix user is linked otherwise; see `judge user list`"
                )
            if self.accounts.with_unix_rights(linked).role != account.role:
                raise InputError(f"the Unix user {account.name} is an admin, so this login would become one")
        return linked

    def _report(
        self, plan: _Plan, wanted: TeamImport, new: dict[str, NewPassword], kept: list[str]
    ) -> ImportReport:
        listed = [
            ImportedLogin(
                username=account.name,
                name=login.name or "",
                role=_highest_role(account) if account.id else login.role,
                team_id=login.team_id,
                team_name=plan.teams[login.team_id].name if login.team_id else None,
                new=not account.id,
                password=new[account.name].text if account.name in new else None,
            )
            for account, login in plan.accounts
        ]
        joined = {
            one.team_id
            for one in listed
            if (was := plan.members.get(one.username)) is None or was.team_id != one.team_id
        }
        added = plan.teams.keys() - plan.before.keys()
        changed = [
            id
            for id, team in plan.teams.items()
            if id not in added and (team != plan.before[id] or id in joined)
        ]
        return ImportReport(
            dry_run=wanted.dry_run,
            teams_added=len(added),
            teams_changed=len(changed),
            teams_unchanged=len(plan.teams) - len(added) - len(changed),
            logins=listed,
            notes=_notes(plan, wanted.roster, kept),
            url=self.accounts.url,
        )


def _account(db: Connection, login: RosterAccount) -> Account:
    """The login's account, or a new one. A judge of the file becomes the jury of this contest alone."""
    check_name(login.username)
    if (account := accounts.find(db, "name", login.username)) is None:
        return Account(0, login.username, "admin" if login.role == "admin" else "contestant", None)
    if login.role not in ("contestant", _highest_role(account)) and account.role != "admin":
        raise InputError(
            f"{account.name} exists as a {_highest_role(account)}; if it is the same person, use"
            " `judge user edit` or `judge contest staff`"
        )
    return account


def _move(plan: _Plan, account: Account, login: RosterAccount) -> list[Team]:
    """The team that a member would leave and, if it exists yet, the one that they would join."""
    was = plan.members.get(account.name)
    if was is None or login.team_id in (None, was.team_id):
        return []
    return [plan.before[id] for id in (was.team_id, login.team_id) if id in plan.before]


def _highest_role(account: Account) -> RosterRole:
    """The most that the account is anywhere. An observer, who reads frozen results, counts above a runner."""
    roles: set[RosterRole] = {account.role, *(role for _, role in account.staff)}
    return max(roles, key=_BY_REACH.index)


def _apply(db: Connection, plan: _Plan) -> None:
    contest, left = plan.contest.id, set()
    contests.save(db, plan.contest)
    teams.save(db, contest, plan.teams.values())
    for account, login in plan.accounts:
        if account.id:
            accounts.update(db, account)
        else:
            account = accounts.add(db, account.name, account.role, account.uid)
        if login.role != "contestant" and login.role != "admin":
            staff.appoint(db, contest, account.id, login.role)
        if login.team_id:
            was = plan.members.get(account.name)
            given = {key: value for key in Member.__struct_fields__ if (value := getattr(login, key))}
            member = replace(was or Member(account.name, "", login.team_id), **given)
            teams.enrol(db, contest, account, plan.teams[login.team_id], member)
            left |= {was.team_id} if was else set()
    for team in left - plan.teams.keys():
        teams.drop_if_unused(db, contest, team)


def _notes(plan: _Plan, roster: Roster, kept: list[str]) -> list[str]:
    players = [(account, login) for account, login in plan.accounts if login.team_id]
    manned = {member.team_id for member in plan.members.values()} | {login.team_id for _, login in players}
    unix_users = {user.pw_name for user in pwd.getpwall()}
    hiding = {group.id for group in plan.contest.groups if group.hidden}
    listed = {account.name for account, _ in players} if plan.contest.id.startswith(CLASS_LIST) else set()
    remarks = {
        "On the class list but not in this file; `judge course drop` takes them off": [
            name for name in plan.members if len(listed) > 1 and name not in listed
        ],
        "Groups": [group.name for group in roster.groups],
        "Organizations": [organization.name for organization in roster.organizations],
        "Not read": roster.unused,
        "Hidden, as their group is": [team.name for team in plan.teams.values() if hiding & set(team.groups)],
        "Different teams with nearly the same name": lookalikes(plan.before, plan.teams),
        "Named after a login, so rivals see a number instead": [
            a.name for a, login in players if plan.teams[login.team_id or ""].name == a.name
        ],
        "Skipped, as their type has no role here": roster.skipped,
        "Teams with no login yet; import accounts.yaml too": [id for id in plan.teams if id not in manned],
        "Of the jury, so their submissions will not count": [
            a.name for a, _ in players if permissions.is_jury(a, plan.contest.id)
        ],
        "Moved to another team; what they submitted stays with the old one": [
            a.name for a, login in players if _move(plan, a, login)
        ],
        "Lose the extra time of the team that they leave": [
            a.name
            for a, login in players
            if (move := _move(plan, a, login)) and move[0].extra_ms > plan.teams[login.team_id or ""].extra_ms
        ],
        "Also Unix users here; if they are the same people, add --link-unix-users": [
            a.name for a, _ in players if a.uid is None and a.name in unix_users
        ],
        "Kept the password that was set for them, not the file's; --passwords all replaces it": kept,
    }
    return [f"{remark}: {some_of(names)}" for remark, names in remarks.items() if names]
