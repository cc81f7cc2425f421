"""The standings: a projection of the runs that is kept sorted as results come in.

A cell is always worked out afresh from all of its runs, so it cannot matter in which order results arrive,
or how often. The public board is given frozen runs with their results removed, so it holds nothing to leak.
"""

import unicodedata
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Iterator, Mapping, Sequence
from heapq import heappop, heappush

import msgspec
from msgspec import Struct
from sortedcontainers import SortedList

from judged.contest import rules
from judged.contest.model import (
    MINUTE,
    Attempt,
    Contest,
    ContestProblem,
    Leaderboard,
    LeaderboardCell,
    LeaderboardRow,
    Team,
)
from judged.contest.rules import UNTRIED, Cell, Total, points
from judged.errors import InputError

Place = tuple[float, int, int, str, str]  # the standing, then the name and id that order a tie


class BoardRow(Struct, frozen=True, gc=False):
    team: Team
    cells: tuple[Cell, ...]
    total: Total
    place: Place


class Board:
    """What one audience, the public or the jury, sees."""

    def __init__(self, contest: Contest, jury: bool) -> None:
        self.contest = contest
        self.jury = jury
        self.rows: dict[str, BoardRow] = {}
        self._order: SortedList[Place] = SortedList()
        self._unranked: SortedList[Place] = SortedList()
        # Per problem, a heap of claims to its first solve. Outdated ones are dropped when they surface.
        self._claims: list[list[tuple[int, int, bool, str]]] = [[] for _ in contest.problems]

    def put(self, row: BoardRow) -> bool:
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

    def rank(self, row: BoardRow) -> int | None:
        """One more than the number of official teams that did strictly better."""
        if row.team.status != "official":
            return None
        standing = (*row.place[:3], "", "")
        return 1 + self._order.bisect_left(standing) - self._unranked.bisect_left(standing)

    def page(self, after: Place | None = None, limit: int | None = None, skip: int = 0) -> list[BoardRow]:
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

    def update(self, team: Team, runs: Mapping[str, Sequence[Attempt]]) -> tuple[bool, bool]:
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
                    run if run.time_ms < hidden_from else Attempt(run.id, run.time_ms, None)
                    for run in counted
                ]
                public_cells[index] = rules.cell(contest, problem, told)
        name = _alphabetical(team.name)
        row = _row(team, cells, name)
        if team.hidden or team.disqualified:
            return self.jury.put(row), False
        public_row = row if public_cells == cells else _row(team, public_cells, name)
        return self.jury.put(row), self.public.put(public_row)


def _row(team: Team, cells: list[Cell], name: str) -> BoardRow:
    total = rules.total(cells)
    return BoardRow(team, tuple(cells), total, (*rules.standing(total), name, team.id))


def _alphabetical(name: str) -> str:
    """Ties are listed by name, whatever the case and accents."""
    if name.isascii():
        return name.lower()
    return "".join(c for c in unicodedata.normalize("NFKD", name.casefold()) if not unicodedata.combining(c))


_UNTRIED = LeaderboardCell(0, 0, False, False, 0, None)


def leaderboard(
    board: Board,
    now_ms: int,
    team_id: str | None = None,
    cursor: str | None = None,
    limit: int | None = None,
    skip: int = 0,
) -> Leaderboard:
    contest = board.contest
    problems = shown_problems(board, now_ms)
    firsts = [board.first_solver(index) for index in range(len(problems))]
    rows = board.page(_place(cursor) if cursor else None, limit and limit + 1, skip)
    more = limit is not None and len(rows) > limit
    mine = _entry(board, board.rows[team_id], firsts) if team_id and team_id in board.rows else None
    return Leaderboard(
        contest_id=contest.id,
        name=contest.name,
        scoring=contest.scoring,
        phase=contest.phase(now_ms),
        frozen=not board.jury and contest.frozen(now_ms),
        jury=board.jury,
        version=contest.version,
        teams=len(board.rows),
        problems=problems,
        rows=[_entry(board, row, firsts) for row in rows[:limit]],
        my_rank=mine.rank if mine else None,
        my_row=mine,
        next_cursor=urlsafe_b64encode(msgspec.json.encode(rows[-2].place)).decode() if more else None,
    )


def shown_problems(board: Board, now_ms: int) -> tuple[ContestProblem, ...]:
    return board.contest.problems if board.jury or board.contest.phase(now_ms) != "upcoming" else ()


def result(cell: Cell, first: bool = False) -> LeaderboardCell:
    if cell is UNTRIED:
        return _UNTRIED
    minute = cell.time_ms // MINUTE if cell.score else None
    return LeaderboardCell(cell.judged, cell.pending, cell.solved, first, points(cell.score), minute)


def _entry(board: Board, row: BoardRow, firsts: list[str | None]) -> LeaderboardRow:
    team = row.team
    return LeaderboardRow(
        rank=board.rank(row),
        team_id=team.id,
        name=team.name,
        organization=team.organization,
        status=team.status,
        solved=row.total.solved,
        penalty=row.total.penalty_ms // MINUTE,
        score=points(row.total.score),
        results=[result(cell, first == team.id) for cell, first in zip(row.cells, firsts, strict=False)],
    )


def _place(cursor: str) -> Place:
    try:
        place: Place = msgspec.json.decode(urlsafe_b64decode(cursor), type=Place)
    except (ValueError, msgspec.DecodeError):
        raise InputError("that cursor is not from this leaderboard") from None
    return place
