"""Follows a plan: make each input, validate it, answer it, and set the result beside what the package holds.

A file that someone else put in the package always wins. Where it differs from what its rule makes, it is
stale. A file that `judge generate` wrote counts as absent, so the rule's present result is what is judged.
"""

import itertools
import posixpath
import re
import tempfile
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from judged.errors import InputError
from judged.generate.plan import (
    OnProgress,
    TestPlan,
    TestRule,
    content_of,
    inputs_in,
    is_present,
    own_files,
    silently,
)
from judged.generate.runner import BuiltGenerator, GenerationFailed, Runner, Solver, built, main_solution
from judged.generate.validators import Validator
from judged.judging.engine import Engine
from judged.judging.known import KnownResults, RunCache
from judged.packages.loading import read_package
from judged.packages.model import Finding, Package, Test
from judged.packages.reader import Reader
from judged.source import unmarked
from judged.yaml import parse_yaml

T = TypeVar("T")
_MOST_ALIKE = 3  # findings of one kind that are listed; one broken generator usually fails all its tests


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
    return _Generating(Runner(engine), reader, work, thorough, known or RunCache(engine.cache), progress).run(
        plan
    )


class _Generating:
    def __init__(
        self,
        runner: Runner,
        reader: Reader,
        work: Path,
        thorough: bool,
        known: KnownResults,
        progress: OnProgress,
    ) -> None:
        self._runner = runner
        self._reader = reader
        self._work = work
        self._thorough = thorough
        self._known = known
        self._progress = progress
        self._own = set(own_files(reader))
        self._files: dict[str, str] = {}
        self._findings: list[tuple[Finding, bool]] = []  # each with whether it is a fault
        self._whole = True

    def run(self, plan: TestPlan) -> Generation:
        if plan.script:
            plan = self._run_script(plan)
        rules = [rule for rule in plan.rules if rule.judged or self._thorough]
        for path, content in plan.settings.items():
            self._lay(plan, path, self._as_file(content))
        made = self._make_inputs(plan, rules)
        rules = self._lay_tests(plan, rules, made)
        if self._whole:
            self._validate_and_answer(plan, rules)
        for rule in rules:
            self._finish(plan, rule)
        skipped = {
            rule.input.removesuffix("in") for rule in plan.rules if not (rule.judged or self._thorough)
        }
        self._own = {path for path in self._own if not path.startswith(tuple(skipped))}
        findings = _condensed(self._findings)
        return Generation(
            reader=self._overlaid(),
            files=self._files,
            links=dict(self._links(rules)),
            outdated=sorted(path for path in self._own if not self._is_current(path)),
            findings=list(
                dict.fromkeys(
                    [*(found for found in self._reader.findings if found.path == plan.origin), *findings]
                )
            ),
            faults=[finding for finding, fatal in findings.items() if fatal],
            whole=self._whole,
            tests=sum(rule.judged for rule in plan.rules),
        )

    def _run_script(self, plan: TestPlan) -> TestPlan:
        from judged.generate.script import run_script

        self._progress(f"Running {plan.origin}", 0, 0)
        try:
            plan, unsteady = run_script(self._runner, self._overlaid(), plan.origin, self._thorough)
        except GenerationFailed as error:
            self._own.clear()
            self._whole = False
            self._note("error", "generator-failed", plan.origin, str(error), fatal=True)
            return plan
        if unsteady:
            message = f"gives different files when it is run again, such as {unsteady[0]}; fix its seeds"
            self._note("error", "unsteady-generator", plan.origin, message)
        return plan

    def _make_inputs(self, plan: TestPlan, rules: list[TestRule]) -> list[dict[str, str] | None]:
        """Each rule's files by extension, or None where it failed."""

        def build(name: str) -> BuiltGenerator:
            assert plan.program
            read = plan.program
            return self._runner.build(built(name, lambda: read(name)))

        def make(rule: TestRule) -> dict[str, str]:
            files: dict[str, str] = {}
            # A Polygon package is a snapshot, so what it holds is what its commands made.
            if rule.generator and not (plan.origin.endswith(".xml") and self._is_foreign(rule.input)):
                files, unsteady = self._runner.generated(program(rule.generator), rule, self._thorough)
                if unsteady:
                    message = f"`{rule.command(rule.seed)}` gives different output when it is run again"
                    self._note(
                        "error", "unsteady-generator", rule.input, f"{message}; seed it from an argument"
                    )
            elif not rule.given and not self._is_foreign(rule.input):
                raise GenerationFailed(f"is listed in {plan.origin}, but has neither a file nor a command")
            return files | {extension: self._as_file(given) for extension, given in rule.given.items()}

        program = _once(build)
        # The first rule of each generator goes first, so that they are all built side by side.
        firsts = {rule.generator: rule for rule in reversed(rules)}.values()
        order = list({rule.input: rule for rule in (*firsts, *rules)}.values())
        made = dict(zip((rule.input for rule in order), self._each("Generating", make, order), strict=True))
        return [made[rule.input] for rule in rules]

    def _lay_tests(
        self, plan: TestPlan, rules: list[TestRule], made: list[dict[str, str] | None]
    ) -> list[TestRule]:
        """Adds the files that the package lacks, and returns the rules that are still in play."""
        held = [path for top in ("sample", "secret") for path in inputs_in(self._reader, f"data/{top}")]
        folders = {posixpath.dirname(path) for path in held if is_present(self._reader, path)}
        ruled = {posixpath.dirname(rule.input) for rule in rules}  # other folders are kept by hand
        foreign = [path for path in held if posixpath.dirname(path) in ruled and self._is_foreign(path)]
        renamed = self._renamed(foreign, rules, made)
        kept = []
        for rule, files in zip(rules, made, strict=True):
            if files is None or rule.input in renamed:
                continue
            gap = rule.judged and ".in" in files and not is_present(self._reader, rule.input)
            if gap and posixpath.dirname(rule.input) in folders:
                message = "is missing beside the others of its folder; `judge generate` writes it"
                self._note("warning", "missing-test", rule.input, message)
            if self._outdates_answer(rule, files):
                message = "was not written by `judge generate`, and its input has changed; delete it"
                self._note(
                    "error", "stale-test", rule.answer, f"{message} to have both made again", fatal=True
                )
                self._files[rule.input] = self._reader.locate(rule.input)
            elif ".in" not in files or self._lay(plan, rule.input, files.pop(".in"), is_input=rule.judged):
                for extension, file in files.items():
                    self._lay(plan, rule.path(extension), file)
            kept.append(rule)
        listed = {renamed.get(rule.input, rule.input) for rule in rules}
        for path in set(foreign) - listed:
            self._note("warning", "unlisted-test", path, f"is judged, but {plan.origin} does not make it")
        return kept

    def _outdates_answer(self, rule: TestRule, files: dict[str, str]) -> bool:
        """Whether a new input would replace the one for which someone else wrote the answer."""
        if not (rule.input in self._own and ".in" in files and self._is_foreign(rule.answer)):
            return False
        return content_of(files[".in"]) != content_of(self._reader.locate(rule.input))

    def _renamed(
        self, held: list[str], rules: list[TestRule], made: list[dict[str, str] | None]
    ) -> dict[str, str]:
        """The rules' inputs that are held under another name. Versions of BAPCtools number differently."""
        contents = {path: content_of(self._reader.locate(path)) for path in held}
        pairs = zip(rules, made, strict=True)
        wanted = {rule.input: content_of(files[".in"]) for rule, files in pairs if files and ".in" in files}
        spare = {(posixpath.dirname(at), mark): at for at, mark in contents.items() if wanted.get(at) != mark}
        return {
            path: other
            for path, mark in wanted.items()
            if contents.get(path) != mark and (other := spare.pop((posixpath.dirname(path), mark), None))
        }

    def _lay(self, plan: TestPlan, path: str, file: str, is_input: bool = False) -> bool:
        """Adds a file unless the package has its own. False if that one differs."""
        if not self._is_foreign(path):
            self._files[path] = file
        elif not _same(path, self._reader.locate(path), file):
            remedy = "it and its answer to have both" if is_input else "it to have it"
            message = f"differs from what {plan.origin} makes; delete {remedy} made again"
            secret = path.startswith("data/secret/") and not path.endswith(".yaml")
            level: Literal["error", "warning"] = "error" if secret or not plan.script else "warning"
            self._note(level, "stale-test", path, message, fatal=is_input and secret)
            return False
        return True

    def _validate_and_answer(self, plan: TestPlan, rules: list[TestRule]) -> None:
        rules = [
            rule for rule in rules if rule.judged and (rule.input in self._files or self._lacks_answer(rule))
        ]
        if not rules:
            return
        engine = self._runner.engine
        package = read_package(self._overlaid(), self._work, unanswered=True)
        problem = package.problem
        tests = {package.origins[test.name].input: test for test in problem.root.tests()}
        rules = [rule for rule in rules if rule.input in tests]
        opaque = problem.protocol == "icpc" and (problem.interactor or problem.limits.passes > 1)
        solver = _once(
            lambda path: Solver(engine, problem, built(path, lambda: main_solution(package, plan, path)))
        )
        validators: list[Validator] = []

        def build(which: int | str) -> None:
            with suppress(GenerationFailed):  # `judge check` tells of a validator, and `finish` of a solution
                if isinstance(which, str):
                    solver(which)
                elif (declared := package.input_validators[which]).kind != "viva":
                    validators.append(built("", lambda: Validator(engine, problem, declared)))

        def finish(rule: TestRule) -> None:
            if self._is_valid(validators, rule, tests[rule.input]) and self._lacks_answer(rule):
                self._files[rule.answer] = (
                    self._as_file(b"")
                    if opaque
                    else self._runner.answer(solver(rule.solution or ""), tests[rule.input])
                )

        solutions = {rule.solution or "" for rule in rules if self._lacks_answer(rule) and not opaque}
        self._progress("Building", 0, 0)
        self._runner.each(build, [*range(len(package.input_validators)), *solutions])
        self._each("Answering", finish, rules)

    def _is_valid(self, validators: list[Validator], rule: TestRule, test: Test) -> bool:
        for validator in validators if rule.input in self._files else ():
            result = validator.remembered(self._known, test)
            if result.verdict != "AC":
                finding = validator.finding(result, rule.input, rule.generator and rule.command(rule.seed))
                self._findings.append((finding, finding.code == "invalid-input"))
                if finding.code == "invalid-input":
                    self._whole = self._whole and not self._lacks_answer(rule)
                    return False
        return True

    def _finish(self, plan: TestPlan, rule: TestRule) -> None:
        for extension, other in rule.twins.items():
            if file := self._file_at(rule.path(other)):
                self._lay(plan, rule.path(extension), file)
        for extension, patterns in rule.patterns.items() if self._thorough else ():
            file = self._file_at(rule.path(extension))
            for pattern in patterns if file else ():
                if not re.search(pattern, Path(file).read_text(errors="replace"), re.MULTILINE | re.DOTALL):
                    self._note(
                        "warning", "unmatched-pattern", rule.path(extension), f"does not match {pattern!r}"
                    )

    def _links(self, rules: list[TestRule]) -> Iterable[tuple[str, str]]:
        for rule, extension in itertools.product(rules, (".in", ".ans")):
            path, target = rule.path(extension), rule.same_as.removesuffix(".in") + extension
            original = rule.same_as and path in self._files and self._file_at(target)
            if original and content_of(original) == content_of(self._files[path]):
                yield path, target

    def _each(self, doing: str, step: Callable[[TestRule], T], rules: Sequence[TestRule]) -> list[T | None]:
        done = itertools.count(1)

        def attempt(rule: TestRule) -> T | None:
            try:
                return step(rule)
            except GenerationFailed as error:
                self._failed(rule, error)
                return None
            finally:
                self._progress(doing, next(done), len(rules))

        return self._runner.each(attempt, rules)

    def _failed(self, rule: TestRule, error: GenerationFailed) -> None:
        """What the package holds of the test stands in for it, if that is the whole test."""
        paths = (rule.input, rule.answer)
        held = all(is_present(self._reader, path) for path in paths)
        if held:
            self._files |= {path: self._reader.locate(path) for path in paths if path in self._own}
        fatal = rule.judged and not held
        self._whole = self._whole and not fatal
        if error.untried and not fatal:
            self._note("warning", "missing-toolchain", rule.input, f"was not made again: {error}")
        else:
            self._note("error", "generator-failed", rule.input, f"cannot be made: {error}", fatal)

    def _note(
        self, level: Literal["error", "warning"], code: str, path: str, message: str, fatal: bool = False
    ) -> None:
        self._findings.append((Finding(level=level, code=code, path=path, message=message), fatal))

    def _is_foreign(self, path: str) -> bool:
        return path not in self._own and is_present(self._reader, path)

    def _is_current(self, path: str) -> bool:
        held = is_present(self._reader, path) and path in self._files
        return held and content_of(self._files[path]) == content_of(self._reader.locate(path))

    def _lacks_answer(self, rule: TestRule) -> bool:
        return rule.solution is not None and not self._file_at(rule.answer)

    def _file_at(self, path: str) -> str:
        return self._files.get(path) or (self._reader.locate(path) if self._is_foreign(path) else "")

    def _overlaid(self) -> Reader:
        return self._reader.overlaid(dict.fromkeys(self._own) | self._files)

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


