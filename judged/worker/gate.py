"""Keeps a machine's shown runs apart in time from its secret runs, whoever sent them.

Programs that run at once can signal through the processor and the kernel, in more ways than can be closed. So
every command that runs a contestant's code passes this gate, and tickets.py says when.
"""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from judged.sandbox import Cancel, Cancelled
from judged.worker.locks import Check, until
from judged.worker.tickets import Side, Ticket

T = TypeVar("T")
_FIRST_TRY_SECONDS = 2  # for so long an owner's first long run may keep the other side waiting


@dataclass(eq=False)
class _Try:
    """One go at a command."""

    cancel: Cancel
    began: float = 0
    safe_seconds: float = 0  # after which it makes room for any run of the other side


class Gate:
    """One worker's way through. Thread-safe."""

    def __init__(self, file: int) -> None:
        self._ticket = Ticket(file)
        self._inside: set[_Try] = set()
        self._asking = 0  # commands that wait or run
        self._serving = False
        self._changing = threading.Lock()

    def serve(self, owner: str) -> None:
        """Names the owner of the commands to come."""
        self._ticket.serve(owner)
        self._serving = True

    def withdraw(self) -> None:
        """Gives up the worker's place, as its job has ended. A checker's build may outlast that."""
        self._serving = False
        self._count(0)

    def run(
        self, side: Side, call: Callable[[Cancel], T], cancel: Cancel, give_up: Check, most_seconds: float
    ) -> T:
        """Makes the call when its side is served, and again each time that it is recalled.

        `give_up` may raise to end a wait. It is not asked while a recalled run is due for its repeat.
        The call keeps the other side waiting for `most_seconds` at most.
        """

        def check() -> None:
            cancel.check()
            with self._changing:
                owed = self._ticket.owed()
            if not owed:
                give_up()

        self._count(1)
        try:
            while True:
                with cancel.branch() as own:
                    until(partial(self._enter, attempt := _Try(own), side, most_seconds), check)
                    try:
                        return self._make(attempt, call)
                    except Cancelled:
                        if not own.is_set():  # the sandbox is closing
                            raise
                cancel.check()
        finally:
            self._count(-1)

    def review(self) -> None:
        """Ends the runs that must make room, and gives up a place that is not being used."""
        with self._changing:
            for attempt in self._inside:
                if (seconds := time.monotonic() - attempt.began) > attempt.safe_seconds:
                    self._ticket.demote(seconds)
            if self._ticket.recalls():
                for attempt in self._inside:
                    attempt.cancel.set()
            if not self._asking:
                self._ticket.lapse()

    def _count(self, change: int) -> None:
        with self._changing:
            self._asking += change
            if not (self._asking or self._serving):
                self._ticket.withdraw()

    def _enter(self, attempt: _Try, side: Side, most_seconds: float) -> bool:
        with self._changing:
            if not self._ticket.enter(side):
                return False
            attempt.safe_seconds = most_seconds if self._ticket.has_run_long() else _FIRST_TRY_SECONDS
            attempt.began = time.monotonic()
            self._inside.add(attempt)
            return True

    def _make(self, attempt: _Try, call: Callable[[Cancel], T]) -> T:
        try:
            return call(attempt.cancel)
        finally:
            with self._changing:
                self._inside.remove(attempt)
                if not attempt.cancel.is_set():
                    self._ticket.charge(time.monotonic() - attempt.began)
                if not self._inside:
                    self._ticket.leave()
