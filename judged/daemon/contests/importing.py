"""Importing teams: worked out first, which is all that a dry run does, then written in one transaction."""

import pwd
from dataclasses import dataclass, field
from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict, replace

from judged.contest.model import Contest, Member, Roster, RosterAccount, RosterTeam, Team
from judged.contest.records import check_identifier
from judged.contest.roster import refuse
from judged.daemon.accounts import logins, users
from judged.daemon.contests import access
from judged.daemon.core import Daemon
from judged.errors import InputError
from judged.store import accounts, contests, teams
from judged.store.accounts import Account, Role
from judged.store.database import Connection


class Request(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    roster: Roster
    dry_run: bool = False
    link_unix_users: bool = False  # each login to the Unix user of the same name
    passwords: Literal["missing", "all", "none"] = "missing"  # who is given a generated one


class ImportedLogin(Struct, frozen=True, kw_only=True):
    username: str
    name: str
    role: Role
    team_id: str | None
    team_name: str | None
    new: bool  # the account
    password: str | None  # None: it keeps the one it has, if any


class Imported(Struct, frozen=True, kw_only=True):
    dry_run: bool
    teams_added: int
    teams_changed: int
    teams_unchanged: int
    logins: list[ImportedLogin]
    notes: list[str]


@dataclass
class _Plan:
    contest: Contest
    before: dict[str, Team]
    members: dict[str, Member]  # as they were, by username
    teams: dict[str, Team] = field(default_factory=dict)
    accounts: list[tuple[Account, RosterAccount]] = field(default_factory=list)  # a new account has the id 0
    errors: list[tuple[int, str]] = field(default_factory=list)


async def import_teams(daemon: Daemon, actor: Account, id: str, request: Request) -> Imported:
    """Adds and updates; it removes nobody, and never changes the role of an account that exists."""

    def planned(db: Connection) -> _Plan:
        return _plan(daemon, db, access.find(db, actor, id), request)

    passwords: dict[str, logins.NewPassword] = {}
    if not request.dry_run and request.passwords != "none":
        given = await daemon.db.read(lambda db: _passwords(daemon, planned(db)))
        passwords = await logins.prepare(daemon, given, renew=request.passwords == "all")

    def run(db: Connection) -> Imported:
        plan = planned(db)
        still = {name: passwords[name] for name in _passwords(daemon, plan) if name in passwords}
        imported = _report(plan, request, still)
        if not request.dry_run:
            _apply(db, plan)
            logins.store(db, still)
            counts = f"{imported.teams_added} teams added, {imported.teams_changed} changed"
            daemon.audit(db, actor, "import teams", f"{counts}, {len(plan.accounts)} logins", plan.contest.id)
        return imported

    imported = await (daemon.db.read(run) if request.dry_run else daemon.db.write(run, heavy=True))
    daemon.contests.refresh()
    return imported


def _plan(daemon: Daemon, db: Connection, contest: Contest, request: Request) -> _Plan:
    before = {team.id: team for team in teams.every(db, contest.id)}
    plan = _Plan(contest, before, {member.username: member for member in teams.members(db, contest.id)})
    named_after = {login.team_id: login.name or login.username for login in reversed(request.roster.logins)}
    for entry in request.roster.teams:
        check_identifier(entry.id, "a team's id")
        plan.teams[entry.id] = _updated(
            before.get(entry.id) or Team(entry.id, named_after.get(entry.id, entry.id)), entry
        )
    seen: set[str] = set()
    for login in request.roster.logins:
        try:
            if login.username.casefold() in seen or (login.team_id and login.team_id not in plan.teams):
                raise InputError(f"{login.username} is listed twice, or its team is not listed")
            seen.add(login.username.casefold())
            account = _account(db, login)
            plan.accounts.append(
                (_linked(daemon, db, account) if request.link_unix_users else account, login)
            )
        except InputError as error:
            plan.errors.append((login.line, str(error)))
    refuse(plan.errors)
    return plan


def _passwords(daemon: Daemon, plan: _Plan) -> dict[str, str | None]:
    """As the file gives them. A student who shares an admin's name must not get a slip for that account."""
    return {
        account.name: login.password
        for account, login in plan.accounts
        if users.with_unix_rights(daemon, account).role == login.role
    }


def _updated(team: Team, entry: RosterTeam) -> Team:
    return replace(
        team, **{key: value for key, value in asdict(entry).items() if key != "line" and value is not None}
    )


def _account(db: Connection, login: RosterAccount) -> Account:
    users.check_name(login.username)
    account = accounts.find(db, "name", login.username) or Account(0, login.username, login.role)
    if not account.has(login.role):
        raise InputError(
            f"{account.name} exists as a {account.role}; if it is the same person, use `judge user edit`"
        )
    return account


def _linked(daemon: Daemon, db: Connection, account: Account) -> Account:
    try:
        uid = pwd.getpwnam(account.name).pw_uid
    except KeyError:
        raise InputError(f"this machine has no Unix user {account.name}") from None
    linked = replace(account, uid=uid)
    if account.uid != uid:
        if account.uid is not None or accounts.find(db, "uid", uid):
            raise InputError(f"{account.name} or its Unix user is linked otherwise; see `judge user list`")
        if users.with_unix_rights(daemon, linked).role != account.role:
            raise InputError(f"the Unix user {account.name} is an admin, so this login would become one")
    return linked


def _apply(db: Connection, plan: _Plan) -> None:
    contest, left = plan.contest.id, set()
    teams.save(db, contest, plan.teams.values())
    for account, login in plan.accounts:
        if account.id:
            accounts.update(db, account)
        else:
            account = accounts.add(db, account.name, account.role, account.uid)
        if login.team_id:
            was = plan.members.get(account.name)
            teams.enrol(db, contest, account.id, login.team_id, login.name or (was.name if was else ""))
            left |= {was.team_id} if was else set()
    for team in left - plan.teams.keys():
        teams.drop_if_unused(db, contest, team)
    contests.save(db, plan.contest)


def _report(plan: _Plan, request: Request, passwords: dict[str, logins.NewPassword]) -> Imported:
    listed = [
        ImportedLogin(
            username=account.name,
            name=login.name or "",
            role=account.role,
            team_id=login.team_id,
            team_name=plan.teams[login.team_id].name if login.team_id else None,
            new=not account.id,
            password=passwords[account.name].text if account.name in passwords else None,
        )
        for account, login in plan.accounts
    ]
    joined = {
        p.team_id for p in listed if (was := plan.members.get(p.username)) is None or was.team_id != p.team_id
    }
    added = plan.teams.keys() - plan.before.keys()
    changed = [
        id for id, team in plan.teams.items() if id not in added and (team != plan.before[id] or id in joined)
    ]
    return Imported(
        dry_run=request.dry_run,
        teams_added=len(added),
        teams_changed=len(changed),
        teams_unchanged=len(plan.teams) - len(added) - len(changed),
        logins=listed,
        notes=_notes(plan, request.roster),
    )


def _notes(plan: _Plan, roster: Roster) -> list[str]:
    players = [(account, login) for account, login in plan.accounts if login.team_id]
    manned = {member.team_id for member in plan.members.values()} | {login.team_id for _, login in players}
    unix_users = {user.pw_name for user in pwd.getpwall()}
    remarks = {
        "Skipped, as their type has no role here": roster.skipped,
        "Teams with no login yet; import accounts.yaml too": [id for id in plan.teams if id not in manned],
        "Of the jury, so their submissions will not count": [a.name for a, _ in players if a.has("jury")],
        "Moved to another team; what they submitted stays with the old one": [
            a.name
            for a, login in players
            if a.name in plan.members and plan.members[a.name].team_id != login.team_id
        ],
        "Also Unix users here; if they are the same people, add --link-unix-users": [
            a.name for a, _ in players if a.uid is None and a.name in unix_users
        ],
    }
    return [
        f"{remark}: {', '.join(names[:5])}" + f" and {len(names) - 5} more" * (len(names) > 5)
        for remark, names in remarks.items()
        if names
    ]
