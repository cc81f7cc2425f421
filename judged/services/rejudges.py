"""Rejudges: starting one, previewing what it would change, and applying, cancelling or rolling it back."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import msgspec
from msgspec.structs import replace

from judged.contest.model import Attempt, Contest
from judged.contest.standings import Board
from judged.dispatch.transport import LOCAL
from judged.errors import InputError
from judged.schema.accounts import Account
from judged.schema.rejudges import (
    RankMove,
    Rejudge,
    RejudgeAction,
    RejudgePreview,
    RejudgeState,
    Selection,
    VerdictChange,
)
from judged.services import permissions
from judged.services.accounts import account_named
from judged.services.catalog import Catalog
from judged.services.clarifications import announce
from judged.services.events import Service
from judged.services.refusals import conflict, not_found
from judged.services.scoreboards import built
from judged.services.submissions import language_id, verdict_code
from judged.store import contests, fleet, rejudges, submissions, versions
from judged.store.database import Connection, StorageError
from judged.store.rejudges import Portion
from judged.tasks import Tasks

_STATES: dict[RejudgeAction, RejudgeState] = {
    "apply": "applied",
    "cancel": "cancelled",
    "rollback": "rolled back",
}


@dataclass
class Rejudges(Service):
    catalog: Catalog
    tasks: Tasks
    _turn: asyncio.Lock = field(default_factory=asyncio.Lock)  # one is started or settled at a time

    async def start(self, actor: Account, selection: Selection) -> Rejudge:
        """Has the selected submissions judged again, out of everyone's sight."""
        selection = _within_reach(self.db.reader, actor, selection)
        if selection == Selection(fresh=selection.fresh):
            raise InputError(
                "say what to rejudge: a problem, a contest, a user, a language, a verdict, a worker or ids"
            )
        self.catalog.usage.check_disk()

        def survey(db: Connection) -> tuple[Selection, list[int]]:
            chosen = _spelled_out(db, actor, selection)
            ids, other = rejudges.survey(db, chosen)
            if not ids:
                raise InputError("no submission matches, so there is nothing to rejudge")
            if other:
                raise conflict(
                    f"rejudge {other} is open on some of the same submissions; apply or cancel it first"
                )
            return chosen, ids

        def begin(db: Connection, chosen: Selection, first: Portion) -> None:
            rejudges.start(db, id := first.rejudge)
            rejudges.enqueue(db, first, self.clock())
            detail = f"{id} of {msgspec.json.encode(chosen).decode()}"
            for contest in chosen.contests or (None,):
                self.events.emit(db, "rejudge", contest, subject=id)
                self.events.audit(db, actor, "start rejudge", detail, contest)

        async def started() -> int:
            """Writes it a portion at a time, so that other writes go on meanwhile."""
            write = self.db.write
            async with self._turn, self.catalog.keeping_files():  # a draft keeps no version from pruning
                chosen, ids = await self.db.read(survey)
                id = await write(lambda db: rejudges.draft(db, chosen, actor.name, self.clock()))
                include, size = partial(rejudges.include, id=id, selection=chosen), rejudges.PORTION
                first, *rest = [
                    await write(partial(include, ids=ids[at : at + size])) for at in range(0, len(ids), size)
                ]
                await write(lambda db: begin(db, chosen, first))
            self.tasks.spawn(self._enqueue(rest))
            return id

        return await self.show(actor, await asyncio.shield(started()))

    async def latest(self, actor: Account, contest_id: str | None = None, most: int = 50) -> list[Rejudge]:
        """The newest of those that the actor may settle, or of those that name one contest."""
        if not permissions.is_on_a_jury(actor):
            permissions.require(actor, "rule")

        def read(db: Connection) -> list[Rejudge]:
            ids = [
                id
                for id, selection in rejudges.newest_first(db)
                if all(permissions.may(actor, "rule", one) for one in selection.contests or (None,))
                and (contest_id is None or contest_id in selection.contests)
            ]
            return [_found(db, actor, id) for id in ids[:most]]

        return await self.db.read(read)

    async def show(self, actor: Account, id: int) -> Rejudge:
        return await self.db.read(lambda db: _found(db, actor, id))

    async def preview(self, actor: Account, id: int) -> RejudgePreview:
        """The verdicts that differ, and the ranks that applying them would move."""

        def read(db: Connection) -> RejudgePreview:
            rejudge, changes = _found(db, actor, id), rejudges.changes(db, id)
            return RejudgePreview(rejudge, changes, _moves(db, changes) if rejudge.state == "open" else [])

        return await self.db.read(read)

    async def settle(self, actor: Account, id: int, action: RejudgeAction) -> Rejudge:
        """Applies, cancels or rolls back a rejudge.

        One transaction decides it. A large one is then carried out a portion at a time, so that other writes
        go on meanwhile, and the standings wait until it is done.
        """
        _check_reach(self.db.reader, actor, id)

        def check(db: Connection) -> tuple[dict[str, set[str]], list[int]]:
            _check(db, id, action)
            return rejudges.touched(db, id), rejudges.versions_used(db, id) if action == "apply" else []

        async def settled() -> None:
            async with self._turn:
                touched, used = await self.db.read(check)

                def decide(db: Connection) -> bool:
                    _check_current(db, id, used)  # here, since a publish may have come after that read
                    rejudges.settle(db, id, _STATES[action])
                    for contest_id in sorted(touched) or (None,):
                        self.events.audit(db, actor, f"{action} rejudge", str(id), contest_id)
                    return self._switch_some(db, id, touched)

                if not await self.db.write(decide, heavy=True):
                    await self._carry_out(id, touched)

        await asyncio.shield(settled())
        return await self.show(actor, id)

    async def resume(self) -> None:
        """Carries out the rest of a rejudge that was being settled when the daemon stopped."""
        async with self._turn:
            if id := rejudges.switching(self.db.reader):
                await self._carry_out(id, await self.db.read(partial(rejudges.touched, id=id)))

    async def _carry_out(self, id: int, touched: dict[str, set[str]]) -> None:
        while True:
            try:
                if await self.db.write(lambda db: self._switch_some(db, id, touched), heavy=True):
                    return
            except StorageError:
                await asyncio.sleep(1)

    def _switch_some(self, db: Connection, id: int, touched: dict[str, set[str]]) -> bool:
        """Takes one step, and with the last one tells the contests. Returns True if it was the last."""
        if not rejudges.switch_some(db, id):
            return False
        state, now = rejudges.state_of(db, id), self.clock()
        for contest_id in touched or (None,):
            self.events.emit(db, "rejudge" if state == "cancelled" else "results", contest_id, subject=id)
            contest = contests.get(db, contest_id) if contest_id and state != "cancelled" else None
            if contest and (
                labels := [one.label for one in contest.problems if one.id in touched[contest.id]]
            ):
                contests.save(db, replace(contest, version=contest.version + 1))
                # A rejudge may select by verdict, so in a freeze even its problems could give results away.
                which = "Some submissions" if contest.frozen(now) else f"Submissions to {', '.join(labels)}"
                what = (
                    "were rejudged" if state == "applied" else "have their results from before a rejudge back"
                )
                announce(db, self.events, contest.id, f"{which} {what}. The standings are up to date.", now)
        return True

    async def _enqueue(self, portions: list[Portion]) -> None:
        while portions:
            try:
                await self.db.write(lambda db: rejudges.enqueue(db, portions[0], self.clock()))
            except StorageError:
                await asyncio.sleep(1)
            else:
                del portions[0]


