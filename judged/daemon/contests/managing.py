"""What an admin does to a contest or a team. Each action is logged in its own transaction."""

from collections.abc import Callable, Mapping
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, replace

from judged.contest.model import Contest, Member, Team
from judged.contest.records import LONGEST_NAME
from judged.contest.settings import configure, known_settings
from judged.contest.times import parse_duration, parse_moment, spoken_moment
from judged.daemon.contests import access
from judged.daemon.core import Daemon
from judged.daemon.refusal import conflict, not_found
from judged.errors import InputError
from judged.languages import language_named, toolchain
from judged.store import accounts, contests, teams, versions
from judged.store.accounts import Account
from judged.store.database import Connection


class TeamEdit(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    name: str | None = None
    hidden: bool | None = None
    unofficial: bool | None = None
    disqualified: bool | None = None
    extra_time: str | None = None  # in all, so that saying it twice gives no more
    end_time: str | None = None  # the other way to say it


class TeamView(Struct, frozen=True):
    team: Team
    members: list[Member]


async def change(
    daemon: Daemon,
    actor: Account,
    id: str,
    action: str,
    detail: str,
    how: Callable[[Connection, Contest], Contest],
) -> Contest:
    def write(db: Connection) -> Contest:
        contest, now = how(db, access.find(db, actor, id)), daemon.clock()
        if contest.released and not _over(db, contest, now):
            raise conflict(f"the problems of {contest.id} are open for practice, so it cannot go on")
        _check_objectives(daemon, contest)
        if contest.phase(now) == "upcoming":
            contests.pin(db, contest.id, None)
        contests.save(db, contest)
        daemon.audit(db, actor, action, detail, contest.id)
        return contest

    contest = await daemon.db.write(write)
    daemon.contests.refresh()
    return contest


async def edit(daemon: Daemon, actor: Account, id: str, given: Mapping[str, Any]) -> Contest:
    settings = known_settings(given, strict=True)
    if not settings or "id" in settings:
        raise InputError("a contest's id cannot be changed" if settings else "say what to change")

    def how(db: Connection, contest: Contest) -> Contest:
        changed = configure(contest, settings, daemon.clock())
        of_languages = settings.keys() & {"languages", "language_multipliers"}
        return with_known_languages(changed) if of_languages else changed

    return await change(daemon, actor, id, "edit contest", described(settings), how)


async def thaw(daemon: Daemon, actor: Account, id: str, undo: bool = False) -> Contest:
    def how(db: Connection, contest: Contest) -> Contest:
        if undo:
            return replace(contest, thawed_ms=None)
        if contest.thawed_ms is None and contest.freeze_ms and not contest.frozen(daemon.clock()):
            raise conflict(
                f"{contest.id} is not frozen yet; `judge contest edit --freeze 0` drops the freeze"
            )
        return replace(
            contest, thawed_ms=contest.thawed_ms or (daemon.clock() if contest.freeze_ms else None)
        )

    return await change(daemon, actor, id, "freeze again" if undo else "thaw", "", how)


async def release(daemon: Daemon, actor: Account, id: str) -> Contest:
    def how(db: Connection, contest: Contest) -> Contest:
        if not _over(db, contest, daemon.clock()):
            last = teams.last_deadline_ms(db, contest)
            when = f"; the last team's deadline is {spoken_moment(last)}" if last else ""
            raise conflict(f"{contest.id} is not over{when}")
        return replace(contest, released=True)

    return await change(daemon, actor, id, "release", "", how)


async def accept_toolchains(daemon: Daemon, actor: Account, id: str) -> list[str]:
    """Pins the toolchains as they are now, and lets held jobs go. Returns the languages that changed."""
    contest = access.find(daemon.db.reader, actor, id)
    before = contests.toolchains(daemon.db.reader, contest.id)
    if before is None:
        raise conflict(f"{contest.id} has not started, so nothing is pinned yet")
    after = await daemon.contests.pin(contest, again=True)
    changed = sorted(language for language in before if before[language] != after.get(language))
    await daemon.db.write(
        lambda db: daemon.audit(db, actor, "accept toolchains", ", ".join(changed), contest.id)
    )
    await daemon.release_held()
    return changed


async def team_list(daemon: Daemon, actor: Account, id: str) -> list[TeamView]:
    def read(db: Connection) -> list[TeamView]:
        contest = access.find(db, actor, id)
        views = {team.id: TeamView(team, []) for team in teams.every(db, contest.id)}
        for member in teams.members(db, contest.id):
            views[member.team_id].members.append(member)
        return list(views.values())

    return await daemon.db.read(read)


async def edit_team(daemon: Daemon, actor: Account, id: str, name: str, wanted: TeamEdit) -> Team:
    changes = {key: value for key, value in asdict(wanted).items() if value is not None}
    if not changes:
        raise InputError("say what to change about the team")
    if wanted.name is not None and not 0 < len(wanted.name.strip()) <= LONGEST_NAME:
        raise InputError(f"a team's name has 1 to {LONGEST_NAME} characters")
    if wanted.extra_time is not None and wanted.end_time is not None:
        raise InputError("give either the team's extra time or its end")
    detail = f"{name}: {described(changes)}"
    fields = {key: value for key, value in changes.items() if key in Team.__struct_fields__}
    edited = []

    def how(db: Connection, contest: Contest) -> Contest:
        team = replace(team_named(db, contest, name), **fields)
        if wanted.extra_time is not None:
            team = replace(team, extra_ms=parse_duration(wanted.extra_time.removeprefix("+")))
        if wanted.end_time is not None:
            end, own_end = contest.deadline_ms(), parse_moment(wanted.end_time, daemon.clock())
            if end is None or own_end < end:
                raise InputError("a team's own end must come after the contest's")
            team = replace(team, extra_ms=own_end - end)
        edited.append(team)
        teams.save(db, contest.id, edited)
        return contest

    await change(daemon, actor, id, "edit team", detail, how)
    return edited[0]


def team_named(db: Connection, contest: Contest, name: str) -> Team:
    """By its id, by one of its logins, or by its name."""
    if team := teams.get(db, contest.id, name):
        return team
    if (account := accounts.find(db, "name", name)) and (
        team := teams.of_account(db, contest.id, account.id)
    ):
        return team
    named = teams.with_name(db, contest.id, name)
    if len(named) > 1:
        raise conflict(
            f"{len(named)} teams are named {name}; give an id: {', '.join(t.id for t in named[:5])}"
        )
    if not named:
        raise not_found(f"team {name} in contest {contest.id}")
    return named[0]


def with_known_languages(contest: Contest) -> Contest:
    """With each language under its own id, whichever alias was typed. The allowed ones must be installed."""
    allowed = [language_named(name) for name in contest.languages]
    for language in allowed:
        toolchain(language)
    multipliers = {language_named(name).id: x for name, x in contest.language_multipliers.items()}
    ids = tuple(dict.fromkeys(language.id for language in allowed))
    return replace(contest, languages=ids, language_multipliers=multipliers)


def described(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{key} {value}" for key, value in settings.items())


def _over(db: Connection, contest: Contest, now_ms: int) -> bool:
    last = teams.last_deadline_ms(db, contest)
    return last is not None and last <= now_ms and not contest.draft


def _check_objectives(daemon: Daemon, contest: Contest) -> None:
    for listed in contest.problems if contest.scoring != "icpc" else ():
        version = versions.current(daemon.db.reader, listed.id)
        if version and daemon.catalog.problem(version.id).minimise:
            raise InputError(f"in {listed.id} a lower score is better, which a scored contest cannot rank")
