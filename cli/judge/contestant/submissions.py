"""`judge submit`, `judge show` and `judge history`."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer
from msgspec import Struct

from judge.client import Client, connect, url
from judge.options import AsOption, JsonFlag, SocketOption
from judge.terminal import in_colour_of, moment, plain, print_json, table, text
from judged.errors import InputError
from judged.schema.submissions import (
    MAX_INPUT_BYTES,
    NewSubmission,
    Receipt,
    SourceView,
    SubmissionList,
    SubmissionQuery,
    SubmissionView,
)
from judged.words import duration, percent, points


class _Worth(Struct):
    credit: str | None = None


def submit(
    problem: Annotated[str, typer.Argument(help="The problem's name, as `judge problem list` shows it.")],
    source: Annotated[Path, typer.Argument(help="A source file, or a folder that holds one program.")],
    contest: Annotated[str | None, typer.Option(metavar="ID", help="The contest to submit in.")] = None,
    samples: Annotated[
        bool, typer.Option("--samples", help="Only run the samples; it does not count.")
    ] = False,
    own_input: Annotated[
        Path | None,
        typer.Option("--input", metavar="FILE", help="Only run on this input, and show the output."),
    ] = None,
    language: Annotated[
        str | None, typer.Option(metavar="ID", help="The language, if the file name does not tell.")
    ] = None,
    key: Annotated[
        str | None,
        typer.Option("--key", metavar="KEY", help="Sent again with the same key, it is the same submission."),
    ] = None,
    no_wait: Annotated[bool, typer.Option("--no-wait", help="Return as soon as it is queued.")] = False,
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """Queue a submission and follow it to its verdict."""
    from judged.packages import read_source

    if samples and own_input:
        raise InputError("--input replaces the tests, so it cannot go with --samples")
    program = read_source(source, language)
    request = NewSubmission(
        problem_id=Path(problem).name,  # so that the package's folder, as the shell completes it, will do
        language=program.language,
        files=program.files,
        entry=program.entry,
        mode="run" if samples or own_input else "submit",
        input=_read_input(own_input) if own_input else None,
        contest_id=contest,
    )
    client = connect(socket, as_user)
    if contest and request.mode == "submit" and not json:
        _print_worth(client, contest)
    headers = {"Idempotency-Key": os.urandom(16).hex() if key is None else key}
    receipt = client.call_until_answered(Receipt, "POST", url("submissions"), request, headers)
    if json and no_wait:
        return print_json(receipt)
    if not json:
        print(f"Submission {receipt.submission_id}", flush=True)
    if no_wait:
        return None

    from judge.views.submission import follow  # only now, while a worker is already compiling

    status = follow(client, receipt.submission_id, json)
    if contest and not json:
        from judge.contestant.clarifications import print_unread

        print_unread(client, contest)
    raise typer.Exit(status)


def _print_worth(client: Client, contest: str) -> None:
    """Says what a late submission is worth. It reads two fields, so that `submit` need not load a contest."""
    with suppress(InputError):  # the submission's own answer says more, and a repeat may get its receipt
        if credit := client.call_until_answered(_Worth, "GET", url("contests", contest)).credit:
            print(f"Your deadline has passed, so this gets {percent(credit)} of its score.", flush=True)


def _read_input(path: Path) -> str:
    from judge.files import read_input
    from judged.source import unmarked

    try:
        return unmarked(read_input(path, MAX_INPUT_BYTES)).decode().replace("\r\n", "\n")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text") from None


def show(
    id: Annotated[str, typer.Argument(help="The submission's number.")],
    wait: Annotated[bool, typer.Option("--wait", help="Follow it to its verdict.")] = False,
    source: Annotated[bool, typer.Option("--source", help="Print its source.")] = False,
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """Show one submission."""
    client = connect(socket, as_user)
    if source:
        stored = client.get(SourceView, url("submissions", id, "source"))
        return print_json(stored) if json else _print_files(stored.files)

    from judge.views.submission import follow, print_submission

    submission = client.get(SubmissionView, url("submissions", id))
    if wait and not submission.verdict:
        raise typer.Exit(follow(client, submission.submission_id, json))
    raise typer.Exit(print_submission(submission, json))


def _print_files(files: dict[str, bytes]) -> None:
    """Prints sources: byte for byte into a file or a pipe, and as harmless text on a terminal."""
    for name, content in files.items():
        if len(files) > 1:
            content = f"==> {name} <==\n".encode() + content + b"\n"
        if sys.stdout.isatty():
            content = plain(content.decode(errors="replace").replace("\r\n", "\n")).encode()
        sys.stdout.buffer.write(content)


def history(
    problem: Annotated[str | None, typer.Option(metavar="NAME", help="Only this problem's.")] = None,
    contest: Annotated[str | None, typer.Option(metavar="ID", help="Only this contest's.")] = None,
    language: Annotated[str | None, typer.Option(metavar="ID", help="Only in this language.")] = None,
    verdict: Annotated[str | None, typer.Option(metavar="CODE", help="Only with this verdict.")] = None,
    user: Annotated[str | None, typer.Option(metavar="NAME", help="This user's; for the jury.")] = None,
    team: Annotated[
        str | None, typer.Option(metavar="NAME", help="This team's, with --contest; for the jury.")
    ] = None,
    everyone: Annotated[bool, typer.Option("--all", help="Everyone's; for the jury.")] = False,
    limit: Annotated[int, typer.Option(metavar="N", min=1, max=200, help="How many to show.")] = 50,
    cursor: Annotated[str | None, typer.Option(metavar="ID", help="Go on from where a page ended.")] = None,
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """List your submissions, newest first."""
    query = SubmissionQuery(
        problem_id=problem,
        contest_id=contest,
        language=language,
        verdict=verdict,
        user=user,
        team=team,
        all=everyone,
        limit=limit,
        cursor=cursor,
    )
    page = connect(socket, as_user).get(SubmissionList, url("submissions", query=query))
    if json:
        return print_json(page)
    if not page.submissions:
        return print(
            "No submissions match."
            if any((problem, contest, language, verdict, user, team))
            else "No submissions yet."
        )
    headings = "ID", "Sent", "User", "Problem", "Language", "Verdict", "Time"
    print(table(headings, map(_row, page.submissions)))
    if page.next_cursor:
        print(f"For older ones, add --cursor {page.next_cursor}")
    return None


def _row(submission: SubmissionView) -> list[object]:
    verdict = submission.verdict
    result = in_colour_of(verdict, verdict) if verdict else submission.status
    if submission.score is not None:
        result += f" {points(submission.score)}"
    if submission.mode == "run":
        result += " (sample run)"
    names = map(text, (submission.user, submission.problem_id, submission.language))
    time = "≤ " * submission.rounded + duration(submission.runtime_ms or 0) if submission.memory_kb else None
    return [submission.submission_id, moment(submission.created_ms), *names, result, time]
