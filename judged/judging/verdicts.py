"""The rules that turn how a program ended into a verdict: the submission's own end, and a checker's."""

import re
import signal
from collections.abc import Callable
from typing import Literal, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from judged.errors import JudgeError
from judged.judging.excerpts import both_ends, excerpt
from judged.judging.results import Detail, RunResult, Verdict
from judged.sandbox import MIB, Command, Limits, Outcome, Sandbox

T = TypeVar("T")
# A "slip" is a fault in its code, whatever led there: a wrong exit code, a misspelled name, a pass too many.
FailureKind = Literal["crash", "time", "memory", "output", "score", "slip"]

BORDERLINE = 1.1  # a run up to this multiple of the time limit is allowed to end, and is then repeated
BORDERLINE_RUNS = 3
STARVED_RUNS = 5
_SPINNER = Command(
    argv=("/bin/sh", "-c", "while :; do :; done"),
    limits=Limits(cpu_ms=200, wall_ms=5000, memory_bytes=16 * MIB),
    trusted=True,
)

ACCEPTS = {"icpc": 42, "testlib": 0}
# testlib: wrong answer, presentation error, trailing junk, early end of file
_REJECTS = {"icpc": (43,), "testlib": (1, 2, 4, 8)}
_TESTLIB_FAILS, _TESTLIB_POINTS = 3, 7
_MESSAGE_BYTES = 4096
FEEDBACK = ".test/feedback"  # an ICPC validator's folder for its remarks
ANSWER = ".test/answer"  # where a checker finds the jury's answer
_FAULTY_CODE = re.compile(rb"^(Name|Syntax|Indentation|Import|ModuleNotFound)Error: .*\n\Z", re.MULTILINE)

_SIGNAL_HINTS: dict[int, str] = {
    signal.SIGSEGV: "invalid memory access",
    signal.SIGBUS: "invalid memory access",
    signal.SIGABRT: "a failed assertion or an uncaught exception",
    signal.SIGFPE: "integer division by zero or overflow",
    signal.SIGILL: "illegal instruction",
}


class Failure(Struct, frozen=True):
    """How one of the jury's programs failed, in a form that is equal whenever it fails in the same way."""

    kind: FailureKind
    trace: bytes = b""


class Ruling(Struct, frozen=True, kw_only=True):
    """The verdict on one pass of one test."""

    verdict: Verdict
    message: str = ""
    team_message: str = ""
    score: str | None = None
    multiplier: str | None = None
    next_input: bytes | None = None  # the submission is to run again, on this
    feedback: dict[str, bytes] = {}  # the files that the next pass keeps
    failure: Failure | None = None  # of an IE that what the submission wrote may have caused
    strained: bool = False  # the checker needed over half of its time or memory
    checker_failed: bool = False  # a rejection, because the checker failed on this output alone

    @classmethod
    def failed(cls, message: str, kind: FailureKind, trace: bytes = b"") -> "Ruling":
        return cls(verdict="IE", message=message, failure=Failure(kind, trace))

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
            checker_failed=self.checker_failed,
            detail=detail,
        )


def wall_limit_ms(time_ms: int) -> int:
    """How long a run may take by the clock, under this limit on its CPU time."""
    return max(3 * time_ms, time_ms + 1000)


def fault(outcome: Outcome, limits: Limits, time_ms: int, out_of_memory: bool) -> tuple[Verdict, str] | None:
    """The verdict that a run has earned whatever it printed: for memory, time, output or its exit status."""
    if out_of_memory:
        return "MLE", f"needed more than {limits.memory_bytes // MIB} MiB of memory"
    if outcome.cpu_ms > time_ms or outcome.stopped == "cpu":
        return "TLE", too_slow(time_ms)
    if outcome.stopped == "wall":
        return "TLE", f"still waiting after {limits.wall_ms / 1000:g} s: asleep, blocked or missing a flush"
    if _wrote_too_much(outcome, limits):
        return "OLE", too_much(limits.output_bytes)
    if outcome.exit_code != 0 and outcome.stopped != "peer":
        return "RE", ending(outcome)
    return None


def too_slow(time_ms: int) -> str:
    """The message of a TLE."""
    return f"used more than {time_ms / 1000:g} s of CPU time"


def too_much(output_bytes: int) -> str:
    """The message of an OLE."""
    return f"wrote more than {output_bytes / MIB:g} MiB"


def _wrote_too_much(outcome: Outcome, limits: Limits) -> bool:
    return (
        outcome.stopped == "output"
        or outcome.signal == signal.SIGXFSZ
        or any(len(content) > limits.output_bytes for content in outcome.files.values())
    )


def ending(outcome: Outcome) -> str:
    """How any program ended, as a phrase."""
    if outcome.out_of_memory:
        return "ran out of memory"
    if outcome.stopped in ("cpu", "wall", "idle"):
        return "ran out of time"
    if outcome.stopped == "output":
        return "wrote too much"
    if outcome.signal is None:
        return f"exited with code {outcome.exit_code}"
    if outcome.signal == signal.SIGSYS:
        return "made a forbidden system call"
    name = next(
        (known.name for known in signal.Signals if known == outcome.signal), f"signal {outcome.signal}"
    )
    hint = _SIGNAL_HINTS.get(outcome.signal)
    return f"was killed by {name} ({hint})" if hint else f"was killed by {name}"


