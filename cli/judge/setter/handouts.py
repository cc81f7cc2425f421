"""What leaves the setter's folder: `judge statement` and `judge export`."""

import sys
import time
from pathlib import Path
from tempfile import mkdtemp
from typing import Annotated, Literal

import typer

from judge.files import check_free, saving
from judge.options import JsonFlag, refuse_watched_json
from judge.terminal import plain, print_json, text
from judged.errors import InputError
from judged.words import counted


def statement(
    path: Annotated[Path, typer.Argument(help="A problem, or a contest's folder for a booklet.")] = Path(),
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Ends in .html or .pdf; by default, NAME.pdf."),
    ] = None,
    watch: Annotated[bool, typer.Option("--watch", help="Write it again whenever a file changes.")] = False,
    json: JsonFlag = False,
) -> None:
    """Render a problem's statement, or a contest's booklet, as a PDF or as one HTML file."""
    from judged.statements.booklet import MARK

    refuse_watched_json(watch, json)
    target = output or Path(f"{path.resolve().stem}.pdf")
    if target.suffix.lower() not in (".html", ".htm", ".pdf"):
        raise InputError(f"{target} must end in .html or .pdf")
    check_free(target, MARK.encode())
    if watch:
        from judge.watch import keep_watching

        keep_watching([path], lambda: _write_statement(path, target, json), ignored=target)
    _write_statement(path, target, json)


def export(
    path: Annotated[Path, typer.Argument(help="A problem package of any format, or a zip of one.")] = Path(),
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="The zip; by default, NAME.zip.")
    ] = None,
    format: Annotated[
        Literal["2025-09", "domjudge"], typer.Option(case_sensitive=False, help="What the other judge reads.")
    ] = "2025-09",
    json: JsonFlag = False,
) -> None:
    """Write a problem as a zip for another judge, with its tests, time limit and rendered statement."""
    from judged.export import archive
    from judged.export.loading import load_timed
    from judged.folders import work_folder
    from judged.packages.discovery import EXPORT_MARK, find

    target = output or Path(f"{path.resolve().stem}.zip")
    if target.suffix.lower() not in (".zip", ".kpp"):
        raise InputError(f"{target} must end in .zip")
    check_free(target, EXPORT_MARK)
    if (found := find(path)) and found != [path]:
        raise InputError(f"{path} holds {counted(len(found), 'problem')}; export each, such as {found[0]}")
    with work_folder() as work:
        made = archive.export(load_timed(path, work, _say), format, work)
        with saving(target, EXPORT_MARK) as file:
            archive.write_zip(made, file, target.stem)
    for note in made.notes:
        _say(f"warning: {note}")
    if json:
        return print_json({"file": text(target), "format": format, "warnings": made.notes})
    return print(f"Wrote {text(target)} in the {format} format.")


def _write_statement(path: Path, target: Path, json: bool) -> None:
    from judged.contest.folder import read_folder
    from judged.export.loading import load_timed
    from judged.folders import work_folder
    from judged.packages import find, holder_of
    from judged.statements import booklet

    path = (path.exists() and holder_of(path)) or path
    found, contest = find(path), None
    listed: list[tuple[str, Path, int | None]] = [("", path, None)]
    if not found:
        raise InputError(f"there is no problem in {path}")
    if found != [path]:
        folder = read_folder(path.resolve(), find(path.resolve()), time.time_ns() // 1_000_000)
        contest = str(folder.settings.get("name") or path.resolve().name)
        listed = [(one.problem.label, one.path, one.time_limit_ms) for one in folder.problems]
    warnings = []
    with work_folder() as work:
        packages = [
            load_timed(place, Path(mkdtemp(dir=work)), _say, time_ms, needed=False)
            for _, place, time_ms in listed
        ]
        labels = {package.problem.slug: one[0] for package, one in zip(packages, listed, strict=True)}
        chapters = [booklet.chapter(package.problem, labels) for package in packages]
        for package in packages:
            missed = booklet.findings(package)
            warnings += [f"{Path(package.path, one.path)}: {one.message}" for one in missed]
        if target.suffix.lower() == ".pdf":
            from judged.statements.pdf import as_pdf, unprintable

            document = as_pdf(chapters, contest)
            if unprintable(chapters):
                warnings.append("no font here has all the characters; install one, such as Noto's")
        else:
            document = booklet.as_html(chapters, contest)
    with saving(target, booklet.MARK.encode(), private=False) as file:
        file.write(document)
    for warning in warnings:
        _say(f"warning: {warning}")
    if json:
        return print_json({"file": text(target), "problems": len(chapters), "warnings": warnings})
    return print(f"Wrote {counted(len(chapters), 'statement')} to {text(target)}")


def _say(line: str) -> None:
    print(f"judge: {plain(line)}", file=sys.stderr)
