"""Start a process that runs a Python function and then a program, at the price of `vfork`.

Forking even a bare Python costs a millisecond, as much as all the rest of a run. So the child borrows the
launcher's memory, while the kernel keeps the launcher suspended, and walks a chain of libc contexts:

    prepare()  ->  execve  ->  note the errno  ->  _exit

The chain is there so that `execve` is called after Python has returned: from inside a Python frame it would
leave the shared interpreter in the middle of a call.

No Python promises to run on a stack that it does not know, and 3.14.0 does not. So each launcher first tries
this way in a throwaway process, and uses a plain `fork` unless it passes.
"""

import ctypes
import errno
import marshal
import os
from functools import cache

from . import linux
from .wire import MOST_SERVERS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    # `spawn` as a cell is given it: takes the child's first steps, argv, the environment and new namespaces.
    Launch = Callable[[Callable[[], None], list[str], dict[str, str], int], int]

_HOST_ERRORS = (errno.ENOMEM, errno.EAGAIN, errno.ENFILE, errno.ETXTBSY, errno.E2BIG)
_STACK = 256 << 10
_GUARD = 64 << 10  # a page of the largest kind
_SELF_TEST_SECONDS = 30
_Step = ctypes.CFUNCTYPE(None, use_errno=True)


def _new_stack() -> int:
    """The lowest address of a stack. Below it lies a guard, so an overflow is a crash and not damage."""
    allocate = ctypes.PYFUNCTYPE(*[ctypes.c_ssize_t] * 7)(("mmap", linux.libc))
    start: int = allocate(0, _GUARD + _STACK, 0, 0x22, -1, 0)  # private, anonymous and closed
    linux.call("mprotect", start + _GUARD, _STACK, 3)
    return start + _GUARD


_step_stacks = [_new_stack() for _ in range(4)]
_first_stack = _new_stack()  # on which a child is born
_sleeper_stacks = [_new_stack() for _ in range(2 + MOST_SERVERS)]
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

    `flags` are the namespaces to make. `cgroup` is an open v2 group for the child to be born in, where
    `can_start_in_cgroup`. If the program was `built` from a source, and is there but is nothing that the
    kernel can load, that is the source's fault: the child exits with 127, as a shell would.
    """
    if can_share_memory():
        return _spawn_sharing(prepare, argv, env, built, lambda: _clone(flags, cgroup))
    return _spawn_forking(prepare, argv, env, built, flags)


def spawn_sleeper(index: int) -> int:
    """Start a process that does nothing until it is killed. One can live at a time for each index."""
    flags = linux.CLONE_VM | linux.CLONE_FILES | linux.SIGCHLD
    return linux.call("clone", linux.libc.pause, _sleeper_stacks[index] + _STACK, flags, None)


@cache
def can_share_memory() -> bool:
    """Whether the fast start works with this Python, libc and kernel."""
    return _self_test(lambda: _clone(0, None))


@cache
def can_start_in_cgroup() -> bool:
    """Whether it also works through `clone3`, which a container's own filter may refuse."""
    return os.uname().machine == "x86_64" and can_share_memory() and _self_test(lambda: _clone3(0, 0))


def _self_test(clone: "Callable[[], int]") -> bool:
    """Start one child that succeeds and one that fails, from a fork that is free to crash or hang."""

    def descend(depth: int) -> int:
        return sum(map(descend, [depth - 1])) + 1 if depth else 0  # each level uses the C stack too

    if tester := os.fork():
        return os.waitpid(tester, 0)[1] == 0
    try:
        os.close(2)  # Python's last words are no news to anyone
        linux.libc.alarm(_SELF_TEST_SECONDS)
        depths: list[int] = []
        pid = _spawn_sharing(lambda: depths.append(descend(20)), ["/bin/true"], {}, False, clone)
        if os.waitpid(pid, 0)[1] == 0 and depths == [20]:
            _spawn_sharing(lambda: None, ["/dev/null/absent"], {}, False, clone)
    except NotADirectoryError:
        os._exit(0)
    finally:
        os._exit(1)