def _within_reach(db: Connection, actor: Account, selection: Selection) -> Selection:
    """The selection, if the actor may rejudge it. A jury's must name its contests, or submissions in them."""
    if not (selection.contests or permissions.may(actor, "rule")):
        found = [submissions.get(db, id) for id in selection.ids]
        if all(one and one.contest for one in found):
            selection = replace(
                selection, contests=tuple({one.contest for one in found if one and one.contest})
            )
    permissions.require_everywhere(actor, "rule", selection.contests)
    return selection


def _check_reach(db: Connection, actor: Account, id: int) -> None:
    selection = rejudges.selection_of(db, id)
    permissions.require_everywhere(actor, "rule", selection.contests if selection else ())


def _found(db: Connection, actor: Account, id: int) -> Rejudge:
    _check_reach(db, actor, id)
    if (rejudge := rejudges.get(db, id)) is None:
        raise not_found(f"rejudge {id}")
    return rejudge


def _spelled_out(db: Connection, actor: Account, selection: Selection) -> Selection:
    """The selection with names as they are stored. A wrong one is refused, or it would match nothing."""
    for name in selection.users:
        account_named(db, name)
    for name in selection.workers:
        if name.lower() not in (LOCAL, *fleet.machines(db)):
            raise not_found(f"machine {name}")
    for id in selection.ids:
        if (submission := submissions.get(db, id)) is None:
            raise not_found(f"submission {id}")
        if submission.mode == "run":
            raise InputError(f"submission {id} is a sample run, and those are never rejudged")
    named = [permissions.contest_for(db, actor, id) for id in selection.contests]
    problems = []
    for name in selection.problems:  # in a contest, a label will do
        slugs = [problem.id for contest in named if (problem := contest.problem(name))]
        if not slugs and not (permissions.may(actor, "rule") and versions.history(db, name)):
            raise not_found(f"problem {name}")
        problems += slugs or [name]
    return replace(
        selection,
        problems=tuple(problems),
        workers=tuple(map(str.lower, selection.workers)),
        contests=tuple(contest.id for contest in named),
        languages=tuple(map(language_id, selection.languages)),
        verdicts=tuple(map(verdict_code, selection.verdicts)),
    )


