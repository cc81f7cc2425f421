"""Start a process that runs a Python function and then a program, at the price of `vfork`.

Forking even a bare Python costs a millisecond, as much as all the rest of a run. So the child borrows the
launcher's memory, while the kernel keeps the launcher suspended, and walks a chain of libc contexts:

    prepare()  ->  execve  ->  note the errno  ->  _exit

The chain is there so that `execve` is called after Python has returned: from inside a Python frame it would
leave the shared interpreter in the middle of a call.
"""

import ctypes
import errno
import os
from functools import cache

from . import linux

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_HOST_ERRORS = (errno.ENOMEM, errno.EAGAIN, errno.ENFILE, errno.ETXTBSY, errno.E2BIG)
_STACK = 128 << 10
_Step = ctypes.CFUNCTYPE(None, use_errno=True)
_stacks = ctypes.create_string_buffer(7 * _STACK)
_contexts = [(ctypes.c_size_t * 1024)() for _ in range(4)]  # each with room for any architecture's ucontext_t
linux.block_signals(0)  # a context carries the signal mask that it was taken with
for _context in _contexts:
    linux.libc.getcontext(_context)


def spawn(
    prepare: "Callable[[], None]",
    argv: list[str],
    env: dict[str, str],
    flags: int,
    built: bool,
    cgroup: int | None,
) -> int:
    """Return the child's pid once it has become the program; raise what stopped it otherwise.

    `cgroup` is an open v2 group for the child to be born in, where `can_start_in_cgroup`.
    If the program was `built` from a source, and is there but is nothing that the kernel can load, that is
    the source's fault: the child exits with 127, as a shell would.
    """
    path = ctypes.create_string_buffer(os.fsencode(argv[0]))
    errors: list[Exception] = []
    returned = False

    def first() -> None:
        nonlocal returned
        try:
            prepare()
        except Exception as error:
            errors.append(error)
            path.value = b""  # so that execve fails
        returned = True

    def failed() -> None:
        number = ctypes.get_errno()
        if built and not errors and number not in _HOST_ERRORS and _intact(argv[0]):
            os.write(2, f"The program cannot be loaded: {os.strerror(number)}\n".encode())
        else:
            errors.append(OSError(number, os.strerror(number), argv[0]))

    chain = [
        (_Step(first),),
        (linux.libc.execve, path, _strings(argv), _strings([f"{name}={env[name]}" for name in env])),
        (_Step(failed),),
        (linux.libc._exit, 127),
    ]
    for index, (function, *arguments) in enumerate(chain):
        context = _contexts[index]
        context[1] = ctypes.addressof(_contexts[min(index + 1, 3)])  # uc_link
        context[2], context[4] = ctypes.addressof(_stacks) + index * _STACK, _STACK  # uc_stack
        linux.libc.makecontext(context, function, len(arguments), *arguments)
    pid = _clone(flags | linux.CLONE_VM | linux.CLONE_VFORK, cgroup)
    if not returned:
        os._exit(70)  # the child was killed inside the interpreter, which cannot be trusted now
    if errors:
        os.waitpid(pid, 0)
        raise errors[0]
    return pid


def spawn_sleeper(index: int) -> int:
    """Start a process that does nothing until it is killed. Two can live at once, as index 0 and 1."""
    flags = linux.CLONE_VM | linux.CLONE_FILES | linux.SIGCHLD
    return linux.call("clone", linux.libc.pause, _stack_top(5 + index), flags, None)


@cache
def can_start_in_cgroup() -> bool:
    """A container's own filter may refuse `clone3`. If it does not, the kernel refuses the empty request."""
    try:
        linux.call("clone3", None, 0)
    except OSError as error:
        return error.errno == errno.EINVAL and os.uname().machine == "x86_64"
    return False


def _clone(flags: int, cgroup: int | None) -> int:
    """Start a child in the chain's first context."""
    context, top = _contexts[0], _stack_top(4) - 16
    if cgroup is None:
        return linux.call("clone", linux.libc.setcontext, top, flags | linux.SIGCHLD, context)
    # libc has no `clone3` that calls a function. But on x86-64 the child returns from `syscall` to the
    # address on top of its stack, with the call's first argument still in its register. So that address is
    # `setcontext`, and `struct clone_args` lies over the context's first words, which have done their job.
    ctypes.c_void_p.from_address(top).value = ctypes.cast(linux.libc.setcontext, ctypes.c_void_p).value
    stack, size = _stack_top(3), top - _stack_top(3)
    context[:11] = [flags | linux.CLONE_INTO_CGROUP, 0, 0, 0, linux.SIGCHLD, stack, size, 0, 0, 0, cgroup]
    return linux.call("clone3", context, 88)


def _intact(path: str) -> bool:
    """Whether the disk gives the whole file. `execve` also says EIO of a header that points past its end."""
    try:
        with open(path, "rb") as file:
            while file.read(1 << 16):
                pass
    except OSError as error:
        return error.errno == errno.EISDIR
    return os.access(path, os.X_OK)


def _stack_top(index: int) -> int:
    return ctypes.addressof(_stacks) + (index + 1) * _STACK


def _strings(strings: list[str]) -> "ctypes.Array[ctypes.c_char_p]":
    return (ctypes.c_char_p * (len(strings) + 1))(*map(os.fsencode, strings))
