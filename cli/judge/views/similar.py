"""Similar pairs and clusters, in the terminal."""

from pathlib import Path

from rich.table import Column, Table
from rich.text import Text

from judge.output import console, plain
from judged.similarity.groups import shortlist
from judged.similarity.model import Cluster, Findings, Pair

_NAMES = 12  # of a cluster's authors, or of skipped files


def show_findings(findings: Findings, top: int, report: Path | None) -> None:
    out = console()
    pairs = findings.pairs
    if pairs:
        out.print(_pair_table(shortlist(pairs, top)), "")
    if findings.clusters:
        out.print(_cluster_table(findings.clusters[:top]), "")
    for file in findings.skipped[:_NAMES]:
        out.print(_line(f"Skipped {file.path}: {file.reason}"), style="yellow", soft_wrap=True)
    if len(findings.skipped) > _NAMES:
        out.print(f"Skipped {len(findings.skipped) - _NAMES:,} more; --json lists them.", style="yellow")

    found = f"{len(pairs):,} pair{'s' * (len(pairs) > 1)}" if pairs else "No pairs"
    out.print(f"{found} at {findings.min_score:g} or more, among {findings.compared:,} submissions.")
    if len(pairs) > top:
        out.print(f"Showing {top:,}, with only a few from each large cluster; --top shows more.")
    if report:
        out.print(_line(f"Report: {report}"), soft_wrap=True)
    elif pairs:
        out.print("A score is not proof. Add --html DIR to read the matching passages.", style="dim")


def _pair_table(pairs: list[Pair]) -> Table:
    timed = any(pair.a_submitted for pair in pairs)
    table = _table("Score", "Problem", *(("First", "Second", "Later by") if timed else ("Author", "Author")))
    for pair in pairs:
        cells = [pair.problem, pair.a_author, pair.b_author]
        if timed:
            lead = str(pair.lead) if pair.first else "a tie" if pair.lead is not None else "unknown"
            cells = [pair.problem, f"{pair.a_author} ({pair.a})", f"{pair.b_author} ({pair.b})", lead]
        table.add_row(_score(pair.score), *map(_line, cells))
    return table


def _cluster_table(clusters: tuple[Cluster, ...]) -> Table:
    table = _table("Best", "Problem", "Cluster")
    for cluster in clusters:
        size = len(cluster.authors)
        names = ", ".join(cluster.authors[:_NAMES]) + (", ..." if size > _NAMES else "")
        table.add_row(_score(cluster.score), _line(cluster.problem), _line(f"{size:,} authors: {names}"))
    return table


def _table(*headers: str) -> Table:
    return Table(*(Column(header, overflow="fold") for header in headers), box=None, pad_edge=False)


def _score(score: float) -> Text:
    return Text(f"{score:.2f}", style="bold red" if score >= 0.8 else "yellow" if score >= 0.5 else "")


def _line(text: str) -> Text:
    return Text(plain(text).replace("\n", "\\n"))
