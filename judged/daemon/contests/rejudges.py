"""What a rejudge does to contests."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from judged.contest.model import Attempt, Contest
from judged.contest.standings import Board
from judged.daemon.contests.projection import built
from judged.store import contests, messages
from judged.store.database import Connection
from judged.store.rejudges import Change


class Move(Struct, frozen=True):
    contest_id: str
    team_id: str
    name: str
    old_rank: int
    new_rank: int


def moves(db: Connection, changes: Sequence[Change]) -> list[Move]:
    """The ranks, in the jury's view, that these changes would move. Call it off the event loop."""
    by_contest: dict[str, dict[int, Change]] = defaultdict(dict)
    for change in changes:
        if change.contest_id:
            by_contest[change.contest_id][change.submission_id] = change
    found = (contests.get(db, id) for id in sorted(by_contest))
    return [move for contest in found if contest for move in _moves(db, contest, by_contest[contest.id])]


def _moves(db: Connection, contest: Contest, changes: dict[int, Change]) -> list[Move]:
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
        Move(contest.id, team, board.rows[team].team.name, before[team], rank)
        for team, rank in _ranks(board).items()
        if rank != before[team]
    ]


def _ranks(board: Board) -> dict[str, int]:
    return {row.team.id: rank for row in board.page() if (rank := board.rank(row))}


def _changed(run: Attempt, change: Change) -> Attempt:
    subtasks = contests.subtasks(change.new_group_scores) if change.new_group_scores else None
    return Attempt(run.id, run.time_ms, change.new_verdict, change.new_score, subtasks)


def switched(db: Connection, ids: list[int], rolled_back: bool, now_ms: int) -> list[str]:
    """Call this in the transaction that applies a rejudge or rolls it back. Returns the contests touched."""
    touched: dict[str, set[str]] = defaultdict(set)
    for id, team, problem in contests.cells_of(db, ids):
        if id and team:
            touched[id].add(problem)
    for id, problems in touched.items():
        contest = contests.get(db, id)
        if contest and (labels := ", ".join(p.label for p in contest.problems if p.id in problems)):
            contests.save(db, replace(contest, version=contest.version + 1))
            # A rejudge may select by verdict, so during a freeze even its problems could give results away.
            which = "Some submissions" if contest.frozen(now_ms) else f"Submissions to {labels}"
            what = "have their results from before a rejudge back" if rolled_back else "were rejudged"
            messages.announce(db, id, f"{which} {what}. The standings are up to date.", now_ms)
    return sorted(touched)
