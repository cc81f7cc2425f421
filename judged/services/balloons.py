"""Balloons: one for each solve that the public board shows, so none gives a frozen result away."""

from dataclasses import dataclass
from typing import NamedTuple

from judged.contest.model import ContestProblem, Team
from judged.schema.accounts import Account
from judged.services import permissions
from judged.services.events import Service
from judged.services.refusals import conflict, not_found
from judged.services.scoreboards import Scoreboards
from judged.store import staff
from judged.store.database import Connection


class Balloon(NamedTuple):
    time_ms: int  # of the solve, in contest time
    team: Team
    problem: ContestProblem
    first: bool  # to solve that problem
    solved: int  # how many the team has in all
    runner: str | None  # who has taken it


@dataclass
class Balloons(Service):
    scoreboards: Scoreboards

    async def listing(self, actor: Account, id: str) -> list[Balloon]:
        """All of them, oldest first."""
        contest = permissions.contest_for(self.db.reader, actor, id, "deliver")
        board = await self.scoreboards.board(actor, id)
        taken, problems = staff.deliveries(self.db.reader, contest.id), board.contest.problems
        firsts = [board.first_solver(index) for index in range(len(problems))]
        found = [
            Balloon(
                cell.time_ms,
                row.team,
                problem,
                first == team,
                row.total.solved,
                taken.get((team, problem.id)),
            )
            for team, row in board.rows.items()
            for problem, cell, first in zip(problems, row.cells, firsts, strict=False)
            if cell.solved
        ]
        return sorted(found, key=lambda balloon: balloon.time_ms)

    async def take(self, actor: Account, id: str, team: str, problem: str, undo: bool = False) -> None:
        """Notes that the actor delivers a balloon, or puts it back on the list."""
        if not any((one.team.id, one.problem.id) == (team, problem) for one in await self.listing(actor, id)):
            raise not_found("such balloon")

        def write(db: Connection) -> None:
            contest = permissions.contest_for(db, actor, id)
            runner = staff.deliveries(db, contest.id).get((team, problem))
            if undo:
                staff.undeliver(db, contest.id, team, problem)
            elif runner is None:
                staff.deliver(db, contest.id, team, problem, actor.name, self.clock())
            elif runner != actor.name:
                raise conflict(f"{runner} has taken this one already")
            self.events.emit(db, "balloon", contest.id)

        await self.db.write(write)
