"""How the dispatcher reaches machines, and the transport to the daemon's own."""

from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from functools import partial
from pathlib import Path
from typing import Protocol

from judged.sandbox import SandboxName
from judged.worker.messages import FromMachine, ToMachine
from judged.worker.pool import WorkerPool
from judged.worker.setup import WorkerSetup

LOCAL = "local"  # the name of the daemon's own machine
Receive = Callable[[str, FromMachine], None]  # takes a machine's name, and what it said


class Transport(Protocol):
    def running(self, receive: Receive, beat_seconds: float) -> AbstractAsyncContextManager[object]:
        """Passes on what machines say, until the block ends. A busy worker beats this often."""

    def send(self, machine: str, message: ToMachine) -> None:
        """Sends without waiting. If a message is lost, a lease runs out."""


class LocalTransport:
    """Workers that are child processes of the daemon, and read test files straight from its data folder."""

    def __init__(
        self,
        size: int,
        snapshots: Path,
        hidden: Sequence[Path],
        backend: SandboxName = "native",
        measured: bool = False,
    ) -> None:
        self._setup = WorkerSetup(
            size=size,
            files=bytes(snapshots),
            hidden=tuple(map(bytes, hidden)),
            backend=backend,
            measured=measured,
        )

    def running(self, receive: Receive, beat_seconds: float) -> AbstractAsyncContextManager[None]:
        self._pool = WorkerPool(self._setup, partial(receive, LOCAL), beat_seconds)
        return self._pool.running()

    def send(self, machine: str, message: ToMachine) -> None:
        self._pool.take(message)
