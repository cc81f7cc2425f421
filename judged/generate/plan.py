"""What every front end comes to, a rule for each test, and which of its files the package holds."""

import os
import re
import shlex
from collections.abc import Callable, Iterator
from contextlib import suppress

from msgspec import Struct

from judged.packages import digest
from judged.packages.model import File
from judged.packages.reader import Reader
from judged.source import Source

RECORD = ".generated"  # in the package: the files that `judge generate` wrote
SEED = re.compile(r"\{seed(?::[0-9]+)?\}")
SEEDS = 1 << 31
SHOWN = (".interaction", ".in.statement", ".ans.statement", ".out")  # any one makes a transcript needless

OnProgress = Callable[[str, int, int], None]  # what is being done, how much of it is, and of how much


def silently(doing: str, done: int, total: int) -> None:
    pass


class TestRule(Struct, frozen=True, kw_only=True):
    """How one test is made. Its files go by their ICPC extensions, such as ".in", whatever the format."""

    __test__ = False

    input: str  # paths in the package
    answer: str
    judged: bool = True  # False for the validators' own tests
    generator: str = ""  # a name that `TestPlan.program` knows
    args: tuple[str, ...] = ()  # one may hold a {seed}
    seed: int = 0
    retries: int = 1  # how many seeds in a row the generator may be given before it has failed
    written: dict[str, str] = {}  # the files that the generator may write. With no ".in", stdout is the input
    given: dict[str, bytes | str] = {}  # content, or a host file. It replaces what the generator made
    twins: dict[str, str] = {}  # files that are equal to another of the test's
    solution: str | None = None  # the path of the one that answers; "" leaves the choice, None asks for none
    speaker: str | None = None  # likewise, the one whose dialogue is recorded for an interactive sample
    patterns: dict[str, list[str]] = {}  # regular expressions that a file should match
    same_as: str = ""  # the input of the test that this one repeats on purpose
    place: tuple[str | int, ...] = ()  # the keys that lead to its folder's list in generators.yaml
    entry: dict[str, object] = {}  # its keys there that a test with another seed would have too

    def path(self, extension: str) -> str:
        known = {".in": self.input, ".ans": self.answer}
        return known.get(extension) or self.input.removesuffix(".in") + extension

    def seeded(self, seed: int) -> tuple[str, ...]:
        return tuple(SEED.sub(str(seed), arg) for arg in self.args)

    def command(self, seed: int) -> str:
        """As a person would type it."""
        return shlex.join((self.generator, *self.seeded(seed)))


class TestPlan(Struct, frozen=True, kw_only=True):
    __test__ = False

    origin: str  # the file that describes the tests
    rules: tuple[TestRule, ...] = ()
    settings: dict[str, bytes | str] = {}  # the files of groups, by path: content, or a host file
    program: Callable[[str], Source] | None = None  # reads a generator by name, or a solution by /path
    script: bool = False  # `origin` is a script, and the rules are known only once it has run


def is_present(reader: Reader, path: str) -> bool:
    """Whether the package holds the file. A link to a test that is yet to be generated does not count."""
    return reader.exists(path) and os.path.exists(f"{reader.folder}/{path}")


def inputs_in(reader: Reader, folder: str) -> Iterator[str]:
    return (f"{folder}/{name}" for name in reader.walk(folder) if re.fullmatch(r"(?!.*\.files/).*\.in", name))


def is_needed(reader: Reader, plan: TestPlan) -> bool:
    """Whether judging must wait for generating: a file is missing, or one that was generated may be old."""
    if reader.exists(RECORD):
        return True
    if plan.script:
        return lacks_scripted_tests(reader, plan.origin)
    needed = list(plan.settings)
    for rule in plan.rules:
        if rule.judged and (rule.generator or ".in" in rule.given or not rule.given):
            needed += [rule.input, *([rule.answer] if rule.solution is not None else [])]
            needed += [rule.path(extension) for extension in rule.given]
            if rule.speaker is not None and not any(is_present(reader, rule.path(end)) for end in SHOWN):
                return True
    return not all(is_present(reader, path) for path in needed)


def lacks_scripted_tests(reader: Reader, script: str) -> bool:
    """Only running a script tells what it makes, but a gap in data/ or a `tc` line with no file shows."""
    inputs = list(inputs_in(reader, "data/secret"))
    paths = [*inputs, *(path.removesuffix("in") + "ans" for path in inputs)]
    if not inputs or not all(is_present(reader, path) for path in paths):
        return True
    held = "\n".join([*inputs, *inputs_in(reader, "data/sample")])
    named = re.findall(r"(?m)^tc +([\w.+-]+) +\w", reader.text(script))
    return any(f"{name}.in" not in held for name in named)


def own_files(reader: Reader) -> dict[str, str]:
    """The recorded files that are still as they were written, each with its mark."""
    lines = reader.text(RECORD).splitlines() if reader.exists(RECORD) else []
    recorded = (line.partition("\t")[::2] for line in lines)
    return {
        path: mark
        for path, mark in recorded
        if mark and reader.exists(path) and not reader.is_folder(path) and _mark_at(reader, path) == mark
    }


def content_of(file: str) -> str:
    """The hash of a host file."""
    return digest(File(path=file, size=0))


def _mark_at(reader: Reader, path: str) -> str:
    """A file's hash, or where a link leads."""
    with suppress(OSError):
        return "-> " + os.readlink(f"{reader.folder}/{path}")
    return content_of(reader.locate(path))
