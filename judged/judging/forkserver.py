"""Runs inside the sandbox, in the jury's own Python: starts a program once, and forks it for each call.

Its arguments are the modules to load ahead, then the usual command line from the profile's `.start` on. Its
stdin is a socket. A request on it is a length with three descriptors, then the call's arguments. The reply
is the exit code, or the negated signal.
"""

import _socket
import gc
import io
import marshal
import os
import sys
from types import CodeType

_START = "exec(start())"


def serve() -> tuple[CodeType, dict[str, object]]:
    """Fork for each request. Only the fork returns, with the program to run and its globals."""
    _, modules, *sys.argv = sys.argv
    for name in modules.split():
        __import__(name)
    sys.path[0] = os.path.dirname(sys.argv[0])  # in place of the working folder, which is still empty
    main = sys.modules["__main__"] = type(sys)("__main__")
    with open(sys.argv[0]) as file:
        exec(compile(file.read().rpartition(_START)[0], sys.argv[0], "exec"), vars(main))
    code = main.start()
    channel = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM, 0, os.dup(0))
    gc.collect()
    getattr(gc, "freeze", gc.enable)()  # a collection in a fork would copy every page
    channel.send(b"+")
    while True:
        size, [(_, _, packed)], _, _ = channel.recvmsg(4, _socket.CMSG_SPACE(12))
        request = channel.recv(int.from_bytes(size, "little"), _socket.MSG_WAITALL)
        stdio = memoryview(packed).cast("i").tolist()
        if not (child := os.fork()):
            break
        for fd in stdio:
            os.close(fd)
        status = os.waitpid(child, 0)[1]
        ending = -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
        channel.send(ending.to_bytes(2, "little", signed=True))
    channel.close()
    for number, fd in enumerate(stdio):
        os.dup2(fd, number)
        os.close(fd)
    stdin = io.BufferedReader(io.FileIO(0, closefd=False))  # the old one knows its file as a socket
    sys.stdin = io.TextIOWrapper(stdin, sys.stdin.encoding, sys.stdin.errors, "\n")
    sys.argv[1:] = marshal.loads(request)
    return code, vars(main)


if __name__ == "__main__":
    _own_module = sys.modules["__main__"]  # its globals must outlive its place there
    _program = serve()
    try:
        exec(*_program)
    except Exception as error:
        sys.excepthook(type(error), error, error.__traceback__ and error.__traceback__.tb_next)
        sys.exit(1)
