"""Medals, honours, group winners and first solves, by the rules of the ICPC World Finals."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate, takewhile

from msgspec import Struct

from judged.contest.model import MINUTE
from judged.contest.records import identifier
from judged.contest.rules import Exact, points
from judged.contest.standings import Board, BoardRow, alphabetical

_MEDALS = ("gold-medal", "silver-medal", "bronze-medal")
_HONORS = ("highest-honors", "high-honors", "honors")
_MENTION = "honorable-mention"
_LONGEST_ID = 36


class Award(Struct, frozen=True):
    id: str  # as CLICS knows it
    citation: str
    team_ids: list[str] | None  # None: it is decided only at the end


class Placing(Struct, frozen=True):
    """An official team's line in the results."""

    row: BoardRow
    rank: int | None  # None: an honourable mention
    award: str | None  # its id; None: ranked, and no more


def awards(board: Board, final: bool) -> list[Award]:
    """The awards as the board stands. Honours and mentions are given only once it is `final`."""
    if board.private:
        return []
    contest = board.contest
    teams = defaultdict(list)
    for placing in placings(board) if final else _medallists(board):
        teams[placing.award].append(placing.row.team.id)
    found = [Award("winner", "Winner", _winners(board))]
    found += (
        Award(id, _citation(id), teams[id])
        for id, count in zip(_MEDALS, contest.medals, strict=True)
        if count
    )
    honored = contest.honors and contest.scoring == "icpc" and any(contest.medals)
    found += (Award(id, _citation(id), teams[id] if final else None) for id in (*_HONORS * honored, _MENTION))
    for index, problem in enumerate(contest.problems):
        first = board.first_solver(index)
        citation = f"First to solve problem {problem.label}"
        found.append(Award(_id("first-to-solve", problem.id), citation, [first] if first else []))
    for group in (group for group in contest.groups if not group.hidden):
        winners = _winners(board.of_group(group.id))
        found.append(Award(_id("group-winner", group.id), f"Winner of {group.name}", winners))
    return found


def placings(board: Board) -> list[Placing]:
    """Every official team, best first.

    Medallists keep their ranks. Teams with less than the median team have none. Under ICPC rules those in
    between share a rank by the number of problems that they solved, unless the contest ranks all.
    """
    contest, rows = board.contest, list(board.official())
    medallists = {placing.row.team.id: placing for placing in _medallists(board)}
    least = min((placing.row.total.score for placing in medallists.values()), default=None)
    median = rows[len(rows) // 2].total.score if rows else 0
    icpc = contest.scoring == "icpc"
    shared: dict[Exact, int | None] = {}
    found = []
    for row in rows:
        score, rank = row.total.score, board.rank(row)
        if row.team.id in medallists:
            found.append(medallists[row.team.id])
        elif not score or score < median:
            found.append(Placing(row, None, _MENTION))
        else:
            honor = None
            if icpc and contest.honors and least is not None:
                honor = _HONORS[max(0, min(int(least - score), 2))]
            found.append(
                Placing(row, shared.setdefault(score, rank) if icpc and not contest.rank_all else rank, honor)
            )
    return found


def results_tsv(board: Board) -> bytes:
    """The ICPC's results file: id, rank, award, solved, penalty, last solve, and the groups won."""
    won = defaultdict(list)
    for group in (group for group in board.contest.groups if not group.hidden):
        for winner in _winners(board.of_group(group.id)):
            won[winner].append(group.name)
    lines: list[tuple[object, ...]] = [("results", 1)]
    for one in sorted(placings(board), key=lambda p: (p.rank is None, p.rank, alphabetical(p.row.team.name))):
        team, total = one.row.team, one.row.total
        award = "Honorable" if one.award == _MENTION else _citation(one.award or "ranked").title()
        figures = points(total.score), total.penalty_ms // MINUTE, total.time_ms // MINUTE
        lines.append((team.icpc_id or team.id, one.rank or "", award, *figures, ", ".join(won[team.id])))
    cells = ((" ".join(str(cell).split()) for cell in line) for line in lines)
    return "".join("\t".join(line).rstrip() + "\n" for line in cells).encode()


def _medallists(board: Board) -> Iterator[Placing]:
    """The teams that win medals. Those that tie get the same; one outside the medal groups uses none up."""
    contest, passed_over = board.contest, 0
    groups = {group.id if (group := contest.group(name)) else name for name in contest.medal_groups}
    for row in takewhile(lambda row: row.total.score, board.official()):
        if groups and groups.isdisjoint(row.team.groups):
            passed_over += 1
            continue
        rank = board.rank(row) or 0
        lasts = zip(_MEDALS, contest.medals, accumulate(contest.medals), strict=True)
        if (
            medal := next((id for id, count, last in lasts if count and rank - passed_over <= last), None)
        ) is None:
            return
        yield Placing(row, rank, medal)


def _winners(board: Board) -> list[str]:
    leaders = takewhile(lambda row: row.total.score and board.rank(row) == 1, board.official())
    return [row.team.id for row in leaders]


def _citation(id: str) -> str:
    return id.replace("-", " ").capitalize()


def _id(kind: str, of: str) -> str:
    """An award's id. One that would be too long for CLICS is cut short, and ends in a hash."""
    id = f"{kind}-{of}"
    return id if len(id) <= _LONGEST_ID else identifier(id)
