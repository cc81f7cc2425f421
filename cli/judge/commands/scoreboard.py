import shutil
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from judge.client import AsOption, Client, SocketOption, connect, url
from judge.contest.options import chosen
from judge.output import JsonFlag, refuse_watched_json
from judge.views.board import draw
from judge.views.messages import message_text, print_unread
from judge.views.style import on_terminal
from judged.errors import InputError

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
    refuse_watched_json(watch, json)
    if watch and feed:
        raise InputError("--watch cannot go with --feed")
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
    print(draw(_fetch(client, contest, jury, top), shutil.get_terminal_size().columns))
    return print_unread(client, contest)


def _audit(feed: Path, frozen: bool, top: int, json: bool) -> None:
    import msgspec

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
        sys.stdout.buffer.writelines([*scoreboard(ranked.board, ranked.now_ms, ranked.state), b"\n"])
    else:
        board = leaderboard(ranked.board, ranked.now_ms, limit=top)
        print(draw(msgspec.to_builtins(board), shutil.get_terminal_size().columns))


def _fetch(client: Client, contest: str, jury: bool, top: int) -> Any:
    rows: list[Any] = []
    cursor = None
    while True:
        limit = min(top - len(rows), _LARGEST_PAGE)
        path = url("contests", contest, "leaderboard", jury=jury, cursor=cursor, limit=limit)
        page = client.call_until_answered("GET", path)
        rows, cursor = rows + page["rows"], page["next_cursor"]
        if cursor is None or len(rows) == top:
            return page | {"rows": rows}


def _watch(client: Client, contest: str, jury: bool, top: int) -> None:
    latest = ""
    for name, data in client.follow(url("contests", contest, "stream", jury=jury)):
        if name == "message" and data["kind"] != "question":
            latest = "\n".join(message_text(data).splitlines()[:4])
        elif name != "standings":
            continue
        columns, lines = shutil.get_terminal_size()
        room = lines - 6 - len(latest.splitlines()) if on_terminal() else top
        drawn = draw(_fetch(client, contest, jury, max(1, min(top, room))), columns)
        if on_terminal():
            print(f"\x1b[H\x1b[J{drawn}\n{latest}", end="", flush=True)
        else:
            print(f"\n{drawn}\n{latest}", flush=True)
