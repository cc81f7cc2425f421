"""Draws a leaderboard in the terminal. The more problems there are, the terser its cells become."""

from collections.abc import Callable

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from judge.views.columns import text
from judged.contest.leaderboard import Entry, Leaderboard, Result

_NARROWEST_NAME = 14


def _roomy(result: Result) -> str:
    if result.solved:
        return f"{'*' * result.first}{result.judged}/{result.minute}"
    return f"{result.judged or ''}?{result.pending}" if result.pending else f"-{result.judged}"


def _terse(result: Result) -> str:
    if result.solved:
        return f"{'*' if result.first else '+'}{result.judged - 1 or ''}"
    return f"?{result.judged + result.pending}" if result.pending else f"-{result.judged}"


def _points(result: Result) -> str:
    return f"{_number(result.score) if result.judged else ''}{'?' * bool(result.pending)}"


def _mark(result: Result) -> str:
    if result.solved:
        return "*" if result.first else "+"
    return "?" if result.pending else "~" if result.score else "-"


_LEGENDS: dict[Callable[[Result], str], str] = {
    _roomy: "2/47 tries/minute   * first to solve   -2 rejected   ?1 pending",
    _terse: "+2 solved after 2 rejections   * first to solve   -2 rejected   ? pending",
    _points: "points so far   . not tried   ? pending",
    _mark: "+ solved   * first to solve   ~ partly   - rejected   ? pending",
}


def draw(board: Leaderboard, width: int) -> Text:
    rows = board.rows + [row for row in (board.my_row,) if row and row not in board.rows]
    icpc = board.scoring == "icpc"
    ranks = _column("#", [str(row.rank or "-") for row in rows])
    totals = [_column("Score", [_number(row.score) for row in rows])]
    if icpc:
        totals = [
            _column("=", [str(r.solved) for r in rows]),
            _column("Time", [str(r.penalty) for r in rows]),
        ]
    names = ["Team", *(text(row.name) + f" ({row.status})" * (row.status != "official") for row in rows)]
    room = width - sum(len(column[0]) + 1 for column in (ranks, *totals))
    longest = max(map(cell_len, names))
    cells, legend = _cells(board, rows, room - min(longest, _NARROWEST_NAME))
    name_width = max(4, min(longest, room - sum(cell_len(column[0]) + 1 for column in cells)))

    drawn = Text(no_wrap=True, overflow="ellipsis")
    drawn.append(text(board.name), "bold").append(f"  {_state(board)}\n", "yellow" if board.frozen else "dim")
    for index, row in enumerate([None, *rows]):
        name = names[index]
        name = set_cell_size(name, name_width - 1) + "…" if cell_len(name) > name_width else name
        left = " ".join(
            [ranks[index], set_cell_size(name, name_width), *(column[index] for column in totals)]
        )
        drawn.append(left, "bold" if row is None else "bold reverse" if row == board.my_row else None)
        for number, column in enumerate(cells):
            style = _style(row.results[number]) if row else _heading(board.problems[number].rgb)
            drawn.append(" ").append(column[index], style)
        drawn.append("\n")
    if board.teams > len(rows):
        drawn.append(f"and {board.teams - len(rows):,} more teams\n", "dim")
    return drawn.append(legend if rows else "No teams yet.", "dim")


def _cells(board: Leaderboard, rows: list[Entry], room: int) -> tuple[list[list[str]], str]:
    """A column per problem, in the fullest spelling that fits."""
    for spell in (_roomy, _terse, _mark) if board.scoring == "icpc" else (_points, _mark):
        columns = []
        for index, problem in enumerate(board.problems):
            results = (row.results[index] for row in rows)
            spelled = [spell(result) if result.judged or result.pending else "." for result in results]
            columns.append(_column(text(problem.label), spelled))
        if sum(cell_len(column[0]) + 1 for column in columns) <= room:
            return columns, _LEGENDS[spell] if columns else ""
    return [], "Widen the terminal to see the problems."


def _column(heading: str, values: list[str]) -> list[str]:
    width = max(map(cell_len, [heading, *values]))
    return [" " * (width - cell_len(value)) + value for value in (heading, *values)]


def _number(score: float) -> str:
    return f"{score:.2f}".rstrip("0").rstrip(".")


def _state(board: Leaderboard) -> str:
    phase = {"upcoming": "not started", "running": "running", "ended": "ended"}[board.phase]
    return phase + ", frozen" * board.frozen + ", jury's view" * board.jury


def _style(result: Result) -> str:
    if result.solved:
        return "bold black on green" if result.first else "green"
    if result.pending:
        return "black on cyan"
    return "yellow" if result.score else "red" if result.judged else "dim"


def _heading(rgb: str | None) -> str:
    """A label on its problem's colour, in whichever of black and white is easier to read there."""
    digits = (rgb or "").removeprefix("#")
    try:
        red, green, blue = bytes.fromhex(
            digits if len(digits) != 3 else "".join(2 * digit for digit in digits)
        )
    except ValueError:
        return "bold"
    ink = "black" if 299 * red + 587 * green + 114 * blue > 140_000 else "bright_white"
    return f"bold {ink} on rgb({red},{green},{blue})"
