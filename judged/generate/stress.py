"""Stress testing: makes inputs with new seeds until a solution fails on one, then looks for a smaller one."""

import hashlib
import itertools
import posixpath
import random
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from judged.errors import InputError, JudgeError
from judged.generate.plan import SEED, SEEDS, TestPlan, TestRule
from judged.generate.runner import (
    SECONDS,
    BuiltGenerator,
    GenerationFailed,
    Runner,
    Solver,
    built,
    files_of,
    has_no_answers,
    main_solution,
)
from judged.generate.stress_request import StressRequest
from judged.generate.validators import Validator
from judged.judging.candidate import Candidate, Executable
from judged.judging.engine import Engine
from judged.judging.known import RunCache
from judged.judging.results import JudgingOptions, RunResult
from judged.judging.schedule import Pool, Task
from judged.judging.timelimit import infer_time_limit
from judged.packages.model import File, InputValidator, Package, Solution, Test
from judged.sandbox import Cancel, Cancelled
from judged.sandbox.launcher.wire import MOST_SERVERS

_SHRINKING_SECONDS = 2.0  # the least time spent on finding a smaller input; more if the first took longer
_PATIENCE = 20  # inputs of each rule that may all be unusable before the search is given up
_TICK_SECONDS = 0.1


class Counterexample(Struct, frozen=True, kw_only=True):
    source: str
    result: RunResult
    rule: TestRule
    seed: int
    like: str  # the input of the package's test whose settings it had
    repeatable: bool  # the package's own programs make both it and its answer from the command
    input: bytes
    answer: bytes | None  # None if it is the reference that failed


class StressResult(Struct, frozen=True, kw_only=True):
    tried: int  # different valid inputs
    seconds: float
    found: Counterexample | None
    sources: list[str]
    skipped: dict[str, int]  # the reasons for which inputs or programs were left out, and how often


class _Aim(Struct):
    """One rule, and the test whose settings its inputs take."""

    rule: TestRule
    generator: BuiltGenerator
    like: Test
    settings: bytes  # that test's .yaml file
    solver: Solver | None
    spent: float = 0


def stress(
    engine: Engine,
    package: Package,
    plan: TestPlan | None,
    request: StressRequest,
    work: Path,
    progress: Callable[[int, bool], None] = lambda tried, found: None,
) -> StressResult:
    """Search for `request.seconds` at most. `progress` is told the count, and whether one has failed."""
    try:
        return _Search(engine, package, plan, request, work).run(progress)
    except GenerationFailed as error:
        raise InputError(str(error)) from None


