"""Contests: making, showing, editing and deleting them.

A new contest is a draft until its problems are uploaded and tried out. The draft comes first, so that no
problem is ever served without a contest to keep it secret.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from msgspec.structs import asdict, replace

from judged.contest.editing import configure, known_settings
from judged.contest.model import Contest
from judged.contest.problems import check_problems
from judged.contest.records import check_identifier
from judged.contest.times import spoken_moment
from judged.errors import InputError
from judged.languages import language_named
from judged.schema.accounts import Account
from judged.schema.contests import ContestView, DeletedContest, LogEntry, NewContest, ThawQuery
from judged.services import classlists, permissions
from judged.services.catalog import Catalog, check_namesakes, let_go
from judged.services.events import Service
from judged.services.images import with_pinned_image
from judged.services.languages import Languages
from judged.services.permissions import Action
from judged.services.refusals import conflict, forbidden, not_found
from judged.store import contests, events, teams, versions
from judged.store.database import Connection

_DELETED_AT_ONCE = 500  # submissions


@dataclass
class Contests(Service):
    catalog: Catalog
    languages: Languages

    # Showing

    def listing(self, viewer: Account) -> list[ContestView]:
        return [self._view(viewer, contest) for contest in permissions.contests_for(self.db.reader, viewer)]

    def show(self, viewer: Account, id: str) -> ContestView:
        return self._view(viewer, permissions.contest_for(self.db.reader, viewer, id))

    def admits(self, viewer: Account, contest: Contest) -> bool:
        """True if the viewer may read its problems and clarifications."""
        return permissions.is_admitted(self.db.reader, viewer, contest)

    def is_over(self, contest: Contest) -> bool:
        """True once no team has time left."""
        return _is_over(self.db.reader, contest, self.clock())

    async def log(self, actor: Account, id: str) -> list[LogEntry]:
        """What admins and the jury did to a contest, also to one that is deleted."""
        permissions.require(actor, "direct", id)
        return await self.db.read(lambda db: events.logged(db, id))

    def _view(self, viewer: Account, contest: Contest) -> ContestView:
        now, team = self.clock(), self.db.recall(teams.of_account, contest.id, viewer.id)
        db, end = self.db.reader, contest.deadline_ms(team)
        shown = permissions.is_jury(viewer, contest.id) or permissions.has_begun_for(db, viewer, contest, now)
        step = None if end is None else contest.late_step(now - end)
        return ContestView(
            **asdict(contest if shown else replace(contest, problems=())),
            now_ms=now,
            state=contest.phase(now, team),
            end_ms=end,
            is_frozen=contest.frozen(now),
            my_team=team,
            awaits_start=permissions.awaits_start(db, viewer, contest, now),
            credit=step.credit if step else None,
            credit_until_ms=end + step.until_ms if end and step else None,
        )

    # Making and deleting

    async def draft(self, actor: Account, wanted: NewContest) -> ContestView:
        """Makes a draft. It replaces an earlier draft of the same id, whose teams it keeps."""
        permissions.require(actor, "set up")
        check_identifier(wanted.id, "a contest's id")
        check_problems(wanted.problems)
        blank = Contest(id=wanted.id, name=wanted.id, duration_ms=0, problems=wanted.problems, draft=True)
        contest = _with_language_ids(configure(blank, wanted.settings, self.clock()))
        contest = with_pinned_image(self.db.reader, contest)
        await self._require_languages(contest)

        def write(db: Connection) -> None:
            if before := contests.get(db, contest.id):
                permissions.check_whole(before)
            if before and (not before.draft or before.id != contest.id):
                raise conflict(
                    f"there is already a contest {before.id}; edit it, delete it, or give another --id"
                )
            classlists.attached(db, actor, before, contest)
            if before:
                dropped = [problem for problem in before.held if not contest.lists(problem.id)]
                check_namesakes(db, contest, dropped)
                let_go(db, self.events, dropped)
            self.events.emit(db, "contest", contest.id)
            self.events.audit(db, actor, "create contest", described(wanted.settings), contest.id)

        await self.db.write(write)
        return self.show(actor, contest.id)

    async def open(self, actor: Account, id: str, times: Mapping[str, Any]) -> ContestView:
        """Ends the draft. `times` are the start and end again, since `now` means after the trial."""

        def how(db: Connection, contest: Contest) -> Contest:
            if not contest.draft:
                raise conflict(f"contest {contest.id} is open already")
            if missing := [one.id for one in contest.problems if not versions.current(db, one.id)]:
                raise conflict(f"{', '.join(missing)} must be uploaded first")
            unscheduled = replace(contest, draft=False, start_ms=None if times else contest.start_ms)
            return configure(unscheduled, times, self.clock())

        return await self.change(actor, id, "open contest", described(times), how, "set up")

    async def delete(self, actor: Account, id: str) -> DeletedContest:
        """Deletes a contest with its teams, submissions and clarifications. The accounts and the log stay.

        It goes a portion at a time, since one long write would hold up every other contest. Meanwhile, and
        after a crash, it is good for nothing but being deleted.
        """
        permissions.require(actor, "set up", id)
        gone = 0

        def doomed(db: Connection) -> Contest:
            if (contest := contests.get(db, id)) is None:
                raise not_found(f"contest {id}")
            check_namesakes(db, contest, contest.held)
            return contest

        def hide(db: Connection) -> Contest:
            contest = doomed(db)
            contests.save(db, replace(contest, draft=True, deleting=True))
            self.events.emit(db, "contest", contest.id)
            self.events.audit(db, actor, "begin deleting", "", contest.id)
            return contest

        def finish(db: Connection) -> DeletedContest:
            contest = doomed(db)
            count = gone + contests.delete_some(db, contest.id)
            contests.delete(db, contest.id)
            opened = let_go(db, self.events, contest.problems, contest.released)
            opened += let_go(db, self.events, contest.set_aside)
            self.events.emit(db, "contest", contest.id)
            self.events.emit(db, "results", contest.id)
            self.events.audit(db, actor, "delete contest", f"with {count} submissions", contest.id)
            return DeletedContest(contest.id, count, opened)

        some = partial(contests.delete_some, id=(await self.db.write(hide)).id, most=_DELETED_AT_ONCE)
        while portion := await self.db.write(some, heavy=True):
            gone += portion
        deleted = await self.db.write(finish, heavy=True)
        await self.catalog.prune()
        return deleted

    # Editing

    async def change(
        self,
        actor: Account,
        id: str,
        action: str,
        detail: str,
        how: Callable[[Connection, Contest], Contest],
        needs: Action = "direct",
    ) -> ContestView:
        """Stores what `how` makes of the contest, and logs it as `action`."""

        def write(db: Connection) -> None:
            before = permissions.contest_for(db, actor, id, needs)
            contest, now = how(db, before), self.clock()
            if contest.exclusive and not before.exclusive and not permissions.may(actor, "set up"):
                raise forbidden("only an admin may make a contest exclusive, since that closes all others")
            check_may_go_on(db, contest, now)
            for listed in contest.problems if contest.scoring != "icpc" else ():
                version = versions.current(self.db.reader, listed.id)
                if version and self.catalog.problem(version.id).minimise:
                    raise InputError(
                        f"in {listed.id} a lower score is better, which a scored contest cannot rank"
                    )
            if contest.phase(now) == "upcoming":
                contests.pin(db, contest.id, None)
            classlists.attached(db, actor, before, contest)
            self.events.emit(db, "contest", contest.id)
            self.events.audit(db, actor, action, detail, contest.id)

        await self.db.write(write)
        return self.show(actor, id)

    async def edit(self, actor: Account, id: str, given: Mapping[str, Any]) -> ContestView:
        permissions.require(actor, "direct", id)
        settings = known_settings(given)
        if not settings or "id" in settings:
            raise InputError("a contest's id cannot be changed" if settings else "say what to change")

        def how(db: Connection, contest: Contest) -> Contest:
            changed = with_pinned_image(db, configure(contest, settings, self.clock()))
            of_languages = settings.keys() & {"languages", "language_multipliers"}
            return _with_language_ids(changed) if of_languages else changed

        if "languages" in settings or "image" in settings:
            await self._require_languages(
                how(self.db.reader, permissions.contest_for(self.db.reader, actor, id))
            )
        return await self.change(actor, id, "edit contest", described(settings), how)

    async def thaw(self, actor: Account, id: str, wanted: ThawQuery) -> ContestView:
        """Shows everyone the frozen results, or hides them again."""

        def how(db: Connection, contest: Contest) -> Contest:
            now = self.clock()
            if wanted.undo or not contest.freeze_ms:
                return replace(contest, thawed_ms=None)
            if contest.thawed_ms is None and not contest.frozen(now):
                raise conflict(
                    f"{contest.id} is not frozen yet; `judge contest edit --freeze 0` drops the freeze"
                )
            if contest.thawed_ms is None and not wanted.early:
                _check_over(db, contest, now, "; --early thaws it all the same")
            return replace(contest, thawed_ms=contest.thawed_ms or now)

        return await self.change(actor, id, "freeze again" if wanted.undo else "thaw", "", how)

    async def release(self, actor: Account, id: str) -> ContestView:
        """Opens its problems for practice."""

        def how(db: Connection, contest: Contest) -> Contest:
            _check_over(db, contest, self.clock())
            return replace(contest, released=True)

        return await self.change(actor, id, "release", "", how)

    async def _require_languages(self, contest: Contest) -> None:
        for id in contest.languages:
            await self.languages.require(language_named(id), contest)


def described(settings: Mapping[str, Any]) -> str:
    """The changes in one line, for the log."""
    return ", ".join(f"{key} {value}" for key, value in settings.items())


def check_may_go_on(db: Connection, contest: Contest, now_ms: int) -> None:
    """Refuses a change that leaves a team time to submit when anyone can practise on the problems."""
    if contest.released and not _is_over(db, contest, now_ms):
        raise conflict(f"the problems of {contest.id} are open for practice, so it cannot go on")


def _is_over(db: Connection, contest: Contest, now_ms: int) -> bool:
    last = teams.last_deadline_ms(db, contest)
    return last is not None and last <= now_ms and not contest.draft


def _check_over(db: Connection, contest: Contest, now_ms: int, advice: str = "") -> None:
    if not _is_over(db, contest, now_ms):
        last = teams.last_deadline_ms(db, contest)
        what = "late work is taken until" if contest.late else "the last team's deadline is"
        when = f"; {what} {spoken_moment(last)}" if last else ""
        raise conflict(f"{contest.id} is not over{when}{advice}")


def _with_language_ids(contest: Contest) -> Contest:
    """The contest with each language under its own id, whichever alias was typed."""
    ids = tuple(dict.fromkeys(language_named(name).id for name in contest.languages))
    multipliers = {language_named(name).id: x for name, x in contest.language_multipliers.items()}
    return replace(contest, languages=ids, language_multipliers=multipliers)
