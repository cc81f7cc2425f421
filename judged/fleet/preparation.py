"""Getting each machine ready for the contests that are near, so that no first submission waits for that."""

import asyncio
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from judged.dispatch.machines import Machine, Machines
from judged.errors import InputError
from judged.log import log
from judged.worker.messages import PrepareProblem, TryLanguage

_MOST_ERROR_LENGTH = 300


class PreparationStep(NamedTuple):
    title: str  # such as "problem A of finals"
    task: PrepareProblem | TryLanguage


@dataclass
class _Readiness:
    done: dict[Hashable, str] = field(default_factory=dict)  # why each step failed; empty if it did not
    work: asyncio.Task[None] | None = None
    title: str = ""  # of the step under way

    def stop(self) -> None:
        if self.work:
            self.work.cancel()


class Preparation:
    """Has each machine take each step once, in order. A machine that joins again starts over."""

    def __init__(self, machines: Machines) -> None:
        self._machines = machines
        self._steps: Mapping[Hashable, PreparationStep] = {}
        self._readiness: dict[Machine, _Readiness] = {}

    def want(self, steps: Mapping[Hashable, PreparationStep]) -> None:
        """Sets the steps, each under a key that changes when its task does, and starts those that are new."""
        self._steps, connected = steps, self._machines.connected
        for machine in list(self._readiness):
            if connected.get(machine.name) is not machine:
                self._readiness.pop(machine).stop()
        for machine in connected.values():
            readiness = self._readiness.setdefault(machine, _Readiness())
            readiness.done = {key: failure for key, failure in readiness.done.items() if key in steps}
            if len(readiness.done) < len(steps) and not readiness.work and not machine.trouble:
                readiness.work = asyncio.create_task(self._prepare(machine, readiness))

    def close(self) -> None:
        for readiness in self._readiness.values():
            readiness.stop()

    def notes(self, machine: Machine) -> list[str]:
        """What the machine is preparing, and the first step that failed."""
        readiness = self._readiness.get(machine, _Readiness())
        failures = [failure for failure in readiness.done.values() if failure]
        return [f"it is preparing {readiness.title}"] * bool(readiness.work) + failures[:1]

    async def _prepare(self, machine: Machine, readiness: _Readiness) -> None:
        while key := next((key for key in self._steps if key not in readiness.done), None):
            (readiness.title, task), error = self._steps[key], None
            if self._has_tools(machine, task):
                try:
                    await self._machines.do(machine, task)
                except InputError as failure:
                    error = str(failure)[:_MOST_ERROR_LENGTH]
                log("prepared", worker=machine.name, what=readiness.title, failure=error)
            readiness.done[key] = f"it could not prepare {readiness.title}: {error}" if error else ""
        readiness.work = None

    @staticmethod
    def _has_tools(machine: Machine, task: PrepareProblem | TryLanguage) -> bool:
        has = task.images.profiles.keys() | machine.hello.installed.toolchains
        return isinstance(task, PrepareProblem) or task.language in has
