"""Background tasks and commands, which end with their owner."""

import asyncio
import os
import signal
from collections.abc import Coroutine, Sequence
from contextlib import suppress
from tempfile import TemporaryFile
from typing import Any


class Tasks:
    """Unlike in an `asyncio.TaskGroup`, a task that fails is logged and leaves the others running."""

    def __init__(self) -> None:
        self._running: set[asyncio.Task[None]] = set()

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        """Runs `work` until it returns or `close` is called."""
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._running.discard)

    async def close(self) -> None:
        """Cancels every task, and waits until each has ended."""
        while self._running:
            for task in self._running:
                task.cancel()
            await asyncio.wait(self._running)


async def run_command(
    argv: Sequence[str], variables: dict[str, str], seconds: int, stdin: str = ""
) -> str | None:
    """Runs a command that the admin has set. Returns why it failed, if it did."""
    with TemporaryFile() as said:  # not a pipe, which what it leaves running would hold open
        try:
            process = await asyncio.create_subprocess_exec(
                *argv,
                env=os.environ | variables,
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.DEVNULL,
                stderr=said,
                process_group=0,
            )
        except OSError as error:
            return str(error)
        try:
            await asyncio.wait_for(process.communicate(stdin.encode()), seconds)
        except TimeoutError:
            return f"it took more than {seconds} s"
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                await process.wait()
        said.seek(0)
        words = " ".join(said.read(500).decode(errors="replace").split())
        return f"exit code {process.returncode}: {words}" if process.returncode else None