def _same(path: str, held: str, made: str) -> bool:
    """Whether two files are equal, but for how an editor saved one or how YAML is laid out."""
    if content_of(held) == content_of(made):
        return True
    texts = [unmarked(Path(file).read_bytes()).replace(b"\r\n", b"\n") for file in (held, made)]
    with suppress(InputError):
        if path.endswith(".yaml"):
            return bool(parse_yaml(texts[0]) == parse_yaml(texts[1]))
    return texts[0] == texts[1]


def _condensed(findings: list[tuple[Finding, bool]]) -> dict[Finding, bool]:
    """In the order of their paths, with the first few of each kind standing for the rest."""
    kinds: dict[tuple[str, str, bool], list[Finding]] = {}
    for finding, fatal in sorted(set(findings), key=lambda pair: (pair[0].path, pair[0].message)):
        kinds.setdefault((finding.code, finding.level, fatal), []).append(finding)
    condensed: dict[Finding, bool] = {}
    for (_, _, fatal), alike in kinds.items():
        shown = list({finding.message: finding for finding in reversed(alike)}.values())[::-1][:_MOST_ALIKE]
        if more := len(alike) - len(shown):
            gap = "\n" if "\n" in shown[-1].message else " "
            shown[-1] = replace(shown[-1], message=f"{shown[-1].message}{gap}(and {more} more like it)")
        condensed |= dict.fromkeys(shown, fatal)
    return condensed
