"""Files made once per toolchain that speed builds and runs up, such as a precompiled header.

They are made from the profile's own text, never from a submission, and builds only read them.
Making them costs a few builds' time, so it is put off until that many builds have gone without.

A profile may have `header_sets` beside its main support files. Each is precompiled on its own, and serves the
sources that begin by including at least those headers. Such a source sees nothing that it did not ask for.
"""

from collections import Counter
from contextlib import suppress
from pathlib import Path

from judged.errors import JudgeError
from judged.languages import commands
from judged.languages.cache import CachedFolder, FolderCache, Made
from judged.languages.compiler import OUT, BuildLimits, CompileError, build_command, run_compiler
from judged.languages.inventory import Inventory
from judged.languages.layout import Layout, first_headers
from judged.languages.profile import Language, Support
from judged.languages.toolchains import Toolchain
from judged.memo import key_of
from judged.sandbox import MIB, Sandbox

_LIMITS = BuildLimits(seconds=600, idle_seconds=60, memory_mib=2048, file_mib=1024)
_FAILED = "(failed)"
_MAIN = ""  # in place of a header set


class SupportFiles:
    """The support files of every toolchain, and the count of builds that went without."""

    def __init__(self, sandbox: Sandbox, folder: Path) -> None:
        self._sandbox = sandbox
        self._cache = FolderCache(folder, max_bytes=4096 * MIB)
        self._expected: Counter[tuple[str, str]] = Counter()

    def find(self, tools: Toolchain, headers: str = _MAIN) -> CachedFolder | None:
        """The toolchain's files, if they have been made and are whole."""
        entry = self._cache.find(_key(tools, headers))
        return entry if entry and _FAILED not in entry.notes else None

    def tried(self, tools: Toolchain) -> bool:
        """Whether the main files have been made, or could not be."""
        return self._cache.find(_key(tools, _MAIN)) is not None

    def expect(self, language: Language, layout: Layout) -> bool:
        """Notes a build to come. True if the main files would now pay."""
        if not (language.support and (fitting := _fitting(language.support, layout))):
            return False
        self._expected[language.id, fitting[0]] += 1
        too_few = language.support.after + 1 if language.support.after else 0
        return fitting == [_MAIN] and self._expected[language.id, _MAIN] > too_few

    def want(self, language: Language, tools: Toolchain, layout: Layout) -> CachedFolder | None:
        """The files for one build, made now if their time has come."""
        if not (support := language.support):
            return None
        if not (fitting := _fitting(support, layout)):
            return None if support.header_sets else self.find(tools)
        if not self._cache.find(key := _key(tools, best := fitting[0])):
            after = support.after if best == _MAIN else 2 * support.after  # a set saves less
            due = self._cache.count_miss(key) > after
            if expected := self._expected[language.id, best]:
                # Whoever foretold builds sees to the main files, and a set must pay within those builds.
                due = best != _MAIN and expected > after + 1
            if due and not self._cache.is_being_made(key):  # only the build that tips the balance waits
                with suppress(JudgeError):  # builds work without, and `judge doctor` names the cause
                    self.make(language, tools, best)
        return next(filter(None, (self.find(tools, headers) for headers in fitting)), None)

    def make(self, language: Language, tools: Toolchain, headers: str = _MAIN) -> None:
        """Makes them unless they exist. An earlier failure is tried again."""
        if (kept := self._cache.find(_key(tools, headers))) and _FAILED in kept.notes:
            self._cache.forget(_key(tools, headers))
        entry = self.get(language, tools, headers)
        if _FAILED in entry.notes:
            raise JudgeError(f"{language.name} works without its speed-ups: {entry.notes[_FAILED]}")

    def get(self, language: Language, tools: Toolchain, headers: str = _MAIN) -> CachedFolder:
        """The files, made now unless they exist. Where they cannot be made, the folder is empty."""
        return self._cache.get(_key(tools, headers), lambda: self._build(language, tools, headers))

    def _build(self, language: Language, tools: Toolchain, headers: str) -> Made:
        assert language.support
        Inventory(language, tools).check()  # or the damage would outlast its repair
        variables = {
            **language.variables,
            **tools.variables,
            **commands.variables_for(_LIMITS.memory_mib),
            "out": (OUT,),
            "headers": (headers,),
        }
        command = build_command(
            commands.argv(language.support.build, variables),
            {name: text.encode() for name, text in language.support.files.items()},
            _LIMITS,
            env=commands.environment(language.build_env, variables),
            tools=tools,
        )
        try:
            files = run_compiler(self._sandbox, command)
        except CompileError as error:  # kept, so that not every build tries again
            return {}, {_FAILED: " ".join(error.message.split())[:300]}
        return files, language.support.header_variables if headers else language.support.variables


def _fitting(support: Support, layout: Layout) -> list[str]:
    """The support files that a source gains from, the best first."""
    if layout.mentions(support.wanted_by):
        return [_MAIN]
    included = set.intersection(*(first_headers(layout.files[name]) for name in layout.sources))
    return [headers for headers in support.header_sets if included.issuperset(headers.split())]


def _key(tools: Toolchain, headers: str) -> str:
    return f"{tools.key}-{key_of(headers)[:8]}" if headers else tools.key
