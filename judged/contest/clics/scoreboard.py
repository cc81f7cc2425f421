"""The CLICS 2026-01 scoreboard and state objects."""

from collections.abc import Iterator

import msgspec
from msgspec import Struct

from judged.contest.model import Contest, ContestProblem
from judged.contest.rules import Cell, points
from judged.contest.standings import RIVAL, Board, BoardRow, Onlooker, shown_problems
from judged.contest.times import abstime, parse_moment, reltime


class ContestState(Struct, frozen=True):
    started: str | None = None
    frozen: str | None = None
    ended: str | None = None
    thawed: str | None = None
    finalized: str | None = None
    end_of_updates: str | None = None


class _Result(Struct, omit_defaults=True, gc=False):
    problem_id: str
    num_judged: int
    num_pending: int
    solved: bool | None = None
    score: float | None = None
    time: str | None = None


def state(contest: Contest, now_ms: int, final_ms: int | None = None) -> ContestState:
    """The CLICS state. `final_ms` is when the last team's time ran out, if no result is still to come."""
    if contest.start_ms is None:
        return ContestState()
    end = contest.start_ms + contest.duration_ms
    freeze = end - contest.freeze_ms if contest.freeze_ms else None
    moments = [at if at is not None and at <= now_ms else None for at in (contest.start_ms, freeze, end)]
    # CLICS wants each of the rest strictly after the end, and the end of updates last.
    thawed = max(contest.thawed_ms, end + 1) if freeze and contest.thawed_ms and now_ms >= end else None
    finalized = final_ms and final_ms + 1
    closed = max(finalized, thawed or 0) + 1 if finalized and (thawed or not freeze) else None
    moments += [thawed, finalized, closed]
    return ContestState(*(None if at is None else abstime(at) for at in moments))


def scoreboard(
    board: Board, now_ms: int, current: ContestState, onlooker: Onlooker = RIVAL
) -> Iterator[bytes]:
    """The scoreboard as JSON, a row at a time. CLICS has no row without a rank, so only official teams."""
    contest = board.contest
    problems = shown_problems(board, now_ms)
    ranked = [(board.rank(row) or 1, row) for row in board.official()]  # a private board has one row
    # It is dated by the last thing that it shows, so the same standings always give the same bytes.
    start = contest.start_ms or 0
    changes = [parse_moment(at, now_ms) - start for at in msgspec.structs.astuple(current) if at]
    time = max([0, *changes, *(row.total.time_ms for _, row in ranked)])
    head = {"time": abstime(start + time), "contest_time": reltime(time), "state": current}
    yield msgspec.json.encode(head)[:-1] + b',"rows":['
    scored = contest.scoring != "icpc"
    for index, (rank, row) in enumerate(ranked):
        cells = [_cell(problem, cell, scored) for problem, cell in zip(problems, row.cells, strict=False)]
        entry = {
            "rank": rank,
            "team_id": onlooker.sees(row.team).id,
            "score": _score(row, scored),
            "problems": cells,
        }
        yield b"," * (index > 0) + msgspec.json.encode(entry)
    yield b"]}"


def _score(row: BoardRow, scored: bool) -> dict[str, object]:
    total = row.total
    time = reltime(total.time_ms) if total.score else None
    if scored:
        return {"score": points(total.score), "time": time}
    return {"num_solved": total.solved, "total_time": reltime(total.penalty_ms), "time": time}


def _cell(problem: ContestProblem, cell: Cell, scored: bool) -> _Result:
    score = points(cell.score)
    time = reltime(cell.time_ms) if score else None
    solved = None if scored else cell.solved
    return _Result(problem.id, cell.judged, cell.pending, solved, score if scored else None, time)
