"""The reveal at a ceremony: the frozen board resolved from the bottom up, one pending cell at a time."""

from bisect import bisect
from collections.abc import Iterator

from judged.contest import rules
from judged.contest.standings import BoardRow, Standings


def reveal(standings: Standings) -> Iterator[tuple[BoardRow, int | None, int]]:
    """The steps that lead from the public board to the true one.

    Each gives the lowest row that is not final yet, as it is after the step; the index of the cell that the
    step resolves, or None once the row is final; and the row's new place from the top.
    """
    rows = standings.public.page()
    while rows:
        row = rows.pop()
        true = standings.jury.rows[row.team.id].cells
        index = next((at for at, cell in enumerate(row.cells) if cell != true[at]), None)
        if index is None:
            yield row, None, len(rows)
            continue
        cells = (*row.cells[:index], true[index], *row.cells[index + 1 :])
        total = rules.total(cells)
        row = BoardRow(row.team, cells, total, (*rules.standing(total), *row.place[3:]))
        place = bisect(rows, row.place, key=lambda other: other.place)
        rows.insert(place, row)
        yield row, index, place
