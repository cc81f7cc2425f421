"""`judge similar`, and its pairs and clusters in the terminal."""

import os
from pathlib import Path
from typing import Annotated

import typer

from judge.client import connect, url
from judge.options import AsOption, JsonFlag, SocketOption
from judge.terminal import print_json, styled, table, text
from judged.errors import InputError
from judged.similarity.groups import shortlist
from judged.similarity.model import DEFAULT_MIN_SCORE, Cluster, Findings, HandIn, Pair
from judged.words import counted

_NAMES = 12  # of a cluster's authors, or of skipped files


def similar(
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
        show_findings(findings, top, report)


def show_findings(findings: Findings, top: int, report: Path | None) -> None:
    pairs, skipped = findings.pairs, findings.skipped
    if pairs:
        print(_pair_table(shortlist(pairs, top)), end="\n\n")
    if findings.clusters:
        print(table(("Best", "Problem", "Cluster"), map(_cluster_row, findings.clusters[:top])), end="\n\n")
    for file in skipped[:_NAMES]:
        print(styled(text(f"Skipped {file.path}: {file.reason}"), "yellow"))
    if len(skipped) > _NAMES:
        print(styled(f"Skipped {len(skipped) - _NAMES:,} more; --json lists them.", "yellow"))

    found = counted(len(pairs), "pair") if pairs else "No pairs"
    print(f"{found} at {findings.min_score:g} or more, among {counted(findings.compared, 'submission')}.")
    if len(pairs) > top:
        print(f"Showing {top:,}, with only a few from each large cluster; --top shows more.")
    if report:
        print(f"Report: {text(report)}")
    elif pairs:
        print(styled("A score is not proof. Add --html DIR to read the matching passages.", "dim"))


def _pair_table(pairs: list[Pair]) -> str:
    timed = any(pair.a_submitted for pair in pairs)
    headings = ("First", "Second", "Later by") if timed else ("Author", "Author")
    rows = []
    for pair in pairs:
        cells = [pair.a_author, pair.b_author]
        if timed:
            cells = [f"{pair.a_author} (#{pair.a})", f"{pair.b_author} (#{pair.b})", str(pair.lead)]
        rows.append([_score(pair.score), *map(text, [pair.problem, *cells])])
    return table(("Score", "Problem", *headings), rows)


def _cluster_row(cluster: Cluster) -> list[str]:
    size = len(cluster.authors)
    names = ", ".join(cluster.authors[:_NAMES]) + (", ..." if size > _NAMES else "")
    return [_score(cluster.score), text(cluster.problem), text(f"{size:,} authors: {names}")]


def _score(score: float) -> str:
    figure = f"{score:.2f}"
    return styled(figure, "bold", "red") if score >= 0.8 else figure
