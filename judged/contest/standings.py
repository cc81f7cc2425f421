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
from msgspec.structs import replace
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
    TeamGroup,
)
from judged.contest.records import made_from_login
from judged.contest.rules import UNTRIED, Cell, Total, points
from judged.errors import InputError

# The standing, then the name and id that order a tie, as the board's audience knows them, and the real id.
Place = tuple[float, int, int, str, str, str]
_Cursor = tuple[float, int, int, str, str]


class Onlooker(Struct, frozen=True):
    """Whoever looks at a board. Only staff see the logins in other teams' ids and names."""

    team_id: str | None = None
    staff: bool = False

    def sees(self, team: Team) -> Team:
        return team if self.staff or team.id == self.team_id else disguised(team)


RIVAL = Onlooker()


def disguised(team: Team) -> Team:
    """The team as its rivals know it: with a number wherever a login would show."""
    if not team.login:
        return team
    id = f"_{team.number}" if made_from_login(team.id, team.login) else team.id
    name = f"Contestant {team.number}" if team.name == team.login else team.name
    return replace(team, id=id, name=name, login="")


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
        self.private = False  # it is one team's view of a contest whose results are private
        self.rows: dict[str, BoardRow] = {}
        self._order: SortedList[Place] = SortedList()
        self._unranked: SortedList[Place] = SortedList()
        # Per problem, a heap of claims to its first solve. Outdated ones are dropped when they surface.
        self._claims: list[list[tuple[int, int, bool, str]]] = [[] for _ in contest.problems]
        self._groups: dict[str, Board] = {}  # of the groups that someone has asked for

    def put(self, row: BoardRow) -> bool:
        """Add or replace a team's row. Says whether that changed anything."""
        team = row.team
        old = self.rows.get(team.id)
        if row == old:
            return False
        self.rows[team.id] = row
        for group in team.groups:
            if group in self._groups:
                self._groups[group].put(row)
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
        if self.private or row.team.status != "official":
            return None
        standing = (*row.place[:3], "", "", "")
        return 1 + self._order.bisect_left(standing) - self._unranked.bisect_left(standing)

    def page(self, after: _Cursor | None = None, limit: int | None = None, skip: int = 0) -> list[BoardRow]:
        start = skip + (self._order.bisect_right((*after, "~")) if after else 0)
        return [self.rows[place[-1]] for place in self._order.islice(start, limit and start + limit)]

    def official(self) -> Iterator[BoardRow]:
        """The rows that have a rank, best first."""
        return (row for place in self._order if (row := self.rows[place[-1]]).team.status == "official")

    @property
    def has_unranked(self) -> bool:
        return bool(self._unranked)

    def first_solver(self, index: int) -> str | None:
        """The team that solved a problem first; nobody while an earlier run is pending."""
        claims = self._claims[index]
        while claims and not self.private:
            time_ms, run, solved, team = claims[0]
            if self.rows[team].cells[index].claim == (time_ms, run, solved):
                return team if solved else None
            heappop(claims)
        return None

    def groups(self) -> tuple[TeamGroup, ...]:
        """The groups that this board's audience knows of."""
        known = () if self.private else self.contest.groups
        return tuple(group for group in known if self.jury or not group.hidden)

    def only(self, team_id: str | None) -> "Board":
        """A board with that team's row alone, and nothing that was worked out from any other."""
        board = Board(self.contest, self.jury)
        board.private = True
        if row := self.rows.get(team_id or ""):
            board.put(row)
        return board

    def of_group(self, name: str) -> "Board":
        """The teams of one group, by its id or name, ranked among themselves. It knows of no first solves."""
        group = self.contest.group(name)
        if group is None or group not in self.groups():
            known = ", ".join(group.name for group in self.groups()[:20]) or "none"
            raise InputError(f"{self.contest.id} has no group {name}; it has {known}")
        if group.id not in self._groups:
            board = self._groups[group.id] = Board(self.contest, self.jury)
            board.rows = {id: row for id, row in self.rows.items() if group.id in row.team.groups}
            board._order.update(place for place in self._order if place[-1] in board.rows)
            board._unranked.update(place for place in self._unranked if place[-1] in board.rows)
        return self._groups[group.id]

    def copy(self) -> "Board":
        """The board as it is now, for work in another thread."""
        board = Board(self.contest, self.jury)
        board.rows, board.private = self.rows.copy(), self.private
        board._order, board._unranked = self._order.copy(), self._unranked.copy()
        board._claims = [claims[:1] if self.first_solver(i) else [] for i, claims in enumerate(self._claims)]
        return board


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
        opened = contest.opened_at(team) or 0
        hidden_from = contest.hidden_from_ms and contest.hidden_from_ms - opened
        old, old_public = self.jury.rows.get(team.id), self.public.rows.get(team.id)
        cells = list(old.cells if old else self._untried)
        public_cells = list(old_public.cells if old_public else self._untried)
        for problem_id, counted in runs.items():
            if problem_id not in self._columns:  # it has been withdrawn
                continue
            index, problem = self._columns[problem_id]
            counted = rules.counted(contest, team, counted)
            if opened:  # its minutes count from when it began
                counted = [replace(run, time_ms=max(0, run.time_ms - opened)) for run in counted]
            cells[index] = public_cells[index] = rules.cell(contest, problem, counted)
            if counted and hidden_from is not None and counted[-1].time_ms >= hidden_from:
                told = [
                    run if run.time_ms < hidden_from else Attempt(run.id, run.time_ms, None)
                    for run in counted
                ]
                public_cells[index] = rules.cell(contest, problem, told)
        row = _row(team, cells, team)
        if team.hidden or team.disqualified:
            return self.jury.put(row), False
        same = public_cells == cells and not team.login
        return self.jury.put(row), self.public.put(row if same else _row(team, public_cells, disguised(team)))

    def parts(self) -> list[object]:
        """What takes up the memory. Whoever holds this list can free old standings a little at a time."""
        parts: list[object] = []
        for board in self.jury, self.public:
            parts += board.rows.values()
            for claims in board._claims:
                parts += claims
        return parts


