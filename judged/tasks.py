"""Background tasks that end with their owner."""

import asyncio
from collections.abc import Coroutine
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
