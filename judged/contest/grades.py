"""grades.csv: a row for every student, whether or not they submitted."""

import csv
import io
from collections.abc import Iterable

from msgspec import Struct

from judged.contest.model import MINUTE
from judged.contest.rules import points
from judged.contest.standings import Board


class Member(Struct, frozen=True):
    username: str
    name: str
    team_id: str


def grades(board: Board, members: Iterable[Member]) -> bytes:
    """`board` is the jury's. A team with no login gets a row too, with no username."""
    icpc = board.contest.scoring == "icpc"
    people = sorted(members, key=lambda member: member.username.casefold())
    people += [Member("", "", team) for team in sorted(board.rows.keys() - {m.team_id for m in people})]
    table = io.StringIO()
    writer = csv.writer(table)
    totals = ["solved", "penalty"] if icpc else ["solved", "score"]
    labels = [_text(problem.label) for problem in board.contest.problems]
    writer.writerow(["username", "name", "team_id", "team", "status", "rank", *totals, *labels])
    for member in people:
        row = board.rows[member.team_id]
        names = map(_text, (member.username, member.name, row.team.id, row.team.name, row.team.status))
        figure = row.total.penalty_ms // MINUTE if icpc else points(row.total.score)
        writer.writerow(
            [*names, board.rank(row), row.total.solved, figure, *(points(c.score) for c in row.cells)]
        )
    content = table.getvalue()
    # Excel reads UTF-8 only after a byte order mark; plain ASCII is spared it for the sake of scripts.
    return content.encode("ascii" if content.isascii() else "utf-8-sig")


def _text(name: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    return f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) else name
