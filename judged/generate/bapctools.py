"""BAPCtools' generators.yaml, with the keys of its present and its earlier versions."""

import hashlib
import json
import posixpath
import re
import shlex
import warnings
from collections.abc import Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from judged.generate.plan import SEED, SEEDS, SHOWN, TestPlan, TestRule, is_present
from judged.generate.programs import in_package
from judged.packages.icpc.metadata import read_metadata
from judged.packages.programs import Programs
from judged.packages.reader import MIB, PackageRefusal, Reader
from judged.source import Source
from judged.yaml import YamlError, parse_yaml

_TEXTS = ("in", "ans", "out", "in.statement", "ans.statement", "in.download", "ans.download", "interaction")
_TEXTS_AND_YAML = (*_TEXTS, "yaml", "hint", "desc")
WRITTEN = {f".{key}": f"testcase.{key}" for key in (*_TEXTS_AND_YAML, "png", "jpg", "svg", "pdf")}
_INHERITED = {"solution", "random_salt", "retries"}
_OF_TESTS = {"copy", "generate", "input", "count", "match", *_TEXTS_AND_YAML}
_OF_ONE_COMMAND = {"generate", "input", "count", "match", "random_salt", "retries"}
_GROUP_FILES = ("test_group.yaml", "testdata.yaml")
_OF_FOLDERS = {"data", "include", *_GROUP_FILES}
_OF_ROOT = {"generators", "version", "gitignore_generated", "parallel"}
# The order in which the top folders are numbered, whatever their order in the file.
_TOP = ("sample", "secret", "invalid_output", "invalid_answer", "invalid_input", "valid_output")
_NAME = re.compile(r"\w[\w.-]{0,200}", re.ASCII)
_MOST_COUNTED, _MOST_TESTS = 100, 50_000


class _Folder(Struct, frozen=True):
    """A folder's path, and what it hands down."""

    path: str
    place: tuple[str | int, ...] = ()
    solution: str | None = ""
    salt: str = ""
    retries: int = 1


def read_rules(reader: Reader, path: str) -> TestPlan:
    def repeated(key: str) -> None:
        reader.warn("repeated-key", path, f"{key[:80]!r} is given twice, and only the later one counts")

    try:
        root = parse_yaml(reader.read(path, 16 * MIB), keep_nulls=True, repeated=repeated) or {}
    except YamlError as error:
        raise reader.refusal(path, str(error)) from None
    if not isinstance(root, dict):
        raise reader.refusal(path, "expected one mapping, with keys such as `solution` and `data`")
    return _RuleReader(reader, path, root).plan()


def _is_folder(entry: object) -> bool:
    return isinstance(entry, dict) and not entry.keys() & _OF_TESTS


