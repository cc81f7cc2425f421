"""Files made once per toolchain that speed builds and runs up, such as a precompiled header.

They are made from the profile's own text, never from a submission, and builds only read them.
Making them costs a few builds' time, so it is put off until that many builds have gone without.
"""

from collections import Counter
from contextlib import suppress
from pathlib import Path

from judged.errors import JudgeError
from judged.languages import commands
from judged.languages.cache import CachedFolder, FolderCache, Made
from judged.languages.compiler import OUT, BuildLimits, CompileError, build_command, run_compiler
from judged.languages.layout import Layout
from judged.languages.profile import Language
from judged.languages.toolchains import Toolchain
from judged.sandbox import MIB, Sandbox

_LIMITS = BuildLimits(seconds=600, idle_seconds=60, memory_mib=2048, file_mib=1024)
_FAILED = "(failed)"


class SupportFiles:
    """The support files of every toolchain, and the count of builds that went without."""

    def __init__(self, sandbox: Sandbox, folder: Path) -> None:
        self._sandbox = sandbox
        self._cache = FolderCache(folder, max_bytes=2048 * MIB)
        self._expected: Counter[str] = Counter()

    def find(self, tools: Toolchain) -> CachedFolder | None:
        """The toolchain's files, if they have been made and are whole."""
        entry = self._cache.find(tools.key)
        return entry if entry and _FAILED not in entry.notes else None

    def expect(self, language: Language, tools: Toolchain, layout: Layout) -> bool:
        """Notes a build to come. True if the files are missing and would now pay."""
        if not (language.support and layout.mentions(language.support.wanted_by)):
            return False
        key = tools.key
        self._expected[key] += 1
        too_few = language.support.after + 1 if language.support.after else 0
        return self._expected[key] > too_few and not self._cache.find(key)

    def want(self, language: Language, tools: Toolchain, layout: Layout) -> CachedFolder | None:
        """The files for one build, made now if their time has come."""
        if not language.support:
            return None
        key = tools.key
        if not self._cache.find(key) and layout.mentions(language.support.wanted_by):
            due = self._cache.count_miss(key) > language.support.after
            # Only the build that tips the balance waits, and whoever foretold builds has decided already.
            if due and not self._expected[key] and not self._cache.is_being_made(key):
                with suppress(JudgeError):  # builds work without, and `judge doctor` names the cause
                    self.make(language, tools)
        return self.find(tools)

    def make(self, language: Language, tools: Toolchain) -> None:
        """Makes them unless they exist. An earlier failure is tried again."""
        if (kept := self._cache.find(tools.key)) and _FAILED in kept.notes:
            self._cache.forget(tools.key)
        entry = self.get(language, tools)
        if _FAILED in entry.notes:
            raise JudgeError(f"{language.name} works without its speed-ups: {entry.notes[_FAILED]}")

    def get(self, language: Language, tools: Toolchain) -> CachedFolder:
        """The files, made now unless they exist. Where they cannot be made, the folder is empty."""
        return self._cache.get(tools.key, lambda: self._build(language, tools))

    def _build(self, language: Language, tools: Toolchain) -> Made:
        assert language.support
        variables = {
            **language.variables,
            **tools.variables,
            **commands.variables_for(_LIMITS.memory_mib),
            "out": (OUT,),
        }
        command = build_command(
            commands.argv(language.support.build, variables),
            {name: text.encode() for name, text in language.support.files.items()},
            _LIMITS,
            env=commands.environment(language.build_env, variables),
            tools=tools,
        )
        try:
            return run_compiler(self._sandbox, command), language.support.variables
        except CompileError as error:  # kept, so that not every build tries again
            return {}, {_FAILED: " ".join(error.message.split())[:300]}
