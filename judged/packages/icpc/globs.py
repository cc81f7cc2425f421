"""The patterns of submissions.yaml: `*` within one name, and `{a,b}`."""

import re
from collections.abc import Collection
from fnmatch import fnmatchcase

from judged.packages.settings import SettingsFile

_MAX_STEPS = 3_000_000  # a step is about the work of trying one choice on one path
_STEPS_PER_CHARACTER = 10  # of compiling a choice
_INNERMOST = re.compile(r"\{([^{}]*)\}")


class Globs:
    """Matches the patterns of one file, and refuses it if that would take more than a few seconds in all."""

    def __init__(self, file: SettingsFile) -> None:
        self._file = file
        self._steps = 0

    def select(self, pattern: str, paths: Collection[str]) -> tuple[str, ...]:
        """The paths that match, or that lie in a folder that does."""
        choices = self._choices(pattern)
        self.spend(len(choices) * len(paths))

        def matches(names: list[str]) -> bool:
            return any(len(parts) <= len(names) and all(map(fnmatchcase, names, parts)) for parts in choices)

        return tuple(path for path in paths if matches(path.split("/")))

    def spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > _MAX_STEPS:
            message = "matching its patterns would take too long; use fewer, or fewer braces"
            raise self._file.reader.refusal(self._file.path, message)

    def _choices(self, pattern: str) -> list[list[str]]:
        if "**" in pattern:
            message = f"{pattern[:80]!r}: the format's patterns have no **"
            raise self._file.reader.refusal(self._file.path, message)
        choices, pending = [], [pattern.strip("/")]
        while pending:
            text = pending.pop()
            if braces := _INNERMOST.search(text):
                parts = braces[1].split(",")
                self.spend(len(parts) * len(text))
                pending += [text[: braces.start()] + one.strip() + text[braces.end() :] for one in parts]
            else:
                self.spend(_STEPS_PER_CHARACTER * (len(text) + 1))
                choices.append(re.sub(r"([\[?])", r"[\1]", text).split("/"))
        return choices
