"""The daemon's end of the pipes to a worker or a loader."""

import asyncio
import sys
from contextlib import suppress
from typing import Self

import msgspec

from judged.daemon.processes.messages import LENGTH, Failed, Reply, Request, frame

_decode = msgspec.msgpack.Decoder(Reply).decode


class Child:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdin and process.stdout
        self.pid = process.pid
        self._process, self._in, self._out = process, process.stdin, process.stdout

    @classmethod
    async def start(cls, module: str, *arguments: object) -> Self:
        """A fresh interpreter, in a process group of its own: Ctrl-C is the daemon's to act on."""
        pipe = asyncio.subprocess.PIPE
        command = (sys.executable, "-P", "-m", module, *map(str, arguments))
        return cls(await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe, process_group=0))

    @property
    def alive(self) -> bool:
        return self._process.returncode is None

    def send(self, request: Request) -> None:
        self._in.write(frame(request))

    async def receive(self) -> Reply:
        """A child's death is its last reply."""
        try:
            header = await self._out.readexactly(LENGTH.size)
            reply: Reply = _decode(await self._out.readexactly(*LENGTH.unpack(header)))
        except asyncio.IncompleteReadError:
            status = await self._process.wait()
            return Failed(
                f"its process was killed by signal {-status}" if status < 0 else "its process ended"
            )
        return reply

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
