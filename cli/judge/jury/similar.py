"""`judge similar`, and its pairs and clusters in the terminal."""

import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer
from msgspec.structs import replace

from judge.client import connect, url
from judge.files import check_free, saving
from judge.options import AsOption, JsonFlag, SocketOption
from judge.terminal import Progress, on_terminal, print_json, styled, table, text
from judged.errors import InputError
from judged.similarity.model import (
    DEFAULT_MIN_SCORE,
    DEFAULT_TOP,
    Cluster,
    HandIn,
    Pair,
    Similarities,
    Skipped,
    progress_text,
)
from judged.words import counted

_NAMES = 12  # of a cluster's authors, or of skipped files
_QUIET_SECONDS = 3
_REPORT, _SIGNATURE = "index.html", b'<meta name="generator" content="judge similar">'


def similar(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="PATH...",
            help="Each folder or zip is one problem, and each file or subfolder in it one author. "
            "Downloads from Moodle and Canvas are grouped by student.",
            show_default=False,
        ),
    ] = None,
    contest: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="Compare a contest's teams instead; for the jury. May be repeated."),
    ] = None,
    against: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PATH_OR_CONTEST",
            help="Earlier work to compare with too, but not with itself. May be repeated.",
        ),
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
    ] = DEFAULT_TOP,
    html: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write DIR/index.html, with the matching passages.")
    ] = None,
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """Rank the pairs of submissions that look alike."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # numpy would start a thread per core, for work that never comes
    from judged.similarity.corpus import Corpus
    from judged.similarity.downloads import Downloads

    if not 0 <= min_score <= 1:
        raise InputError(f"--min-score must be from 0 to 1, not {min_score:g}")
    if bool(paths) == bool(contest):
        raise InputError("give either folders to compare or --contest")
    if html:
        _make_room(html)
    with Progress() as line:
        progress = _Steps(line)

        def fetch(id: str) -> list[HandIn]:
            progress(f"Fetching {id}", 0, 0)
            return connect(socket, as_user).get(list[HandIn], url("contests", id, "sources"))

        starter = Downloads().starter(base or [])
        hand_ins, skipped = _gather(fetch, paths or [], contest or [], against or [])
        corpus = Corpus(hand_ins, starter, progress)
        findings = replace(corpus.compare(min_score), skipped=tuple(skipped))
        if html:
            from judged.similarity.report import render_report

            progress("Writing the report", 0, 0)
            with saving(html / _REPORT, _SIGNATURE) as file:
                file.write(render_report(corpus, findings, top).encode())
    if json:
        print_json(findings)
    else:
        show_findings(findings, top, html and html / _REPORT)


def _make_room(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot write in {folder}: {error.strerror}") from None
    check_free(folder / _REPORT, _SIGNATURE)


def _gather(
    fetch: Callable[[str], list[HandIn]],
    paths: list[Path],
    contests: list[str],
    against: list[str],
) -> tuple[list[HandIn], list[Skipped]]:
    """Everything to compare, with the earlier work, and what was left out."""
    from judged.similarity.downloads import Downloads
    from judged.similarity.problems import matched, merged, names
    from judged.similarity.sources import printable

    downloads = Downloads()
    once = {os.path.realpath(path): path for path in reversed(paths)}.values()
    origins = {printable(path): downloads.read(path) for path in dict.fromkeys(paths) if path in once}
    current = merged(origins | {id: fetch(id) for id in dict.fromkeys(contests)}, same_people=bool(contests))
    earlier = {}
    for name in against if current else ():
        if os.path.lexists(name) or os.sep in name:
            earlier[printable(Path(name))] = downloads.read(Path(name), names(current))
            continue
        try:
            earlier[name] = fetch(name)
        except InputError as error:
            raise InputError(f"--against {name} is no file or folder, and as a contest: {error}") from None
    old, unmatched = matched(current, earlier)
    hand_ins, skipped = current + old, unmatched + downloads.skipped
    if paths and len({one.problem for one in hand_ins}) == len(hand_ins):
        cause = f" (skipped {skipped[0].path}: {skipped[0].reason})" if skipped else ""
        raise InputError(
            f"nothing to compare{cause}; give a folder or zip with a source file or subfolder for each author"
        )
    return hand_ins, skipped


class _Steps:
    """Shows progress: in place on a terminal, and otherwise as a line on stderr now and then."""

    def __init__(self, line: Progress) -> None:
        self._line, self._shown = line, time.monotonic()

    def __call__(self, step: str, done: int, total: int) -> None:
        status = progress_text(step, done, total) + "…"
        if on_terminal():
            self._line.say(text(status))
        elif time.monotonic() > self._shown + _QUIET_SECONDS:
            self._shown = time.monotonic()
            print(text(status), file=sys.stderr)


def show_findings(findings: Similarities, top: int, report: Path | None) -> None:
    from judged.similarity.corpus import shortlist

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
    timed = all(pair.lead is not None for pair in pairs)
    headings = ("First", "Second", "Later by") if timed else ("Author", "Author")
    rows = []
    for pair in pairs:
        cells = [pair.a_author, pair.b_author]
        if timed:
            cells = [_numbered(pair.a_author, pair.a), _numbered(pair.b_author, pair.b), str(pair.lead)]
        rows.append([_score(pair.score), *map(text, [pair.problem, *cells])])
    return table(("Score", "Problem", *headings), rows)


def _numbered(author: str, name: str) -> str:
    """An author with the submission's id. In an export, that starts the name of its folder."""
    return f"{author} (#{name.rpartition('/')[2].partition('-')[0]})"


def _cluster_row(cluster: Cluster) -> list[str]:
    size = len(cluster.authors)
    names = ", ".join(cluster.authors[:_NAMES]) + (", ..." if size > _NAMES else "")
    return [_score(cluster.score), text(cluster.problem), text(f"{size:,} authors: {names}")]


def _score(score: float) -> str:
    figure = f"{score:.2f}"
    return styled(figure, "bold", "red") if score >= 0.8 else figure
