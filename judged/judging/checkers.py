"""The jury's programs: checkers and interactors of both protocols, and graders."""

import hashlib
import os
import re
import sys
from collections.abc import Hashable
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path, PurePosixPath

from msgspec import Struct
from msgspec.structs import replace

from judged.judging import excerpts, tokens
from judged.judging.excerpts import excerpt
from judged.judging.groups import GraderFailed
from judged.judging.results import Detail
from judged.judging.schedule import work_of
from judged.judging.verdicts import ANSWER, FEEDBACK, Ruling, failure_of, ruling_of, unstarved
from judged.languages import Program
from judged.packages.model import File, Group, Problem, Test
from judged.sandbox import MIB, PROGRAM, WORK, Cancel, Command, Content, ForkServer, Limits, Outcome, Sandbox
from judged.source import Source

_USUAL_TOLERANCE = ("float_tolerance", "1e-6")
_QUIET_MODULES = {
    *("argparse", "array", "bisect", "collections", "copy", "dataclasses", "datetime", "decimal", "enum"),
    *("fractions", "functools", "hashlib", "heapq", "itertools", "json", "math", "operator", "pathlib"),
    *("random", "re", "signal", "statistics", "string", "struct", "time", "traceback", "typing"),
}
_IDLE_MS = 3000  # for an interactor that has been given all of its input

# The test's files lie in a hidden folder, since the working folder is for the submitted files.
_INPUT, _OUTPUT = ".test/input", ".test/output"
_ICPC_ARGS = (f"{WORK}/{_INPUT}", f"{WORK}/{ANSWER}", f"{WORK}/{FEEDBACK}/")
_TESTLIB_ARGS = (f"{WORK}/{_INPUT}", f"{WORK}/{_OUTPUT}", f"{WORK}/{ANSWER}")
_PLAIN_PATH = re.compile(r"\w[\w .+-]*(/\w[\w .+-]*)*")
_LOOKS_AROUND = re.compile(
    rb"glob\b|listdir|scandir|iterdir|os\.walk|opendir|directory_iterator|popen|subprocess|\bsystem\s*\("
    rb"|[\w*]\.(py|cpp|cc|c|java|kt|rs|txt)(?<!message.txt)(?<!score.txt)(?<!error.txt)(?<!multiplier.txt)['\"]"
)

Rulings = dict[tuple[Hashable, bytes], Ruling]


class Round(Struct, frozen=True):
    """What a checker is shown of one pass, besides the test and the output."""

    given: Content | None = None  # a later pass's own input
    feedback: dict[str, bytes] = {}  # the files of the pass before
    submitted: dict[str, bytes] = {}  # the submission's own files and those included with it
    last: bool = False  # no further pass is allowed


_ACCEPTED = Ruling(verdict="AC")
_FIRST_ROUND = Round()


def content(file: File | None) -> Content:
    """A test's file, as the sandbox takes it."""
    return Path(file.path) if file else b""


def helper_sources(problem: Problem) -> list[Source]:
    """Each of the jury's programs that judging runs, once."""
    sources = [*problem.checkers, problem.interactor]
    for group in problem.root.groups():
        if group.grader not in sources:
            sources.append(group.grader)
    return [source for source in sources if source]


def helper_limits(problem: Problem) -> Limits:
    """The limits of one run of a checker, validator or grader."""
    stated = problem.limits
    return Limits(
        cpu_ms=stated.checker_seconds * 1000,
        wall_ms=stated.checker_seconds * 2000,
        memory_bytes=stated.checker_memory_mib * MIB,
        output_bytes=stated.checker_output_mib * MIB,
        scratch_bytes=max(64, stated.checker_output_mib) * MIB,
    )


def with_server(command: Command, source: Source, arguments: tuple[str, ...], owner: str) -> Command:
    """A command of the jury's. If it is Python, its interpreter starts only once for this owner."""
    start = f"{PROGRAM}/.start"
    if start not in command.argv or "__init__.py" in source.files:  # that one would run in the server
        return command
    at, end = command.argv.index(start), len(command.argv) - len(arguments)
    modules = _modules_to_load(tuple(source.files.items()))
    argv = (*command.argv[:at], "-c", _server_code(), modules, *command.argv[at:end])
    return replace(command, server=ForkServer(owner, argv, arguments))


