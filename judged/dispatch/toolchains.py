"""Which languages this host has, found out and made ready off the event loop."""

import asyncio
from contextlib import suppress

from judged.errors import InputError, JudgeError
from judged.languages import Language, MissingToolchain, languages, reload_languages, toolchain
from judged.log import log
from judged.worker.loading import Loader
from judged.worker.messages import Prepare


class Toolchains:
    def __init__(self, loader: Loader) -> None:
        self.loader = loader
        self.prepared = False
        self._installed: set[str] = set()
        self._surveyed = asyncio.Event()

    async def require(self, language: Language) -> None:
        """Raises MissingToolchain. One that is installed while the daemon runs is found."""
        if language.id not in self._installed:
            await asyncio.to_thread(toolchain, language)
            self._installed.add(language.id)

    async def installed(self) -> list[Language]:
        await self._surveyed.wait()
        return [language for language in languages().values() if language.id in self._installed]

    async def fingerprints(self, strict: bool = False) -> dict[str, str]:
        """What a contest pins, by language. If `strict`, a slip in a profile raises InputError."""
        return await asyncio.to_thread(_fingerprints, strict)

    async def self_test(self, language: Language) -> None:
        """Builds and runs the language's self-test on a worker. Raises InputError with the cause."""
        await self.loader.ask(Prepare(language.id, test=True))

    async def prepare_hourly(self) -> None:
        """Again and again, since an upgrade of a toolchain makes its files useless."""
        while True:
            await self._prepare()
            await asyncio.sleep(3600)

    async def _prepare(self) -> None:
        """Makes precompiled headers and the like, C++'s first, so that no submission waits for them."""
        for language in languages().values():
            with suppress(MissingToolchain, JudgeError):
                await self.require(language)
        self._surveyed.set()
        for language in sorted(await self.installed(), key=lambda language: language.id != "cpp"):
            try:
                if language.support:
                    await self.loader.ask(Prepare(language.id))
            except InputError as error:
                log("language_unprepared", language=language.id, reason=error)
        self.prepared = True


def _fingerprints(strict: bool) -> dict[str, str]:
    """By the profiles as they are on the disk, since those are what a new worker reads."""
    try:
        reload_languages()
    except InputError:  # a slip in one of them must not keep a contest from starting
        if strict:
            raise
    found = {}
    for language in languages().values():
        with suppress(InputError, JudgeError):  # not installed
            found[language.id] = toolchain(language).fingerprint
    return found
