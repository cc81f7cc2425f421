"""Generated files, laid over those that a package holds, and the findings that come of comparing them.

A file that someone else put in the package always wins. Where it differs from what its rule makes, it is
stale. A file that `judge generate` wrote counts as absent, so the rule's present result is what is judged.
"""

import itertools
import posixpath
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from judged.errors import InputError
from judged.generate.plan import TestPlan, TestRule, content_of, inputs_in, is_present, own_files
from judged.packages.model import Finding
from judged.packages.reader import Reader
from judged.source import unmarked
from judged.yaml import parse_yaml

_MOST_ALIKE = 3  # findings of one kind that are listed; one broken generator usually fails all its tests


class Overlay:
    """The files that are added to a package while its plan is followed."""

    def __init__(self, reader: Reader, plan: TestPlan) -> None:
        self._reader = reader
        self._plan = plan
        self._own = set(own_files(reader))
        self._findings: list[tuple[Finding, bool]] = []  # each with whether it is a fault
        self.files: dict[str, str] = {}  # the host file of each, by its path in the package

    def reader(self) -> Reader:
        """Sees the package with the files that are laid so far."""
        return self._reader.overlaid(dict.fromkeys(self._own) | self.files)

    def is_foreign(self, path: str) -> bool:
        """Whether the package holds the file, and `judge generate` did not write it."""
        return path not in self._own and is_present(self._reader, path)

    def file_at(self, path: str) -> str:
        """The host file that is judged for a path, or "" if there is none."""
        return self.files.get(path) or (self._reader.locate(path) if self.is_foreign(path) else "")

    def keep(self, prefixes: tuple[str, ...]) -> None:
        """Takes what `judge generate` wrote at paths that start so as it is, since it is not made again."""
        self._own = {path for path in self._own if not path.startswith(prefixes)}

    def stand_in(self, *paths: str) -> bool:
        """Lets what the package holds stand in for files that cannot be made. False if it lacks one."""
        if held := all(is_present(self._reader, path) for path in paths):
            self.files |= {path: self._reader.locate(path) for path in paths if path in self._own}
        return held

    def lay(self, path: str, file: str, is_input: bool = False) -> bool:
        """Adds a file unless the package has its own. False if that one differs."""
        if not self.is_foreign(path):
            self.files[path] = file
        elif not _same(path, self._reader.locate(path), file):
            remedy = "it and its answer to have both" if is_input else "it to have it"
            message = f"differs from what {self._plan.origin} makes; delete {remedy} made again"
            secret = path.startswith("data/secret/") and not path.endswith(".yaml")
            level: Literal["error", "warning"] = "error" if secret or not self._plan.script else "warning"
            self.note(level, "stale-test", path, message, fatal=is_input and secret)
            return False
        return True

    def lay_tests(self, rules: list[TestRule], made: list[dict[str, str] | None]) -> list[TestRule]:
        """Adds those of each rule's files that the package lacks. Returns the rules still in play."""
        held = [path for top in ("sample", "secret") for path in inputs_in(self._reader, f"data/{top}")]
        folders = {posixpath.dirname(path) for path in held if is_present(self._reader, path)}
        ruled = {posixpath.dirname(rule.input) for rule in rules}  # other folders are kept by hand
        foreign = [path for path in held if posixpath.dirname(path) in ruled and self.is_foreign(path)]
        renamed = self._renamed(foreign, rules, made)
        kept = []
        for rule, files in zip(rules, made, strict=True):
            if files is None or rule.input in renamed:
                continue
            gap = rule.judged and ".in" in files and not is_present(self._reader, rule.input)
            if gap and posixpath.dirname(rule.input) in folders:
                # Large tests are often kept out of git, but what `judge generate` wrote is meant to be whole.
                message = "is missing beside the others of its folder; `judge generate` writes it"
                self.note("error" if self._own else "warning", "missing-test", rule.input, message)
            if self._outdates_answer(rule, files):
                message = "was not written by `judge generate`, and its input has changed; delete it"
                self.note("error", "stale-test", rule.answer, f"{message} to have both made again", True)
                self.files[rule.input] = self._reader.locate(rule.input)
            elif ".in" not in files or self.lay(rule.input, files.pop(".in"), is_input=rule.judged):
                for extension, file in files.items():
                    self.lay(rule.path(extension), file)
            kept.append(rule)
        listed = {renamed.get(rule.input, rule.input) for rule in rules}
        for path in set(foreign) - listed:
            self.note(
                "warning", "unlisted-test", path, f"is judged, but {self._plan.origin} does not make it"
            )
        return kept

    def links(self, rules: list[TestRule]) -> Iterator[tuple[str, str]]:
        """The paths of the files that repeat another on purpose, each with that file's."""
        for rule, extension in itertools.product(rules, (".in", ".ans")):
            path, target = rule.path(extension), rule.same_as.removesuffix(".in") + extension
            original = rule.same_as and path in self.files and self.file_at(target)
            if original and content_of(original) == content_of(self.files[path]):
                yield path, target

    def outdated(self) -> list[str]:
        """The files that `judge generate` wrote, and would now change or remove."""
        return sorted(path for path in self._own if not self._is_current(path))

    def note(
        self, level: Literal["error", "warning"], code: str, path: str, message: str, fatal: bool = False
    ) -> None:
        """Adds a finding. A `fatal` one makes the package unfit to be judged."""
        self._findings.append((Finding(level=level, code=code, path=path, message=message), fatal))

    def findings(self) -> dict[Finding, bool]:
        """By path, each with whether it is fatal. The first few of each kind stand for the rest."""
        kinds: dict[tuple[str, str, bool], list[Finding]] = {}
        for finding, fatal in sorted(set(self._findings), key=lambda pair: (pair[0].path, pair[0].message)):
            kinds.setdefault((finding.code, finding.level, fatal), []).append(finding)
        condensed: dict[Finding, bool] = {}
        for (_, _, fatal), alike in kinds.items():
            shown = list({each.message: each for each in reversed(alike)}.values())[::-1][:_MOST_ALIKE]
            if more := len(alike) - len(shown):
                gap = "\n" if "\n" in shown[-1].message else " "
                shown[-1] = replace(shown[-1], message=f"{shown[-1].message}{gap}(and {more} more like it)")
            condensed |= dict.fromkeys(shown, fatal)
        return condensed

    def _outdates_answer(self, rule: TestRule, files: dict[str, str]) -> bool:
        """Whether a new input would replace the one for which someone else wrote the answer."""
        if not (rule.input in self._own and ".in" in files and self.is_foreign(rule.answer)):
            return False
        return content_of(files[".in"]) != content_of(self._reader.locate(rule.input))

    def _renamed(
        self, held: list[str], rules: list[TestRule], made: list[dict[str, str] | None]
    ) -> dict[str, str]:
        """The rules' inputs that are held under another name. Versions of BAPCtools number differently."""
        contents = {path: content_of(self._reader.locate(path)) for path in held}
        pairs = zip(rules, made, strict=True)
        wanted = {rule.input: content_of(files[".in"]) for rule, files in pairs if files and ".in" in files}
        spare = {(posixpath.dirname(at), mark): at for at, mark in contents.items() if wanted.get(at) != mark}
        return {
            path: other
            for path, mark in wanted.items()
            if contents.get(path) != mark and (other := spare.pop((posixpath.dirname(path), mark), None))
        }

    def _is_current(self, path: str) -> bool:
        held = is_present(self._reader, path) and path in self.files
        return held and content_of(self.files[path]) == content_of(self._reader.locate(path))


def _same(path: str, held: str, made: str) -> bool:
    """Whether two files are equal, but for how an editor saved one or how YAML is laid out."""
    if content_of(held) == content_of(made):
        return True
    texts = [unmarked(Path(file).read_bytes()).replace(b"\r\n", b"\n") for file in (held, made)]
    with suppress(InputError):
        if path.endswith(".yaml"):
            return bool(parse_yaml(texts[0]) == parse_yaml(texts[1]))
    return texts[0] == texts[1]
