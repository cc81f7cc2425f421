"""Runs a package's generators and its main solution in the sandbox, and keeps what they make by content."""

import hashlib
import threading
from collections.abc import Callable, Iterable
from functools import partial
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from judged.errors import InputError
from judged.generate.plan import SEEDS, TestPlan, TestRule
from judged.judging.candidate import Executable
from judged.judging.checkers import Checker, content, with_server
from judged.judging.engine import Engine, build_limits
from judged.judging.excerpts import both_ends
from judged.judging.results import JudgingOptions, RunResult
from judged.judging.schedule import in_parallel
from judged.judging.verdicts import Ruling, ending, unstarved
from judged.languages import CompileError, MissingToolchain, Program
from judged.languages.cache import FolderCache, Made
from judged.memo import key_of
from judged.packages import digest
from judged.packages.model import Package, Problem, Test
from judged.packages.programs import C_FAMILY
from judged.packages.reader import PackageRefusal
from judged.sandbox import MIB, Cancel, Command, Limits, Outcome
from judged.source import Source

T = TypeVar("T")
U = TypeVar("U")

SECONDS = 60  # of CPU time, for one run of a generator or of the main solution
_MEMORY_MIB, _FILE_MIB = 2048, 512
_LIMITS = Limits(
    cpu_ms=SECONDS * 1000,
    wall_ms=SECONDS * 3000,
    memory_bytes=_MEMORY_MIB * MIB,
    output_bytes=_FILE_MIB * MIB,
    scratch_bytes=_FILE_MIB * MIB,
)
_CACHE_BYTES = 8192 * MIB
_STDOUT = ".stdout"


class GenerationFailed(Exception):
    """A program of the package made no test. `untried`: only because its language is not installed."""

    def __init__(self, message: str, untried: bool = False) -> None:
        super().__init__(message)
        self.untried = untried


class BuiltGenerator(Struct, frozen=True):
    source: Source
    program: Program


class Runner:
    """Runs generators and solutions through the cache. Thread-safe."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._cache = FolderCache(engine.cache / "generated", _CACHE_BYTES)

    def each(self, call: Callable[[T], U], items: Iterable[T]) -> list[U]:
        """The results in order. One thread more than cores keeps them busy while a result is stored."""
        return in_parallel([partial(call, item) for item in items], self.engine.sandbox.jobs + 1)

    def cached(self, key: str, make: Callable[[], Made]) -> str:
        """The folder that holds what `make` returned for this key."""
        return self._cache.get(key, make).path

    def run(self, command: Command, cancel: Cancel | None = None) -> Outcome:
        return unstarved(
            partial(self.engine.sandbox.run, command, b"", cancel), lambda outcome: outcome.starved
        )

    def build(self, source: Source) -> BuiltGenerator:
        return BuiltGenerator(source, built(source.name, partial(self.engine.builder.build_helper, source)))

    def output(
        self, generator: BuiltGenerator, rule: TestRule, seed: int, cancel: Cancel | None = None
    ) -> dict[str, bytes]:
        """One run of a generator: the files that it wrote, and its stdout. `files_of` tells them apart."""
        args = rule.seeded(seed)
        command = generator.program.command(_LIMITS, args, collect=(".",))
        outcome = self.run(with_server(command, generator.source, args, owner="jury"), cancel)
        if fault := failure(outcome, _LIMITS):
            raise GenerationFailed(f"`{rule.command(seed)}` {fault}")
        return outcome.files | ({_STDOUT: outcome.stdout} if outcome.stdout else {})

    def generated(
        self, generator: BuiltGenerator, rule: TestRule, twice: bool
    ) -> tuple[dict[str, str], bool]:
        """The host files that a rule's generator makes, and whether it is known to make others next time."""

        def run(keep: bool) -> Made:
            for attempt in range(rule.retries):
                try:
                    files = self.output(generator, rule, (rule.seed + attempt) % SEEDS)
                    break
                except GenerationFailed:
                    if attempt + 1 == rule.retries:
                        raise
            hashes = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
            return files if keep else {}, hashes

        key = key_of(generator.program.key, rule.seeded(rule.seed), rule.retries)
        first = self._cache.get(key, partial(run, True))
        unsteady = twice and self._cache.get(key_of(key, "again"), partial(run, False)).notes != first.notes
        return files_of(rule, rule.seed, {name: f"{first.path}/{name}" for name in first.notes}), unsteady

    def answer(self, solver: "Solver", test: Test) -> str:
        """The host file with the solution's answer to a test."""
        return self._solved(solver, test, solver.solve, "")

    def transcript(self, solver: "Solver", test: Test) -> str:
        """The host file with the solution's dialogue on a test, as an `.interaction` file has it."""
        answer = digest(test.answer) if test.answer and test.answer.size else ""
        return self._solved(solver, test, solver.transcribe, key_of(answer, test.checker_args))

    def _solved(
        self, solver: "Solver", test: Test, solve: Callable[[Test, int], tuple[RunResult, bytes]], more: str
    ) -> str:
        def run() -> Made:
            result, output = solve(test, SECONDS * 1000)
            if result.verdict != "AC":
                printed = result.detail.stderr.strip() if result.detail else ""
                raise GenerationFailed(f"{solver.name} {result.message}" + (printed and f":\n{printed}"))
            return {"answer": output}, {}

        files = {name: digest(file) for name, file in test.files.items()}
        return self.cached(key_of(solver.key, digest(test.input), test.args, files, more), run) + "/answer"


