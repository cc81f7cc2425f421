"""A submission that is ready to be tested, and how it is run on one test of each kind of problem."""

import copy
import math
import zlib
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePosixPath

from msgspec import Struct
from msgspec.structs import replace

from judged.errors import JudgeError
from judged.judging import excerpts
from judged.judging.blame import rule_on_conversation, rule_on_output
from judged.judging.checkers import Checker, Round, content, with_server
from judged.judging.results import MOST_OUTPUT_BYTES, RunResult
from judged.judging.verdicts import ACCEPTS, BORDERLINE, Ruling, fault, steady, unstarved, wall_limit_ms
from judged.languages import Program
from judged.memo import key_of
from judged.packages.model import Test
from judged.sandbox import MIB, Cancel, Command, Content, Limits, Outcome, Sandbox
from judged.source import Source, unmarked

_REPLAY_MS = 2000


class Compilation(Struct, frozen=True, kw_only=True):
    """A submission's program, and the allowances of its language."""

    program: Program
    files: dict[str, bytes]
    language: str
    time_multiplier: float
    extra_memory_mib: int
    keep_outputs: bool


class Executable:
    """A built program. Thread-safe. A `time_ms` is the problem's limit, before the language's multiplier."""

    def __init__(self, sandbox: Sandbox, checker: Checker, built: Compilation) -> None:
        self.problem = checker.problem
        self.checker = checker
        self.language = built.language
        self.toolchain = built.program.fingerprint
        self.key = built.program.key
        self.entry = "" if self.problem.function else built.program.entry  # the driver's is no news
        self.time_multiplier = built.time_multiplier
        self.memory_mib = self.problem.limits.memory_mib + built.extra_memory_mib
        self.sandbox = sandbox
        self._program = built.program
        self._files = built.files
        self._explains = built.keep_outputs
        self._forks = False

    def forking(self) -> "Executable":
        """The same program, but Python starts once and forks for each run: quicker, and more lenient."""
        twin = copy.copy(self)
        twin._forks = not self.problem.interactor
        return twin

    def allowed_ms(self, time_ms: int) -> int:
        return round(time_ms * self.time_multiplier)

    def run(
        self, test: Test, time_ms: int, cancel: Cancel | None = None, transcripts: list[bytes] | None = None
    ) -> RunResult:
        """Every pass of one test. The slowest pass is the time. `transcripts` gets what was said in each."""
        allowed = self.allowed_ms(time_ms)
        one_pass = self._converse if self.problem.interactor else self._batch
        given, feedback, passes = content(test.input), dict[str, bytes](), self.problem.limits.passes
        cpu_ms, wall_ms, memory_kb = 0.0, 0.0, 0
        for number in range(1, passes + 1):
            turn = Round(given, feedback, self._files, last=number == passes)
            outcome, ruling = one_pass(test, turn, allowed, cancel)
            cpu_ms, wall_ms = max(cpu_ms, outcome.cpu_ms), max(wall_ms, outcome.wall_ms)
            memory_kb = max(memory_kb, outcome.memory_kb)
            if transcripts is not None and ruling.verdict == "AC":
                transcripts.append(self._transcript(test, turn, outcome, allowed))
            if ruling.next_input is None:
                break
            given, feedback = ruling.next_input, ruling.feedback
        result = ruling.as_run(allowed, cpu_ms, wall_ms, memory_kb, None)
        if not test.sample and ruling.verdict == "AC":
            return result
        output = self._output(outcome) or b""
        detail = self.checker.detail(test, ruling, given, output, outcome.stderr)
        if ruling.verdict == "AC" or not self._explains:
            return replace(result, detail=detail)
        if self.problem.interactor:
            with suppress(JudgeError):  # the verdict stands without it
                said, whole = self._record(test, turn, result, cancel)
                detail, output = (
                    replace(detail, dialogue=excerpts.remarks(said, whole)),
                    excerpts.transcript(said),
                )
        return replace(result, detail=detail, output=_packed(output))

    def execute(
        self, test: Test, given: Content, time_ms: int, cancel: Cancel | None = None
    ) -> tuple[RunResult, bytes]:
        """Run on `given` with no checker or interactor, and return the output too."""
        allowed = self.allowed_ms(time_ms)
        outcome, failed = self._alone(test, given, allowed, cancel)
        output = self._output(outcome) or b""
        detail = excerpts.detail(given, b"", output, outcome.stderr)
        ruling = failed or Ruling(verdict="AC")
        return ruling.as_run(allowed, outcome.cpu_ms, outcome.wall_ms, outcome.memory_kb, detail), output

    def _batch(self, test: Test, turn: Round, allowed: int, cancel: Cancel | None) -> tuple[Outcome, Ruling]:
        outcome, failed = self._alone(test, turn.given or b"", allowed, cancel)
        return outcome, failed or rule_on_output(
            self.checker, test, self._output(outcome) or b"", turn, cancel
        )

    def _alone(
        self, test: Test, given: Content, allowed: int, cancel: Cancel | None
    ) -> tuple[Outcome, Ruling | None]:
        command = self._command(test, given, allowed)
        stdin = b"" if self.problem.input_name else given
        outcome = steady(
            self.sandbox, lambda: self.sandbox.run(command, stdin, cancel), lambda it: it, allowed
        )
        failed = self._fault(outcome, command, allowed)
        if not failed and self._output(outcome) is None:
            failed = Ruling(verdict="WA", message=f"did not write the file {self.problem.output_name}")
        return outcome, failed

    def _converse(
        self, test: Test, turn: Round, allowed: int, cancel: Cancel | None
    ) -> tuple[Outcome, Ruling]:
        command = self._command(test, None, allowed)
        interactor = self.checker.interactor(test, turn)
        converse = partial(self.sandbox.converse, command, interactor, ACCEPTS[self.problem.protocol], cancel)
        attempt = partial(unstarved, converse, lambda talked: talked.interactor.starved)
        talked = steady(self.sandbox, attempt, lambda talked: talked.program, allowed)
        failed = self._fault(talked.program, command, allowed)
        ruling = rule_on_conversation(self.checker, test, talked, failed, turn, cancel)
        if ruling.verdict == "AC" and ruling.score is None and self.problem.checkers:
            ruling = rule_on_output(self.checker, test, self.checker.log_of(talked.interactor), turn, cancel)
        return talked.program, ruling

    def _record(
        self, test: Test, turn: Round, failed: RunResult, cancel: Cancel | None
    ) -> tuple[list[tuple[bool, bytes]], bool]:
        """What was said in a failed test. Listening in slows both sides, so it takes a run of its own."""
        command = self._command(test, None, failed.limit_ms)
        wall_ms = _REPLAY_MS + (0 if failed.verdict == "TLE" else round(failed.wall_ms))
        command = replace(command, limits=replace(command.limits, wall_ms=wall_ms))
        return self.sandbox.record(command, self.checker.interactor(test, turn), cancel)

    def _transcript(self, test: Test, turn: Round, outcome: Outcome, allowed: int) -> bytes:
        if self.problem.interactor:
            said, _ = self.sandbox.record(
                self._command(test, None, allowed), self.checker.interactor(test, turn)
            )
            return excerpts.transcript(said)
        given = turn.given.read_bytes() if isinstance(turn.given, Path) else turn.given or b""
        return excerpts.transcript([(False, given), (True, outcome.stdout)])

    def _fault(self, outcome: Outcome, command: Command, allowed: int) -> Ruling | None:
        found = fault(outcome, command.limits, allowed, self._program.ran_out_of_memory(outcome))
        return Ruling(verdict=found[0], message=found[1]) if found else None

    def _command(self, test: Test, given: Content | None, allowed: int) -> Command:
        """`given` is None in a conversation, where the input is the interactor's secret."""
        problem = self.problem
        files: dict[str, Content] = {name: Path(file.path) for name, file in test.files.items()}
        if problem.input_name and given is not None:
            files[problem.input_name] = given
        output_bytes = problem.limits.output_mib * MIB
        limits = Limits(
            cpu_ms=math.ceil(allowed * BORDERLINE),
            wall_ms=wall_limit_ms(allowed),
            memory_bytes=self.memory_mib * MIB,
            output_bytes=output_bytes,
            joint_output=problem.limits.joint_output,
            writable=problem.limits.file_writing,
            # Files count as memory, so an endless output file must meet this cap first to be OLE.
            scratch_bytes=output_bytes + MIB if problem.output_name else max(64 * MIB, output_bytes),
        )
        collect = (problem.output_name,) if problem.output_name else ()
        command = self._program.command(limits, args=test.args, files=files, collect=collect)
        if self._forks:
            served = with_server(command, Source(self._files), test.args, owner="jury")
            if served.server:  # which needs a working folder that it can write
                command = replace(served, limits=replace(limits, writable=True))
        return replace(command, secret=self.checker.is_secret(test))

    def _output(self, outcome: Outcome) -> bytes | None:
        return outcome.files.get(self.problem.output_name) if self.problem.output_name else outcome.stdout


