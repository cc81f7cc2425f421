"""The one way in: `judge run`, `judge check` and the daemon's workers all judge through an Engine."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from judged.errors import InputError, JudgeError
from judged.judging import excerpts
from judged.judging.checkers import Checker, helper_sources
from judged.judging.groups import walk
from judged.judging.known import KnownResults
from judged.judging.outputs import Outputs, unix_text
from judged.judging.results import (
    Case,
    CaseDone,
    Compiled,
    Judgement,
    JudgingEvent,
    JudgingOptions,
    RunResult,
)
from judged.judging.schedule import Schedule, work_of
from judged.judging.scores import case_of
from judged.judging.selection import OWN_INPUT, language_for, select_tests
from judged.judging.submission import Candidate, Compilation, Executable
from judged.judging.threads import in_parallel
from judged.languages import Builder, BuildLimits, CompileError, Program, with_includes
from judged.packages.model import Problem, Test
from judged.sandbox import Cancel, Sandbox
from judged.source import Source

Report = Callable[[JudgingEvent], None]
_DEFAULTS = JudgingOptions()


class Paused(Exception):
    """Judging gave way before a test, as it was asked to. The results so far let it go on later."""


class Engine:
    """Builds and judges sources. Thread-safe. `known` serves each judging that brings none of its own."""

    def __init__(self, sandbox: Sandbox, cache: Path, known: KnownResults | None = None) -> None:
        self._known = known
        self.sandbox = sandbox
        self.cache = cache
        self.builder = Builder(sandbox, cache)

    def judge(
        self,
        problem: Problem,
        source: Source,
        options: JudgingOptions = _DEFAULTS,
        report: Report = lambda event: None,
        known: KnownResults | None = None,
        pause: Callable[[], bool] = lambda: False,
    ) -> Judgement:
        """Judge a source. A fault of the judge is returned, as IE; what cannot be judged is an InputError.

        Tests whose results are `known` are reported without being run, and new results are added to it.
        `pause` is asked before each test that has to be run. If it says so, this raises Paused.
        """
        deadline = time.monotonic() + (options.budget_seconds or float("inf"))
        problem = select_tests(problem, options)
        language = "output" if problem.output_only else language_for(problem, source, options.jury).id
        total = sum(1 for _ in problem.root.tests())
        toolchain = ""
        try:
            submission = self.prepare(problem, source, options)
        except CompileError as error:
            judgement = Judgement(verdict="CE", message=str(error), cases_total=total)
        except (JudgeError, OSError) as error:
            judgement = Judgement(verdict="IE", message=str(error), cases_total=total)
        else:
            toolchain = submission.toolchain
            allowed_ms = submission.allowed_ms(problem.limits.time_ms or 0)
            report(Compiled(language, total, allowed_ms, submission.memory_mib))
            judgement = self._run_tests(submission, options, report, deadline, known or self._known, pause)
        return replace(judgement, language=language, toolchain=toolchain, sandbox=self.sandbox.level)

    def prepare(
        self,
        problem: Problem,
        source: Source,
        options: JudgingOptions = _DEFAULTS,
        checker: Checker | None = None,
    ) -> Candidate:
        """Build a submission and, unless it is given, the problem's checker. Raises CompileError."""
        if problem.output_only:
            return Outputs(checker or self.checker(problem), source.files)
        language = language_for(problem, source, options.jury)
        helpers = [] if checker else helper_sources(problem)
        whole = with_includes(source, language, problem.includes)
        builds = [partial(self.builder.build, whole, language, build_limits(problem), options.owner)]
        builds += [partial(self._build_helper, helper, problem) for helper in helpers]
        program, *programs = in_parallel(builds, self.sandbox.jobs)
        checker = checker or Checker(self.sandbox, problem, list(zip(helpers, programs, strict=True)))
        lenient = problem.language_multipliers
        built = Compilation(
            program=program,
            language=language.id,
            time_multiplier=options.time_multipliers.get(
                language.id, language.time_multiplier if lenient else 1
            ),
            extra_memory_mib=language.extra_memory_mib if lenient else 0,
        )
        return Executable(self.sandbox, checker, built)

    def checker(self, problem: Problem) -> Checker:
        """Build the problem's checkers, interactor and graders. Raises JudgeError if one does not build."""
        helpers = helper_sources(problem)
        programs = in_parallel(
            [partial(self._build_helper, each, problem) for each in helpers], self.sandbox.jobs
        )
        return Checker(self.sandbox, problem, list(zip(helpers, programs, strict=True)))

    def _build_helper(self, source: Source, problem: Problem) -> Program:
        try:
            return self.builder.build_helper(source, build_limits(problem))
        except (CompileError, InputError) as error:
            raise JudgeError(f"the problem's own program {source.name} does not build: {error}") from None

    def _run_tests(
        self,
        submission: Candidate,
        options: JudgingOptions,
        report: Report,
        deadline: float,
        known: KnownResults | None,
        pause: Callable[[], bool],
    ) -> Judgement:
        problem = submission.problem
        time_ms = problem.limits.time_ms or 0

        def run(test: Test, cancel: Cancel | None) -> RunResult:
            if time.monotonic() > deadline:
                return RunResult(
                    verdict="IE", message=f"judging took more than {options.budget_seconds:g} s in all"
                )
            try:
                if test is OWN_INPUT:
                    return _run_own_input(submission, options, time_ms)
                if known and (result := known.find(submission, test, time_ms)):
                    return result
                if pause():
                    raise Paused
                return (
                    known.run(submission, test, time_ms, cancel)
                    if known
                    else submission.run(test, time_ms, cancel)
                )
            except (JudgeError, OSError) as error:
                return RunResult(verdict="IE", message=str(error))

        def reported_case(test: Test) -> Case:
            case = case_of(problem, test, schedule.result(test))
            report(CaseDone(case))
            return case

        key = (lambda test: test.name) if problem.output_only else work_of
        with Schedule(list(problem.root.tests()), run, self.sandbox.jobs, key) as schedule:
            return walk(problem, reported_case, submission.checker.grade, options.all_tests)


def _run_own_input(submission: Candidate, options: JudgingOptions, time_ms: int) -> RunResult:
    assert isinstance(submission, Executable) and options.input is not None
    run, output = submission.execute(OWN_INPUT, unix_text(options.input), time_ms)
    assert run.detail
    return replace(
        run, detail=replace(run.detail, output=excerpts.excerpt(output, options.input_shown_bytes))
    )


def build_limits(problem: Problem) -> BuildLimits:
    return BuildLimits(seconds=problem.limits.compile_seconds, memory_mib=problem.limits.compile_memory_mib)