def files_of(rule: TestRule, seed: int, output: dict[str, T]) -> dict[str, T]:
    """What a generator made, by extension."""
    files = {extension: output[name] for extension, name in rule.written.items() if name in output}
    if ".in" not in files and _STDOUT in output:
        files[".in"] = output[_STDOUT]
    if ".in" not in files and ".in" not in rule.given and ".in.download" not in files:
        raise GenerationFailed(f"`{rule.command(seed)}` wrote no input")
    return files


def failure(outcome: Outcome, limits: Limits) -> str | None:
    """How a generator failed and what it printed, if it did."""
    if outcome.exit_code == 0 and not outcome.stopped:
        return None
    how = ending(outcome)
    if outcome.stopped == "cpu":
        how += f" after {limits.cpu_ms // 1000} s"
    printed = both_ends(outcome.stderr).strip()
    return how + (printed and f":\n{printed}")


def built(name: str, build: Callable[[], T]) -> T:
    try:
        return build()
    except MissingToolchain as error:
        raise GenerationFailed(f"{name} cannot be run. {error}", untried=True) from None
    except PackageRefusal as error:
        raise GenerationFailed(f"{error.path}: {error.reason}") from None
    except (CompileError, InputError) as error:
        raise GenerationFailed(f"{name} does not build:\n{error}") from None


def has_no_answers(problem: Problem) -> bool:
    """Whether the answer files are left empty, as in the ICPC format for a dialogue or several passes."""
    return problem.protocol == "icpc" and bool(problem.interactor or problem.limits.passes > 1)


def main_solution(package: Package, plan: TestPlan | None, path: str) -> Source:
    """The solution at `path`. With none named, an accepted one, and one in C or C++ if there is."""
    accepted = (solution for solution in package.solutions if solution.accepted)
    quickest_first = sorted(accepted, key=lambda solution: not solution.path.endswith(C_FAMILY))
    for solution in [each for each in package.solutions if each.path == path] if path else quickest_first:
        return solution.source
    if not (path and plan and plan.program):
        raise InputError("there is no accepted solution to write the answers")
    return plan.program(f"/{path}")


class Solver:
    """A solution that writes answers, with more time, memory and output than contestants get. Thread-safe."""

    def __init__(self, engine: Engine, problem: Problem, source: Source, jury: bool = True) -> None:
        memory_mib = max(problem.limits.memory_mib, _MEMORY_MIB)
        limits = replace(problem.limits, memory_mib=memory_mib, output_mib=_FILE_MIB, joint_output=False)
        problem = replace(problem, limits=limits, output_only=False, languages=None)
        helpers = []
        if interactor := problem.interactor:
            build = partial(engine.builder.build_helper, interactor, build_limits(problem))
            helpers.append((interactor, built(interactor.name, build)))
        self._log: Checker = _InteractorLog(engine.sandbox, problem, helpers)
        if problem.limits.passes > 1:  # it is the checker that starts the next pass
            self._log = built("the checker", partial(engine.checker, problem))
        options = JudgingOptions(jury=jury)
        solution = built(source.name, partial(engine.prepare, problem, source, options, self._log))
        assert isinstance(solution, Executable)
        self._solution = solution.forking()
        self.name = source.name
        self.key = key_of(solution.key, self._log.keys, problem.input_name, problem.output_name)

    def solve(self, test: Test, time_ms: int, cancel: Cancel | None = None) -> tuple[RunResult, bytes]:
        """The run, and the answer. With a testlib interactor, that is what the interactor wrote down."""
        if not self._solution.problem.interactor:
            return self._solution.execute(test, content(test.input), time_ms, cancel)
        _InteractorLog.seen.output = b""
        return self._solution.run(test, time_ms, cancel), _InteractorLog.seen.output

    def transcribe(self, test: Test, time_ms: int) -> tuple[RunResult, bytes]:
        """The run, and what was said in its passes."""
        passes: list[bytes] = []
        return self._solution.run(test, time_ms, transcripts=passes), b"---\n".join(passes)


class _InteractorLog(Checker):
    """Stands in for the checker, and keeps what it is given to check."""

    seen = threading.local()

    def check(self, test: Test, output: bytes, *_: object, **__: object) -> Ruling:
        self.seen.output = output
        return Ruling(verdict="AC")
