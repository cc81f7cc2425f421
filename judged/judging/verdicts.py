"""The rules that turn how a program ended into a verdict, before anyone reads its answer."""

import signal
from collections.abc import Callable
from typing import TypeVar

from judged.errors import JudgeError
from judged.judging.results import Verdict
from judged.sandbox import MIB, Command, Limits, Outcome, Sandbox

T = TypeVar("T")

BORDERLINE = 1.1  # a run up to this multiple of the time limit is allowed to end, and is then repeated
BORDERLINE_RUNS = 3
STARVED_RUNS = 5
_SPINNER = Command(
    argv=("/bin/sh", "-c", "while :; do :; done"),
    limits=Limits(cpu_ms=200, wall_ms=5000, memory_bytes=16 * MIB),
)

_SIGNAL_HINTS: dict[int, str] = {
    signal.SIGSEGV: "invalid memory access",
    signal.SIGBUS: "invalid memory access",
    signal.SIGABRT: "a failed assertion or an uncaught exception",
    signal.SIGFPE: "integer division by zero or overflow",
    signal.SIGILL: "illegal instruction",
}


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
    return f"used more than {time_ms / 1000:g} s of CPU time"


def too_much(output_bytes: int) -> str:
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
