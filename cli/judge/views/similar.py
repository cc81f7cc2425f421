"""Similar pairs and clusters, in the terminal."""

from pathlib import Path

from judge.views.columns import table, text
from judge.views.style import styled
from judged.similarity.groups import shortlist
from judged.similarity.model import Cluster, Findings, Pair
from judged.words import counted

_NAMES = 12  # of a cluster's authors, or of skipped files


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
