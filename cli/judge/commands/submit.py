import base64
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from judge.client import AsOption, SocketOption, connect, url
from judge.output import JsonFlag, print_json
from judged.errors import InputError

PANEL = "Submissions"


def command(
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
    request = {
        "problem_id": Path(problem).name,  # so that the package's folder, as the shell completes it, will do
        "language": program.language,
        "files": {name: base64.b64encode(content).decode() for name, content in program.files.items()},
        "entry": program.entry,
        "mode": "run" if samples or own_input else "submit",
        "input": _read_input(own_input) if own_input else None,
        "contest_id": contest,
    }
    client = connect(socket, as_user)
    headers = {"Idempotency-Key": os.urandom(16).hex() if key is None else key}
    receipt = client.call_until_answered("POST", url("submissions"), request, headers)
    if json and no_wait:
        return print_json(receipt)
    if not json:
        print(f"Submission {receipt['submission_id']}", flush=True)
    if no_wait:
        return None

    from judge.views.submission import follow  # only now, while a worker is already compiling

    status = follow(client, receipt["submission_id"], json)
    if contest and not json:
        from judge.views.messages import print_unread

        print_unread(client, contest)
    raise typer.Exit(status)


def _read_input(path: Path) -> str:
    from judged.source import unmarked

    try:
        content = sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes()
        return unmarked(content).decode().replace("\r\n", "\n")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text") from None
