"""Follows a plan: makes each input, validates it and answers it."""

import itertools
import re
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from judged.generate.overlay import Overlay
from judged.generate.plan import (
    SHOWN,
    OnProgress,
    TestPlan,
    TestRule,
    lacks_scripted_tests,
    silently,
)
from judged.generate.runner import (
    BuiltGenerator,
    GenerationFailed,
    Runner,
    Solver,
    built,
    has_no_answers,
    main_solution,
)
from judged.generate.validators import Validator
from judged.judging.engine import Engine
from judged.judging.known import KnownResults, RunCache
from judged.packages.loading import read_package
from judged.packages.model import Finding, Package, Test
from judged.packages.reader import Reader

T = TypeVar("T")


class Generation(Struct, frozen=True, kw_only=True):
    reader: Reader  # of the package with the generated files laid over it
    files: dict[str, str]  # the host file of each, by its path in the package
    links: dict[str, str]  # the paths of those that repeat another file on purpose, and that file's
    outdated: list[str]  # files that `judge generate` wrote, and would now change or remove
    findings: list[Finding]
    faults: list[Finding]  # those of the findings for which the package is not fit to be judged
    whole: bool  # every test has its files
    tests: int

    def package(self, work: Path, *, unanswered: bool = False, checking: bool = False) -> Package:
        package = read_package(self.reader, work, unanswered=unanswered, checking=checking)
        findings = (*package.findings, *self.findings)
        return replace(package, generated=self.files, repeats=self.links, findings=findings)


def generate(
    engine: Engine,
    reader: Reader,
    plan: TestPlan,
    work: Path,
    *,
    thorough: bool = False,
    known: KnownResults | None = None,
    progress: OnProgress = silently,
) -> Generation:
    """`thorough` runs each generator twice, and also makes the validators' own tests."""
    known = known or RunCache(engine.cache)
    return _Generating(Runner(engine), reader, plan, work, thorough, known, progress).run()


