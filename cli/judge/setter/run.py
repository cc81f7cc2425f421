"""`judge run`: its options. The work is in `run_report`, which is imported while the sandbox starts."""

from pathlib import Path
from typing import Annotated

import typer

from judge.files import read_input
from judge.options import ImageOption, JsonFlag, SandboxOption, refuse_watched_json
from judged.errors import InputError


def run(
    problem: Annotated[Path, typer.Argument(help="A problem package, a zip of one, or a folder of tests.")],
    source: Annotated[Path, typer.Argument(help="A source file, or a folder that holds one program.")],
    all_tests: Annotated[bool, typer.Option("--all", help="Go on past the first failure.")] = False,
    samples: Annotated[bool, typer.Option("--samples", help="Run only the samples.")] = False,
    own_input: Annotated[
        Path | None,
        typer.Option("--input", metavar="FILE", help="Run on this input (- is stdin) and show the output."),
    ] = None,
    language: Annotated[
        str | None, typer.Option(metavar="ID", help="The language, if the file name does not tell.")
    ] = None,
    time_limit: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="CPU time per test, in place of the problem's.")
    ] = None,
    memory_limit: Annotated[
        int | None, typer.Option(metavar="MIB", help="Memory per test, in place of the problem's.")
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(metavar="N", help="Tests to run at once; one per core by default.")
    ] = None,
    watch: Annotated[bool, typer.Option("--watch", help="Judge again whenever a file changes.")] = False,
    write_answers: Annotated[
        bool, typer.Option("--write-answers", help="Save the output as the missing answer files.")
    ] = False,
    replace_answers: Annotated[
        bool, typer.Option("--replace-answers", help="As --write-answers, and overwrite those that it fails.")
    ] = False,
    sanitize: Annotated[
        bool, typer.Option("--sanitize", help="Build C or C++ so that a crash names its line.")
    ] = False,
    image: ImageOption = None,
    backend: SandboxOption = None,
    json: JsonFlag = False,
) -> None:
    """Judge a solution here, with no daemon."""
    _require_between("--time-limit", time_limit, 0.001, 3600)
    _require_between("--memory-limit", memory_limit, 1, 1 << 20)
    _require_between("--jobs", jobs, 1, 1024)
    write_answers = write_answers or replace_answers
    if own_input and (samples or write_answers):
        raise InputError("--input replaces the tests, so it cannot go with --samples or --write-answers")
    refuse_watched_json(watch, json)
    piped = read_input(own_input) if own_input and str(own_input) == "-" else None

    from judged.sandbox import Sandbox

    # The launcher starts up while the rest is imported and the problem is loaded.
    with Sandbox(jobs, hidden=[problem] if problem.is_dir() else [], backend=backend or "native") as sandbox:
        from judge.setter.run_report import RunRequest, judge_locally

        request = RunRequest(
            problem=problem,
            source=source,
            language=language,
            all_tests=all_tests,
            samples=samples,
            own_input=own_input if piped is None else piped,
            time_ms=round(time_limit * 1000) if time_limit else None,
            memory_mib=memory_limit,
            write_answers=write_answers,
            replace_answers=replace_answers,
            sanitize=sanitize,
            image=image,
            json=json,
        )
        status = judge_locally(sandbox, request, watch)
    raise typer.Exit(status)


def _require_between(flag: str, value: float | None, low: float, high: float) -> None:
    if value is not None and not low <= value <= high:
        raise InputError(f"{flag} must be between {low} and {high}, not {value:g}")
