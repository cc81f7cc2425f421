"""The jury's programs: checkers and interactors of both protocols, and graders."""

import re
import signal
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from judged.errors import JudgeError
from judged.judging import tokens
from judged.judging.excerpts import both_ends, excerpt
from judged.judging.results import Detail, RunResult, Verdict
from judged.judging.verdicts import ending, unstarved
from judged.languages import Program
from judged.packages.model import File, Group, Problem, Test
from judged.sandbox import MIB, WORK, Cancel, Command, Content, Limits, Outcome, Sandbox
from judged.source import Source

ACCEPTS = {"icpc": 42, "testlib": 0}
# testlib: wrong answer, presentation error, trailing junk, early end of file
_REJECTS = {"icpc": (43,), "testlib": (1, 2, 4, 8)}
_TESTLIB_FAILS, _TESTLIB_POINTS = 3, 7
_MESSAGE_BYTES = 4096


class Ruling(Struct, frozen=True, kw_only=True):
    verdict: Verdict  # AC, WA or IE
    message: str = ""
    team_message: str = ""
    score: str | None = None
    multiplier: str | None = None
    next_input: bytes | None = None  # the submission is to run again, on this
    feedback: dict[str, bytes] = {}  # the files that the next pass keeps

    def as_run(
        self, limit_ms: int, cpu_ms: float, wall_ms: float, memory_kb: int, detail: Detail | None
    ) -> RunResult:
        return RunResult(
            verdict=self.verdict,
            limit_ms=limit_ms,
            cpu_ms=cpu_ms,
            wall_ms=wall_ms,
            memory_kb=memory_kb,
            message=self.message,
            team_message=self.team_message,
            score=self.score,
            multiplier=self.multiplier,
            detail=detail,
        )


_ACCEPTED = Ruling(verdict="AC")


def content(file: File | None) -> Content:
    return Path(file.path) if file else b""


def helper_sources(problem: Problem) -> list[Source]:
    """Each of the jury's programs that judging runs, once."""
    sources = [*problem.checkers, problem.interactor]
    for group in problem.root.groups():
        if group.grader not in sources:
            sources.append(group.grader)
    return [source for source in sources if source]


def helper_limits(problem: Problem) -> Limits:
    stated = problem.limits
    return Limits(
        cpu_ms=stated.checker_seconds * 1000,
        wall_ms=stated.checker_seconds * 2000,
        memory_bytes=stated.checker_memory_mib * MIB,
        output_bytes=stated.checker_output_mib * MIB,
        scratch_bytes=max(64, stated.checker_output_mib) * MIB,
    )


