"""The patterns of submissions.yaml: `*` within one name, and `{a,b}`."""

import re
from collections.abc import Callable
from fnmatch import fnmatchcase

from judged.packages.settings import Settings

_MAX_LENGTH = 1000
_MAX_CHOICES = 1000
_INNERMOST = re.compile(r"\{([^{}]*)\}")


def matcher(settings: Settings, pattern: str) -> Callable[[str], bool]:
    """Tells whether a path, or a folder above it, matches."""
    if "**" in pattern:
        raise settings.reader.refusal(settings.path, f"{pattern[:80]!r}: the format's patterns have no **")
    choices, pending, steps = set(), [pattern.strip("/")], 0
    while pending:
        steps += 1
        if steps > 2 * _MAX_CHOICES or len(pattern) > _MAX_LENGTH:
            raise settings.reader.refusal(settings.path, f"the pattern {pattern[:80]!r} expands too far")
        text = pending.pop()
        if braces := _INNERMOST.search(text):
            pending += [
                text[: braces.start()] + one.strip() + text[braces.end() :] for one in braces[1].split(",")
            ]
        else:
            choices.add(tuple(re.sub(r"([\[?])", r"[\1]", text).split("/")))

    def matches(path: str) -> bool:
        names = path.split("/")
        return any(len(parts) <= len(names) and all(map(fnmatchcase, names, parts)) for parts in choices)

    return matches
