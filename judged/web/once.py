"""Work that is done once for everyone who asks for it."""

import asyncio
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable
from typing import Generic, TypeVar

T = TypeVar("T")


class Once(Generic[T]):
    """The results of recent work. Callers who come while it is going on share it."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._tasks: OrderedDict[Hashable, asyncio.Future[T]] = OrderedDict()

    def unfinished(self) -> int:
        return sum(not task.done() for task in self._tasks.values())

    async def get(self, key: Hashable, make: Callable[[], Awaitable[T]]) -> T:
        task = self._tasks.get(key)
        if task is None or (task.done() and (task.cancelled() or task.exception())):
            task = self._tasks[key] = asyncio.ensure_future(make())
        self._tasks.move_to_end(key)
        if len(self._tasks) > self._most:
            self._tasks.popitem(last=False)
        # Shielded, so that a caller who leaves does not take it from the others.
        return task.result() if task.done() else await asyncio.shield(task)
