"""Rejudges: starting one, previewing what it would change, and applying, cancelling or rolling it back."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import msgspec
from msgspec.structs import replace

from judged.contest.model import Attempt, Contest
from judged.contest.standings import Board
from judged.errors import InputError
from judged.schema.accounts import Account
from judged.schema.rejudges import RankMove, Rejudge, RejudgeAction, RejudgePreview, Selection, VerdictChange
from judged.services import permissions
from judged.services.accounts import account_named
from judged.services.clarifications import announce
from judged.services.events import Service
from judged.services.quotas import Usage
from judged.services.refusals import conflict, not_found
from judged.services.scoreboards import built
from judged.services.submissions import language_id, verdict_code
from judged.store import contests, rejudges, submissions, versions
from judged.store.database import Connection, StorageError
from judged.store.rejudges import Portion
from judged.tasks import Tasks

_LISTED = 50


@dataclass
class Rejudges(Service):
    usage: Usage
    tasks: Tasks

    async def start(self, actor: Account, selection: Selection) -> Rejudge:
        """Has the selected submissions judged again, out of everyone's sight."""
        permissions.require(actor, "rule")
        if selection == Selection():
            raise InputError(
                "say what to rejudge: a problem, a contest, a user, a language, a verdict or ids"
            )
        self.usage.check_disk()

        def write(db: Connection) -> tuple[int, list[Portion]]:
            chosen = _spelled_out(db, actor, selection)
            count, other = rejudges.survey(db, chosen)
            if not count:
                raise InputError("no submission matches, so there is nothing to rejudge")
            if other:
                raise conflict(
                    f"rejudge {other} is open on some of the same submissions; apply or cancel it first"
                )
            id = rejudges.start(db, chosen, actor.name, self.clock())
            first, *rest = rejudges.portions(db, id)
            rejudges.enqueue(db, first, self.clock())
            for contest in chosen.contests or (None,):
                self.events.emit(db, "rejudge", contest, subject=id)
                self.events.audit(
                    db, actor, "start rejudge", f"{id} of {msgspec.json.encode(chosen).decode()}", contest
                )
            return id, rest

        id, rest = await self.db.write(write, heavy=True)
        self.tasks.spawn(self._enqueue(rest))
        return await self.show(actor, id)

    async def latest(self, actor: Account) -> list[Rejudge]:
        permissions.require(actor, "rule")
        return await self.db.read(lambda db: rejudges.latest(db, _LISTED))

    async def show(self, actor: Account, id: int) -> Rejudge:
        return await self.db.read(lambda db: _found(db, actor, id))

    async def preview(self, actor: Account, id: int) -> RejudgePreview:
        """The verdicts that differ, and the ranks that applying them would move."""

        def read(db: Connection) -> RejudgePreview:
            rejudge, changes = _found(db, actor, id), rejudges.changes(db, id)
            return RejudgePreview(rejudge, changes, _moves(db, changes) if rejudge.state == "open" else [])

        return await self.db.read(read)

    async def settle(self, actor: Account, id: int, action: RejudgeAction) -> Rejudge:
        """Applies, cancels or rolls back a rejudge. All that anyone can see happens in one transaction."""
        permissions.require(actor, "rule")
        if action == "cancel":
            for portion in await self.db.read(partial(rejudges.portions, id=id)):
                await self.db.write(partial(rejudges.dequeue, portion=portion))

        def write(db: Connection) -> None:
            _check(db, id, action)
            switch = {"apply": rejudges.apply, "cancel": rejudges.cancel, "rollback": rejudges.roll_back}
            touched: dict[str, set[str]] = defaultdict(set)
            for contest_id, team, problem in contests.cells_of(db, switch[action](db, id)):
                if contest_id and team:
                    touched[contest_id].add(problem)
            for contest_id, problems in touched.items():
                self._announce(db, contest_id, problems, action)
            for contest_id in sorted(touched) or (None,):
                self.events.emit(db, "rejudge" if action == "cancel" else "results", contest_id, subject=id)
                self.events.audit(db, actor, f"{action} rejudge", str(id), contest_id)

        await self.db.write(write, heavy=True)
        return await self.show(actor, id)

    def _announce(self, db: Connection, contest_id: str, problems: set[str], action: RejudgeAction) -> None:
        contest, now = contests.get(db, contest_id), self.clock()
        if contest and (labels := ", ".join(one.label for one in contest.problems if one.id in problems)):
            contests.save(db, replace(contest, version=contest.version + 1))
            # A rejudge may select by verdict, so during a freeze even its problems could give results away.
            which = "Some submissions" if contest.frozen(now) else f"Submissions to {labels}"
            what = "were rejudged" if action == "apply" else "have their results from before a rejudge back"
            announce(db, self.events, contest_id, f"{which} {what}. The standings are up to date.", now)

    async def _enqueue(self, portions: list[Portion]) -> None:
        while portions:
            try:
                await self.db.write(lambda db: rejudges.enqueue(db, portions[0], self.clock()))
            except StorageError:
                await asyncio.sleep(1)
            else:
                del portions[0]


def _found(db: Connection, actor: Account, id: int) -> Rejudge:
    permissions.require(actor, "rule")
    if (rejudge := rejudges.get(db, id)) is None:
        raise not_found(f"rejudge {id}")
    return rejudge


def _spelled_out(db: Connection, actor: Account, selection: Selection) -> Selection:
    """The selection with names as they are stored. A wrong one is refused, or it would match nothing."""
    for name in selection.users:
        account_named(db, name)
    for id in selection.ids:
        if (submission := submissions.get(db, id)) is None:
            raise not_found(f"submission {id}")
        if submission.mode == "run":
            raise InputError(f"submission {id} is a sample run, and those are never rejudged")
    named = [permissions.contest_for(db, actor, id) for id in selection.contests]
    problems = []
    for name in selection.problems:  # in a contest, a label will do
        slugs = [problem.id for contest in named if (problem := contest.problem(name))]
        if not slugs and not versions.history(db, name):
            raise not_found(f"problem {name}")
        problems += slugs or [name]
    return replace(
        selection,
        problems=tuple(problems),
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
        if slug := rejudges.outdated_problem(db, id):
            raise conflict(
                f"{slug} has been published again since rejudge {id} started; cancel it, and start another"
            )
    if action == "rollback":
        if other := rejudges.overlapping(db, id, "open"):
            raise conflict(f"rejudge {other} is open on some of the same submissions; cancel it first")
        if other := rejudges.overlapping(db, id, "applied", after=id):
            raise conflict(f"rejudge {other} was applied on top of it; roll that back first")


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