def _row(team: Team, cells: list[Cell], shown: Team) -> BoardRow:
    total = rules.total(cells)
    if team.final_mark is not None:
        total = replace(total, score=rules.exact(team.final_mark))
    return BoardRow(
        team, tuple(cells), total, (*rules.standing(total), alphabetical(shown.name), shown.id, team.id)
    )


def alphabetical(name: str) -> str:
    """A name without its case and accents, by which ties are listed."""
    if name.isascii():
        return name.lower()
    return "".join(c for c in unicodedata.normalize("NFKD", name.casefold()) if not unicodedata.combining(c))


_UNTRIED = LeaderboardCell(0, 0, False, False, 0, None)


def leaderboard(
    board: Board,
    now_ms: int,
    onlooker: Onlooker = RIVAL,
    cursor: str | None = None,
    limit: int | None = None,
    skip: int = 0,
    group: str | None = None,
) -> Leaderboard:
    """One page of a board, or of one group's teams. First solves are those of the whole contest."""
    contest = board.contest
    problems = shown_problems(board, now_ms)
    firsts = [board.first_solver(index) for index in range(len(problems))]
    groups, chosen = board.groups(), contest.group(group) if group else None
    board = board.of_group(group) if group else board
    rows = board.page(_place(cursor) if cursor else None, limit and limit + 1, skip)
    more = limit is not None and len(rows) > limit
    own = board.rows.get(onlooker.team_id or "")
    mine = leaderboard_row(board, own, firsts, onlooker) if own else None
    return Leaderboard(
        contest_id=contest.id,
        name=contest.name,
        scoring=contest.scoring,
        phase=contest.phase(now_ms),
        frozen=not board.jury and contest.frozen(now_ms),
        jury=board.jury,
        private=board.private,
        version=contest.version,
        teams=len(board.rows),
        problems=problems,
        rows=[leaderboard_row(board, row, firsts, onlooker) for row in rows[:limit]],
        groups=groups,
        group=chosen.id if chosen else None,
        my_rank=mine.rank if mine else None,
        my_row=mine,
        next_cursor=urlsafe_b64encode(msgspec.json.encode(rows[-2].place[:-1])).decode() if more else None,
    )


def shown_problems(board: Board, now_ms: int) -> tuple[ContestProblem, ...]:
    return board.contest.problems if board.jury or board.contest.phase(now_ms) != "upcoming" else ()


def result(cell: Cell, first: bool = False) -> LeaderboardCell:
    if cell is UNTRIED:
        return _UNTRIED
    minute = cell.time_ms // MINUTE if cell.score else None
    return LeaderboardCell(cell.judged, cell.pending, cell.solved, first, points(cell.score), minute)


def leaderboard_row(
    board: Board, row: BoardRow, firsts: list[str | None], onlooker: Onlooker
) -> LeaderboardRow:
    team = onlooker.sees(row.team)
    return LeaderboardRow(
        rank=board.rank(row),
        team_id=team.id,
        name=team.name,
        organization=team.organization,
        status=team.status,
        solved=row.total.solved,
        penalty=row.total.penalty_ms // MINUTE,
        score=points(row.total.score),
        results=[result(cell, first == row.team.id) for cell, first in zip(row.cells, firsts, strict=False)],
    )


def _place(cursor: str) -> _Cursor:
    try:
        place: _Cursor = msgspec.json.decode(urlsafe_b64decode(cursor), type=_Cursor)
    except (ValueError, msgspec.DecodeError):
        raise InputError("that cursor is not from this leaderboard") from None
    return place
