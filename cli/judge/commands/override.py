from typing import Annotated

import typer

from judge.client import AsOption, SocketOption, connect, url
from judge.output import JsonFlag, print_json

PANEL = "Contests"


def command(
    id: Annotated[int, typer.Argument(help="The submission's number.")],
    verdict: Annotated[
        str | None, typer.Option(metavar="CODE", help="AC, WA, TLE, MLE, OLE, RE or CE.")
    ] = None,
    score: Annotated[
        str | None, typer.Option(metavar="X", help="For a scored problem, before the contest's weight.")
    ] = None,
    ignore: Annotated[
        bool, typer.Option("--ignore", help="It counts for nothing, not even a penalty.")
    ] = False,
    clear: Annotated[bool, typer.Option("--clear", help="Undo either: it counts as it was judged.")] = False,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="For the log.", show_default=False)] = "",
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """Set a submission's verdict by hand, or ignore it. A rejudge changes neither."""
    wanted = {"verdict": verdict and verdict.upper(), "score": score, "ignore": ignore, "clear": clear}
    now = connect(socket, as_user).call(
        "POST", url("submissions", id, "override"), wanted | {"reason": reason}
    )
    if json:
        return print_json(now)
    notes = [f"score {now['score']:g}"] if now["score"] is not None else []
    notes += ["set by hand"] * now["by_hand"] + ["ignored"] * now["ignored"]
    return print(f"Submission {id}: {', '.join([now['verdict'] or 'pending', *notes])}")
