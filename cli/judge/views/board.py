"""Draws a leaderboard in the terminal. The more problems there are, the terser its cells become."""

from collections.abc import Callable
from typing import Any

from judge.views.columns import shortened, table, text, width
from judge.views.style import on_colour, styled
from judged.words import counted, points

_NARROWEST_NAME = 14


def _roomy(result: Any) -> str:
    judged, pending = result["judged"], result["pending"]
    if result["solved"]:
        return f"{'*' * result['first']}{judged}/{result['minute']}"
    return f"{judged or ''}?{pending}" if pending else f"-{judged}"


def _terse(result: Any) -> str:
    judged, pending = result["judged"], result["pending"]
    if result["solved"]:
        return f"{'*' if result['first'] else '+'}{judged - 1 or ''}"
    return f"?{judged + pending}" if pending else f"-{judged}"


def _points(result: Any) -> str:
    return f"{points(result['score']) if result['judged'] else ''}{'?' * bool(result['pending'])}"


def _mark(result: Any) -> str:
    if result["solved"]:
        return "*" if result["first"] else "+"
    return "?" if result["pending"] else "~" if result["score"] else "-"


_LEGENDS: dict[Callable[[Any], str], str] = {
    _roomy: "2/47 tries/minute   * first to solve   -2 rejected   ?1 pending",
    _terse: "+2 solved after 2 rejections   * first to solve   -2 rejected   ? pending",
    _points: "points so far   . not tried   ? pending",
    _mark: "+ solved   * first to solve   ~ partly   - rejected   ? pending",
}


def draw(board: Any, columns: int) -> str:
    """`board` is a `Leaderboard` as JSON has it. Each column here is a list that starts with its heading."""
    mine = board["my_row"]
    rows = board["rows"] + [mine] * bool(mine and mine not in board["rows"])
    ranks = ["#", *(str(row["rank"] or "-") for row in rows)]
    keys = {"=": "solved", "Time": "penalty"} if board["scoring"] == "icpc" else {"Score": "score"}
    totals = [[heading, *(points(row[key]) for row in rows)] for heading, key in keys.items()]
    names = [text(row["name"]) + f" ({row['status']})" * (row["status"] != "official") for row in rows]
    room = columns - _room_for([ranks, *totals])
    cells, legend = _cells(board, rows, room - min(max(map(width, ["Team", *names])), _NARROWEST_NAME))
    name_width = max(4, room - _room_for(cells))
    names = ["Team", *(shortened(name, name_width) for name in names)]
    if mine:
        index = 1 + rows.index(mine)
        names[index] = styled(names[index], "bold", "reverse")
    for number, (problem, column) in enumerate(zip(board["problems"], cells, strict=False)):
        column[0] = _heading(column[0], problem["rgb"])
        column[1:] = (
            styled(c, *_style(row["results"][number])) for c, row in zip(column[1:], rows, strict=True)
        )
    headings, *lines = zip(ranks, names, *totals, *cells, strict=True)
    drawn = [_title(board, columns), table(headings, lines, right={0, *range(2, len(headings))}, gap=1)]
    if board["teams"] > len(rows):
        drawn.append(styled(f"and {counted(board['teams'] - len(rows), 'more team')}", "dim"))
    return "\n".join([*drawn, styled(legend if rows else "No teams yet.", "dim")])


def _cells(board: Any, rows: list[Any], room: int) -> tuple[list[list[str]], str]:
    """A column per problem, in the fullest spelling that fits, and its legend."""
    for spell in (_roomy, _terse, _mark) if board["scoring"] == "icpc" else (_points, _mark):
        cells = []
        for index, problem in enumerate(board["problems"]):
            results = (row["results"][index] for row in rows)
            cells.append(
                [text(problem["label"]), *(spell(r) if r["judged"] or r["pending"] else "." for r in results)]
            )
        if _room_for(cells) <= room:
            return cells, _LEGENDS[spell] if cells else ""
    return [], "Widen the terminal to see the problems."


def _room_for(columns: list[list[str]]) -> int:
    return sum(max(map(width, set(column))) + 1 for column in columns)


def _title(board: Any, columns: int) -> str:
    phase = "not started" if board["phase"] == "upcoming" else board["phase"]
    state = phase + ", frozen" * board["frozen"] + ", jury's view" * board["jury"]
    name = shortened(text(board["name"]), max(4, columns - len(state) - 2))
    return f"{styled(name, 'bold')}  {styled(state, 'yellow' if board['frozen'] else 'dim')}"


def _style(result: Any) -> tuple[str, ...]:
    if result["solved"]:
        return ("bold", "reverse", "green") if result["first"] else ("green",)
    if result["pending"]:
        return "reverse", "cyan"
    return ("yellow" if result["score"] else "red" if result["judged"] else "dim",)


def _heading(label: str, rgb: str | None) -> str:
    digits = (rgb or "").removeprefix("#")
    try:
        red, green, blue = bytes.fromhex("".join(2 * d for d in digits) if len(digits) == 3 else digits)
    except ValueError:  # it has none, or another tool's feed has spelled it otherwise
        return label
    return on_colour(label, red, green, blue)
