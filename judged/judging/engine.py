"""The one way in: `judge run`, `judge check` and the daemon's workers all judge through an Engine."""

from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from judged.errors import InputError, JudgeError
from judged.judging import excerpts
from judged.judging.candidate import Candidate, Compilation, Executable, Outputs, unix_text
from judged.judging.checkers import Checker, helper_sources
from judged.judging.groups import walk
from judged.judging.known import KnownResults
from judged.judging.results import (
    MOST_OUTPUT_BYTES,
    Case,
    CaseDone,
    Compiled,
    Judgement,
    JudgingEvent,
    JudgingOptions,
    RunResult,
)
from judged.judging.schedule import Pool, Schedule, Task, in_parallel, work_of
from judged.judging.scores import case_of
from judged.judging.selection import OWN_INPUT, language_for, select_tests
from judged.languages import Builder, BuildLimits, CompileError, Program, with_includes
from judged.languages.profile import Profiles, sanitized
from judged.packages.model import Problem, Test
from judged.sandbox import Cancel, Sandbox
from judged.source import Source

Report = Callable[[JudgingEvent], None]
_DEFAULTS = JudgingOptions()
_AHEAD_PER_CORE = 8  # tests
_OUT_OF_TIME = RunResult(
    verdict="TLE", message="not run: the earlier tests took all the time allowed for one submission"
)


class Paused(Exception):
    """Judging gave way before a test, as its Pace asked. The results so far let it go on later."""


class Pace:
    """How a judging shares the machine. This one takes every core of the sandbox, and waits for nobody."""

    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox

    def width(self) -> int:
        """How many tests or builds may be under way at once, for now."""
        return self._sandbox.jobs

    def turn(self, test: Test, cancel: Cancel) -> AbstractContextManager[object]:
        """Is held during a test, on any thread. It may wait, and raise Paused, Cancelled or Recalled."""
        return nullcontext()

    def building(self) -> AbstractContextManager[object]:
        """Is held while the submission is built, likewise."""
        return nullcontext()


class Engine:
    """Builds and judges sources. Thread-safe. `known` serves each judging that brings none of its own."""

    def __init__(
        self,
        sandbox: Sandbox,
        cache: Path,
        known: KnownResults | None = None,
        profiles: Profiles | None = None,
    ) -> None:
        self._known = known
        self.sandbox = sandbox
        self.cache = cache
        self.builder = Builder(sandbox, cache, profiles)

    def using(self, profiles: Profiles | None) -> "Engine":
        """An engine whose languages are these, where they differ from this machine's."""
        return Engine(self.sandbox, self.cache, self._known, profiles) if profiles else self

    def judge(
        self,
        problem: Problem,
        source: Source,
        options: JudgingOptions = _DEFAULTS,
        report: Report = lambda event: None,
        known: KnownResults | None = None,
        pace: Pace | None = None,
    ) -> Judgement:
        """Judge a source. A fault of the judge is returned, as IE; what cannot be judged is an InputError.

        Tests whose results are `known` are reported without being run, and new results are added to it.
        """
        pace = pace or Pace(self.sandbox)
        problem = select_tests(problem, options)
        language = (
            "output"
            if problem.output_only
            else language_for(problem, source, options.jury, self.builder.detect).id
        )
        total = sum(1 for _ in problem.root.tests())
        toolchain = entry = ""
        try:
            candidate = self.prepare(problem, source, options, pace=pace)
        except CompileError as error:
            judgement = Judgement(verdict="CE", message=str(error), cases_total=total)
        except (JudgeError, OSError) as error:
            judgement = Judgement(verdict="IE", message=str(error), cases_total=total)
        else:
            toolchain, entry = candidate.toolchain, candidate.entry
            allowed_ms = candidate.allowed_ms(problem.limits.time_ms or 0)
            report(Compiled(language, total, allowed_ms, candidate.memory_mib, entry))
            judgement = _run_tests(candidate, options, report, known or self._known, pace)
        return replace(
            judgement,
            language=language,
            entry=entry,
            image=self.builder.image_of(language),
            toolchain=toolchain,
            sandbox=self.sandbox.level,
        )

    def prepare(
        self,
        problem: Problem,
        source: Source,
        options: JudgingOptions = _DEFAULTS,
        checker: Checker | None = None,
        pace: Pace | None = None,
    ) -> Candidate:
        """Build a submission and, unless it is given, the problem's checker. Raises CompileError."""
        if problem.output_only:
            return Outputs(checker or self.checker(problem, options.all_shown), source.files)
        language = language_for(problem, source, options.jury, self.builder.detect)
        helpers = [] if checker else helper_sources(problem)
        whole = with_includes(source, language, problem.includes)
        pace = pace or Pace(self.sandbox)

        def build() -> Program:
            with pace.building():
                limits = build_limits(problem)
                return self.builder.build(whole, language, limits, options.owner, options.sanitize)

        others: list[Callable[[], Program]] = [partial(self._build_helper, one, problem) for one in helpers]
        program, *programs = in_parallel([build, *others], pace.width())
        checker = checker or Checker(
            self.sandbox, problem, list(zip(helpers, programs, strict=True)), options.all_shown
        )
        language = sanitized(language) if options.sanitize else language
        lenient = problem.language_multipliers or options.sanitize
        built = Compilation(
            program=program,
            files=whole.files,
            keep_outputs=options.keep_outputs,
            language=language.id,
            time_multiplier=options.time_multipliers.get(
                language.id, language.time_multiplier if lenient else 1
            ),
            extra_memory_mib=language.extra_memory_mib if lenient else 0,
        )
        return Executable(self.sandbox, checker, built)

    def checker(self, problem: Problem, all_shown: bool = False) -> Checker:
        """Build the problem's checkers, interactor and graders. Raises JudgeError if one does not build."""
        helpers = helper_sources(problem)
        programs = in_parallel(
            [partial(self._build_helper, each, problem) for each in helpers], self.sandbox.jobs
        )
        return Checker(self.sandbox, problem, list(zip(helpers, programs, strict=True)), all_shown)

    def _build_helper(self, source: Source, problem: Problem) -> Program:
        try:
            return self.builder.build_helper(source, build_limits(problem))
        except (CompileError, InputError) as error:
            raise JudgeError(f"the problem's own program {source.name} does not build: {error}") from None