@cache
def _server_code() -> str:
    return Path(__file__).with_name("forkserver.py").read_text()


@lru_cache(maxsize=16)
def _modules_to_load(files: tuple[tuple[str, bytes], ...]) -> str:
    """Those that a program imports, of the modules that do nothing on being imported."""
    own = {word for name, _ in files for word in re.split(r"[/.]", name)}
    if own & (sys.stdlib_module_names - {"__main__"}):  # it would be loaded in place of Python's
        return ""
    lines = (line for _, text in files for line in re.findall(rb"(?m)^.{0,99}\bimport\b.{0,200}", text))
    return " ".join(
        sorted(_QUIET_MODULES.intersection(re.findall(r"\w+", b" ".join(lines).decode(errors="replace"))))
    )


class Checker:
    """A problem's built checkers, interactor and graders. Thread-safe.

    With `rulings` to keep them in, it rules only once on each distinct output of a test.
    """

    def __init__(
        self,
        sandbox: Sandbox,
        problem: Problem,
        built: list[tuple[Source, Program]],
        all_shown: bool = False,
        rulings: Rulings | None = None,
    ) -> None:
        self.problem = problem
        self.keys = tuple(program.key for _, program in built)
        self.sandbox = sandbox
        self.owner = os.urandom(
            8
        ).hex()  # of its fork servers: the daemon makes a Checker for each submission
        self._built = built
        self._all_shown = all_shown
        self._limits = helper_limits(problem)
        # A later pass has more to go by than the output, and so has a checker that reads the submitted files.
        recalls = rulings is not None and problem.limits.passes == 1 and not _may_read_submission(problem)
        self._rulings = rulings if recalls else None

    def is_secret(self, test: Test | None) -> bool:
        """Whether the runs on a test, or on all of them together, are kept from the contestant."""
        return not (self._all_shown or (test and test.sample))

    def check(
        self, test: Test, output: bytes, cancel: Cancel | None = None, turn: Round = _FIRST_ROUND
    ) -> Ruling:
        """What the checkers say of `output`. It is IE if one of them fails, whatever the cause."""
        if not self.problem.checkers:
            return _compare_tokens(test, output)
        if self._rulings is None:
            return self._check(test, output, cancel, turn)
        key = work_of(test), hashlib.sha256(output).digest()
        if key not in self._rulings:
            self._rulings[key] = replace(self._check(test, output, cancel, turn), feedback={})
        return self._rulings[key]

    def interactor(self, test: Test, turn: Round) -> Command:
        """The command that talks with the submission on one test."""
        source = self.problem.interactor
        assert source
        if self.problem.protocol == "icpc":
            return self._icpc(source, test, turn)
        return self._command(source, test, _TESTLIB_ARGS, _data(test, turn), (_OUTPUT,))

    def log_of(self, interactor: Outcome) -> bytes:
        """What a testlib interactor wrote for the checker to read."""
        return interactor.files.get(_OUTPUT, b"")

    def rehearse(self, test: Test, queries: bytes, turn: Round, cancel: Cancel | None) -> Ruling:
        """What the interactor makes of these queries, with no submission at the other end."""
        command = self.interactor(test, replace(turn, submitted={}))
        command = replace(command, limits=replace(command.limits, idle_ms=_IDLE_MS))
        return self.read(self._run(command, queries, cancel), "interactor")

    def read(self, outcome: Outcome, role: str) -> Ruling:
        """What a checker or an interactor said."""
        ruling = ruling_of(outcome, self.problem.protocol, role)
        slow = 2 * outcome.cpu_ms > self._limits.cpu_ms
        return replace(ruling, strained=slow or 2 * (outcome.memory_kb << 10) > self._limits.memory_bytes)

    def detail(self, test: Test, ruling: Ruling, given: Content, output: bytes, stderr: bytes) -> Detail:
        """Excerpts of a run, which for a wrong answer show where the output first differs."""
        flags = [test.checker_args] if ruling.verdict == "WA" and not self.problem.interactor else []
        if flags and self.problem.checkers:
            # Its own tolerance is not known, so a large difference is looked for before any at all.
            own = tokens.flags_among(test.checker_args)
            flags = [own] if any("tolerance" in flag for flag in own) else [(*own, *_USUAL_TOLERANCE), own]
        with suppress(ValueError):  # of the flags, which matter only once there is an output to compare
            return excerpts.detail(given, content(test.answer), output, stderr, flags)
        return excerpts.detail(given, content(test.answer), output, stderr)

    def grade(self, group: Group, lines: str) -> str:
        """What the group's custom grader prints."""
        assert group.grader
        outcome = self._run(self._command(group.grader, None, group.grader_args, {}), lines.encode(), None)
        if outcome.exit_code != 0:
            raise GraderFailed(failure_of(outcome, "grader").message)
        return excerpt(outcome.stdout)

    def _check(self, test: Test, output: bytes, cancel: Cancel | None, turn: Round) -> Ruling:
        rulings = []
        for source in filter(test.is_checked_by, self.problem.checkers):
            if self.problem.protocol == "icpc":
                command, stdin = self._icpc(source, test, turn), output
            else:
                files = {**_data(test, turn), _OUTPUT: output}
                command, stdin = self._command(source, test, _TESTLIB_ARGS + test.checker_args, files), b""
            rulings.append(self.read(self._run(command, stdin, cancel), "checker"))
            if rulings[-1].verdict != "AC":
                return rulings[-1]
        return next((ruling for ruling in rulings if _decides(ruling)), rulings[-1])

    def _icpc(self, source: Source, test: Test, turn: Round) -> Command:
        submitted = _harmless(turn.submitted, source) if self.problem.format == "2025-09" else {}
        files = {**submitted, **_data(test, turn), f"{FEEDBACK}/": b"", **turn.feedback}
        return self._command(source, test, _ICPC_ARGS + test.checker_args, files, (FEEDBACK,))

    def _command(
        self,
        source: Source,
        test: Test | None,
        args: tuple[str, ...],
        files: dict[str, Content],
        collect: tuple[str, ...] = (),
    ) -> Command:
        program = next(program for built, program in self._built if built is source or built == source)
        command = program.command(self._limits, args=args, files=files, collect=collect)
        served = with_server(command, source, args, self.owner)
        return replace(served, secret=self.is_secret(test), trusted=True)

    def _run(self, command: Command, stdin: bytes, cancel: Cancel | None) -> Outcome:
        return unstarved(lambda: self.sandbox.run(command, stdin, cancel), lambda outcome: outcome.starved)


