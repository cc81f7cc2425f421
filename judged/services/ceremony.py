"""What is shown after a contest: the reveal, and the final standings for publishing."""

from collections import defaultdict
from typing import NamedTuple

from msgspec.structs import replace

from judged.contest.awards import awards
from judged.contest.model import Contest, Leaderboard, LeaderboardRow
from judged.contest.reveal import reveal
from judged.contest.standings import RIVAL, BoardRow, disguised, leaderboard, leaderboard_row
from judged.schema.accounts import Account
from judged.services import permissions
from judged.services.events import Service
from judged.services.scoreboards import built
from judged.store.database import Connection


class RevealStep(NamedTuple):
    row: LeaderboardRow  # as it is after the step
    place: int | None  # to which it moves; None if the step leaves it final
    standing: str  # equal for rows that share a rank, and empty for one that has no rank
    awards: list[str]


class Reveal(NamedTuple):
    frozen: Leaderboard
    standings: dict[str, str]  # of its rows, as in a step
    steps: list[RevealStep]
    pending: int  # results that the jury does not have yet


class Ceremony(Service):
    async def reveal(self, actor: Account, id: str) -> Reveal:
        """The way from the frozen board to the true one. It is the same after the thaw."""

        def read(db: Connection) -> Reveal:
            contest = permissions.contest_for(db, actor, id, "see everything")
            standings = built(db, replace(contest, thawed_ms=None))
            true = standings.jury
            firsts = [true.first_solver(index) for index in range(len(contest.problems))]
            won = defaultdict(list)
            for award in awards(true, final=True):
                for team in award.team_ids or ():
                    won[team].append(award.citation)
            steps = []
            for row, index, place in reveal(standings):
                shown = [
                    first if cell.solved else None for first, cell in zip(firsts, row.cells, strict=True)
                ]
                drawn = leaderboard_row(true, row, shown, RIVAL)
                final = index is None
                steps.append(
                    RevealStep(drawn, None if final else place, _standing(row), won[row.team.id] * final)
                )
            return Reveal(
                frozen=leaderboard(standings.public, self.clock()),
                standings={disguised(row.team).id: _standing(row) for row in standings.public.rows.values()},
                steps=steps,
                pending=sum(cell.pending for row in true.rows.values() for cell in row.cells),
            )

        return await self.db.read(read)


def final_board(db: Connection, contest: Contest, now_ms: int) -> Leaderboard:
    """Every result, but only the teams and names that the public board has."""
    return leaderboard(built(db, replace(contest, freeze_ms=0)).public, now_ms)


def _standing(row: BoardRow) -> str:
    return str(row.place[:3]) if row.team.status == "official" else ""