def _spawn_sharing(
    prepare: "Callable[[], None]",
    argv: list[str],
    env: dict[str, str],
    built: bool,
    clone: "Callable[[], int]",
) -> int:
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
        try:
            if not errors:
                _exec_failed(ctypes.get_errno(), argv[0], built)
        except OSError as error:
            errors.append(error)

    chain = [
        (_Step(first),),
        (linux.libc.execve, path, _strings(argv), _environment(env)),
        (_Step(failed),),
        (linux.libc._exit, 127),
    ]
    for index, (function, *arguments) in enumerate(chain):
        context = _contexts[index]
        context[1] = ctypes.addressof(_contexts[min(index + 1, 3)])  # uc_link
        context[2], context[4] = _step_stacks[index], _STACK  # uc_stack
        linux.libc.makecontext(context, function, len(arguments), *arguments)
    pid = clone()
    if not returned:  # the interpreter is in the middle of a call, and cannot be trusted now
        linux.libc.dprintf(2, b"a run's first process was killed before it became the program\n")
        linux.libc._exit(70)
    if errors:
        os.waitpid(pid, 0)
        raise errors[0]
    return pid


def _spawn_forking(
    prepare: "Callable[[], None]", argv: list[str], env: dict[str, str], built: bool, flags: int
) -> int:
    """The child reports an error through a pipe, which a successful `execve` closes."""
    reader, writer = os.pipe()
    with open(reader, "rb") as reports:
        try:
            if not (pid := os.fork()):
                try:
                    linux.block_signals(0)
                    if flags:
                        linux.call("unshare", flags)
                    prepare()
                    linux.libc.execve(os.fsencode(argv[0]), _strings(argv), _environment(env))
                    _exec_failed(ctypes.get_errno(), argv[0], built)
                except Exception as error:
                    os.write(writer, marshal.dumps(str(error)))
                finally:
                    os._exit(127)
        finally:
            os.close(writer)
        if report := reports.read():
            os.waitpid(pid, 0)
            raise OSError(marshal.loads(report))
    return pid


def _exec_failed(number: int, path: str, built: bool) -> None:
    """Raise if the host is to blame, else say on the run's stderr what is wrong with the program."""
    if not built or number in _HOST_ERRORS or not _intact(path):
        raise OSError(number, os.strerror(number), path)
    os.write(2, f"The program cannot be loaded: {os.strerror(number)}\n".encode())


def _clone(flags: int, cgroup: int | None) -> int:
    """Start a child in the chain's first context, and wait until it has left the launcher's memory."""
    if cgroup is not None:
        return _clone3(flags | linux.CLONE_INTO_CGROUP, cgroup)
    flags |= linux.CLONE_VM | linux.CLONE_VFORK | linux.SIGCHLD
    return linux.call("clone", linux.libc.setcontext, _first_stack + _STACK, flags, _contexts[0])


def _clone3(flags: int, cgroup: int) -> int:
    # libc has no `clone3` that calls a function. But on x86-64 the child returns from `syscall` to the
    # address on top of its stack, with the call's first argument still in its register. So that address is
    # `setcontext`, and `struct clone_args` lies over the context's first words, which have done their job.
    size, start = _STACK - 16, ctypes.cast(linux.libc.setcontext, ctypes.c_void_p).value
    ctypes.c_void_p.from_address(_first_stack + size).value = start
    flags |= linux.CLONE_VM | linux.CLONE_VFORK
    _contexts[0][:11] = [flags, 0, 0, 0, linux.SIGCHLD, _first_stack, size, 0, 0, 0, cgroup]
    return linux.call("clone3", _contexts[0], 88)


def _intact(path: str) -> bool:
    """Whether the disk gives the whole file. `execve` also says EIO of a header that points past its end."""
    try:
        with open(path, "rb") as file:
            while file.read(1 << 16):
                pass
    except OSError as error:
        return error.errno == errno.EISDIR
    return os.access(path, os.X_OK)


def _environment(env: dict[str, str]) -> "ctypes.Array[ctypes.c_char_p]":
    return _strings([f"{name}={value}" for name, value in env.items()])


def _strings(strings: list[str]) -> "ctypes.Array[ctypes.c_char_p]":
    return (ctypes.c_char_p * (len(strings) + 1))(*map(os.fsencode, strings))
