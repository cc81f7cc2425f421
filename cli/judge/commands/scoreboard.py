import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from judge.client import AsOption, Client, SocketOption, connect, url
from judge.contest_options import chosen
from judge.output import JsonFlag, console
from judged.errors import InputError

if TYPE_CHECKING:
    from judged.contest.leaderboard import Leaderboard

PANEL = "Contests"
_LARGEST_PAGE = 1000


def command(
    contest: Annotated[
        str | None, typer.Argument(help="Needed if more than one could be meant.", show_default=False)
    ] = None,
    watch: Annotated[bool, typer.Option("--watch", help="Keep it up to date.")] = False,
    jury: Annotated[bool, typer.Option("--jury", help="Frozen results and hidden teams too.")] = False,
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
    if watch and (json or feed):
        raise InputError("--watch cannot go with --json or --feed")
    if feed:
        return _audit(feed, frozen, top, json)
    if frozen:
        raise InputError("--frozen goes with --feed; a live contest is frozen unless you give --jury")
    client = connect(socket, as_user)
    contest = chosen(client, contest)
    if json:
        client.download(url("contests", contest, "scoreboard", jury=jury), sys.stdout.buffer)
        return print()
    if watch:
        with suppress(KeyboardInterrupt):
            _watch(client, contest, jury, top)
        return None
    from judge.views.contest import print_unread

    _print(_fetch(client, contest, jury, top))
    return print_unread(client, contest)


def _print(board: "Leaderboard") -> None:
    from judge.views.board import draw

    console().print(draw(board, console().width))


def _audit(feed: Path, frozen: bool, top: int, json: bool) -> None:
    from judged.contest.feed import audit
    from judged.contest.leaderboard import leaderboard
    from judged.contest.scoreboard import scoreboard

    try:
        with feed.open("rb") as lines:
            ranked = audit(lines, frozen)
    except OSError as error:
        raise InputError(f"cannot read {feed}: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"{feed}: {error}") from None
    if json:
        sys.stdout.buffer.writelines([*scoreboard(ranked.board, ranked.now_ms, ranked.state), b"\n"])
    else:
        _print(leaderboard(ranked.board, ranked.now_ms, limit=top))


def _fetch(client: Client, contest: str, jury: bool, top: int) -> "Leaderboard":
    import msgspec

    from judged.contest.leaderboard import Entry, Leaderboard

    rows: list[Entry] = []
    cursor = None
    while True:
        limit = min(top - len(rows), _LARGEST_PAGE)
        path = url("contests", contest, "leaderboard", jury=jury, cursor=cursor, limit=limit)
        page = msgspec.convert(client.call_until_answered("GET", path), Leaderboard)
        rows, cursor = rows + page.rows, page.next_cursor
        if cursor is None or len(rows) == top:
            return msgspec.structs.replace(page, rows=rows)


def _watch(client: Client, contest: str, jury: bool, top: int) -> None:
    from judge.views.contest import message_text
    from judge.views.style import on_terminal

    latest = ""
    for name, data in client.follow(url("contests", contest, "stream", jury=jury)):
        if name == "message" and data["kind"] != "question":
            latest = "\n".join(message_text(data).splitlines()[:4])
        elif name != "standings":
            continue
        room = console().height - 6 - len(latest.splitlines()) if on_terminal() else top
        board = _fetch(client, contest, jury, max(1, min(top, room)))
        print("\x1b[H\x1b[J" if on_terminal() else "\n", end="", flush=True)
        _print(board)
        print(latest, end="\n" * (not on_terminal()), flush=True)
