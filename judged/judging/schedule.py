"""Running tests ahead on threads, while their results are taken in order."""

import threading
from collections.abc import Callable, Hashable, Sequence
from typing import Self

from judged.judging.results import RunResult
from judged.packages.model import Test
from judged.sandbox import Cancel, Cancelled


def work_of(test: Test) -> Hashable:
    """Equal for tests that differ only in name and worth, so that one run serves them all."""
    return test.input, test.answer, test.args, test.checker_args, tuple(test.files.items())


class Schedule:
    """Runs each distinct test at most once. Ask for tests in their order; any may be left out.

    Passing over a test cancels its run, unless a later test shares it. With one job nothing runs ahead,
    and no thread is started.
    """

    def __init__(
        self,
        tests: Sequence[Test],
        run: Callable[[Test, Cancel | None], RunResult],
        jobs: int,
        key: Callable[[Test], Hashable] = work_of,
    ) -> None:
        self._tests = tests
        self._run = run
        self._place = {test.name: place for place, test in enumerate(tests)}
        keys = [key(test) for test in tests]
        last = {work: place for place, work in enumerate(keys)}
        self._work = [last[work] for work in keys]  # a run is known by the last place that needs it
        self._done: dict[int, RunResult | BaseException] = {}
        self._running: dict[int, Cancel] = {}
        self._next = 0
        self._changed = threading.Condition()
        count = min(jobs, len(last))
        self._threads = [threading.Thread(target=self._run_ahead) for _ in range(count if count > 1 else 0)]

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._skip_to(len(self._tests))
        for thread in self._threads:
            thread.join()

    def result(self, test: Test) -> RunResult:
        place = self._place[test.name]
        work = self._work[place]
        if self._threads:
            with self._changed:
                self._skip_to(place)
                while work not in self._done:
                    self._changed.wait()
        elif work not in self._done:
            self._done[work] = self._run(test, None)
        result = self._done[work]
        if isinstance(result, BaseException):
            raise result
        return result

    def _skip_to(self, place: int) -> None:
        self._next = max(self._next, place)
        for work, cancel in self._running.items():
            if work < place:
                cancel.set()

    def _run_ahead(self) -> None:
        while claim := self._claim():
            test, work, cancel = claim
            result: RunResult | BaseException
            try:
                result = self._run(test, cancel)
            except BaseException as error:  # raised in the caller's thread, if it asks for this test
                result = error.with_traceback(None) if isinstance(error, Cancelled) else error
            with self._changed:
                del self._running[work]
                self._done[work] = result
                self._changed.notify()

    def _claim(self) -> tuple[Test, int, Cancel] | None:
        with self._changed:
            while self._next < len(self._tests):
                test, work = self._tests[self._next], self._work[self._next]
                self._next += 1
                if work not in self._done and work not in self._running:
                    self._running[work] = Cancel()
                    return test, work, self._running[work]
            return None
