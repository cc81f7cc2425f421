"""A page of a board, with all that it takes to draw it."""

from base64 import urlsafe_b64decode, urlsafe_b64encode

import msgspec
from msgspec import Struct

from judged.contest.model import MINUTE, ContestProblem, Phase, Scoring
from judged.contest.rules import UNTRIED, Cell, points
from judged.contest.standings import Board, Place, Row
from judged.errors import InputError


class Result(Struct, frozen=True, gc=False):
    """One team on one problem."""

    judged: int
    pending: int
    solved: bool
    first: bool  # to solve it
    score: float
    minute: int | None  # in which that score was reached


class Entry(Struct, frozen=True, kw_only=True):
    rank: int | None  # official teams only
    team_id: str
    name: str
    organization: str
    status: str
    solved: int
    penalty: int  # minutes
    score: float
    results: list[Result]  # in the order of `Leaderboard.problems`


class Leaderboard(Struct, frozen=True, kw_only=True):
    contest_id: str
    name: str
    scoring: Scoring
    phase: Phase
    frozen: bool  # whether this view holds results back
    jury: bool
    version: int
    teams: int
    problems: tuple[ContestProblem, ...]  # the public is shown none before the start
    rows: list[Entry]
    my_rank: int | None
    my_row: Entry | None
    next_cursor: str | None


_UNTRIED = Result(0, 0, False, False, 0, None)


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


def result(cell: Cell, first: bool = False) -> Result:
    if cell is UNTRIED:
        return _UNTRIED
    minute = cell.time_ms // MINUTE if cell.score else None
    return Result(cell.judged, cell.pending, cell.solved, first, points(cell.score), minute)


def _entry(board: Board, row: Row, firsts: list[str | None]) -> Entry:
    team = row.team
    return Entry(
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
