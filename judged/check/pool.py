"""A worker per core, for every build and run of every package. The job of the lowest rank goes first."""

import heapq
import itertools
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Generic, Self, TypeVar

from judged.sandbox import Cancel

T = TypeVar("T")
Rank = tuple[int, ...]


class Job(Generic[T]):
    def __init__(self, call: Callable[[Cancel], T]) -> None:
        self.started = False
        self._call = call
        self._cancel = Cancel()
        self._future: Future[T] = Future()

    def result(self) -> T:
        return self._future.result()

    def then(self, call: Callable[[], object]) -> None:
        """Call this as soon as the job has ended, however it did."""
        self._future.add_done_callback(lambda future: call())

    def drop(self) -> None:
        """Stop it, or keep it from starting. Its result is then Cancelled, unless it had already ended."""
        self._cancel.set()

    def perform(self) -> None:
        try:
            self._cancel.check()
            self._future.set_result(self._call(self._cancel))
        except BaseException as error:  # raised in whichever thread asks for the result
            self._future.set_exception(error)


class Pool:
    """Thread-safe. A job must never wait for another: that one might have no worker left to run it."""

    def __init__(self, workers: int) -> None:
        self.workers = workers
        self._queue: list[tuple[Rank, int, Job[Any]]] = []
        self._running: set[Job[Any]] = set()
        self._arrival = itertools.count()
        self._changed = threading.Condition()
        self._closed = False

    def __enter__(self) -> Self:
        for _ in range(self.workers):
            threading.Thread(target=self._work, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        # The workers are not joined: that would make Ctrl-C wait for a compiler.
        with self._changed:
            self._closed = True
            for job in (*self._running, *(job for _, _, job in self._queue)):
                job.drop()
            self._changed.notify_all()

    def submit(self, rank: Rank, job: Job[T]) -> Job[T]:
        """A job may be submitted again, to hurry it. It still runs once."""
        with self._changed:
            if self._closed and not job.started:  # it ends at once, so that nobody waits for it in vain
                job.started = True
                job.drop()
                job.perform()
            elif not job.started:
                heapq.heappush(self._queue, (rank, next(self._arrival), job))
                self._changed.notify()
        return job

    def _work(self) -> None:
        while job := self._take():
            job.perform()
            with self._changed:
                self._running.remove(job)

    def _take(self) -> Job[Any] | None:
        with self._changed:
            while self._queue or not self._closed:
                if not self._queue:
                    self._changed.wait()
                elif not (job := heapq.heappop(self._queue)[2]).started:
                    job.started = True
                    self._running.add(job)
                    return job
            return None