class _RuleReader:
    def __init__(self, reader: Reader, path: str, root: dict[str, Any]) -> None:
        self._reader = reader
        self._path = path
        self._root = root
        metadata = read_metadata(reader, False)
        self._constants = metadata.constants
        self._programs = Programs(reader, metadata.constants)
        self._has_answers = not metadata.traits & {"interactive", "multi-pass"}
        self._rules: dict[str, TestRule] = {}  # by input
        self._settings: dict[str, bytes | str] = {}
        self._by_key: dict[str, list[list[TestRule]]] = {}  # the tests of each entry that has the key
        self._width = len(str(self._numbered_in(root, "data")))
        self._numbers = 0  # tests in lists are numbered through the whole file

    def plan(self) -> TestPlan:
        self._folder(self._root, _Folder("data"))
        rules = tuple(self._rules.values())
        return TestPlan(origin=self._path, rules=rules, settings=self._settings, program=self._program)

    def _wrong(self, where: str, fault: str) -> PackageRefusal:
        return self._reader.refusal(self._path, f"{where}: {fault}")

    def _text(self, entry: dict[str, Any], key: str, where: str) -> str:
        value = entry.get(key) or ""
        if not isinstance(value, str) or "\0" in value:
            raise self._wrong(where, f"{key} must be text")
        return value

    def _texts(self, value: object, key: str, where: str) -> list[str]:
        values: list[Any] = value if isinstance(value, list) else [] if value is None else [value]
        if not all(isinstance(each, str) for each in values):
            raise self._wrong(where, f"{key} must be text, or a list of it")
        return values

    def _entries(self, folder: dict[str, Any], where: str) -> Iterator[tuple[int | None, str, Any]]:
        """In the order of their numbers, each with its index if `data` is a list."""
        data = folder.get("data") or {}
        for index, item in enumerate(data if isinstance(data, list) else [data]):
            if not isinstance(item, dict):
                raise self._wrong(where, "data must be a mapping of names to tests, or a list of such")
            keys = sorted(item)
            if where == "data":
                keys.sort(key=lambda key: (*_TOP, key.removesuffix("s")).index(key.removesuffix("s")))
            for key in keys:
                yield index if isinstance(data, list) else None, key, item[key]

    def _numbered_in(self, folder: dict[str, Any], where: str) -> int:
        return sum(
            self._numbered_in(entry, f"{where}/{key}")
            if _is_folder(entry)
            else (index is not None) * len(self._counts(entry, f"{where}/{key}"))
            for index, key, entry in self._entries(folder, where)
        )

    def _counts(self, entry: object, where: str) -> list[int | None]:
        count = entry.get("count") if isinstance(entry, dict) else None
        if count is None:
            return [None]
        values: list[int] | range = []
        if isinstance(count, list) and all(re.fullmatch(r"-?\d{1,18}", str(each)) for each in count):
            values = list(map(int, count))
        elif span := re.fullmatch(r"(?:(-?\d{1,18})\.\.=)?(-?\d{1,18})", str(count)):
            values = range(int(span[1] or 1), int(span[2]) + 1)
        if not 1 <= len(values) <= _MOST_COUNTED or len(set(values)) < len(values):
            wanted = f"like 3, [2, 5] or 4..=6, and come to between 1 and {_MOST_COUNTED} different numbers"
            raise self._wrong(where, f"count must be {wanted}")
        return list(values)

    def _inherit(self, entry: dict[str, Any], outer: _Folder, where: str, known: set[str]) -> _Folder:
        for key in entry.keys() - known - _INHERITED - {"type"}:
            if "data" in known or key == "visualizer":  # the format leaves a folder's keys open to tools
                self._reader.warn("ignored-key", self._path, f"{where}: {key[:80]!r} is not used")
            else:
                raise self._wrong(where, f"the key {key[:80]!r} is not supported in a test")
        if "solution" in entry:
            path = self._text(entry, "solution", where).strip()
            if len(path.split()) > 1:
                raise self._wrong(where, "a solution that takes arguments is not supported")
            outer = replace(outer, solution=posixpath.normpath(path).lstrip("/") if path else None)
        if "random_salt" in entry:
            outer = replace(outer, salt=self._text(entry, "random_salt", where))
        if retries := self._text(entry, "retries", where):
            if not re.fullmatch(r"[1-9][0-9]{0,3}", retries):
                raise self._wrong(where, "retries must be a number from 1 to 9999")
            outer = replace(outer, retries=int(retries))
        return outer

    def _folder(self, entry: dict[str, Any], folder: _Folder) -> list[TestRule]:
        """Reads a folder's entry, and returns the tests at any depth in it."""
        path = folder.path
        folder = self._inherit(entry, folder, path, _OF_FOLDERS | (_OF_ROOT if path == "data" else set()))
        for name in _GROUP_FILES:
            if entry.get(name):
                self._settings[f"{path}/{name}"] = self._as_yaml(entry[name], name, path)
        included = [
            rule
            for key in dict.fromkeys(self._texts(entry.get("include"), "include", path))
            for rule in self._known(key, path)
        ]
        entries = list(self._entries(entry, path))
        width, groups = len(str(sum(_is_folder(child) for _, _, child in entries))), 0
        rules: list[TestRule] = []
        for index, key, child in entries:
            if _is_folder(child):
                groups += 1
                name = key if index is None else f"{groups:0{width}}-{key}".removesuffix("-")
                place = (*folder.place, "data", *(() if index is None else (index,)), key)
                made = self._folder(child, replace(folder, path=self._below(path, name), place=place))
            elif child is None and path == "data":
                made = []
            else:
                made = list(self._tests(child, key, index is not None, folder))
            self._by_key.setdefault(key, []).append(made)
            rules += made
        for rule in included:
            given = f"{path}/{posixpath.basename(rule.input)}"
            original = rule.same_as or rule.input
            if given not in self._rules or self._rules[given].same_as != original:
                rules.append(self._add(self._moved(rule, given.removesuffix(".in"), original)))
        return rules

    def _known(self, key: str, where: str) -> list[TestRule]:
        found = self._by_key.get(key, [])
        if len(found) != 1:
            fault = "is the key of several entries" if found else "is not the key of an earlier test or group"
            raise self._wrong(where, f"the include {key[:80]!r} {fault}")
        return found[0]

    def _below(self, folder: str, name: str) -> str:
        if not _NAME.fullmatch(name):
            raise self._wrong(folder, f"{name[:80]!r} cannot be a name: use letters, digits and _.-")
        return f"{folder}/{name}"

    def _moved(self, rule: TestRule, stem: str, same_as: str) -> TestRule:
        judged = stem.startswith(("data/sample/", "data/secret/"))
        rule = rule if stem.startswith("data/sample/") else replace(rule, speaker=None)
        return replace(rule, input=f"{stem}.in", answer=f"{stem}.ans", judged=judged, same_as=same_as)

    def _add(self, rule: TestRule) -> TestRule:
        if rule.input in self._rules:
            raise self._wrong(rule.input, "two entries make this test")
        if len(self._rules) >= _MOST_TESTS:
            raise self._wrong(rule.input, f"there are more than the limit of {_MOST_TESTS:,} tests")
        self._rules[rule.input] = rule
        return rule

    def _tests(self, entry: object, key: str, numbered: bool, folder: _Folder) -> Iterator[TestRule]:
        where = f"{folder.path}/{key}"
        if isinstance(entry, str) or entry is None:
            entry = {"input": entry}
        if not isinstance(entry, dict):
            raise self._wrong(where, "expected a command, a test's keys or a group's")
        folder = self._inherit(entry, folder, where, _OF_TESTS)
        if text := self._text(entry, "input", where).strip():  # a command, or in early versions a file
            entry = entry | ({"copy": text[:-3]} if re.fullmatch(r"\S+\.in", text) else {"generate": text})
        counts = self._counts(entry, where)
        values = [count for count in counts if count is not None]
        in_a_row = values and max(values) - min(values) == len(values) - 1
        padding = max(len(str(value)) for value in values) if in_a_row else 0
        first = None
        for count in counts:
            self._numbers += numbered
            name = f"{self._numbers:0{self._width}}-{key}".removesuffix("-") if numbered else key
            stem = self._below(folder.path, name if count is None else f"{name}-{count:0{padding}}")
            rule = self._test(entry, stem, count, folder)
            repeats = first and first.seeded(first.seed) == rule.seeded(rule.seed)
            yield self._add(self._moved(rule, stem, first.input if first and repeats else ""))
            first = first or rule

    def _test(self, entry: dict[str, Any], stem: str, count: int | None, folder: _Folder) -> TestRule:
        command = self._text(entry, "generate", stem).replace("\N{NO-BREAK SPACE}", " ")
        command = re.sub(r"\{\{([\w.]+)\}\}", lambda name: self._constants.get(name[1], name[0]), command)
        command = command if count is None else command.replace("{count}", str(count))
        try:
            generator, *args = shlex.split(command.replace("{name}", "testcase")) or [""]
        except ValueError as error:
            raise self._wrong(stem, f"the command cannot be read: {error}") from None
        if len(SEED.findall(command)) > 1:
            raise self._wrong(stem, "a command may have only one {seed}")
        salt = folder.salt + ("" if count in (None, 1) else f":{(count or 0) - 1}")
        given, twins = self._given(entry, stem)
        if not generator and not given:  # early versions list the tests that are kept in data/
            given = self._files_at(stem)
        answered = stem.startswith(("data/sample/", "data/secret/", "data/fuzz/"))
        talks = stem.startswith("data/sample/") and not self._has_answers
        return TestRule(
            input=f"{stem}.in",
            answer=f"{stem}.ans",
            generator=generator,
            args=tuple(args),
            seed=int(hashlib.sha512((salt + command.strip()).encode()).hexdigest(), 16) % SEEDS,
            retries=folder.retries,
            written=WRITTEN,
            given=given,
            twins=twins,
            solution=folder.solution if answered and self._has_answers else "" if answered else None,
            speaker=folder.solution if talks and not twins.keys() & SHOWN else None,
            patterns=self._patterns(entry.get("match"), stem),
            place=(*folder.place, "data"),
            entry={key: value for key, value in entry.items() if key not in _OF_ONE_COMMAND},
        )

    def _given(self, entry: dict[str, Any], stem: str) -> tuple[dict[str, bytes | str], dict[str, str]]:
        given: dict[str, bytes | str] = {}
        twins = {}
        if copied := self._text(entry, "copy", stem):
            given = self._files_at(posixpath.normpath(f"generators/{copied}"))
            if not given:
                raise self._wrong(stem, f"there is no generators/{copied}.in to copy")
        for key in _TEXTS_AND_YAML:
            value = entry.get(key)
            if key == "yaml" and isinstance(value, dict):
                given[".yaml"] = self._as_yaml(value, key, stem)
            elif isinstance(value, dict) and value.keys() == {"link"} and value["link"] in _TEXTS:
                twins[f".{key}"] = f".{value['link']}"
            elif value is not None:
                text = self._text(entry, key, stem)
                given[f".{key}"] = (text + "\n" * (text[-1:] not in "\n")).encode()
        return given, twins

    def _files_at(self, stem: str) -> dict[str, bytes | str]:
        return {
            end: self._reader.locate(stem + end) for end in WRITTEN if is_present(self._reader, stem + end)
        }

    def _patterns(self, match: object, where: str) -> dict[str, list[str]]:
        by_file = match if isinstance(match, dict) else {"in": match}
        if by_file.keys() - {"in", "ans"}:
            raise self._wrong(where, "match takes patterns for `in` and `ans` only")
        patterns = {f".{key}": self._texts(value, "match", where) for key, value in by_file.items() if value}
        for pattern in (pattern for listed in patterns.values() for pattern in listed):
            try:
                with warnings.catch_warnings(action="ignore"):
                    re.compile(pattern)
            except (re.error, ValueError, OverflowError, RecursionError) as error:
                raise self._wrong(where, f"the pattern {pattern[:80]!r} is broken: {error}") from None
        return patterns

    def _as_yaml(self, values: object, key: str, where: str) -> bytes:
        if not isinstance(values, dict):
            raise self._wrong(where, f"{key} must be a mapping of keys to values")
        return "".join(f"{line}\n" for line in _lines(values)).encode()

    def _program(self, name: str) -> Source:
        listed = self._root.get("generators") or {}
        if not isinstance(listed, dict):
            raise self._wrong("generators", "expected a list of files for each name")
        return in_package(self._programs, name, self._texts(listed.get(name), name, "generators"))


def _lines(values: dict[str, Any]) -> Iterator[str]:
    """A mapping as YAML. What is in a list is quoted, since other tools want arguments to be text."""
    for key, value in values.items():
        if isinstance(value, dict) and value:
            yield f"{_scalar(key)}:"
            yield from (f"  {line}" for line in _lines(value))
        else:
            yield f"{_scalar(key)}: {_scalar(value)}"


def _scalar(value: object) -> str:
    bare = (
        isinstance(value, str)
        and re.fullmatch(r"-?\w[\w./-]*( [\w./-]+)*", value)
        and value.lower() != "null"
    )
    return str(value) if bare else json.dumps(value, ensure_ascii=False)
