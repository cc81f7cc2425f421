"""Changing verdicts: `judge rejudge`, `judge override` and `judge retry`."""

import time
from contextlib import nullcontext
from typing import Annotated, Literal

import msgspec
import typer

from judge.admin.status import rejudge_line
from judge.client import Client, connect, url
from judge.options import AsOption, JsonFlag, SocketOption
from judge.terminal import Progress, in_colour_of, moment, print_json, table, text
from judged.errors import InputError
from judged.schema.rejudges import Rejudge, RejudgeList, RejudgePreview, Selection
from judged.schema.submissions import Override, Retried, SubmissionView
from judged.words import counted

app = typer.Typer(help="Judge submissions again, see what would change, then apply it.", no_args_is_help=True)

Id = Annotated[str, typer.Argument(help="The rejudge's number.")]


@app.command()
def start(
    problem: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="With --contest, also a label.")
    ] = None,
    contest: Annotated[list[str] | None, typer.Option(metavar="ID", help="Sent in this contest.")] = None,
    user: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Sent by this user.")] = None,
    language: Annotated[list[str] | None, typer.Option(metavar="ID", help="Such as cpp.")] = None,
    verdict: Annotated[list[str] | None, typer.Option(metavar="CODE", help="Such as TLE.")] = None,
    id: Annotated[list[int] | None, typer.Option(metavar="N", help="A submission's number.")] = None,
    worker: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Judged by this machine.")] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Run every test again; reuse no result.")] = False,
    no_wait: Annotated[bool, typer.Option("--no-wait", help="Return as soon as it is queued.")] = False,
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """Rejudge the submissions that match every option. Repeat an option for several values."""
    chosen = Selection(
        problems=tuple(problem or ()),
        contests=tuple(contest or ()),
        users=tuple(user or ()),
        languages=tuple(language or ()),
        verdicts=tuple(verdict or ()),
        ids=tuple(id or ()),
        workers=tuple(worker or ()),
        fresh=fresh,
    )
    client = connect(socket, as_user)
    rejudge = client.call(Rejudge, "POST", url("rejudges"), chosen)
    if no_wait:
        _print_rejudge(rejudge, json)
    else:
        _compare(client, rejudge.id, True, json)


