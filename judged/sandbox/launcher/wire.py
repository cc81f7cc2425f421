"""What the judge and a launcher say to each other. Both ends are trusted."""

import marshal
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Paths as a command sees them. Spell them this way in `argv` and `env`: where the host has no mount
# namespaces, the sandbox puts the real paths in their place.
WORK = "/judge/work"  # the working directory: fresh, writable, size-capped; also HOME and TMPDIR
PROGRAM = "/judge/program"  # `Command.program`, read-only
SUPPORT = "/judge/support"  # `Command.support`, read-only

MOST_SERVERS = 4  # of one launcher, beside its two runs
OWN_PID = 0x7E57AB1E  # stands for the program's pid in a compiled filter


class Fields:
    """A dictionary of plain values, read as attributes."""

    def __init__(self, fields: "dict[str, Any]") -> None:
        self.__dict__ = fields


class LauncherSettings(Fields):
    """Sent once, when the launcher starts."""

    name: str  # unique among live launchers
    namespaces: bool
    user_namespace: bool
    uids: list[int]  # for the program and for an interactor; none means the launcher's own
    cgroups: dict[str, str]  # parent folder by v1 controller, or under "" for v2; none means sampling
    filters: dict[str, bytes]
    scratch: str  # where a Landlock cell or gVisor keeps its folders
    blurs: bool  # the inode counters, after each run that `may_leak`
    runsc: str  # the path of gVisor's command, or "" for the native backend


class Spec(Fields):
    """One `Command`, flattened."""

    argv: list[str]
    env: dict[str, str]
    policy: str
    base: str  # the folder that the root is taken from; "" for the host
    shown: tuple[str, ...]  # paths of it
    hidden: tuple[str, ...]
    mounts: dict[str, str]  # host folder by mount point
    files: dict[str, bytes | str]  # content, or a host path
    collect: tuple[str, ...]
    cpu_ms: int
    wall_ms: int
    idle_ms: int | None
    memory_bytes: int
    stack_bytes: int
    output_bytes: int
    joint_output: bool
    file_bytes: int  # for each file
    scratch_bytes: int  # for all of them; the launcher adds what it puts there
    writable: bool
    tasks: int
    server: tuple[str, list[str], list[str]] | None  # the fields of a `ForkServer`
    reads_proc: bool
    may_leak: bool  # a contestant's program on a secret test
    built: bool  # argv[0] is a file of the program's folder


def send(fd: int, message: "Any") -> None:
    body = marshal.dumps(message)
    header = len(body).to_bytes(8, "little")
    sent = os.writev(fd, [header, body]) - len(header)
    while sent < len(body):
        sent += os.write(fd, memoryview(body)[sent:])


def receive(fd: int) -> "Any":
    return marshal.loads(_read(fd, int.from_bytes(_read(fd, 8), "little")))


def _read(fd: int, size: int) -> bytearray:
    data = bytearray(size)
    missing = memoryview(data)
    while missing:
        count = os.readv(fd, [missing])
        if not count:
            raise EOFError
        missing = missing[count:]
    return data
