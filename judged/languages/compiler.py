"""Runs one build command in the sandbox, and decides whose fault a failure is."""

import mmap
import re
import signal
from collections.abc import Mapping

from msgspec import Struct

from judged.errors import JudgeError
from judged.languages.toolchains import Toolchain
from judged.sandbox import MIB, WORK, Command, Limits, Outcome, Sandbox, available_memory, reservable_memory

OUT = ".out"  # where a compiler writes. No source can be there: hidden files are left out of a build.
_ATTEMPTS = 3
MAX_FILES = 10_000
_MAX_PATH = 500
_MESSAGE_LIMIT = MIB
_MESSAGE_SHOWN = 16 * 1024
_SCRATCH_FULL = r"(?i)No space left on device|File size limit exceeded|File too large"
_NO_MEMORY = (
    r"Killed|Cannot allocate memory|(?i:out of memory)|memory exhausted|insufficient memory|MemoryError"
    r"|Could not reserve|Not enough space|memory allocation of|failed to map segment|of 'std::bad_alloc"
)
_HOST_TROUBLE = (
    rf"{_NO_MEMORY}|Resource temporarily unavailable|Input/output error|Too many open files|No space left"
)


class CompileError(Exception):
    """The source's own fault. `message` is for its author."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.message = message


class BuildLimits(Struct, frozen=True):
    """What a compiler may use."""

    seconds: float = 60  # of CPU time
    idle_seconds: float = 3  # in all, blocked or asleep, which a compiler has no cause to be
    memory_mib: int = 2048
    file_mib: int = 256  # for all that the compiler writes


class CompilerRefusal(CompileError):
    """The compiler said no, within its limits. The source is to blame only if the toolchain works."""

    def __init__(self, message: str, killed: bool = False) -> None:
        super().__init__(message)
        # Either may be the host's trouble. Neither proves it: a source can make its compiler print any
        # words, and one that runs code while it is compiled can send any signal.
        self.doubtful = killed or bool(re.search(_HOST_TROUBLE, message))


def build_command(
    argv: tuple[str, ...],
    files: Mapping[str, bytes],
    limits: BuildLimits,
    *,
    env: dict[str, str],
    tools: Toolchain,
    support: str | None = None,
    output: str = OUT,
) -> Command:
    """A compiler at work on `files`, which brings back what it leaves in `output`."""
    cpu_ms = round(limits.seconds * 1000)
    return Command(
        argv=argv,
        limits=Limits(
            cpu_ms=cpu_ms,
            wall_ms=2 * cpu_ms + 1000,
            idle_ms=round(limits.idle_seconds * 1000),
            memory_bytes=limits.memory_mib * MIB,
            output_bytes=_MESSAGE_LIMIT,
            scratch_bytes=limits.file_mib * MIB,
        ),
        env=env,
        policy="build",
        trusted=True,
        toolchain=tools.paths,
        root=tools.root(),
        support=support,
        files={f"{OUT}/": b"", **files},
        collect=(output,),
    )


def run_compiler(sandbox: Sandbox, command: Command) -> dict[str, bytes]:
    """The files that the command made. Raises CompileError, or JudgeError if the host is to blame."""
    for _ in range(_ATTEMPTS):
        outcome = sandbox.run(command)
        if outcome.exit_code == 0 and not outcome.stopped:
            return products(outcome)
        if outcome.starved:
            continue
        message = _message(outcome)
        killed = outcome.signal == signal.SIGKILL
        may_lack_memory = (
            outcome.stopped == "wall" if outcome.stopped else killed or re.search(_NO_MEMORY, message)
        )
        if may_lack_memory and not outcome.out_of_memory and not _host_has_room(outcome, command.limits):
            raise JudgeError("The machine has too little memory free for the compiler.")
        if limit := _limit_hit(outcome, command.limits, message):
            # Without namespaces the scratch folder is on the host's disk, which may be what is full.
            kind = CompilerRefusal if "No space left" in message else CompileError
            raise kind(f"The compiler exceeded its {limit}.\n{message}".strip())
        refusal = CompilerRefusal(
            f"{message}\n{_ending(outcome)}".strip() if killed or not message else message, killed
        )
        if not refusal.doubtful:
            raise refusal
    if outcome.starved:
        raise JudgeError("The machine is too busy: the compiler was kept waiting past its time limit.")
    raise refusal


def products(outcome: Outcome) -> dict[str, bytes]:
    """The files that a build made, within limits: a compiler that runs its source can leave anything."""
    if len(outcome.files) > MAX_FILES or any(len(name) > _MAX_PATH for name in outcome.files):
        raise CompileError(
            f"The compiler exceeded its limit of {MAX_FILES} files, or {_MAX_PATH} characters in a path."
        )
    return {name.removeprefix(f"{OUT}/"): content for name, content in outcome.files.items()}


def _host_has_room(outcome: Outcome, limits: Limits) -> bool:
    """Whether the compiler could have had more memory. The profile's own program needs too little to tell."""
    try:
        mmap.mmap(-1, reservable_memory(limits.memory_bytes), mmap.MAP_PRIVATE).close()
    except OSError:  # as under `ulimit -v` or strict overcommit
        return False
    return available_memory() >= min(limits.memory_bytes, 2 * (outcome.memory_kb << 10) + 64 * MIB)


def _limit_hit(outcome: Outcome, limits: Limits, message: str) -> str | None:
    if outcome.out_of_memory or "due to java.lang.OutOfMemoryError" in message:
        return f"memory limit of {limits.memory_bytes // MIB} MiB"
    if outcome.stopped in ("cpu", "wall"):
        return f"time limit of {limits.cpu_ms / 1000:g} s"
    if outcome.stopped == "idle":
        seconds = (limits.idle_ms or 0) / 1000
        return f"limit of {seconds:g} s on waiting, as it does when a source includes a device"
    if outcome.stopped == "output" and len(message) > _MESSAGE_SHOWN // 4:
        return f"limit of {limits.output_bytes // MIB} MiB on messages"
    if outcome.stopped == "output" or outcome.signal == signal.SIGXFSZ or re.search(_SCRATCH_FULL, message):
        return f"file size limit of {limits.scratch_bytes // MIB} MiB"
    return None


def _message(outcome: Outcome) -> str:
    printed = outcome.stderr + outcome.stdout[: _MESSAGE_SHOWN + 1]
    text = printed[:_MESSAGE_SHOWN].decode(errors="replace").replace(f"{WORK}/", "").strip()
    if len(printed) > _MESSAGE_SHOWN:
        text += f"\n[cut at the limit of {_MESSAGE_SHOWN // 1024} KiB on the message shown]"
    return text


def _ending(outcome: Outcome) -> str:
    if outcome.signal:
        return f"The compiler was ended by a signal: {signal.strsignal(outcome.signal)}."
    return f"The compiler failed with exit code {outcome.exit_code}."