def _run_tests(
    candidate: Candidate, options: JudgingOptions, report: Report, known: KnownResults | None, pace: Pace
) -> Judgement:
    problem = candidate.problem
    time_ms = problem.limits.time_ms or 0
    key = (lambda test: test.name) if problem.output_only else work_of
    budget_ms = (options.budget_seconds or float("inf")) * 1000
    counted: set[Hashable] = set()
    outputs: dict[str, bytes] = {}

    def run(test: Test, cancel: Cancel) -> RunResult:
        try:
            with pace.turn(test, cancel):
                if test is OWN_INPUT:
                    return _run_own_input(candidate, options, time_ms, cancel)
                return (
                    known.run(candidate, test, time_ms, cancel)
                    if known
                    else candidate.run(test, time_ms, cancel)
                )
        except (JudgeError, OSError) as error:
            return RunResult(verdict="IE", message=str(error))

    def start(test: Test) -> RunResult | Task[RunResult]:
        with suppress(OSError):  # of a test file, which running it will report
            if known and test is not OWN_INPUT and (result := known.find(candidate, test, time_ms)):
                return result
        return Task(partial(run, test))

    def submit(task: Task[RunResult], guess: bool) -> None:
        if guess or pace.width() > 1:
            pool.submit((guess,), task)
        else:
            pool.perform(task)

    def reported_case(test: Test) -> Case:
        nonlocal budget_ms
        if key(test) in counted:
            result = schedule.result(test)
        elif budget_ms < 0:
            result = _OUT_OF_TIME
        else:
            result = schedule.result(test)
            counted.add(key(test))
            budget_ms -= result.wall_ms
        if result.output and sum(map(len, (result.output, *outputs.values()))) <= MOST_OUTPUT_BYTES:
            outputs[test.name] = result.output
        report(CaseDone(case := case_of(problem, test, result)))
        return case

    pool = Pool(pace.width)
    schedule = Schedule(
        list(problem.root.tests()), start, submit, lambda: _AHEAD_PER_CORE * (pace.width() - 1), key
    )
    try:
        with pool, schedule:
            judgement = walk(problem, reported_case, candidate.checker.grade, options.all_tests)
            return replace(judgement, outputs=outputs)
    finally:
        pool.join()


def _run_own_input(candidate: Candidate, options: JudgingOptions, time_ms: int, cancel: Cancel) -> RunResult:
    assert isinstance(candidate, Executable) and options.input is not None
    run, output = candidate.execute(OWN_INPUT, unix_text(options.input), time_ms, cancel)
    assert run.detail
    return replace(
        run, detail=replace(run.detail, output=excerpts.excerpt(output, options.input_shown_bytes))
    )


def build_limits(problem: Problem) -> BuildLimits:
    """What a compiler may use for this problem."""
    return BuildLimits(seconds=problem.limits.compile_seconds, memory_mib=problem.limits.compile_memory_mib)
