"""`judge run`: loads what the user named, judges it and reports as it goes."""

import os
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from judge.files import read_input
from judge.terminal import Progress, exit_status, in_colour_of, on_terminal, plain, print_json, styled
from judge.views.judgement import case_row, print_judgement, print_stderr
from judged.folders import cache_folder, work_folder
from judged.generate import load_whole
from judged.generate.plan import silently
from judged.judging.engine import Engine, Report
from judged.judging.known import KnownResults
from judged.judging.results import Compiled, Detail, Judgement, JudgingEvent, JudgingOptions
from judged.judging.timelimit import MEASURING_MS, judge_package
from judged.languages import languages, profiles_for
from judged.packages import read_source
from judged.packages.model import Package, Problem
from judged.sandbox import MIB, Sandbox
from judged.source import Source
from judged.words import VERDICT_NAMES, counted, duration, size

# Findings that mean the problem is not judged as its author wrote it.
_SURPRISES = {"unpaired-file", "no-secret-tests", "unknown-key", "repeated-key", "conflicting-limits"}
_SURPRISES |= {"unused-validator", "bad-scoring", "generator-failed"}


class RunRequest(Struct, frozen=True, kw_only=True):
    problem: Path
    source: Path
    language: str | None
    all_tests: bool
    samples: bool
    own_input: Path | bytes | None
    time_ms: int | None
    memory_mib: int | None
    write_answers: bool
    replace_answers: bool
    sanitize: bool
    image: str | None
    json: bool


def judge_locally(sandbox: Sandbox, request: RunRequest, watch: bool) -> int:
    """Returns the exit status."""
    if not watch:
        return _once(Engine(sandbox, cache_folder()), request)
    from judge.watch import keep_watching

    engine = Engine(sandbox, cache_folder(), KnownResults())
    paths = [path for path in (request.problem, request.source, request.own_input) if isinstance(path, Path)]
    return keep_watching(paths, lambda: _once(engine, request))


def _once(engine: Engine, request: RunRequest) -> int:
    engine = engine.using(profiles_for(request.problem, request.image))
    with work_folder() as work:
        package = _load(engine, request, work)
        source, jury = _read(package, request)
        given = request.own_input
        options = JudgingOptions(
            all_tests=request.all_tests,
            samples_only=request.samples,
            input=read_input(given) if isinstance(given, Path) else given,
            input_shown_bytes=package.problem.limits.output_mib * MIB,
            jury=jury,
            sanitize=request.sanitize,
        )

        def judge(report: Report, inferring: Callable[[], None]) -> tuple[Judgement, int | None]:
            if request.write_answers:
                from judged.judging.answers import write_answers

                done = write_answers(engine, package, source, options, report, work, request.replace_answers)
                return _with_count(*done), None
            return judge_package(engine, package, source, options, report, inferring)

        if request.json:
            judgement, _ = judge(lambda event: None, lambda: None)
            print_json(judgement)
        else:
            piped = not on_terminal() and options.input is not None  # then stdout is the program's alone
            with redirect_stdout(sys.stderr if piped else sys.stdout), Progress() as progress:
                name = request.source.absolute().name
                view = RunView(progress, package.problem, name, options.input is not None)
                judgement, time_ms = judge(view.report, view.inferring)
                view.finish(judgement, time_ms, show_output=not piped)
            if piped and judgement.cases and (detail := judgement.cases[0].detail):
                sys.stdout.buffer.write(detail.output.encode())
        return exit_status(judgement.verdict)


def _load(engine: Engine, request: RunRequest, work: Path) -> Package:
    unanswered = request.write_answers or request.own_input is not None
    with Progress() as progress:
        shown = silently if request.json else progress.count
        package = load_whole(request.problem, work, engine=engine, unanswered=unanswered, progress=shown)
    for finding in package.findings:
        if finding.code in _SURPRISES and not (request.write_answers and finding.code == "unpaired-file"):
            print(plain(f"judge: warning: {finding.path}: {finding.message}"), file=sys.stderr)
    stated = package.problem.limits
    limits = replace(
        stated,
        time_ms=request.time_ms or stated.time_ms or (MEASURING_MS if request.write_answers else None),
        memory_mib=request.memory_mib or stated.memory_mib,
    )
    return replace(package, problem=replace(package.problem, limits=limits))


def _read(package: Package, request: RunRequest) -> tuple[Source, bool]:
    """The source, and whether it is one of the package's own, which may name its language and entry point."""
    source = read_source(request.source, request.language)
    for solution in package.solutions:
        if solution.source.files.keys() == source.files.keys() and os.path.samefile(
            request.source, Path(package.folder, solution.path)
        ):
            return replace(solution.source, language=request.language or solution.source.language), True
    return source, False


def _with_count(judgement: Judgement, written: list[Path]) -> Judgement:
    """Says in the message what became of the answer files."""
    if judgement.verdict != "AC":
        advice = " If the answer is what is wrong, use --replace-answers." * (judgement.verdict == "WA")
        message = f"{judgement.message}\nNo answer file was written.{advice}"
        return replace(judgement, message=message.lstrip())
    count = counted(len(written), "answer file")
    return replace(judgement, message=f"Wrote {count}." if written else "No answer file was missing.")


class RunView:
    def __init__(self, progress: Progress, problem: Problem, source_name: str, own_input: bool) -> None:
        self._own_input = own_input
        self._progress = progress
        self._problem = problem
        self._source_name = source_name
        self._name_width = min(48, max((len(test.name) for test in problem.root.tests()), default=0))
        self._done = self._total = 0
        progress.say("Compiling…")

    def report(self, event: JudgingEvent) -> None:
        if isinstance(event, Compiled):
            self._total = event.cases_total
            self._progress.row(self._heading(event), 0, self._total)
        elif not self._own_input:
            self._done += 1
            self._progress.row(case_row(event.case, self._name_width), self._done, self._total)

    def inferring(self) -> None:
        self._progress.say("Timing the jury's solutions to infer the time limit…")

    def finish(self, judgement: Judgement, time_ms: int | None, show_output: bool) -> None:
        """Print the result. `time_ms` is the problem's limit, where one was needed."""
        self._progress.say("")
        if not self._total:
            print(self._heading(Compiled(judgement.language, 0)))
        if self._own_input and judgement.cases and (detail := judgement.cases[0].detail):
            if show_output:
                print("\n" + (plain(detail.output).removesuffix("\n") or styled("(no output)", "dim")))
            _print_own_run(judgement, detail)
        else:
            print_judgement(judgement)
        if time_ms and not self._problem.limits.time_ms:
            print(f"Time limit: {time_ms / 1000:g} s, inferred from the jury's solutions")
        print(styled(judgement.sandbox, "dim"))

    def _heading(self, compiled: Compiled) -> str:
        language = languages().get(compiled.language)
        parts = [self._source_name, language.name if language else "output only"]
        if compiled.time_limit_ms:
            stated = self._problem.limits.time_ms
            parts.append(f"{'' if stated else 'at least '}{compiled.time_limit_ms / 1000:g} s")
            parts.append(f"{compiled.memory_limit_mib} MiB")
        return " · ".join([styled(plain(self._problem.title), "bold"), *map(plain, parts)])


def _print_own_run(judgement: Judgement, detail: Detail) -> None:
    print_stderr(detail)
    ended = "Finished; the output was not checked"
    if judgement.verdict != "AC":
        ended = (
            f"{in_colour_of(judgement.verdict, VERDICT_NAMES[judgement.verdict])}: {plain(judgement.message)}"
        )
    print(f"\n{ended} · {duration(judgement.runtime_ms)} · {size(judgement.memory_kb)}")
