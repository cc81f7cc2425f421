"""The rules. Each is a pure function of one team's runs on one problem, or of that team's cells.

Scores are exact. They are rounded in one place, `points`, and only to be shown.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from judged.contest.model import MINUTE, Attempt, Contest, ContestProblem, Team

Exact = int | Fraction

PENDING = (None, "IE")  # the judge's own failure is never held against a team


class Cell(Struct, frozen=True, gc=False):
    judged: int = 0
    pending: int = 0
    solved: bool = False
    score: Exact = 0  # under ICPC rules, 1 for a solve, or its credit if it was late
    time_ms: int = 0  # when that score was reached
    penalty_ms: int = 0
    # The earliest run that solved the problem or still may, as (time, id, whether it did).
    claim: tuple[int, int, bool] | None = None
    late_ms: int = 0  # how late the run was that reached that score


class Total(Struct, frozen=True, gc=False):
    solved: int
    score: Exact
    penalty_ms: int
    time_ms: int


UNTRIED = Cell()


def counted(contest: Contest, team: Team, runs: Sequence[Attempt]) -> Sequence[Attempt]:
    """The runs that came while the team's work was taken, the late ones with their credit."""
    due = contest.due_at(team)
    if not runs or (runs[0].time_ms >= 0 and runs[-1].time_ms < due):
        return runs
    taken = []
    for run in runs:
        if step := contest.late_step(run.time_ms - due):
            taken.append(replace(run, credit=step.credit, late_ms=max(1, run.time_ms - due)))
        elif 0 <= run.time_ms < due:
            taken.append(run)
    return taken


def cell(contest: Contest, problem: ContestProblem, runs: Sequence[Attempt]) -> Cell:
    """A team's result on one problem, from its runs in the order in which they were submitted."""
    return (_icpc_cell if contest.scoring == "icpc" else _scored_cell)(contest, problem, runs)


def _icpc_cell(contest: Contest, problem: ContestProblem, runs: Sequence[Attempt]) -> Cell:
    rejected = pending = 0
    claim = None
    for run in runs:
        if run.verdict in PENDING:
            pending += 1
            claim = claim or (run.time_ms, run.id, False)
        elif solves(problem, run):
            minute = run.time_ms // MINUTE * MINUTE
            penalty = minute + rejected * contest.penalty_ms
            claim = claim or (run.time_ms, run.id, True)  # credit only falls, so the first solve is the best
            return Cell(rejected + 1, pending, True, exact(run.credit), minute, penalty, claim, run.late_ms)
        elif run.verdict != "CE" or contest.compile_penalty:
            rejected += 1
    return Cell(rejected, pending, claim=claim)


def solves(problem: ContestProblem, run: Attempt) -> bool:
    """True if the run is accepted with the full score. A problem with subtasks accepts partial ones too."""
    if run.verdict != "AC":
        return False
    return run.score is None or problem.max_score is None or exact(run.score) >= exact(problem.max_score)


def _scored_cell(contest: Contest, problem: ContestProblem, runs: Sequence[Attempt]) -> Cell:
    best: Exact = 0
    judged = pending = reached = late_ms = 0
    claim, solved, full = None, False, full_score(problem)
    for run, score in zip(runs, scores(contest, problem, runs), strict=True):
        if score is None:
            pending += not solved
            claim = claim or (run.time_ms, run.id, False)
            continue
        judged += not solved and run.verdict != "CE"
        if score > best:  # even after a solve: some checkers give more than their package says they can
            best, reached, late_ms = score, run.time_ms, run.late_ms
            if full is not None and best >= full:
                claim, solved = claim or (reached, run.id, True), True
        elif full == 0 and solves(problem, run):  # it is worth nothing, but can still be solved
            claim, solved = claim or (run.time_ms, run.id, True), True
    return Cell(judged, pending, solved, best, reached, 0, claim, late_ms)


def scores(contest: Contest, problem: ContestProblem, runs: Sequence[Attempt]) -> Iterator[Exact | None]:
    """What each run is worth, weight and late credit included; None while it is pending.

    Under `best-subtasks` a run is also worth the subtasks that earlier runs did better on. Each subtask
    keeps the credit of the run that won it.
    """
    weight = exact(problem.weight)
    # By the names of the subtasks, since a new version of the problem may have other ones.
    bests: dict[tuple[str, ...], list[Exact]] = {}
    for run in runs:
        if run.verdict in PENDING:
            yield None
            continue
        score = exact(run.score or (run.verdict == "AC" and problem.max_score) or "0")
        credit = exact(run.credit)
        worth = score * credit
        if contest.scoring == "best-subtasks" and run.subtasks:
            names, parts = tuple(run.subtasks), [exact(part) for part in run.subtasks.values()]
            # If they add up to more, the problem combines them in its own way, or the jury has lowered the
            # score. If to less, the jury has raised it, which must not cost the team its subtasks.
            if sum(parts) <= score:
                parts = [part * credit for part in parts]
                bests[names] = [max(pair) for pair in zip(bests.get(names, parts), parts, strict=True)]
                worth = max(worth, sum(bests[names]))
        yield max(worth, 0) * weight


def full_score(problem: ContestProblem) -> Exact | None:
    return None if problem.max_score is None else exact(problem.max_score) * exact(problem.weight)


def total(cells: Sequence[Cell]) -> Total:
    score: Exact = 0
    solved = penalty = reached = 0
    for one in cells:
        solved += one.solved
        if one.score:
            score += one.score
            penalty += one.penalty_ms
            if one.time_ms > reached:
                reached = one.time_ms
    return Total(solved, score, penalty, reached)


def standing(result: Total) -> tuple[float, int, int]:
    """Less is better and equal is a tie: most solved or highest score, then penalty, then the last gain.

    Equal exact scores make equal floats, which compare far faster than fractions.
    """
    return -float(result.score), result.penalty_ms, result.time_ms


def points(score: Exact) -> float:
    """A score as every view shows it: to two decimals, halves up."""
    return score if isinstance(score, int) else (score * 200 + 1) // 2 / 100


@lru_cache(maxsize=4096)
def exact(text: str) -> Exact:
    number = Fraction(text)
    return number.numerator if number.denominator == 1 else number