@app.command()
def compare(
    id: Id,
    wait: Annotated[bool, typer.Option("--wait", help="Wait until every result is in.")] = False,
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """Show its progress, and which verdicts it changes."""
    _compare(connect(socket, as_user), id, wait, json)


@app.command("list")
def list_(socket: SocketOption = None, as_user: AsOption = None, json: JsonFlag = False) -> None:
    """List the latest rejudges."""
    listing = connect(socket, as_user).get(RejudgeList, url("rejudges"))
    if json:
        return print_json(listing)
    rows = [_row(rejudge) for rejudge in listing.rejudges]
    return print(
        table(("ID", "Started", "By", "State", "Judged", "Changed", "Of"), rows)
        if rows
        else "No rejudges yet."
    )


@app.command()
def apply(id: Id, socket: SocketOption = None, as_user: AsOption = None, json: JsonFlag = False) -> None:
    """Make all of its verdicts current, in one step."""
    _print_rejudge(connect(socket, as_user).call(Rejudge, "POST", url("rejudges", id, "apply")), json)


@app.command()
def cancel(id: Id, socket: SocketOption = None, as_user: AsOption = None, json: JsonFlag = False) -> None:
    """Drop one that was not applied."""
    _print_rejudge(connect(socket, as_user).call(Rejudge, "POST", url("rejudges", id, "cancel")), json)


@app.command()
def rollback(id: Id, socket: SocketOption = None, as_user: AsOption = None, json: JsonFlag = False) -> None:
    """Bring back the verdicts from before it was applied."""
    _print_rejudge(connect(socket, as_user).call(Rejudge, "POST", url("rejudges", id, "rollback")), json)


def _print_rejudge(rejudge: Rejudge, json: bool) -> None:
    return print_json(rejudge) if json else print(rejudge_line(rejudge))


def _row(rejudge: Rejudge) -> tuple[object, ...]:
    chosen = "; ".join(
        field if values is True else f"{field} {', '.join(map(str, values))}"
        for field, values in msgspec.to_builtins(rejudge.selection).items()
    )
    judged = f"{rejudge.total - rejudge.pending}/{rejudge.total}"
    started = rejudge.id, moment(rejudge.created_ms), text(rejudge.actor)
    return *started, rejudge.state, judged, rejudge.changed, text(chosen)


def _wait(client: Client, id: object, quiet: bool) -> None:
    with nullcontext() if quiet else Progress() as progress:
        while True:
            rejudge = client.call_until_answered(Rejudge, "GET", url("rejudges", id))
            if not rejudge.pending or rejudge.state != "open":
                return
            if progress:
                progress.say(rejudge_line(rejudge))
            time.sleep(min(2, 0.1 + rejudge.total / 2000))  # each answer costs the daemon a pass over it


def _compare(client: Client, id: object, wait: bool, json: bool) -> None:
    if wait:
        _wait(client, id, quiet=json)
    comparison = client.get(RejudgePreview, url("rejudges", id, "changes"))
    if json:
        return print_json(comparison)
    rejudge = comparison.rejudge
    if changes := comparison.changes:
        rows = [
            (
                c.submission_id,
                text(c.user),
                text(c.problem_id),
                _result(c.old_verdict, c.old_score),
                _result(c.new_verdict, c.new_score),
            )
            for c in changes
        ]
        print(table(("Submission", "User", "Problem", "Before", "After"), rows) + "\n")
    if moves := comparison.moves:
        ranks = [(m.contest_id, text(m.name), m.old_rank, m.new_rank) for m in moves]
        print(table(("Contest", "Team", "Rank before", "After"), ranks) + "\n")
    print(rejudge_line(rejudge))
    if tests := rejudge.tests_run + rejudge.tests_reused:
        print(f"Reused {rejudge.tests_reused:,} of {tests:,} test results, and ran {rejudge.tests_run:,}.")
    if rejudge.state == "open" and not rejudge.pending:
        step = (
            "`judge status` says why some are IE"
            if rejudge.errors
            else f"`judge rejudge apply {id}` makes it count"
        )
        print(f"Nobody sees this yet: {step}, and `judge rejudge cancel {id}` drops it.")
    return None


def _result(verdict: str | None, score: str | None) -> str:
    return f"{in_colour_of(verdict, verdict) if verdict else '-'} {score or ''}".rstrip()


def override(
    id: Annotated[int, typer.Argument(help="The submission's number.")],
    verdict: Annotated[
        Literal["AC", "WA", "TLE", "MLE", "OLE", "RE", "CE"] | None,
        typer.Option(metavar="CODE", case_sensitive=False, help="AC, WA, TLE, MLE, OLE, RE or CE."),
    ] = None,
    score: Annotated[
        str | None, typer.Option(metavar="X", help="For a scored problem, before the contest's weight.")
    ] = None,
    ignore: Annotated[
        bool, typer.Option("--ignore", help="It counts for nothing, not even a penalty.")
    ] = False,
    clear: Annotated[bool, typer.Option("--clear", help="Undo either: it counts as it was judged.")] = False,
    reason: Annotated[
        str, typer.Option(metavar="TEXT", help="Why; the team sees it.", show_default=False)
    ] = "",
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """Set a submission's verdict by hand, or ignore it. A rejudge changes neither."""
    wanted = Override(verdict=verdict, score=score, ignore=ignore, clear=clear, reason=reason)
    now = connect(socket, as_user).call(SubmissionView, "POST", url("submissions", id, "override"), wanted)
    if json:
        return print_json(now)
    notes = [f"score {now.score:g}"] if now.score is not None else []
    notes += ["set by hand"] * now.by_hand + ["ignored"] * now.ignored
    return print(f"Submission {id}: {', '.join([now.verdict or 'pending', *notes])}")


def retry(
    id: Annotated[str | None, typer.Argument(help="A dead letter's number, from `judge status`.")] = None,
    every: Annotated[bool, typer.Option("--all", help="Every dead letter.")] = False,
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """Queue a dead letter again, on its problem's current version."""
    if every == (id is not None):
        raise InputError("give a dead letter's number, or --all")
    path = url("dead-letters", "retry") if every else url("submissions", id, "retry")
    answer = connect(socket, as_user).call(Retried, "POST", path)
    if json:
        print_json(answer)
    else:
        print(f"Queued {counted(len(answer.retried), 'dead letter')} again.")
