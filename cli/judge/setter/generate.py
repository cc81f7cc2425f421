"""`judge generate`, which writes a package's generated tests into it."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from judge.options import JsonFlag
from judge.terminal import Progress, plain, print_json, styled
from judged.errors import InputError
from judged.words import counted


def generate(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="PATH...", help="Packages, or folders to search; by default, here."),
    ] = None,
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="PATTERN", help="Skip packages in such folders. Repeatable.")
    ] = None,
    jobs: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, max=1024, help="Builds and runs at once; one per core by default."),
    ] = None,
    json: JsonFlag = False,
) -> None:
    """Write a package's generated tests. No file that it did not write is ever changed."""
    from judged.packages.discovery import locate
    from judged.sandbox import Sandbox

    packages = locate(paths or [Path()], exclude or ())
    for path in packages:
        if not path.is_dir() and len(packages) == 1:
            raise InputError(f"cannot write tests into {path}; unzip it first, or use `judge export`")
    reports = []
    # The launcher starts up while the rest is imported.
    with (
        Sandbox(jobs, hidden=[path for path in packages if path.is_dir()]) as sandbox,
        Progress() as progress,
    ):
        from judged.folders import cache_folder
        from judged.generate.plan import silently
        from judged.generate.record import write_tests
        from judged.judging.engine import Engine
        from judged.languages import profiles_for

        for path in filter(Path.is_dir, packages):
            engine = Engine(sandbox, cache_folder(), profiles=profiles_for(path, None))
            report = write_tests(engine, path, packages[path], silently if json else progress.count)
            progress.say("")
            if report is None:
                continue
            reports.append(report)
            for finding in () if json else report.findings:
                level = styled(finding.level, "red" if finding.level == "error" else "yellow")
                print(f"{level} {plain(f'{path / finding.path}: {finding.message}')}", file=sys.stderr)
            if not json:
                summary = _summary(report.tests, len(report.written), len(report.removed), report.ok)
                print(plain(f"{path}: {summary}"))
    if not reports:
        kinds = "generators/generators.yaml, data/generator.sh or Polygon's problem.xml"
        raise InputError(f"there is nothing to generate: no package here has {kinds}")
    if json:
        print_json({"packages": reports})
    raise typer.Exit(0 if all(report.ok for report in reports) else 1)


def _summary(tests: int, written: int, removed: int, ok: bool) -> str:
    if not (written or removed):
        return f"{counted(tests, 'test')}, all up to date" if ok else "nothing was written"
    return f"{counted(tests, 'test')}; wrote {counted(written, 'file')}" + (
        f", removed {removed}" if removed else ""
    )
