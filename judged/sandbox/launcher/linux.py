"""The system calls that `os` lacks, always or in the portable Pythons of uv and conda."""

import ctypes
import fcntl
import os
from contextlib import ExitStack, suppress

# PyDLL keeps the interpreter lock during a call, which `spawn` relies on.
libc = ctypes.PyDLL(None, use_errno=True)

CLONE_VM, CLONE_FILES, CLONE_VFORK = 0x100, 0x400, 0x4000
CLONE_NEWNS, CLONE_NEWUTS, CLONE_NEWIPC = 0x20000, 0x4000000, 0x8000000
CLONE_NEWUSER, CLONE_NEWPID, CLONE_NEWNET = 0x10000000, 0x20000000, 0x40000000
CLONE_INTO_CGROUP = 0x200000000
MS_RDONLY, MS_NOSUID, MS_NODEV, MS_NOEXEC = 1, 2, 4, 8
MS_BIND, MS_REC, MS_PRIVATE, MS_SLAVE = 0x1000, 0x4000, 0x40000, 0x80000
PR_SET_PDEATHSIG, PR_SET_DUMPABLE, PR_SET_SECCOMP = 1, 4, 22
PR_SET_CHILD_SUBREAPER, PR_SET_NO_NEW_PRIVS = 36, 38
F_SETPIPE_SZ, F_ADD_SEALS = 1031, 1033
SIGKILL, SIGPIPE, SIGCHLD = 9, 13, 17

# What the read-only root holds besides the toolchain.
SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc/alternatives", "/etc/ld.so.cache")
DEVICES = {"/dev/null": 3, "/dev/zero": 5, "/dev/random": 8, "/dev/urandom": 9}  # minor numbers

InodeStamp = tuple[int, int] | None

_AT_FDCWD, _AT_EMPTY_PATH, _AT_RECURSIVE = -100, 0x1000, 0x8000
_NEWER_THAN_LIBC = {  # these numbers are the same on every architecture
    "open_tree": 428,
    "move_mount": 429,
    "pidfd_open": 434,
    "clone3": 435,
    "mount_setattr": 442,
    "landlock_create_ruleset": 444,
    "landlock_add_rule": 445,
    "landlock_restrict_self": 446,
}


def call(name: str, *arguments: object) -> int:
    """Call libc, and raise an OSError that names the call if it fails."""
    words = [ctypes.c_long(argument) if type(argument) is int else argument for argument in arguments]
    number = _NEWER_THAN_LIBC.get(name)
    result: int = libc.syscall(number, *words) if number else getattr(libc, name)(*words)
    if result < 0:
        error = ctypes.get_errno()
        raise OSError(error, f"{name}: {os.strerror(error)}")
    return result


def words(*values: int) -> "ctypes.Array[ctypes.c_uint64]":
    """A C struct of 64-bit fields."""
    return (ctypes.c_uint64 * len(values))(*values)


def prctl(option: int, *arguments: object) -> None:
    call("prctl", option, *(*arguments, 0, 0, 0)[:4])


def block_signals(mask: int) -> None:
    call("sigprocmask", 2, words(mask, *[0] * 15), None)


def mount(source: str, target: str, kind: str, flags: int, options: str = "") -> None:
    call("mount", os.fsencode(source), os.fsencode(target), kind.encode(), flags, options.encode())


def clone_tree(path: str) -> int:
    """A read-only mount of `path` that is attached nowhere yet, so it can cross into another namespace."""
    tree = call("open_tree", _AT_FDCWD, os.fsencode(path), 1 | _AT_RECURSIVE | os.O_CLOEXEC)
    attributes = words(MS_RDONLY | MS_NOSUID, 0, MS_PRIVATE, 0)
    call("mount_setattr", tree, b"", _AT_EMPTY_PATH | _AT_RECURSIVE, attributes, 32)
    return tree


def attach_tree(tree: int, target: str) -> None:
    call("move_mount", tree, b"", _AT_FDCWD, os.fsencode(target), 4)


def make_read_only(path: str) -> None:
    call("mount_setattr", _AT_FDCWD, os.fsencode(path), 0, words(MS_RDONLY | MS_NOSUID, 0, 0, 0), 32)


def memory_file() -> int:
    return call("memfd_create", b"judge", 3)  # closed on exec, and sealable


def widen_pipe(fd: int, size: int) -> None:
    """Let a pipe hold more, and let a run under another uid open it again, as /dev/stdout."""
    os.fchmod(fd, 0o666)
    with suppress(PermissionError):  # over the user's allowance it is merely slower
        fcntl.fcntl(fd, F_SETPIPE_SZ, size)


def open_until(cleanup: ExitStack, path: str, flags: int = os.O_RDONLY) -> int:
    fd = os.open(path, flags)
    cleanup.callback(os.close, fd)
    return fd


def read(path: str) -> bytes:
    """A small file of /proc or of a cgroup."""
    fd = os.open(path, os.O_RDONLY)
    try:
        return os.read(fd, 4096)
    finally:
        os.close(fd)


def write(path: str, value: object) -> None:
    fd = os.open(path, os.O_WRONLY)
    try:
        os.write(fd, str(value).encode())
    finally:
        os.close(fd)


def stamp(path: str) -> InodeStamp:
    """What changes whenever a file or a folder's list does. A new one may get the old one's inode."""
    try:
        status = os.lstat(path)
    except OSError:
        return None
    return status.st_ino, status.st_ctime_ns


def stays_a_link(path: str) -> bool:
    """Whether a shown path that is a link is one in the sandbox too, as /bin is. Others show their target."""
    return path in SYSTEM or path.count("/") == 1


def below(path: str, folder: str) -> bool:
    return (path + "/").startswith(folder.rstrip("/") + "/")
