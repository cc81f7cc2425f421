"""`judge new`, and the options of `judge check`, whose work is in `check_report`."""

from pathlib import Path
from typing import Annotated

import typer

from judge.options import ImageOption, JsonFlag, SandboxOption, refuse_watched_json
from judge.terminal import plain, print_json
from judged.errors import InputError


def new(
    name: Annotated[Path, typer.Argument(help="The folder to create. Its name is the problem's id.")],
    function: Annotated[
        str | None,
        typer.Option(
            metavar="SIGNATURE",
            help="Have students implement a function, such as 'gcd(a: int, b: int) -> int'.",
        ),
    ] = None,
    json: JsonFlag = False,
) -> None:
    """Start a problem package that already passes `judge check`."""
    import shlex

    from judged.check.starter import start_package
    from judged.functions.exercise import REFERENCE, exercise_files
    from judged.functions.signature import parse_signature

    written = start_package(name, None if function is None else exercise_files(parse_signature(function)))
    if json:
        print_json({"path": str(name), "files": written})
        return
    print(plain("\n  ".join([f"Created {name}:", *written])))
    if function:
        command = shlex.join(["judge", "run", str(name), str(name / REFERENCE), "--replace-answers"])
        print(f"Write the statement, the solution in {REFERENCE}, and a call in each .in file.")
        print(plain(f"Then take the answers from your solution with: {command}"))
    print(plain(f"Make it your own, and verify it with: judge check {shlex.quote(str(name))}"))


def check(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="PATH...", help="Packages, zips, or folders to search; by default, here."),
    ] = None,
    only: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PARTS", help="Some of data, validators, submissions and statement, with commas."
        ),
    ] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="CODE", help="Leave out findings with this code. Repeatable.")
    ] = None,
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="PATTERN", help="Skip packages in such folders. Repeatable.")
    ] = None,
    no_cache: Annotated[
        bool, typer.Option("--no-cache", help="Build and run everything afresh, and keep nothing.")
    ] = False,
    jobs: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, max=1024, help="Builds and runs at once; one per core by default."),
    ] = None,
    watch: Annotated[bool, typer.Option("--watch", help="Redo what changed, whenever a file does.")] = False,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write a JUnit XML report.")] = None,
    image: ImageOption = None,
    backend: SandboxOption = None,
    json: JsonFlag = False,
) -> None:
    """Verify problem packages: data, validators, the jury's solutions and the time limit."""
    from judged.check.report import PARTS, CheckSettings
    from judged.packages.discovery import locate
    from judged.sandbox import Sandbox

    settings = CheckSettings(parts=_words(only) or PARTS, ignore=_words(ignore), strict=strict, image=image)
    for part in settings.parts:
        if part not in PARTS:
            raise InputError(f"--only takes some of {', '.join(PARTS)}, not {part!r}")
    refuse_watched_json(watch, json)
    paths = paths or [Path()]
    packages = locate(paths, exclude or ())

    # The launcher starts up while the rest is imported.
    with Sandbox(
        jobs, hidden=[path for path in packages if path.is_dir()], backend=backend or "native"
    ) as sandbox:
        from judge.setter.check_report import CheckRequest, check_locally

        request = CheckRequest(
            paths=paths, exclude=exclude or [], settings=settings, no_cache=no_cache, junit=junit, json=json
        )
        status = check_locally(sandbox, request, packages, watch)
    raise typer.Exit(status)


def _words(values: list[str] | None) -> tuple[str, ...]:
    return tuple(" ".join(values or ()).replace(",", " ").lower().split())