def _check(db: Connection, id: int, action: RejudgeAction) -> None:
    state, needed = rejudges.state_of(db, id), "applied" if action == "rollback" else "open"
    if state is None:
        raise not_found(f"rejudge {id}")
    if state != needed:
        raise conflict(f"rejudge {id} is {state}, not {needed}")
    if action == "apply":
        total, pending, errors = rejudges.unsettled(db, id)
        if pending:
            raise conflict(f"rejudge {id} has {pending} of {total} results still pending")
        if errors:
            raise conflict(
                f"rejudge {id} has {errors} results that are IE; see `judge status`, then retry, override or"
                " ignore them"
            )
    if action == "rollback":
        if other := rejudges.overlapping(db, id, "open"):
            raise conflict(f"rejudge {other} is open on some of the same submissions; cancel it first")
        if other := rejudges.overlapping(db, id, "applied", after=id):
            raise conflict(f"rejudge {other} was applied on top of it; roll that back first")


def _check_current(db: Connection, id: int, used: list[int]) -> None:
    """Refuses results that were judged on a version which has since been replaced."""
    for version in used:
        slug = versions.get(db, version).problem
        if (served := versions.current(db, slug)) and served.id != version:
            raise conflict(
                f"{slug} has been published again since rejudge {id} started; cancel it, and start another"
            )


def _moves(db: Connection, changes: Sequence[VerdictChange]) -> list[RankMove]:
    """The ranks, on the jury's boards, that these changes would move."""
    by_contest: dict[str, dict[int, VerdictChange]] = defaultdict(dict)
    for change in changes:
        if change.contest_id:
            by_contest[change.contest_id][change.submission_id] = change
    found = (contests.get(db, id) for id in sorted(by_contest))
    return [move for contest in found if contest for move in _moves_in(db, contest, by_contest[contest.id])]


def _moves_in(db: Connection, contest: Contest, changes: dict[int, VerdictChange]) -> list[RankMove]:
    standings = built(db, contest)
    board = standings.jury
    before = _ranks(board)
    for _, team, problem in set(contests.cells_of(db, list(changes))):
        if team in board.rows:
            for id, cells in contests.runs_by_team(db, contest, team, problem):
                runs = [
                    _changed(run, changes[run.id]) if run.id in changes else run for run in cells[problem]
                ]
                standings.update(board.rows[id].team, {problem: runs})
    return [
        RankMove(contest.id, team, board.rows[team].team.name, before[team], rank)
        for team, rank in _ranks(board).items()
        if rank != before[team]
    ]


def _ranks(board: Board) -> dict[str, int]:
    return {row.team.id: rank for row in board.page() if (rank := board.rank(row))}


def _changed(run: Attempt, change: VerdictChange) -> Attempt:
    subtasks = contests.subtasks(change.new_group_scores) if change.new_group_scores else None
    return Attempt(run.id, run.time_ms, change.new_verdict, change.new_score, subtasks)
