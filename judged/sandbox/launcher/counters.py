"""Keep the machine's counters from runs: one on a secret test could move them for another to read.

Runtimes need `sysinfo` and `statfs`, and do not check whether they fail. So the kernel passes these calls to
the launcher's parent, which answers with figures that never change. It also lends eventfds.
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
from .eventfds import Stock

_RECEIVE, _SEND, _STILL_WAITING = 0xC0502100, 0xC0182101, 0x40082102
_ADD_FD, _SET_FLAGS = 0x40182103, 0x40082104
_NEW_LISTENER, _SAME_CORE, _CONTINUE = 8, 1, 1
_TMPFS = 0x01021994
_BURST, _PAUSE = 200, 0.1  # nobody is billed for the answers, so a flood of questions is slowed down

_NUMBERS = {  # of `seccomp`, `sysinfo` and `eventfd2`
    "x86_64": (317, 99, 290),
    "aarch64": (277, 179, 19),
    "riscv64": (277, 179, 19),
    "ppc64le": (358, 116, 314),
}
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


def answer(queue: int, processes: int, launcher: int, stock: Stock | None) -> None:
    """Answer until the launcher has ended. `processes` is this process's own /proc."""
    poller = select.poll()
    poller.register(queue, select.POLLIN)
    poller.register(ended := linux.call("pidfd_open", launcher, 0), select.POLLIN)
    answered, since = 0, time.monotonic()
    while ended not in dict(poller.poll()):
        with suppress(FileNotFoundError, ProcessLookupError):  # the asker has been killed or interrupted
            _answer_one(queue, processes, stock)
        if (answered := answered + 1) % _BURST == 0:
            time.sleep(max(since + _PAUSE - time.monotonic(), 0))
            since = time.monotonic()


def _answer_one(queue: int, processes: int, stock: Stock | None) -> None:
    question = bytearray(80)
    fcntl.ioctl(queue, _RECEIVE, question)
    cookie, pid, call, first, second = struct.unpack_from("=QI4xi12xQQ", question)
    _, sysinfo, eventfd = _NUMBERS[os.uname().machine]
    os.sched_setaffinity(0, os.sched_getaffinity(pid))  # the lookups take inode numbers: see inodes.py
    if call != eventfd:
        figures, address = (_SYSINFO, first) if call == sysinfo else (_STATFS, second)
        result = _tell(queue, cookie, f"{pid}/mem", processes, figures, address)
    elif stock and stock.serves(os.stat(str(pid), dir_fd=processes).st_uid):
        result = _lend(queue, cookie, stock, first & 0xFFFFFFFF, second)
    else:
        result = None
    reply = (0, 0, _CONTINUE) if result is None else (max(result, 0), min(result, 0), 0)
    fcntl.ioctl(queue, _SEND, struct.pack("=QqiI", cookie, *reply))


def _tell(queue: int, cookie: int, memory: str, processes: int, figures: bytes, address: int) -> int | None:
    """Write figures into the asker's memory. Returns the call's result, or None to leave it to the kernel."""
    try:
        fd = os.open(memory, os.O_WRONLY, dir_fd=processes)
    except PermissionError:  # a root without CAP_SYS_PTRACE
        return None
    try:
        fcntl.ioctl(queue, _STILL_WAITING, struct.pack("=Q", cookie))  # else the pid may be another's
        os.pwrite(fd, figures, address)
    except (OSError, OverflowError):
        return -errno.EFAULT
    finally:
        os.close(fd)
    return 0


def _lend(queue: int, cookie: int, stock: Stock, count: int, flags: int) -> int:
    """Give the asker an eventfd. Returns the call's result."""
    try:
        addition = struct.pack("=Q4I", cookie, 0, stock.lend(count, flags), 0, flags & os.O_CLOEXEC)
        return linux.call("ioctl", queue, _ADD_FD, addition)
    except OSError:  # the stock or the asker's table is used up, or nobody waits for the result any more
        return -errno.EMFILE


def close_network_files() -> None:
    """/proc/self/net mixes the machine's counters with the namespace's, but its modes are the namespace's."""
    with suppress(FileNotFoundError):
        for name in os.listdir("/proc/self/net"):
            with suppress(PermissionError):
                os.chmod(f"/proc/self/net/{name}", 0)
