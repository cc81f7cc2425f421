import os
from pathlib import Path
from typing import Annotated

import typer

from judge.client import AsOption, SocketOption, connect, url
from judge.output import JsonFlag, print_json
from judged.errors import InputError
from judged.similarity.model import DEFAULT_MIN_SCORE, HandIn

PANEL = "Contests"


def command(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="PATH...",
            help="Each folder is one problem, and each file or subfolder in it one author.",
            show_default=False,
        ),
    ] = None,
    contest: Annotated[
        str | None, typer.Option(metavar="ID", help="Compare a contest's teams instead; for the jury.")
    ] = None,
    base: Annotated[
        list[Path] | None,
        typer.Option(metavar="PATH", help="Starter code to ignore: a file or a folder. May be repeated."),
    ] = None,
    min_score: Annotated[
        float, typer.Option(metavar="X", help="List pairs that score at least this, from 0 to 1.")
    ] = DEFAULT_MIN_SCORE,
    top: Annotated[
        int, typer.Option(metavar="N", min=1, help="How many pairs the table and the report show.")
    ] = 50,
    html: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write DIR/index.html, with the matching passages.")
    ] = None,
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """Rank the pairs of submissions that look alike."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # numpy would start a thread per core, for work that never comes
    import msgspec
    from msgspec.structs import replace

    from judged.similarity.comparison import Comparison
    from judged.similarity.folders import read_base, read_entries

    if not 0 <= min_score <= 1:
        raise InputError(f"--min-score must be from 0 to 1, not {min_score:g}")
    if bool(paths) == bool(contest):
        raise InputError("give either folders to compare or --contest")
    starter = read_base(base or [])
    entries, skipped = read_entries(paths) if paths else ([], [])
    if contest:
        with connect(socket, as_user).open("GET", url("contests", contest, "sources")) as response:
            entries = msgspec.json.decode(response.read(), type=list[HandIn])
    comparison = Comparison(entries, starter)
    findings = replace(comparison.findings(min_score), skipped=tuple(skipped))

    report = None
    if html:
        from judged.similarity.report import write_report

        report = write_report(html, comparison, findings, top)
    if json:
        print_json(findings)
    else:
        from judge.views.similar import show_findings

        show_findings(findings, top, report)
