"""`judge scoreboard`. The more problems there are, the terser the table's cells become."""

import shutil
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer
from msgspec.structs import replace

from judge.client import Client, chosen_contest, connect, url
from judge.contestant.clarifications import message_text, print_unread
from judge.options import AsOption, JsonFlag, SocketOption, refuse_watched_json
from judge.terminal import on_colour, on_terminal, shortened, styled, table, text, width
from judged.contest.model import Clarification, Leaderboard, LeaderboardCell, LeaderboardRow
from judged.errors import InputError
from judged.schema.contests import BoardQuery, StandingsEvent, StreamQuery
from judged.words import counted, points

_LARGEST_PAGE = 1000
_EVENTS: dict[str, type[Clarification | StandingsEvent]] = {
    "message": Clarification,
    "standings": StandingsEvent,
}
_NARROWEST_NAME = 14


def scoreboard(
    contest: Annotated[
        str | None, typer.Argument(help="Needed if more than one could be meant.", show_default=False)
    ] = None,
    watch: Annotated[bool, typer.Option("--watch", help="Keep it up to date.")] = False,
    jury: Annotated[bool, typer.Option("--jury", help="Frozen results and hidden teams too.")] = False,
    group: Annotated[str | None, typer.Option(metavar="NAME", help="Rank only this group's teams.")] = None,
    feed: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Rank a CLICS event feed instead, with no daemon.")
    ] = None,
    frozen: Annotated[bool, typer.Option("--frozen", help="With --feed: as it was before the thaw.")] = False,
    top: Annotated[int, typer.Option(metavar="N", min=1, help="How many teams the table shows.")] = 1000,
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """Show a contest's standings."""
    refuse_watched_json(watch, json)
    if watch and feed:
        raise InputError("--watch cannot go with --feed")
    if feed:
        return _audit(feed, frozen, group, top, json)
    if frozen:
        raise InputError("--frozen goes with --feed; a live contest is frozen unless you give --jury")
    client = connect(socket, as_user)
    contest = chosen_contest(client, contest)
    query = BoardQuery(jury=jury, group=group)
    if json:
        client.download(url("contests", contest, "scoreboard", query=query), sys.stdout.buffer)
        return print()
    if watch:
        with suppress(KeyboardInterrupt):
            _watch(client, contest, query, top)
        return None
    print(draw(_fetch(client, contest, query, top), shutil.get_terminal_size().columns))
    return print_unread(client, contest)


