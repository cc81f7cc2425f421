"""What the launcher asks of a backend. There are two, native.py and gvisor.py, and `main` picks one."""

from contextlib import ExitStack

from .wire import Spec

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Protocol

    Furnish = Callable[[int, int], None]  # fills an open working directory, for a uid
else:
    Protocol = object  # importing `typing` would double the launcher's start-up time

OPEN_FILES = 1024
PIPE_SIZE = 1 << 20


class Guest(Protocol):
    """The processes of one command, confined and under way."""

    ended: int  # a descriptor that turns readable once the command has ended
    work: int  # the open working directory
    stdout_file: int | None  # where its stdout is, if the backend has put a file in place of the pipe
    interval: float  # the most seconds that may pass between two calls of `exceeded`
    relays: bool  # whether one thread's work passes between several of the host's

    def members(self) -> list[int]:
        """The host's processes that do its work."""
        raise NotImplementedError

    def cpu_seconds(self) -> float:
        raise NotImplementedError

    def exceeded(self) -> bool:
        """Whether it is past a limit on memory or tasks, and the kernel has not ended it for that."""
        raise NotImplementedError

    def overfull(self) -> bool:
        """Whether it has written more files than it may."""
        raise NotImplementedError

    def end(self) -> tuple[int, float, int, bool]:
        """Kill what is left, and wait until all of it is gone.

        Returns the exit code or the negated signal, CPU seconds, peak bytes, and whether memory ran out.
        """
        raise NotImplementedError


class Backend(Protocol):
    """A way to confine commands."""

    def pipe(self, cleanup: ExitStack) -> tuple[int, int]:
        """A pipe of which a guest can be given either end. The caller closes the writing end."""
        raise NotImplementedError

    def start(
        self, spec: Spec, index: int, stdio: tuple[int, int, int], furnish: "Furnish", cleanup: ExitStack
    ) -> Guest:
        """Start a command. Two can be under way at once, as index 0 and 1."""
        raise NotImplementedError

    def close(self) -> None:
        """Give back whatever is kept between commands."""