def _data(test: Test, turn: Round) -> dict[str, Content]:
    return {_INPUT: content(test.input) if turn.given is None else turn.given, ANSWER: content(test.answer)}


def _harmless(submitted: dict[str, bytes], checker: Source) -> dict[str, bytes]:
    """The submitted files, less those with odd names and any that the checker could take for its own."""
    taken = {name.partition("/")[0] for name in checker.files}
    modules = sys.stdlib_module_names if checker.files.keys() & {"build", "run"} else ()
    names = [name for name in submitted if _PLAIN_PATH.fullmatch(name) and len(name.encode()) <= 200]
    folders = {str(folder) for name in names for folder in PurePosixPath(name).parents}

    def is_harmless(name: str) -> bool:
        top = name.partition("/")[0]
        return name not in folders and top not in taken and top.partition(".")[0] not in modules

    return {name: submitted[name] for name in filter(is_harmless, names)}


def _may_read_submission(problem: Problem) -> bool:
    return problem.format == "2025-09" and any(
        name in ("build", "run") or (not name.endswith(".h") and _LOOKS_AROUND.search(text))
        for source in problem.checkers
        for name, text in source.files.items()
    )


def _decides(ruling: Ruling) -> bool:
    return (ruling.score, ruling.multiplier, ruling.next_input) != (None, None, None)


def _compare_tokens(test: Test, output: bytes) -> Ruling:
    if test.answer is None:
        return Ruling(verdict="IE", message=f"test {test.name} has no answer file")
    try:
        difference = tokens.compare(output, Path(test.answer.path), test.checker_args)
    except ValueError as error:
        return Ruling(verdict="IE", message=f"bad checker flags: {error}")
    return _ACCEPTED if difference is None else Ruling(verdict="WA", message=difference)
