"""The daemon's end of the pipes to a child process."""

import asyncio
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Generic, Self, TypeVar

from msgspec import Struct

from judged.worker.framing import LENGTH, frame
from judged.worker.messages import Failed

R = TypeVar("R")


class Child(Generic[R]):
    def __init__(self, process: asyncio.subprocess.Process, decode: Callable[[bytes], R]) -> None:
        assert process.stdin and process.stdout
        self.pid = process.pid
        self._process, self._in, self._out = process, process.stdin, process.stdout
        self._decode = decode

    @classmethod
    async def start(
        cls, decode: Callable[[bytes], R], module: str, *arguments: object, files: Sequence[int] = ()
    ) -> Self:
        """A fresh interpreter, in a process group of its own: Ctrl-C is the daemon's to act on."""
        pipe = asyncio.subprocess.PIPE
        command = (sys.executable, "-P", "-m", module, *map(str, arguments))
        process = await asyncio.create_subprocess_exec(
            *command, stdin=pipe, stdout=pipe, process_group=0, pass_fds=files
        )
        return cls(process, decode)

    @property
    def alive(self) -> bool:
        return self._process.returncode is None

    def send(self, request: Struct) -> None:
        self._in.write(frame(request))

    async def receive(self) -> R | Failed:
        """A child's death is its last reply."""
        try:
            header = await self._out.readexactly(LENGTH.size)
            return self._decode(await self._out.readexactly(*LENGTH.unpack(header)))
        except asyncio.IncompleteReadError:
            status = await self._process.wait()
            ending = f"was killed by signal {-status}" if status < 0 else "ended"
            return Failed(f"its process {ending}")

    def kill_descendants(self) -> None:
        import psutil

        with suppress(psutil.NoSuchProcess):
            for process in psutil.Process(self.pid).children(recursive=True):
                with suppress(psutil.Error):  # a run under another uid ends with its launcher
                    process.kill()

    async def stop(self, patience: float = 10) -> None:
        """Hangs up, and kills a child that has not ended by itself in `patience` seconds."""
        self._in.close()
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(patience):
                    await self._out.read()
                    await self._process.wait()
        finally:
            if self.alive:
                with suppress(ProcessLookupError):
                    self._process.kill()
                await self._process.wait()


class OnDemand(Generic[R]):
    """A child that exists only while it has work, and serves one caller at a time."""

    def __init__(
        self, decode: Callable[[bytes], R], module: str, *arguments: object, idle_seconds: float
    ) -> None:
        self._start = partial(Child.start, decode, module, *arguments)
        self._idle_seconds = idle_seconds
        self._child: Child[R] | None = None
        self._turn = asyncio.Lock()
        self._idle: asyncio.Task[None] | None = None

    async def ask(self, request: Struct) -> R | Failed:
        async with self._turn:
            if self._idle:
                self._idle.cancel()
            if self._child is None or not self._child.alive:
                self._child = await self._start()
            try:
                self._child.send(request)
                reply = await self._child.receive()
            except asyncio.CancelledError:  # its reply would go to the next caller
                await self._stop()
                raise
            self._idle = asyncio.create_task(self._stop_when_idle())
            return reply

    async def close(self) -> None:
        if self._idle:
            self._idle.cancel()
            await asyncio.wait([self._idle])
        await self._stop()

    async def _stop_when_idle(self) -> None:
        await asyncio.sleep(self._idle_seconds)
        async with self._turn:
            await self._stop()

    async def _stop(self) -> None:
        child, self._child = self._child, None
        if child:
            await child.stop()