def unstarved(attempt: Callable[[], T], starved: Callable[[T], bool]) -> T:
    """The first attempt that got its share of the machine."""
    for _ in range(STARVED_RUNS):
        if not starved(result := attempt()):
            return result
    raise JudgeError(f"the machine is too busy: a run was kept waiting past its limit {STARVED_RUNS} times")


def steady(sandbox: Sandbox, attempt: Callable[[], T], outcome_of: Callable[[T], Outcome], time_ms: int) -> T:
    """The attempt of a submission that counts.

    One just over the time limit is repeated, and the fastest wins. One that was starved is repeated too, but
    not for ever: a program can starve itself, by giving its core away whenever it has it.
    """
    own_doing = 0

    def starved(result: T) -> bool:
        nonlocal own_doing
        if not outcome_of(result).starved:
            return False
        spinner = sandbox.run(_SPINNER)
        own_doing += spinner.wall_ms < 3 * spinner.cpu_ms  # a starved run had under a quarter of its core
        return own_doing < 2

    def fair() -> T:
        result = unstarved(attempt, starved)
        outcome = outcome_of(result)
        if outcome.signal == signal.SIGKILL and not (outcome.stopped or outcome.out_of_memory):
            return unstarved(attempt, starved)  # someone on the host may have killed it
        return result

    best = fair()
    for _ in range(BORDERLINE_RUNS - 1):
        outcome = outcome_of(best)
        if outcome.stopped == "cpu" or not time_ms < outcome.cpu_ms <= time_ms * BORDERLINE:
            break
        best = min(best, fair(), key=lambda result: outcome_of(result).cpu_ms)
    return best


def ruling_of(outcome: Outcome, protocol: str, role: str) -> Ruling:
    """What a checker or an interactor said, by its exit code and its remarks."""
    code = None if outcome.stopped or outcome.out_of_memory else outcome.exit_code
    return (_read_testlib if protocol == "testlib" else _read_icpc)(outcome, code, role)


def _read_icpc(outcome: Outcome, code: int | None, role: str) -> Ruling:
    feedback = dict(outcome.files)

    def text(name: str) -> str | None:
        data = feedback.get(f"{FEEDBACK}/{name}.txt")
        return None if data is None else excerpt(data, _MESSAGE_BYTES).strip()

    if code != ACCEPTS["icpc"] and code not in _REJECTS["icpc"]:
        ruling = failure_of(outcome, role, ", not 42 or 43" if code is not None else "")
        declared = text("judgeerror")
        return replace(ruling, message=f"{ruling.message}\n{declared}") if declared else ruling
    next_input = feedback.pop(f"{FEEDBACK}/nextpass.in", None)
    if next_input is not None and code != ACCEPTS["icpc"]:
        message = f"the {role} rejected the output, yet asked for another pass"
        return Ruling(verdict="WA", message=message, checker_failed=True)
    return Ruling(
        verdict="AC" if code == ACCEPTS["icpc"] else "WA",
        message=text("judgemessage") or excerpt(outcome.stderr).strip(),
        team_message=text("teammessage") or "",
        score=text("score"),
        multiplier=text("score_multiplier"),
        next_input=next_input,
        feedback=feedback,
    )


def _read_testlib(outcome: Outcome, code: int | None, role: str) -> Ruling:
    message = excerpt(outcome.stderr, _MESSAGE_BYTES).strip()
    if message.startswith("partially correct"):  # its exit code is the points, so it can look like any other
        return Ruling(verdict="IE", message=f"the {role} used testlib's _pc(); give points with quitp()")
    if code == ACCEPTS["testlib"]:
        return Ruling(verdict="AC", message=message)
    if code in _REJECTS["testlib"]:
        return Ruling(verdict="WA", message=message)
    if code == _TESTLIB_POINTS and (points := re.findall(rb"(?m)^points (\S{1,99})", outcome.stderr)):
        if re.fullmatch(rb"-?0+(\.0*)?", points[-1]):
            return Ruling(verdict="WA", message=message)
        return Ruling(verdict="AC", message=message, score=points[-1].decode(errors="replace"))
    ruling = failure_of(outcome, role)
    # testlib names the file that it cannot read. Rejecting that file as an output does not clear the problem.
    if code == _TESTLIB_FAILS and message.endswith(f"{ANSWER})"):
        return Ruling.failed(ruling.message, "slip")
    return ruling


def failure_of(outcome: Outcome, role: str, remark: str = "") -> Ruling:
    """The IE of one of the jury's programs that did not end as its protocol says."""
    said = both_ends(outcome.stderr or outcome.files.get(f"{FEEDBACK}/judgemessage.txt", b"")).strip()
    message = f"the {role} {ending(outcome)}{remark}" + (f": {said}" if said else "")
    if outcome.out_of_memory or outcome.stderr.endswith((b"\nMemoryError\n", b"std::bad_alloc\n")):
        return Ruling.failed(message, "memory")
    if outcome.stopped:
        return Ruling.failed(message, "output" if outcome.stopped == "output" else "time")
    if outcome.signal == signal.SIGKILL:  # the host's doing
        return Ruling(verdict="IE", message=message)
    if (
        outcome.exit_code == 0
        or outcome.signal == signal.SIGSYS
        or _FAULTY_CODE.search(outcome.stderr[-1024:])
    ):
        return Ruling.failed(message, "slip")
    # Without its numbers, since addresses and times differ from one run to the next.
    trace = ending(outcome).encode() + re.sub(rb"0x[0-9a-f]+|\d+", b"", outcome.stderr)
    return Ruling.failed(message, "crash", trace)
