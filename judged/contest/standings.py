"""The standings: a projection of the runs that is kept sorted as results come in.

A cell is always worked out afresh from all of its runs, so it cannot matter in which order results arrive,
or how often. The public board is given frozen runs with their results removed, so it holds nothing to leak.
"""

import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from heapq import heappop, heappush

from msgspec import Struct
from sortedcontainers import SortedList

from judged.contest import rules
from judged.contest.model import Contest, Run, Team
from judged.contest.rules import UNTRIED, Cell, Total

Place = tuple[float, int, int, str, str]  # the standing, then the name and id that order a tie


class Row(Struct, frozen=True, gc=False):
    team: Team
    cells: tuple[Cell, ...]
    total: Total
    place: Place


class Board:
    """What one audience, the public or the jury, sees."""

    def __init__(self, contest: Contest, jury: bool) -> None:
        self.contest = contest
        self.jury = jury
        self.rows: dict[str, Row] = {}
        self._order: SortedList[Place] = SortedList()
        self._unranked: SortedList[Place] = SortedList()
        # Per problem, a heap of claims to its first solve. Outdated ones are dropped when they surface.
        self._claims: list[list[tuple[int, int, bool, str]]] = [[] for _ in contest.problems]

    def put(self, row: Row) -> bool:
        """Add or replace a team's row. Says whether that changed anything."""
        team = row.team
        old = self.rows.get(team.id)
        if row == old:
            return False
        self.rows[team.id] = row
        official = team.status == "official"
        for order in (self._order,) if official else (self._order, self._unranked):
            if old:
                order.remove(old.place)
            order.add(row.place)
        if official:
            for index, cell in enumerate(row.cells):
                if cell.claim and not (old and old.cells[index].claim == cell.claim):
                    heappush(self._claims[index], (*cell.claim, team.id))
        return True

    def rank(self, row: Row) -> int | None:
        """One more than the number of official teams that did strictly better."""
        if row.team.status != "official":
            return None
        standing = (*row.place[:3], "", "")
        return 1 + self._order.bisect_left(standing) - self._unranked.bisect_left(standing)

    def page(self, after: Place | None = None, limit: int | None = None, skip: int = 0) -> list[Row]:
        start = skip + (self._order.bisect_right(after) if after else 0)
        return [self.rows[place[-1]] for place in self._order.islice(start, limit and start + limit)]

    def first_solver(self, index: int) -> str | None:
        """The team that solved a problem first; nobody while an earlier run is pending."""
        claims = self._claims[index]
        while claims:
            time_ms, run, solved, team = claims[0]
            if self.rows[team].cells[index].claim == (time_ms, run, solved):
                return team if solved else None
            heappop(claims)
        return None

    def copy(self) -> "Board":
        """The ranks as they are now, for work in another thread. It knows of no first solves."""
        board = Board(self.contest, self.jury)
        board.rows = self.rows.copy()
        board._order, board._unranked = self._order.copy(), self._unranked.copy()
        return board

    def dismantle(self) -> Iterator[None]:
        """Frees the board's memory a little at each step."""
        while self.rows:
            self.rows.popitem()
            yield
        while self._order:
            self._order.pop()
            yield
        for claims in self._claims:
            while claims:
                del claims[-100:]
                yield


class Standings:
    """Both boards of a contest. A change to the contest, or to a team's standing in it, needs new ones."""

    def __init__(self, contest: Contest) -> None:
        self.contest = contest
        self.jury = Board(contest, jury=True)
        self.public = Board(contest, jury=False)
        self._columns = {problem.id: (index, problem) for index, problem in enumerate(contest.problems)}
        self._untried = (UNTRIED,) * len(contest.problems)

    def update(self, team: Team, runs: Mapping[str, Sequence[Run]]) -> tuple[bool, bool]:
        """Take all of a team's runs, in order of submission, on each problem named.

        Says whether the jury's board changed, and whether the public one did.
        """
        contest = self.contest
        deadline = contest.duration_ms + team.extra_ms
        hidden_from = contest.hidden_from_ms
        old, old_public = self.jury.rows.get(team.id), self.public.rows.get(team.id)
        cells = list(old.cells if old else self._untried)
        public_cells = list(old_public.cells if old_public else self._untried)
        for problem_id, counted in runs.items():
            if problem_id not in self._columns:  # it has been withdrawn
                continue
            index, problem = self._columns[problem_id]
            if counted and (counted[0].time_ms < 0 or counted[-1].time_ms >= deadline):
                counted = [run for run in counted if 0 <= run.time_ms < deadline]
            cells[index] = public_cells[index] = rules.cell(contest, problem, counted)
            if counted and hidden_from is not None and counted[-1].time_ms >= hidden_from:
                told = [
                    run if run.time_ms < hidden_from else Run(run.id, run.time_ms, None) for run in counted
                ]
                public_cells[index] = rules.cell(contest, problem, told)
        name = _alphabetical(team.name)
        row = _row(team, cells, name)
        if team.hidden or team.disqualified:
            return self.jury.put(row), False
        public_row = row if public_cells == cells else _row(team, public_cells, name)
        return self.jury.put(row), self.public.put(public_row)


def _row(team: Team, cells: list[Cell], name: str) -> Row:
    total = rules.total(cells)
    return Row(team, tuple(cells), total, (*rules.standing(total), name, team.id))


def _alphabetical(name: str) -> str:
    """Ties are listed by name, whatever the case and accents."""
    if name.isascii():
        return name.lower()
    return "".join(c for c in unicodedata.normalize("NFKD", name.casefold()) if not unicodedata.combining(c))
