"""Sharing cores: a pool of threads that does tasks by rank, and a schedule that runs tests ahead on it."""

import heapq
import itertools
import threading
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, Generic, Self, TypeVar

from judged.judging.results import RunResult
from judged.packages.model import Test
from judged.sandbox import Cancel

T = TypeVar("T")
_Rank = tuple[int, ...]


class Recalled(Exception):
    """A run had to give back the core that it had borrowed. A Schedule makes it again."""


class Task(Generic[T]):
    """One call, to be made at most once, on whichever thread gets to it."""

    def __init__(self, call: Callable[[Cancel], T]) -> None:
        self.started = False
        self.ended = False
        self._call = call
        self._cancel = Cancel()
        self._value: T
        self._error: BaseException | None = None
        self._followers: list[Callable[[], object]] = []
        self._changed = threading.Condition()

    def result(self) -> T:
        """Wait for the call, and return or raise what it did."""
        with self._changed:
            self._changed.wait_for(lambda: self.ended)
        if self._error:
            raise self._error
        return self._value

    def then(self, call: Callable[[], object]) -> None:
        """Call this as soon as the task has ended, however it did."""
        with self._changed:
            if not self.ended:
                return self._followers.append(call)
        call()
        return None

    def drop(self) -> None:
        """Stop it, or keep it from starting. Its result is then Cancelled, unless it had already ended."""
        self._cancel.set()

    def perform(self) -> None:
        try:
            self._cancel.check()
            self._value = self._call(self._cancel)
        except BaseException as error:  # raised in whichever thread asks for the result
            self._error = error
        with self._changed:
            self.ended = True
            self._changed.notify_all()
        for call in self._followers:
            call()


class Pool:
    """Does tasks on up to `width` threads, the lowest rank first. Thread-safe.

    The width may change as it goes. A task must never wait for another, which might have no thread left.
    """

    def __init__(self, width: int | Callable[[], int]) -> None:
        self.width: Callable[[], int] = width if callable(width) else lambda: width
        self._queue: list[tuple[_Rank, int, Task[Any]]] = []
        self._running: set[Task[Any]] = set()
        self._arrival = itertools.count()
        self._changed = threading.Condition()
        self._threads = 0
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Drop every task. It does not wait for them, since that would make Ctrl-C wait for a compiler."""
        with self._changed:
            self._closed = True
            for task in (*self._running, *(task for _, _, task in self._queue)):
                task.drop()
            self._changed.notify_all()

    def join(self) -> None:
        """After closing, wait until nothing runs any more."""
        with self._changed:
            self._changed.wait_for(lambda: not self._threads)

    def submit(self, rank: _Rank, task: Task[T]) -> Task[T]:
        """Queue a task. It may be submitted again, to hurry it, and still runs once."""
        with self._changed:
            if not self._closed:
                if not task.started:
                    heapq.heappush(self._queue, (rank, next(self._arrival), task))
                    self._changed.notify()
                if self._queue and self._threads < self.width():
                    self._threads += 1
                    threading.Thread(target=self._work, daemon=True).start()
                return task
        task.drop()  # it ends at once, so that nobody waits for it in vain
        self.perform(task)
        return task

    def perform(self, task: Task[Any]) -> None:
        """Do a task on this thread, unless it has started on another."""
        with self._changed:
            started, task.started = task.started, True
        if not started:
            task.perform()

    def _work(self) -> None:
        while task := self._take():
            task.perform()
            with self._changed:
                self._running.remove(task)

    def _take(self) -> Task[Any] | None:
        with self._changed:
            while (self._queue or not self._closed) and self._threads <= self.width():
                if not self._queue:
                    self._changed.wait()
                elif not (task := heapq.heappop(self._queue)[2]).started:
                    task.started = True
                    self._running.add(task)
                    return task
            self._threads -= 1
            self._changed.notify_all()
            return None


def in_parallel(calls: Sequence[Callable[[], T]], jobs: int) -> list[T]:
    """The calls' results in order, or the first error in order. After an error no further call starts."""
    if min(jobs, len(calls)) < 2:
        return [call() for call in calls]

    def task_of(call: Callable[[], T]) -> Task[T]:
        return Task(lambda cancel: call())

    with Pool(jobs) as pool:
        return [task.result() for task in [pool.submit((), task_of(call)) for call in calls]]


def work_of(test: Test) -> Hashable:
    """A key that is equal for tests that differ only in name and worth, so that one run serves them all."""
    checking = test.checker, test.checker_args, test.checker_score
    return test.input, test.answer, test.args, tuple(test.files.items()), test.sample, checking


class Schedule:
    """One program's runs. Tests of equal `key` run once, and spare cores run those that come next.

    `start` gives a test's result if it is known, or else the task that finds it. `submit` queues a task, and
    is told whether it is only a guess. A guess that is no longer among the next `ahead()` tests is cancelled.
    For one thread.
    """

    def __init__(
        self,
        tests: Sequence[Test],
        start: Callable[[Test], RunResult | Task[RunResult]],
        submit: Callable[[Task[RunResult], bool], object],
        ahead: Callable[[], int],
        key: Callable[[Test], Hashable] = work_of,
    ) -> None:
        self._tests = tests
        self._places = {test.name: place for place, test in enumerate(tests)}
        self._start = start
        self._submit = submit
        self._ahead = ahead
        self._key = key
        self._runs: dict[Hashable, RunResult | Task[RunResult]] = {}
        self._guesses: dict[Hashable, Task[RunResult]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for run in self._runs.values():
            if isinstance(run, Task):
                run.drop()

    def expect(self, tests: Iterable[Test]) -> None:
        """Start tests that will all be asked for, unless something goes wrong."""
        for test in tests:
            self._need(test)

    def result(self, test: Test) -> RunResult:
        self._guesses.pop(self._key(test), None)
        after = self._places[test.name] + 1
        coming = {self._key(each): each for each in self._tests[after : after + self._ahead()]}
        for key in self._guesses.keys() - coming.keys():
            if not (task := self._guesses.pop(key)).ended:
                task.drop()
                del self._runs[key]
        run = self._need(test)
        if not isinstance(run, Task):
            return run
        for key, each in coming.items():
            if key not in self._runs:
                self._runs[key] = guess = self._start(each)
                if isinstance(guess, Task):
                    self._guesses[key] = guess
                    self._submit(guess, True)
        try:
            return run.result()
        except Recalled:
            del self._runs[self._key(test)]
            return self.result(test)

    def _need(self, test: Test) -> RunResult | Task[RunResult]:
        key = self._key(test)
        self._guesses.pop(key, None)
        if key not in self._runs:
            self._runs[key] = self._start(test)
        if isinstance(run := self._runs[key], Task):
            self._submit(run, False)
        return run
