"""`judge stress`, which looks for an input on which a solution fails."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from msgspec import Struct
from msgspec.structs import replace

from judge.options import JsonFlag
from judge.terminal import Progress, in_colour_of, plain, print_json, styled
from judged.errors import InputError
from judged.words import VERDICT_NAMES, counted

if TYPE_CHECKING:
    from judged.generate.stress import StressResult


class StressReport(Struct, frozen=True, kw_only=True):
    """What `--json` prints."""

    found: bool = False
    tried: int
    source: str | None = None
    verdict: str | None = None
    input_path: str | None = None
    command: str | None = None
    added: str | None = None
    seconds: float
    skipped: dict[str, int]


def stress(
    problem: Annotated[
        Path, typer.Argument(help="A problem package, a zip of one, or a folder of tests.")
    ] = Path(),
    source: Annotated[
        Path | None, typer.Argument(help="The solution to try; by default, the jury's that pass every test.")
    ] = None,
    generator: Annotated[
        str | None,
        typer.Option(metavar="COMMAND", help="Such as 'gen.py 10 {seed}'; by default, the package's rules."),
    ] = None,
    reference: Annotated[
        Path | None, typer.Option(metavar="SOURCE", help="A solution that is right; by default, the jury's.")
    ] = None,
    seconds: Annotated[float, typer.Option(metavar="N", help="How long to search.")] = 30,
    add: Annotated[
        bool, typer.Option("--add", help="Add the failing input to the problem as a test.")
    ] = False,
    jobs: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=1024, help="Runs at once; one per core by default.")
    ] = None,
    json: JsonFlag = False,
) -> None:
    """Look for an input on which a solution fails."""
    if not 0 < seconds <= 1e7:
        raise InputError(f"--seconds must be above 0 and at most 10000000, not {seconds:g}")
    if source is None and problem.is_file() and problem.suffix.lower() not in (".zip", ".kpp"):
        raise InputError(f"name the problem before the solution: judge stress . {shlex.quote(str(problem))}")
    from judged.sandbox import Sandbox

    # The launcher starts up while the rest is imported.
    with Sandbox(jobs, hidden=[problem] if problem.is_dir() else []) as sandbox, Progress() as progress:
        from judged.folders import cache_folder, work_folder
        from judged.generate import counterexamples, load_whole, read_plan
        from judged.generate.plan import RECORD, silently
        from judged.generate.record import write_tests
        from judged.generate.stress import stress as search
        from judged.generate.stress_request import read_request
        from judged.judging.engine import Engine
        from judged.languages import profiles_for
        from judged.packages.loading import open_package

        def show(tried: int, found: bool) -> None:
            if not json:
                progress.say(
                    f"{counted(tried, 'input')} tried" + "; looking for a smaller one that fails" * found
                )

        engine = Engine(sandbox, cache_folder(), profiles=profiles_for(problem, None))
        with work_folder() as work:
            package = load_whole(problem, work, engine=engine, progress=silently if json else progress.count)
            plan = read_plan(open_package(problem, work))
            if add:
                counterexamples.refuse_adding(package, plan)
            request = read_request(engine, package, plan, (source, reference), generator, seconds)
            (silently if json else progress.count)("Building", 0, 0)
            result = search(engine, package, plan, request, work, show)
            progress.say("")
            report = _reported(result, json)
            if result.found and add and (same := counterexamples.same_test(result.found, package)):
                print(plain(f"Not added: the test {same} has this input already"), file=sys.stderr)
            elif result.found and add:
                report = replace(report, added=str(counterexamples.add_test(result.found, package, plan)))
                if (problem / RECORD).exists():  # the tests that `judge generate` wrote stay up to date
                    write_tests(engine, problem, problem, silently if json else progress.count)
    if json:
        print_json(report)
    elif report.added:
        print(plain(f"Added as a test in {report.added}"))
    if generator and "{seed" not in generator and report.tried == 1 and not report.found:
        print("judge: warning: the generator gave only one input; pass it a {seed}", file=sys.stderr)
    raise typer.Exit(int(report.found))


def _reported(result: "StressResult", json: bool) -> StressReport:
    """Saves the input that was found, and prints the report unless it is wanted as JSON."""
    from judged.folders import cache_folder
    from judged.generate import counterexamples

    report = StressReport(tried=result.tried, seconds=round(result.seconds, 3), skipped=result.skipped)
    if found := result.found:
        report = replace(
            report,
            found=True,
            source=found.source,
            verdict=found.result.verdict,
            input_path=str(counterexamples.save(found, cache_folder())),
            command=found.rule.command(found.seed),
        )
    if not json:
        if found and found.result.detail:
            from judge.views.judgement import print_detail

            print_detail("the smallest failing input", found.result.detail)
        _print(report, result.sources, found.result.message if found else "")
    return report


def _print(report: StressReport, sources: list[str], message: str) -> None:
    for reason, count in report.skipped.items():
        print(styled("Left out", "yellow"), plain(f"{counted(count, 'time')}: {reason}"))
    tried = f"{counted(report.tried, 'different input')} in {report.seconds:.1f} s"
    if not (report.verdict and report.input_path):
        return print(styled("No failure", "bold", "green"), plain(f"· {tried} · {', '.join(sources)}"))
    verdict = in_colour_of(report.verdict, VERDICT_NAMES[report.verdict])
    print(f"\n{verdict} · {plain(report.source or '')} · {tried}")
    lines = [message.rstrip(), f"Made by: {report.command}", f"Saved as: {shlex.quote(report.input_path)}"]
    return print(plain("\n".join(filter(None, lines))))