class Outputs:
    """A submission to an output-only problem: one file per test, named after it."""

    language = "output"
    toolchain = entry = ""
    time_multiplier = 1.0
    memory_mib = 0

    def __init__(self, checker: Checker, files: dict[str, bytes]) -> None:
        self.problem = checker.problem
        self.checker = checker
        tests = list(self.problem.root.tests())
        self.key = key_of(files, [test.name for test in tests])
        self._test_folders = {"sample"}.union(*(test.name.split("/")[:-1] for test in tests))
        self._lone = next(iter(files.values())) if len(files) == len(tests) == 1 else None
        self._by_name: dict[str, list[tuple[tuple[str, ...], bytes]]] = {}
        for name, data in sorted(files.items()):
            path = PurePosixPath(name)
            if path.suffix != ".in":
                for spelling in {path.name, path.stem}:
                    self._by_name.setdefault(spelling, []).append((path.parts[:-1], data))

    def allowed_ms(self, time_ms: int) -> int:
        return 0

    def run(self, test: Test, time_ms: int, cancel: Cancel | None = None) -> RunResult:
        output, most_mib = self._file_for(test), self.problem.limits.output_mib
        if output is None:
            ruling = Ruling(verdict="WA", message=f"there is no file {PurePosixPath(test.name).name}.out")
        elif len(output) > most_mib * MIB:
            ruling = Ruling(verdict="OLE", message=f"the file is over {most_mib} MiB")
        else:
            output = unix_text(output)
            ruling = rule_on_output(self.checker, test, output, Round(), cancel)
        detail = self.checker.detail(test, ruling, content(test.input), output or b"", b"")
        return ruling.as_run(0, 0, 0, 0, detail)

    def _file_for(self, test: Test) -> bytes | None:
        """Any extension will do. Only folders named like those of tests matter: the closest match wins."""
        *folders, name = test.name.split("/")
        matches = []
        for its_folders, data in self._by_name.get(name, ()):
            known = [folder for folder in its_folders if folder in self._test_folders]
            if set(known) <= set(folders):
                matches.append((len(known), data))
        return max(matches, key=lambda match: match[0])[1] if matches else self._lone


Candidate = Executable | Outputs


def _packed(output: bytes) -> bytes:
    """An output compressed, or as much of its start as fits."""
    while len(packed := zlib.compress(output, 1)) > MOST_OUTPUT_BYTES:
        output = output[: len(output) * MOST_OUTPUT_BYTES // len(packed) * 9 // 10]
    return packed


def unix_text(data: bytes) -> bytes:
    """A file from Windows, made to read as test files do. One with a NUL is no text, and stays as it is."""
    text = unmarked(data)
    return data if b"\0" in text else text.replace(b"\r\n", b"\n")
