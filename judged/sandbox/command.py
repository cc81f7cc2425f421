"""What goes into the sandbox and what comes out."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal

from msgspec import Struct

MIB = 1 << 20
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"  # a command's PATH, unless its `env` has another

SandboxName = Literal["native", "gvisor"]
Content = bytes | Path  # a Path is a trusted host file; the run gets a copy


class Limits(Struct, frozen=True, kw_only=True):
    """What one command may use."""

    cpu_ms: int  # of the whole process tree, which is killed once it has used more
    wall_ms: int
    idle_ms: int | None = None  # in all, asleep or blocked; a wait for a core or for the disk is not idle
    memory_bytes: int  # files that the run writes count too
    output_bytes: int = 8 * MIB  # stdout, and stderr apart; one byte more ends the run
    joint_output: bool = False  # `output_bytes` is for stdout, stderr and the files left in WORK together
    scratch_bytes: int = 64 * MIB  # for each file and for all of them, on top of `Command.files`
    writable: bool = True  # if not, WORK and /tmp are read-only; shared memory and semaphores still work
    tasks: int = 64


class ForkServer(Struct, frozen=True):
    """A quicker way to run a command of the jury's many times, which the sandbox takes where it can.

    `argv` starts a server that speaks as launcher/resident.py expects. Each run is then a fork of it that is
    given `arguments`. Only commands of one `owner` share a server.
    """

    owner: str
    argv: tuple[str, ...]
    arguments: tuple[str, ...]


class Command(Struct, frozen=True, kw_only=True):
    """A program to run, and all that it may see."""

    argv: tuple[str, ...]  # argv[0] is a path, absolute or relative to WORK
    limits: Limits
    env: dict[str, str] = {}  # on top of PATH, HOME, TMPDIR and LANG
    policy: Literal["run", "build"] = "run"  # the seccomp allow-list
    toolchain: tuple[str, ...] = ()  # host paths, shown read-only where they are, beside the system's
    root: str | None = None  # an unpacked image, shown in place of the host's files and of `toolchain`
    program: str | None = None  # a host folder that others may read, below one that they may not
    support: str | None = None  # likewise, for such things as precompiled headers
    files: dict[str, Content] = {}  # copied into WORK, executable; a name that ends in "/" is a folder
    collect: tuple[str, ...] = ()  # files or folders of WORK to bring back; "." is all of it
    secret: bool = False  # it is given a secret test: a full sandbox then shows it no file that others see
    trusted: bool = False  # it runs no contestant's code, and so passes no secret on
    reads_proc: bool = True  # if not, it can open no file of /proc, where the kernel has Landlock
    server: ForkServer | None = None
    # Called after the run. True if `program` or `support` changed under it and is whole again: it runs anew.
    repair: Callable[[], bool] | None = None


class Outcome(Struct, frozen=True, kw_only=True):
    """How a command ended, what it used and what it wrote."""

    exit_code: int | None  # None when a signal ended it
    signal: int | None  # SIGSYS means a forbidden system call
    cpu_ms: float
    wall_ms: float
    memory_kb: int  # the peak
    stopped: Literal["cpu", "wall", "idle", "output", "peer"] | None  # why the sandbox ended it, if it did
    out_of_memory: bool  # it hit its own memory limit
    starved: bool  # others held its core for longer than the wall clock stretches, so the result says nothing
    stdout: bytes
    stderr: bytes  # the first 64 KiB
    files: dict[str, bytes]  # the regular files that `collect` matched; links and FIFOs are left out


class Conversation(Struct, frozen=True):
    """Two commands, each reading what the other wrote."""

    program: Outcome
    interactor: Outcome
    interactor_first: bool  # it ended without being shown the end of the program's output
