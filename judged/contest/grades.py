"""The grades: a row for every student, whether or not they submitted."""

import csv
import io
from collections.abc import Iterable, Mapping

from judged.contest.model import MINUTE, Member
from judged.contest.rules import points
from judged.contest.standings import Board

Table = list[list[str | float | None]]


def grades(board: Board, members: Iterable[Member]) -> Table:
    """The jury's board as a table under its headings, with a row for each login and each team with none."""
    icpc = board.contest.scoring == "icpc"
    people = sorted(members, key=lambda member: member.username.casefold())
    people += [Member("", "", team) for team in sorted(board.rows.keys() - {m.team_id for m in people})]
    headings = "username", "name", "team_id", "team", "status", "rank", "solved"
    labels = (problem.label for problem in board.contest.problems)
    known = [key for key in ("student_number", "email", "section") if any(getattr(m, key) for m in people)]
    # Under ICPC rules, late work and final marks make the score differ from the number solved.
    marked = icpc and any(row.total.score != row.total.solved for row in board.rows.values())
    table: Table = [[*headings, "penalty" if icpc else "score", *labels, *known, *["score"] * marked]]
    for member in people:
        row = board.rows[member.team_id]
        names = member.username, member.name, row.team.id, row.team.name, row.team.status
        figure = row.total.penalty_ms // MINUTE if icpc else points(row.total.score)
        scores, details = (points(cell.score) for cell in row.cells), (getattr(member, key) for key in known)
        table.append([*names, board.rank(row), row.total.solved, figure, *scores, *details])
        table[-1] += [points(row.total.score)] * marked
    return table


def as_csv(table: Table) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(map(no_formula, row) for row in table)
    content = text.getvalue()
    # Excel reads UTF-8 only after a byte order mark; plain ASCII is spared it for the sake of scripts.
    return content.encode("ascii" if content.isascii() else "utf-8-sig")


def no_formula(cell: str | float | None) -> str | float | None:
    """The cell, with an apostrophe first if a spreadsheet would run it as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def as_workbook(sheets: Mapping[str, Table]) -> bytes:
    """A sheet for each table. Cells have types, so the login 007 keeps its zeros and 12.5 is no date."""
    from xlsxwriter import Workbook

    file = io.BytesIO()
    with Workbook(file, {"in_memory": True}) as book:
        for name, table in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(table):
                for column, cell in enumerate(row):
                    if cell is not None:
                        (sheet.write_string if isinstance(cell, str) else sheet.write)(number, column, cell)
            sheet.set_row(0, None, book.add_format({"bold": True}))
            sheet.freeze_panes(1, 1)
            sheet.autofit()
    return file.getvalue()