class Checker:
    """A problem's built checkers, interactor and graders. Thread-safe."""

    def __init__(
        self, sandbox: Sandbox, problem: Problem, built: list[tuple[Source, Program]], all_shown: bool = False
    ) -> None:
        self._all_shown = all_shown
        self.problem = problem
        self.keys = tuple(program.key for _, program in built)
        self.sandbox = sandbox
        self._built = built

    def is_secret(self, test: Test | None) -> bool:
        """Whether the runs on a test, or on all of them together, are kept from the contestant."""
        return not (self._all_shown or (test and test.sample))

    def check(
        self,
        test: Test,
        output: bytes,
        given: Content | None = None,
        feedback: dict[str, bytes] | None = None,
        cancel: Cancel | None = None,
    ) -> Ruling:
        """Rule on `output`. A later pass has its own input, `given`, and the `feedback` of the one before."""
        if not self.problem.checkers:
            return _compare_tokens(test, output)
        rulings = []
        for source in self.problem.checkers:
            if self.problem.protocol == "icpc":
                command, stdin = self._icpc(source, test, given, feedback), output
            else:
                files = {**_data(test, given), "output": output}
                command, stdin = self._command(source, test, _TESTLIB_ARGS + test.checker_args, files), b""
            rulings.append(self.read(self._run(command, stdin, cancel), "checker"))
            if rulings[-1].verdict != "AC":
                return rulings[-1]
        return next((ruling for ruling in rulings if _decides(ruling)), rulings[-1])

    def interactor(self, test: Test, given: Content, feedback: dict[str, bytes]) -> Command:
        source = self.problem.interactor
        assert source
        if self.problem.protocol == "icpc":
            return self._icpc(source, test, given, feedback)
        return self._command(source, test, _TESTLIB_ARGS, _data(test, given), ("output",))

    def read(self, outcome: Outcome, role: str) -> Ruling:
        """What a checker or an interactor said."""
        protocol, code = self.problem.protocol, outcome.exit_code
        if outcome.stopped or outcome.out_of_memory:
            code = None
        if protocol == "testlib":
            return _read_testlib(outcome, code, role)
        if code != ACCEPTS[protocol] and code not in _REJECTS[protocol]:
            return _failure(outcome, role, ", not 42 or 43" if code is not None else "")
        feedback = dict(outcome.files)
        next_input = feedback.pop("feedback/nextpass.in", None)
        if next_input is not None and code != ACCEPTS[protocol]:
            return Ruling(verdict="IE", message=f"the {role} rejected the output, yet asked for another pass")

        def text(name: str) -> str | None:
            data = feedback.get(f"feedback/{name}.txt")
            return None if data is None else excerpt(data, _MESSAGE_BYTES).strip()

        return Ruling(
            verdict="AC" if code == ACCEPTS[protocol] else "WA",
            message=text("judgemessage") or excerpt(outcome.stderr).strip(),
            team_message=text("teammessage") or "",
            score=text("score"),
            multiplier=text("score_multiplier"),
            next_input=next_input,
            feedback=feedback,
        )

    def blames_itself(self, outcome: Outcome) -> bool:
        """Whether a failed interactor ended in a way that a program's flood or hang-up does not explain."""
        own = _TESTLIB_FAILS if self.problem.protocol == "testlib" else 0
        return outcome.exit_code == own or outcome.signal == signal.SIGSYS

    def grade(self, group: Group, lines: str) -> str:
        """What the group's custom grader prints."""
        assert group.grader
        outcome = self._run(self._command(group.grader, None, group.grader_args, {}), lines.encode(), None)
        if outcome.exit_code != 0:
            raise JudgeError(_failure(outcome, "grader").message)
        return excerpt(outcome.stdout)

    def _icpc(
        self,
        source: Source,
        test: Test,
        given: Content | None,
        feedback: dict[str, bytes] | None,
    ) -> Command:
        files = {**_data(test, given), "feedback/": b"", **(feedback or {})}
        return self._command(source, test, _ICPC_ARGS + test.checker_args, files, ("feedback",))

    def _command(
        self,
        source: Source,
        test: Test | None,
        args: tuple[str, ...],
        files: dict[str, Content],
        collect: tuple[str, ...] = (),
    ) -> Command:
        program = next(program for built, program in self._built if built == source)
        command = program.command(helper_limits(self.problem), args=args, files=files, collect=collect)
        return replace(command, secret=self.is_secret(test))

    def _run(self, command: Command, stdin: bytes, cancel: Cancel | None) -> Outcome:
        return unstarved(lambda: self.sandbox.run(command, stdin, cancel), lambda outcome: outcome.starved)


_ICPC_ARGS = (f"{WORK}/input", f"{WORK}/answer", f"{WORK}/feedback/")
_TESTLIB_ARGS = (f"{WORK}/input", f"{WORK}/output", f"{WORK}/answer")


def _data(test: Test, given: Content | None) -> dict[str, Content]:
    return {"input": content(test.input) if given is None else given, "answer": content(test.answer)}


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


def _read_testlib(outcome: Outcome, code: int | None, role: str) -> Ruling:
    message = excerpt(outcome.stderr, _MESSAGE_BYTES).strip()
    if message.startswith("partially correct"):  # its exit code is the points, so it can look like any other
        return Ruling(
            verdict="IE", message=f"the {role} used testlib's _pc(), which is not supported: use quitp()"
        )
    if code == ACCEPTS["testlib"]:
        return Ruling(verdict="AC", message=message)
    if code in _REJECTS["testlib"]:
        return Ruling(verdict="WA", message=message)
    if code == _TESTLIB_POINTS and (points := re.search(r"^points (\S+)", message, re.MULTILINE)):
        return Ruling(verdict="AC", message=message, score=points[1])
    return _failure(outcome, role)


def _failure(outcome: Outcome, role: str, remark: str = "") -> Ruling:
    said = both_ends(outcome.stderr or outcome.files.get("feedback/judgemessage.txt", b"")).strip()
    return Ruling(
        verdict="IE", message=f"the {role} {ending(outcome)}{remark}" + (f": {said}" if said else "")
    )
