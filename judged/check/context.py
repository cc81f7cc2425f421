"""One package's access to the cores and the caches."""

from collections.abc import Callable
from contextlib import suppress
from enum import IntEnum, auto
from functools import partial
from typing import TypeVar

from msgspec import Struct

from judged.check.report import error, warning
from judged.errors import InputError, JudgeError
from judged.judging.checkers import Checker, Rulings, helper_sources
from judged.judging.engine import Engine, build_limits
from judged.judging.known import RunCache, conditions
from judged.judging.results import RunResult
from judged.judging.schedule import Pool, Task
from judged.languages import CompileError, Language, MissingToolchain, Program, detect
from judged.memo import key_of
from judged.packages.model import Finding, Group, Package, Problem
from judged.sandbox import Cancel
from judged.source import Source

T = TypeVar("T")


class Urgency(IntEnum):
    """The order of work: what others wait for, then what takes long, then small tasks that fill gaps."""

    HELPERS = auto()  # building the checker, and the validators, which are often the longest builds of all
    TIMING = auto()  # solutions that the time limit is inferred from, and building those to exceed it
    TOO_SLOW = auto()
    BUILDS = auto()
    RUNS = auto()
    GUESS = auto()  # may turn out not to be needed, so it gets only a core that no package has a use for


class SharedByPackages(Struct, frozen=True):
    """What all the packages of one check have in common."""

    engine: Engine
    runs: RunCache
    pool: Pool
    preparing: dict[str, Task[None]] = {}  # by language id: the making of its precompiled header or the like


class CheckContext:
    """A package that is being checked, with its checker and its way to the pool. Thread-safe."""

    def __init__(self, package: Package, order: int, shared: SharedByPackages) -> None:
        self.package = package
        self.problem = package.problem
        self.engine = shared.engine
        self.runs = shared.runs
        self.spare_cores = shared.pool.width() - 1
        self._order = order
        self._shared = shared
        self._conditions = key_of(conditions(self.problem), self.engine.sandbox.level)
        self._rulings: Rulings = {}
        self._helpers: list[tuple[Source, Task[Program | Finding]]] = []

    def submit(self, urgency: Urgency, job: Task[T]) -> Task[T]:
        return self._shared.pool.submit((urgency is Urgency.GUESS, self._order, urgency), job)

    def remembered(self, who: object, what: object, make: Callable[[], RunResult]) -> RunResult:
        """A run of the jury's programs `who` on `what`, made once for as long as both stay the same."""
        return self.runs.remembered(key_of(who, self._conditions), key_of(what), make)

    def begin(self, sources: list[Source]) -> None:
        """Starts on what others will wait for. `sources` are those to be built, besides the checker's."""
        helpers = helper_sources(self.problem)
        for language in self.engine.builder.expect([*helpers, *sources]):
            job = Task(partial(self._prepare, language))
            self.submit(Urgency.HELPERS, self._shared.preparing.setdefault(language.id, job))
        self._helpers = [(source, self.build_helper(source, source.name)) for source in helpers]

    def build(self, urgency: Urgency, source: Source, build: Callable[[], T]) -> Task[T]:
        """Queue a build. It waits while its language is being prepared, which makes it much quicker."""
        job = Task(lambda cancel: build())
        with suppress(InputError):
            if preparing := self._shared.preparing.get(detect(source).id):
                preparing.then(partial(self.submit, urgency, job))
                return job
        return self.submit(urgency, job)

    def build_helper(self, source: Source, path: str) -> Task[Program | Finding]:
        """One of the jury's helper programs, or why it cannot run. Runs wait for it, so it is never held."""

        def built(cancel: Cancel) -> Program | Finding:
            try:
                return self.engine.builder.build_helper(source, build_limits(self.problem))
            except (CompileError, InputError) as fault:
                return not_built(path, fault)

        return self.submit(Urgency.HELPERS, Task(built))

    def _prepare(self, language: Language, cancel: Cancel) -> None:
        with suppress(JudgeError):  # builds work without, and `judge doctor` names the cause
            self.engine.builder.prepare(language)

    def checker_faults(self) -> list[Finding]:
        return [built for _, job in self._helpers if isinstance(built := job.result(), Finding)]

    def checker(self, problem: Problem) -> Checker | None:
        """The built checker, or None if there are `checker_faults`. Waits for what `begin` began."""
        results = [(source, job.result()) for source, job in self._helpers]
        built = [(source, program) for source, program in results if isinstance(program, Program)]
        if len(built) < len(results):
            return None
        return Checker(self.engine.sandbox, problem, built, rulings=self._rulings)

    def grade(self, checker: Checker, group: Group, lines: str) -> str:
        assert group.grader
        grade = partial(checker.grade, group, lines)
        asked = group.grader.name, group.grader_args, lines
        return self.remembered(checker.keys, asked, lambda: RunResult(verdict="AC", message=grade())).message


def not_built(path: str, fault: CompileError | InputError) -> Finding:
    if isinstance(fault, MissingToolchain):
        return warning("missing-toolchain", path, f"was not run. {fault}")
    return error("compile-error", path, f"does not build:\n{fault}")
