"""Keep the machine's counters from runs: one on a secret test could move them for another to read.

Runtimes need `sysinfo` and `statfs`, and do not check whether they fail. So the kernel passes these calls to
the launcher's parent, which answers with figures that never change.
"""

import ctypes
import errno
import fcntl
import os
import select
import struct
import time
from contextlib import suppress

from . import linux

_RECEIVE, _SEND, _STILL_WAITING, _SET_FLAGS = 0xC0502100, 0xC0182101, 0x40082102, 0x40082104
_NEW_LISTENER, _SAME_CORE, _CONTINUE = 8, 1, 1
_TMPFS = 0x01021994
_BURST, _PAUSE = 200, 0.1  # nobody is billed for the answers, so a flood of questions is slowed down

# By architecture: the numbers of `seccomp` and `sysinfo`.
_NUMBERS = {"x86_64": (317, 99), "aarch64": (277, 179), "riscv64": (277, 179), "ppc64le": (358, 116)}
_MEMORY = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
_SYSINFO = struct.pack("=q24xQQ32xH22xI", 1, _MEMORY, _MEMORY, 1, 1)  # just started, idle, and all free
_STATFS = struct.pack("=7Q8x3Q32x", _TMPFS, 4096, *[1 << 18] * 5, 255, 4096, 0x20)  # an empty 1 GiB


def intercept(program: bytes) -> int | None:
    """Load the filter that passes the calls on, from this process and all below it. Return their queue.

    None if the kernel refuses, as it does where a container's manager already intercepts calls.
    """
    if os.uname().machine not in _NUMBERS:
        return None
    code = ctypes.create_string_buffer(program)
    loaded = linux.words(len(program) // 8, ctypes.addressof(code))
    try:
        queue = linux.call("syscall", _NUMBERS[os.uname().machine][0], 1, _NEW_LISTENER, loaded)
    except OSError:
        return None
    with suppress(OSError):  # since Linux 6.6
        fcntl.ioctl(queue, _SET_FLAGS, _SAME_CORE)
    return queue


def answer(queue: int, processes: int, launcher: int) -> None:
    """Answer until the launcher has ended. `processes` is this process's own /proc."""
    poller = select.poll()
    poller.register(queue, select.POLLIN)
    poller.register(ended := linux.call("pidfd_open", launcher, 0), select.POLLIN)
    answered, since = 0, time.monotonic()
    while ended not in dict(poller.poll()):
        with suppress(FileNotFoundError, ProcessLookupError):  # the asker has been killed or interrupted
            _answer_one(queue, processes)
        if (answered := answered + 1) % _BURST == 0:
            time.sleep(max(since + _PAUSE - time.monotonic(), 0))
            since = time.monotonic()


def _answer_one(queue: int, processes: int) -> None:
    question = bytearray(80)
    fcntl.ioctl(queue, _RECEIVE, question)
    cookie, pid, call, first, second = struct.unpack_from("=QI4xi12xQQ", question)
    reply, address = (_SYSINFO, first) if call == _NUMBERS[os.uname().machine][1] else (_STATFS, second)
    error = flags = 0
    os.sched_setaffinity(0, os.sched_getaffinity(pid))  # the lookup takes inode numbers: see inodes.py
    try:
        memory = os.open(f"{pid}/mem", os.O_WRONLY, dir_fd=processes)
    except PermissionError:  # a root without CAP_SYS_PTRACE; the kernel has to answer after all
        flags = _CONTINUE
    else:
        try:
            fcntl.ioctl(queue, _STILL_WAITING, struct.pack("=Q", cookie))  # else the pid may be another's
            os.pwrite(memory, reply, address)
        except (OSError, OverflowError):
            error = -errno.EFAULT
        finally:
            os.close(memory)
    fcntl.ioctl(queue, _SEND, struct.pack("=QqiI", cookie, 0, error, flags))


def close_network_files() -> None:
    """/proc/self/net mixes the machine's counters with the namespace's, but its modes are the namespace's."""
    with suppress(FileNotFoundError):
        for name in os.listdir("/proc/self/net"):
            with suppress(PermissionError):
                os.chmod(f"/proc/self/net/{name}", 0)