class _Search:
    def __init__(
        self, engine: Engine, package: Package, plan: TestPlan | None, request: StressRequest, work: Path
    ) -> None:
        problem = package.problem
        self._time_ms = problem.limits.time_ms or infer_time_limit(engine, package)
        self._problem = replace(problem, limits=replace(problem.limits, time_ms=self._time_ms))
        self._engine, self._package, self._plan, self._request = engine, package, plan, request
        self._runner = Runner(engine)
        self._work = work
        self._lock = threading.Lock()
        self._numbers = itertools.count()
        self._seen: set[bytes] = set()
        self._tried = 0
        self._found: Counterexample | None = None
        self._skipped: dict[str, tuple[str, int]] = {}  # by kind: the first reason, and how many there were
        self._checker = engine.checker(self._problem)
        self._aims = self._runner.each(self._aim, request.rules)
        self._validators = list(filter(None, self._runner.each(self._validator, package.input_validators)))
        self._candidates = self._choose_candidates()
        self._screens = self._choose_screens()

    def _choose_screens(self) -> dict[str, Executable]:
        """Forking twins of the Python solutions, as many as the sandbox has servers left for.

        A twin that is accepted saves the real run, which is mostly the interpreter's start.
        """
        answering = {aim.solver.name for aim in self._aims if aim.solver}
        spare = MOST_SERVERS - 2 - len(self._validators) - len(self._problem.checkers)
        twins = [
            (name, candidate.forking())
            for name, candidate in self._candidates.items()
            if isinstance(candidate, Executable) and "py" in candidate.language and name not in answering
        ]
        return dict(twins[: max(0, spare)])

    def _aim(self, rule: TestRule) -> _Aim:
        request, package, problem = self._request, self._package, self._problem
        source = request.generator
        if source is None:
            assert self._plan and self._plan.program
            source = self._plan.program(rule.generator)
        # With a rule of the user's, the last test stands for the last subtask, which allows the most.
        by_input = {package.origins[test.name].input: test for test in problem.root.tests()}
        near = [path for path in by_input if posixpath.dirname(path) == posixpath.dirname(rule.input)]
        like = rule.input if rule.input in by_input else (near or list(by_input))[-1]
        solver = None
        solved = request.reference or rule.solution or any(each.accepted for each in package.solutions)
        if solved and not has_no_answers(problem):
            reference = request.reference or main_solution(package, self._plan, rule.solution or "")
            solver = Solver(self._engine, problem, reference, jury=request.reference is None)
        return _Aim(rule, self._runner.build(source), by_input[like], own_settings(package, like), solver)

    def _validator(self, declared: InputValidator) -> Validator | None:
        try:
            if declared.kind == "viva":
                raise GenerationFailed(f"{declared.path} is not run: VIVA is not supported", untried=True)
            return built(declared.path, partial(Validator, self._engine, self._problem, declared))
        except GenerationFailed as error:
            if not error.untried:
                raise
            self._skip(declared.path, str(error))
            return None

    def _choose_candidates(self) -> dict[str, Candidate]:
        """The user's source, or else the jury's solutions that pass every test, rightly or not."""
        engine, problem = self._engine, self._problem
        if source := self._request.source:
            own = any(source.files == solution.source.files for solution in self._package.solutions)
            prepare = partial(engine.prepare, problem, source, JudgingOptions(jury=own), self._checker)
            return {source.name: built(source.name, prepare)}
        known, options = RunCache(engine.cache), JudgingOptions(jury=True)

        def prepared(solution: Solution) -> Candidate | None:
            name = solution.source.name
            try:
                candidate = built(
                    name, partial(engine.prepare, problem, solution.source, options, self._checker)
                )
            except GenerationFailed as error:
                if solution.accepted:
                    self._skip(name, str(error))
                return None
            results = (known.run(candidate, test, self._time_ms) for test in problem.root.tests())
            return candidate if solution.accepted or all(run.verdict == "AC" for run in results) else None

        solutions = self._package.solutions
        pairs = zip(solutions, self._runner.each(prepared, solutions), strict=True)
        candidates = {solution.source.name: candidate for solution, candidate in pairs if candidate}
        if not candidates:
            raise InputError("there is no solution to try; name one after the problem")
        return candidates

    def run(self, progress: Callable[[int, bool], None]) -> StressResult:
        began = time.monotonic()
        deadline, shrinking = began + self._request.seconds, False
        width = self._engine.sandbox.jobs + 1  # one thread's turn in Python is another's in the sandbox
        with Pool(width) as pool:
            tasks = [pool.submit((), Task(self._keep_trying)) for _ in range(width)]
            while (now := time.monotonic()) < deadline and not any(task.ended for task in tasks):
                if self._found and not shrinking:
                    deadline, shrinking = min(deadline, now + max(_SHRINKING_SECONDS, now - began)), True
                progress(self._tried, shrinking)
                time.sleep(min(_TICK_SECONDS, deadline - now))
        for task in tasks:
            with suppress(Cancelled):
                task.result()
        skipped = dict(self._skipped.values())
        if not self._tried:
            reasons = "".join(f"\n{reason}" for reason in skipped) or " in that time; give more --seconds"
            raise InputError(f"no input could be tried{reasons}")
        sources = list(self._candidates)
        return StressResult(
            tried=self._tried,
            seconds=time.monotonic() - began,
            found=self._found,
            sources=sources,
            skipped=skipped,
        )

    def _keep_trying(self, cancel: Cancel) -> None:
        """Tries inputs. Each rule gets an equal share of the time, so those with small inputs go oftenest."""
        while self._tried or sum(count for _, count in self._skipped.values()) < _PATIENCE * len(self._aims):
            cancel.check()
            with self._lock:
                aim, began = min(self._aims, key=lambda aim: aim.spent), time.monotonic()
                aim.spent += 1e-3  # so that the other threads take another
            stem = self._work / f"stress-{next(self._numbers)}"
            try:
                self._try(aim, random.randrange(SEEDS), stem, cancel)
            except GenerationFailed as error:
                self._skip(aim.rule.generator, str(error))
            finally:
                for extension in (".in", ".ans"):
                    stem.with_suffix(extension).unlink(missing_ok=True)
                aim.spent += time.monotonic() - began

    def _try(self, aim: _Aim, seed: int, stem: Path, cancel: Cancel) -> None:
        rule = aim.rule
        files = files_of(rule, seed, self._runner.output(aim.generator, rule, seed, cancel))
        if b"args" in files.get(".yaml", b"") and files[".yaml"] != aim.settings:
            raise GenerationFailed(f"`{rule.command(seed)}` writes arguments of its own in testcase.yaml")
        if answered := rule.given.get(".ans"):
            files[".ans"] = answered if isinstance(answered, bytes) else Path(answered).read_bytes()
        given = files.get(".in", b"")
        mark = hashlib.sha256(repr((aim.like.args, aim.like.checker_args)).encode() + given).digest()
        if mark in self._seen or (self._found and len(given) >= len(self._found.input)):
            return None
        test = replace(aim.like, input=_saved(stem.with_suffix(".in"), given), answer=None, sample=False)
        for validator in self._validators:
            if (verdict := validator.run(test, given, cancel)).verdict != "AC":
                reason = f"`{rule.command(seed)}` is not valid: {validator.declared.name} {verdict.message}"
                return self._skip("invalid", reason)
        with self._lock:
            if mark in self._seen:  # another thread got it meanwhile
                return None
            self._seen.add(mark)
        answer, failure, cleared = files.get(".ans", b""), None, ""
        if not (aim.solver or ".ans" in files or has_no_answers(self._problem)):
            raise InputError("nothing tells the right answers; give a slow but sure solution as --reference")
        if aim.solver and (self._request.reference or ".ans" not in files):
            result, answer = aim.solver.solve(test, min(10 * self._time_ms, SECONDS * 1000), cancel)
            if result.verdict != "AC" and self._request.source:  # that is no fault of the source's
                printed = result.detail.stderr.rstrip() if result.detail else ""
                reason = f"on `{rule.command(seed)}`, {aim.solver.name} {result.message}"
                return self._skip("unanswered", f"{reason}\n{printed}".rstrip())
            if result.verdict != "AC":
                failure = aim.solver.name, result, None
            within = (
                result.cpu_ms <= self._time_ms and result.memory_kb <= self._problem.limits.memory_mib << 10
            )
            if within and not (self._problem.checkers or self._problem.interactor):
                cleared = aim.solver.name  # its own answer needs no second run to be accepted
        test = replace(test, answer=_saved(stem.with_suffix(".ans"), answer))
        found = failure or self._first_failure(test, answer, cleared, cancel)
        with self._lock:
            self._tried += 1
            if found and not (self._found and len(self._found.input) <= len(given)):
                others = self._request.generator or self._request.reference
                self._found = Counterexample(
                    source=found[0],
                    result=found[1],
                    rule=rule,
                    seed=seed,
                    like=self._package.origins[aim.like.name].input,
                    repeatable=not others and any(map(SEED.search, rule.args)),
                    input=given,
                    answer=found[2],
                )
        return None

    def _first_failure(
        self, test: Test, answer: bytes, cleared: str, cancel: Cancel
    ) -> tuple[str, RunResult, bytes] | None:
        for name, candidate in self._candidates.items():
            screen = self._screens.get(name)
            if name == cleared or (screen and screen.run(test, self._time_ms, cancel).verdict == "AC"):
                continue
            result = candidate.run(test, self._time_ms, cancel)
            if result.verdict == "IE":
                raise JudgeError(f"{name} could not be judged: {result.message}")
            if result.verdict != "AC":
                return name, result, answer
        return None

    def _skip(self, kind: str, reason: str) -> None:
        with self._lock:
            first, count = self._skipped.get(kind, (reason, 0))
            self._skipped[kind] = first, count + 1


def own_settings(package: Package, given: str) -> bytes:
    """The .yaml file of the test whose input is at the path `given`. Empty if it has none."""
    path = given.removesuffix(".in") + ".yaml"
    file = Path(package.generated.get(path) or Path(package.folder, path))
    return file.read_bytes() if file.is_file() else b""


def _saved(path: Path, content: bytes) -> File:
    path.write_bytes(content)
    return File(path=str(path), size=len(content))