class _Generating:
    def __init__(
        self,
        runner: Runner,
        reader: Reader,
        plan: TestPlan,
        work: Path,
        thorough: bool,
        known: KnownResults,
        progress: OnProgress,
    ) -> None:
        self._runner = runner
        self._reader = reader
        self._plan = plan
        self._work = work
        self._thorough = thorough
        self._known = known
        self._progress = progress
        self._overlay = Overlay(reader, plan)
        self._whole = True

    def run(self) -> Generation:
        overlay = self._overlay
        plan = self._run_script() if self._plan.script else self._plan
        rules = [rule for rule in plan.rules if rule.judged or self._thorough]
        skipped = (rule for rule in plan.rules if not (rule.judged or self._thorough))
        overlay.keep(tuple(rule.input.removesuffix("in") for rule in skipped))
        for path, content in plan.settings.items():
            overlay.lay(path, self._as_file(content))
        rules = overlay.lay_tests(rules, self._make_inputs(rules))
        if self._whole:
            self._validate_and_answer(rules)
        for rule in rules:
            self._finish(rule)
        findings = overlay.findings()
        of_rules = [finding for finding in self._reader.findings if finding.path == plan.origin]
        return Generation(
            reader=overlay.reader(),
            files=overlay.files,
            links=dict(overlay.links(rules)),
            outdated=overlay.outdated(),
            findings=list(dict.fromkeys([*of_rules, *findings])),
            faults=[finding for finding, fatal in findings.items() if fatal],
            whole=self._whole,
            tests=sum(rule.judged for rule in plan.rules),
        )

    def _run_script(self) -> TestPlan:
        """The script's tests. If it fails, those that the package holds stand in, unless some are missing."""
        from judged.generate.script import run_script

        script = self._plan.origin
        self._progress(f"Running {script}", 0, 0)
        try:
            plan, unsteady = run_script(self._runner, self._overlay.reader(), script, self._thorough)
        except GenerationFailed as error:
            self._overlay.keep(("",))
            self._failed(script, error, fatal=lacks_scripted_tests(self._reader, script))
            return self._plan
        if unsteady:
            message = f"gives different files when it is run again, such as {unsteady[0]}; fix its seeds"
            self._overlay.note("error", "unsteady-generator", script, message)
        return plan

    def _make_inputs(self, rules: list[TestRule]) -> list[dict[str, str] | None]:
        """Each rule's files by extension, or None where it failed."""
        plan, overlay = self._plan, self._overlay

        def build(name: str) -> BuiltGenerator:
            assert plan.program
            read = plan.program
            return self._runner.build(built(name, lambda: read(name)))

        def make(rule: TestRule) -> dict[str, str]:
            files: dict[str, str] = {}
            # A Polygon package is a snapshot, so what it holds is what its commands made.
            if rule.generator and not (plan.origin.endswith(".xml") and overlay.is_foreign(rule.input)):
                files, unsteady = self._runner.generated(program(rule.generator), rule, self._thorough)
                if unsteady:
                    message = f"`{rule.command(rule.seed)}` gives different output when it is run again"
                    overlay.note(
                        "error", "unsteady-generator", rule.input, f"{message}; seed it from an argument"
                    )
            elif not rule.given and not self._overlay.is_foreign(rule.input):
                raise GenerationFailed(f"is listed in {plan.origin}, but has neither a file nor a command")
            return files | {extension: self._as_file(given) for extension, given in rule.given.items()}

        program = _once(build)
        # The first rule of each generator goes first, so that they are all built side by side.
        firsts = {rule.generator: rule for rule in reversed(rules)}.values()
        order = list({rule.input: rule for rule in (*firsts, *rules)}.values())
        made = dict(zip((rule.input for rule in order), self._each("Generating", make, order), strict=True))
        return [made[rule.input] for rule in rules]

    def _validate_and_answer(self, rules: list[TestRule]) -> None:
        files = self._overlay.files
        rules = [
            rule
            for rule in rules
            if rule.judged
            and (rule.input in files or self._lacks_answer(rule) or self._lacks_transcript(rule))
        ]
        if not rules:
            return
        engine = self._runner.engine
        package = read_package(self._overlay.reader(), self._work, unanswered=True)
        problem = package.problem
        tests = {package.origins[test.name].input: test for test in problem.root.tests()}
        rules = [rule for rule in rules if rule.input in tests]
        opaque = has_no_answers(problem)
        solver = _once(
            lambda path: Solver(
                engine, problem, built(path, lambda: main_solution(package, self._plan, path))
            )
        )
        validators: list[Validator] = []

        def build(which: int | str) -> None:
            with suppress(GenerationFailed):  # `judge check` tells of a validator, and `finish` of a solution
                if isinstance(which, str):
                    solver(which)
                elif (declared := package.input_validators[which]).kind != "viva":
                    validators.append(built("", lambda: Validator(engine, problem, declared)))

        def finish(rule: TestRule) -> None:
            test = tests[rule.input]
            if not self._is_valid(validators, rule, test):
                return
            if self._lacks_answer(rule):
                answer = b"" if opaque else self._runner.answer(solver(rule.solution or ""), test)
                files[rule.answer] = self._as_file(answer)
            if self._lacks_transcript(rule) and (rule.speaker or package.solutions):
                path = rule.path(".interaction")
                try:
                    files[path] = self._runner.transcript(solver(rule.speaker or ""), test)
                except GenerationFailed as error:  # without it, the sample would show the interactor's input
                    self._failed(path, error, fatal=not self._overlay.stand_in(path))

        solutions = {rule.solution or "" for rule in rules if self._lacks_answer(rule) and not opaque}
        self._progress("Building", 0, 0)
        self._runner.each(build, [*range(len(package.input_validators)), *solutions])
        self._each("Answering", finish, rules)

    def _is_valid(self, validators: list[Validator], rule: TestRule, test: Test) -> bool:
        for validator in validators if rule.input in self._overlay.files else ():
            result = validator.remembered(self._known, test)
            if result.verdict != "AC":
                finding = validator.finding(result, rule.input, rule.generator and rule.command(rule.seed))
                invalid = finding.code == "invalid-input"
                self._overlay.note("error", finding.code, finding.path, finding.message, invalid)
                if invalid:
                    self._whole = self._whole and not self._lacks_answer(rule)
                    return False
        return True

    def _finish(self, rule: TestRule) -> None:
        for extension, other in rule.twins.items():
            if file := self._overlay.file_at(rule.path(other)):
                self._overlay.lay(rule.path(extension), file)
        for extension, patterns in rule.patterns.items() if self._thorough else ():
            file = self._overlay.file_at(rule.path(extension))
            for pattern in patterns if file else ():
                if not re.search(pattern, Path(file).read_text(errors="replace"), re.MULTILINE | re.DOTALL):
                    self._overlay.note(
                        "warning", "unmatched-pattern", rule.path(extension), f"does not match {pattern!r}"
                    )

    def _each(self, doing: str, step: Callable[[TestRule], T], rules: Sequence[TestRule]) -> list[T | None]:
        done = itertools.count(1)

        def attempt(rule: TestRule) -> T | None:
            try:
                return step(rule)
            except GenerationFailed as error:
                held = self._overlay.stand_in(rule.input, rule.answer)
                self._failed(rule.input, error, rule.judged and not held)
                return None
            finally:
                self._progress(doing, next(done), len(rules))

        return self._runner.each(attempt, rules)

    def _failed(self, path: str, error: GenerationFailed, fatal: bool) -> None:
        self._whole = self._whole and not fatal
        if error.untried and not fatal:
            self._overlay.note("warning", "missing-toolchain", path, f"was not checked: {error}")
        else:
            lead = "" if path == self._plan.origin else "cannot be made: "
            self._overlay.note("error", "generator-failed", path, f"{lead}{error}", fatal)

    def _lacks_answer(self, rule: TestRule) -> bool:
        return rule.solution is not None and not self._overlay.file_at(rule.answer)

    def _lacks_transcript(self, rule: TestRule) -> bool:
        return rule.speaker is not None and not any(self._overlay.file_at(rule.path(end)) for end in SHOWN)

    def _as_file(self, content: bytes | str) -> str:
        if isinstance(content, str):
            return content
        with tempfile.NamedTemporaryFile(dir=self._work, delete=False) as file:
            file.write(content)
        return file.name


def _once(make: Callable[[str], T]) -> Callable[[str], T]:
    """Remembers what `make` returns or how it fails. Two threads may both call it, but builds are shared."""
    outcomes: dict[str, T | GenerationFailed] = {}

    def remembered(name: str) -> T:
        if name not in outcomes:
            try:
                outcomes[name] = make(name)
            except GenerationFailed as error:
                outcomes[name] = error
        if isinstance(outcome := outcomes[name], GenerationFailed):
            raise GenerationFailed(str(outcome), outcome.untried)
        return outcome

    return remembered