def _audit(feed: Path, frozen: bool, group: str | None, top: int, json: bool) -> None:
    from judged.contest.clics.audit import audit
    from judged.contest.clics.scoreboard import scoreboard
    from judged.contest.standings import leaderboard

    try:
        with feed.open("rb") as lines:
            ranked = audit(lines, frozen)
    except OSError as error:
        raise InputError(f"cannot read {feed}: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"{feed}: {error}") from None
    if json:
        shown = ranked.board.of_group(group) if group else ranked.board
        sys.stdout.buffer.writelines([*scoreboard(shown, ranked.now_ms, ranked.state), b"\n"])
    else:
        board = leaderboard(ranked.board, ranked.now_ms, limit=top, group=group)
        print(draw(board, shutil.get_terminal_size().columns))


def _fetch(client: Client, contest: str, query: BoardQuery, top: int) -> Leaderboard:
    rows: list[LeaderboardRow] = []
    cursor = None
    while True:
        limit = min(top - len(rows), _LARGEST_PAGE)
        path = url("contests", contest, "leaderboard", query=replace(query, cursor=cursor, limit=limit))
        page = client.call_until_answered(Leaderboard, "GET", path)
        rows, cursor = rows + page.rows, page.next_cursor
        if cursor is None or len(rows) == top:
            return replace(page, rows=rows)


def _watch(client: Client, contest: str, query: BoardQuery, top: int) -> None:
    latest = ""
    for event in client.follow(
        _EVENTS, url("contests", contest, "stream", query=StreamQuery(jury=query.jury))
    ):
        if isinstance(event, Clarification) and event.kind != "question":
            latest = "\n".join(message_text(event).splitlines()[:4])
        elif not isinstance(event, StandingsEvent):
            continue
        columns, lines = shutil.get_terminal_size()
        room = lines - 6 - len(latest.splitlines()) if on_terminal() else top
        drawn = draw(_fetch(client, contest, query, max(1, min(top, room))), columns)
        if on_terminal():
            print(f"\x1b[H\x1b[J{drawn}\n{latest}", end="", flush=True)
        else:
            print(f"\n{drawn}\n{latest}", flush=True)


def _roomy(result: LeaderboardCell) -> str:
    judged, pending = result.judged, result.pending
    if result.solved:
        return f"{'*' * result.first}{judged}/{result.minute}"
    return f"{judged or ''}?{pending}" if pending else f"-{judged}"


def _terse(result: LeaderboardCell) -> str:
    judged, pending = result.judged, result.pending
    if result.solved:
        return f"{'*' if result.first else '+'}{judged - 1 or ''}"
    return f"?{judged + pending}" if pending else f"-{judged}"


def _points(result: LeaderboardCell) -> str:
    return f"{points(result.score) if result.judged else ''}{'?' * bool(result.pending)}"


def _mark(result: LeaderboardCell) -> str:
    if result.solved:
        return "*" if result.first else "+"
    return "?" if result.pending else "~" if result.score else "-"


_LEGENDS: dict[Callable[[LeaderboardCell], str], str] = {
    _roomy: "2/47 tries/minute   * first to solve   -2 rejected   ?1 pending",
    _terse: "+2 solved after 2 rejections   * first to solve   -2 rejected   ? pending",
    _points: "points so far   . not tried   ? pending",
    _mark: "+ solved   * first to solve   ~ partly   - rejected   ? pending",
}


def draw(board: Leaderboard, columns: int) -> str:
    """The board in a terminal of this width. Each column here is a list that starts with its heading."""
    mine = board.my_row
    rows = board.rows + ([mine] if mine and mine not in board.rows else [])
    ranks = ["#", *(str(row.rank or "-") for row in rows)]
    if board.scoring == "icpc":
        totals = [["=", *(str(row.solved) for row in rows)], ["Time", *(str(row.penalty) for row in rows)]]
    else:
        totals = [["Score", *(points(row.score) for row in rows)]]
    names = [text(row.name) + f" ({row.status})" * (row.status != "official") for row in rows]
    room = columns - _room_for([ranks, *totals])
    cells, legend = _cells(board, rows, room - min(max(map(width, ["Team", *names])), _NARROWEST_NAME))
    name_width = max(4, room - _room_for(cells))
    names = ["Team", *(shortened(name, name_width) for name in names)]
    if mine:
        index = 1 + rows.index(mine)
        names[index] = styled(names[index], "bold", "reverse")
    for number, (problem, column) in enumerate(zip(board.problems, cells, strict=False)):
        column[0] = _heading(column[0], problem.rgb)
        if on_terminal():
            column[1:] = (
                styled(c, *_style(row.results[number])) for c, row in zip(column[1:], rows, strict=True)
            )
    headings, *lines = zip(ranks, names, *totals, *cells, strict=True)
    drawn = [_title(board, columns), table(headings, lines, right={0, *range(2, len(headings))}, gap=1)]
    if board.teams > len(rows):
        drawn.append(styled(f"and {counted(board.teams - len(rows), 'more team')}", "dim"))
    return "\n".join([*drawn, styled(legend if rows else "No teams yet.", "dim")])


def _cells(board: Leaderboard, rows: list[LeaderboardRow], room: int) -> tuple[list[list[str]], str]:
    """A column per problem, in the fullest spelling that fits, and its legend."""
    for spell in (_roomy, _terse, _mark) if board.scoring == "icpc" else (_points, _mark):
        cells = []
        for index, problem in enumerate(board.problems):
            results = (row.results[index] for row in rows)
            cells.append(
                [text(problem.label), *(spell(r) if r.judged or r.pending else "." for r in results)]
            )
        if _room_for(cells) <= room:
            return cells, _LEGENDS[spell] if cells else ""
    return [], "Widen the terminal to see the problems."


def _room_for(columns: list[list[str]]) -> int:
    return sum(max(map(width, set(column))) + 1 for column in columns)


def _title(board: Leaderboard, columns: int) -> str:
    phase = "not started" if board.phase == "upcoming" else board.phase
    state = phase + ", frozen" * board.frozen + ", jury's view" * board.jury + ", private" * board.private
    name = shortened(text(board.name), max(4, columns - len(state) - 2))
    return f"{styled(name, 'bold')}  {styled(state, 'yellow' if board.frozen else 'dim')}"


def _style(result: LeaderboardCell) -> tuple[str, ...]:
    if result.solved:
        return ("bold", "reverse", "green") if result.first else ("green",)
    if result.pending:
        return "reverse", "cyan"
    return ("yellow" if result.score else "red" if result.judged else "dim",)


def _heading(label: str, rgb: str | None) -> str:
    digits = (rgb or "").removeprefix("#")
    try:
        red, green, blue = bytes.fromhex("".join(2 * d for d in digits) if len(digits) == 3 else digits)
    except ValueError:  # it has none, or another tool's feed has spelled it otherwise
        return label
    return on_colour(label, red, green, blue)
