"""Which languages the workers have, and the chores that need a compiler. The daemon itself has none."""

import asyncio
import time
from collections import Counter
from contextlib import suppress

from judged.dispatch.machines import Machine, Machines, Needs
from judged.dispatch.transport import LOCAL
from judged.errors import InputError
from judged.languages import Language, MissingToolchain, languages, reload_languages
from judged.packages.model import Package
from judged.worker.messages import ON_THE_HOST, InferLimit, InImages, Survey, TryLanguage

SANDBOX_PIN = "sandbox"  # its key among a contest's pins, beside the languages
_SURVEY_SECONDS = 30  # that a machine has to answer
_RESURVEY_SECONDS = 2  # between the surveys that a submission in a missing language sets off
_JOIN_SECONDS = 60  # that a chore waits for a first machine


class Toolchains:
    def __init__(self, machines: Machines) -> None:
        self._machines = machines
        self._away: dict[str, list[str]] = {}  # the languages of each machine that has left
        self._surveyed = -float("inf")
        self.waiting = 0  # chores that wait for a machine to serve

    @property
    def backend(self) -> str:
        """The daemon's own sandbox, which its workers take by default."""
        return self._machines.backend

    @property
    def prepared(self) -> bool:
        """Whether every machine has made its precompiled headers and the like."""
        return all(machine.hello.prepared for machine in self._machines.connected.values())

    def remember(self, machine: Machine) -> None:
        """Keeps taking submissions in the languages of a machine that leaves, since it may be back."""
        self._away[machine.name] = list(machine.hello.installed.toolchains)

    async def installed(self) -> list[Language]:
        return [language for language in languages().values() if self._has(language)]

    def version(self, language: str, pinned: str | None = None) -> str | None:
        """The version that the workers report for a language, or for its pinned toolchain."""
        installed = (machine.hello.installed for machine in self._ranked())
        versions = (one.versions.get(pinned or one.toolchains.get(language, "")) for one in installed)
        return next(filter(None, versions), None)

    async def require(self, language: Language) -> None:
        """Raises MissingToolchain if no worker has the language. One that was installed just now is found."""
        if not self._has(language) and time.monotonic() > self._surveyed + _RESURVEY_SECONDS:
            self._surveyed = time.monotonic()
            await self._survey(strict=False)
        if not self._has(language):
            reasons = (one.hello.installed.missing.get(language.id) for one in self._ranked())
            raise MissingToolchain(next(filter(None, reasons), f"No worker has {language.name}."))

    async def fingerprints(self, strict: bool = False) -> dict[str, str]:
        """What a contest pins: the sandbox that the most workers have, and each language's toolchain.

        If `strict`, a slip in a language's profile raises InputError.
        """
        try:
            await asyncio.to_thread(reload_languages)
        except InputError:  # which must not keep a contest from starting
            if strict:
                raise
        await self._survey(strict)
        machines = list(filter(self._machines.has_sandbox, self._ranked()))
        backends = [machine.hello.backend for machine in machines for _ in range(machine.hello.size)]
        backend = max(backends, key=backends.count, default=self.backend)
        workers: Counter[tuple[str, str]] = Counter()
        for machine in (one for one in machines if one.hello.backend == backend):
            workers.update(dict.fromkeys(machine.hello.installed.toolchains.items(), machine.hello.size))
        pins = dict(pair for pair, _ in reversed(workers.most_common()))
        return pins | {SANDBOX_PIN: backend} if machines else {}

    async def self_test(self, language: Language, images: InImages = ON_THE_HOST) -> None:
        """Builds and runs the language's self-test on a worker. Raises InputError with the cause."""
        machine = await self._machine_for(Needs(None if language.id in images.profiles else language.id))
        await self._machines.do(machine, TryLanguage(language.id, images))

    async def infer_time_limit(self, package: Package, images: InImages = ON_THE_HOST) -> int:
        """Times the package's solutions on a worker. Raises InputError with the cause."""
        machine = await self._machine_for(Needs(None, speed=self._machines.usual_speed()))
        return (await self._machines.do(machine, InferLimit(package, images))).time_limit_ms

    def _has(self, language: Language) -> bool:
        connected = self._machines.connected
        if not connected and not self._away:  # none has joined yet, and a submission can wait for one
            return True
        return any(language.id in one.hello.installed.toolchains for one in connected.values()) or any(
            language.id in ids for name, ids in self._away.items() if name not in connected
        )

    def _ranked(self) -> list[Machine]:
        """Those that take work: the daemon's own first, then the least busy."""
        machines = self._machines
        serving = [one for one in machines.connected.values() if machines.serves(one)]
        return sorted(serving, key=lambda one: (one.name != LOCAL, len(one.chores), len(one.jobs)))

    async def _machine_for(self, needs: Needs) -> Machine:
        self.waiting += 1
        try:
            async with asyncio.timeout(_JOIN_SECONDS):
                while not (machines := self._ranked()):
                    await asyncio.sleep(0.1)  # one may join, or be needed again after a drain
        except TimeoutError:
            raise InputError("this needs a worker, and none is connected; see `judge fleet list`") from None
        finally:
            self.waiting -= 1
        return next((machine for machine in machines if self._machines.suits(machine, needs)), machines[0])

    async def _survey(self, strict: bool) -> None:
        """Has every machine look at its toolchains again. Each answers with a new Hello."""

        async def ask(machine: Machine) -> None:
            with suppress(TimeoutError, *(() if strict and machine.name == LOCAL else (InputError,))):
                seconds = _SURVEY_SECONDS if machine.name == LOCAL else _RESURVEY_SECONDS
                await asyncio.wait_for(self._machines.do(machine, Survey(strict)), seconds)

        await asyncio.gather(*map(ask, self._ranked()))
