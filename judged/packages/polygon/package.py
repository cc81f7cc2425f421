"""A Polygon package as problem.xml describes it: its tests, what contestants are shown, and its groups."""

import heapq
import math
import posixpath
import re
from collections.abc import Iterator
from fractions import Fraction
from graphlib import CycleError, TopologicalSorter
from xml.etree.ElementTree import Element

from msgspec.structs import replace

from judged.packages.model import (
    Group,
    Package,
    Problem,
    ProblemLimits,
    Sample,
    Statement,
    Test,
    TestOrigin,
    TimeRule,
)
from judged.packages.polygon.manifest import MANIFEST, judging_of, parse, paths_of, place_args, safe_path
from judged.packages.polygon.programs import read_program, read_self_tests, read_solutions, read_validators
from judged.packages.reader import MIB, Reader
from judged.packages.settings import MAX_MIB, MAX_SECONDS, SettingsFile
from judged.packages.statement import with_images
from judged.packages.testfiles import TestFiles, room_for_answers
from judged.source import Source

_COMMENT = re.compile(rb"//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_SECTIONS = {"legend": "", "input": "Input", "output": "Output", "interaction": "Interaction"}
_SECTIONS |= {"scoring": "Scoring", "notes": "Notes"}


def load_polygon(reader: Reader, files: TestFiles, slug: str, keep_unanswered: bool) -> Package:
    """Read a Polygon package, or raise a PackageRefusal."""
    manifest = parse(reader)
    judging, testset = judging_of(reader, manifest)
    checker, interactor = (_helper(reader, manifest, role) for role in ("checker", "interactor"))
    origins = _origins(reader, testset)
    elements = (testset.findall("tests/test") + [Element("test")] * len(origins))[: len(origins)]
    _require_tests(reader, origins, answers=interactor is None and not keep_unanswered)
    # An older testlib refuses these arguments, so only a checker that asks gets them.
    told = checker and _uses(checker, rb"\b(group|testset)\s*\(\s*\)|--group|--testset")
    percent = judging.get("treat-points-from-checker-as-percent") == "true"
    tests = [
        Test(
            name=name,
            input=files.get(origin.input),
            answer=files.get(origin.answer) if reader.exists(origin.answer) else None,
            sample=element.get("sample") == "true",
            checker_args=place_args(testset, element)
            if told
            else ()
            if checker or interactor
            else ("case_sensitive",),
            checker_score="percent" if percent else "never",
        )
        for (name, origin), element in zip(origins.items(), elements, strict=True)
    ]
    root, scored = _build_groups(reader, testset, list(zip(tests, elements, strict=True)))
    numbers = SettingsFile(reader, MANIFEST, {child.tag: child.text or "" for child in testset})
    time_ms = numbers.amount("time-limit", "milliseconds", MAX_SECONDS * 1000)
    memory = numbers.amount("memory-limit", "bytes", MAX_MIB * MIB) or 256 * MIB
    name = _in_english(manifest.findall("names/name"))
    language = "english" if name is None else name.get("language", "")
    samples = [test for test in tests if test.sample]
    self_tests = dict(read_self_tests(reader, files, manifest))
    problem = Problem(
        slug=re.sub(r"-\d+\$(linux|windows)$", "", slug),  # how Polygon names its zips
        title=slug if name is None else " ".join(name.get("value", slug).split()),
        format="polygon",
        root=root,
        limits=ProblemLimits(
            time_ms=math.ceil(time_ms) if time_ms else None,
            memory_mib=math.ceil(memory / MIB),
            output_mib=max(64, room_for_answers(tests)),
        ),
        scored=scored,
        protocol="testlib",
        checkers=(checker,) if checker else (),
        interactor=interactor,
        input_name=_file_name(reader, judging, "input-file", "stdin"),
        output_name=_file_name(reader, judging, "output-file", "stdout"),
        statement=_read_statement(reader, files, manifest, language),
        samples=tuple(_read_samples(reader, files, samples, language, hidden=interactor is not None)),
    )
    if problem.statement is None:
        reader.error("missing-statement", MANIFEST, "there is no statement")
    places = {test.name: place_args(testset, element) for test, element in zip(tests, elements, strict=True)}
    return Package(
        path=reader.label,
        folder=reader.folder,
        problem=problem,
        solutions=tuple(read_solutions(reader, manifest)),
        time_rule=TimeRule(lower_multiplier=2.0),
        input_validators=tuple(read_validators(reader, manifest, places)),
        self_tests=tuple(self_tests.values()),
        sample_outputs={test.name: test.answer for test in samples if test.answer and not interactor},
        origins=origins | {case.test.name: origin for origin, case in self_tests.items()},
        unanswered=tuple(test.name for test in tests if test.answer is None and not interactor),
    )


def _helper(reader: Reader, manifest: Element, role: str) -> Source | None:
    element = manifest.find(f"assets/{role}/source")
    if element is None:
        return None
    source = read_program(reader, manifest, element)
    if _uses(source, rb"\b_pc\s*\("):  # every judge gives its number another meaning
        raise reader.refusal(source.name, "testlib's _pc() is not supported; give points with quitp()")
    return source


def _uses(source: Source, pattern: bytes) -> bool:
    """Whether a program's own code, without testlib and comments, matches."""
    texts = (text for name, text in source.files.items() if name != "testlib.h")
    return any(re.search(pattern, _COMMENT.sub(b"", text)) for text in texts)


def _origins(reader: Reader, testset: Element) -> dict[str, TestOrigin]:
    pairs = zip(paths_of(reader, testset, "input"), paths_of(reader, testset, "answer"), strict=True)
    return {given: TestOrigin(input=given, answer=answer) for given, answer in pairs}


def _require_tests(reader: Reader, origins: dict[str, TestOrigin], answers: bool) -> None:
    if not origins:
        raise reader.refusal("", "has no tests")
    needed = [origin.input for origin in origins.values()]
    needed += [origin.answer for origin in origins.values() if answers]
    if missing := [path for path in needed if not reader.exists(path)]:
        lack = f"lacks its generated tests ({len(missing)} files, such as {missing[0]})"
        raise reader.refusal("", f"{lack}; download the full package from Polygon, or run its doall.sh")


def _file_name(reader: Reader, judging: Element, key: str, stream: str) -> str | None:
    name = judging.get(key, "")
    if name and not re.fullmatch(r"\w[\w.-]{0,100}", name):
        raise reader.refusal(MANIFEST, f"{key} must be a plain file name, not {name[:40]!r}")
    return None if name in ("", stream) else name


def _in_english(elements: list[Element]) -> Element | None:
    return min(elements, key=lambda element: element.get("language") != "english", default=None)


def _read_statement(reader: Reader, files: TestFiles, manifest: Element, language: str) -> Statement | None:
    folder = f"statement-sections/{language}"
    if reader.exists(f"{folder}/legend.tex"):
        # Joined up, the sections are a statement like an ICPC package's, with no Polygon macros round it.
        text = "\n\n".join(
            "\\remainingsamples\n" * (name == "notes")  # they explain the samples
            + (f"\\section*{{{title}}}\n" if title else "")
            + reader.text(f"{folder}/{name}.tex").strip()
            for name, title in _SECTIONS.items()
            if reader.exists(f"{folder}/{name}.tex")
        ).replace("\r\n", "\n")
        return with_images(reader, folder, "problem.tex", files.copy(f"{text}\n".encode()), text)
    listed = sorted(manifest.findall("statements/statement"), key=lambda at: at.get("language") != language)
    paths = [safe_path(reader, element.get("path", "")) for element in listed]
    for path in (path for end in (".pdf", ".html", ".tex") for path in paths if path.endswith(end)):
        if reader.exists(path):
            text = "" if path.endswith(".pdf") else reader.text(path)
            return with_images(reader, *posixpath.split(path), reader.file(path), text)
    return None


def _read_samples(
    reader: Reader, files: TestFiles, tests: list[Test], language: str, hidden: bool
) -> Iterator[Sample]:
    for number, test in enumerate(tests, 1):
        example = f"statements/{language}/example.{number:02}"
        if reader.exists(example) and reader.exists(f"{example}.a"):
            yield Sample(name=test.name, input=files.get(example), answer=files.get(f"{example}.a"))
        elif not hidden:
            yield Sample(name=test.name, input=test.input, answer=test.answer)


def _build_groups(reader: Reader, testset: Element, tests: list[tuple[Test, Element]]) -> tuple[Group, bool]:
    """The root, and whether the problem is scored."""
    declared = {element.get("name", ""): element for element in testset.findall("groups/group")}
    if not any(
        _points(reader, element) for element in [*declared.values(), *(element for _, element in tests)]
    ):
        return Group(name="", children=tuple(test for test, _ in tests)), False
    members: dict[str, list[tuple[Test, Fraction]]] = {}
    for test, element in tests:
        members.setdefault(element.get("group", ""), []).append((test, _points(reader, element)))
    needs = {name: _dependencies(reader, declared.get(name), members) for name in members}
    children: list[Group | Test] = []
    total = Fraction(0)
    for name in _ordered(reader, needs):
        group = _group(reader, name, declared.get(name, Element("group")), members[name])
        total += Fraction(group.max_score or 0)
        children += [replace(group, requires=tuple(map(_name, needs[name])))] if name else group.children
    return Group(name="", children=tuple(children), stop_at_failure=False, max_score=str(total)), True


def _name(group: str) -> str:
    return f"group {group}"


def _points(reader: Reader, element: Element) -> Fraction:
    return SettingsFile(reader, MANIFEST, element.attrib).number("points")


def _group(reader: Reader, name: str, element: Element, members: list[tuple[Test, Fraction]]) -> Group:
    policy = SettingsFile(reader, MANIFEST, element.attrib).choice(
        "points-policy", "each-test", "complete-group"
    )
    stated, summed = _points(reader, element), sum((points for _, points in members), Fraction(0))
    if policy == "complete-group":
        # The group's points are often repeated on its tests, so they are never added together.
        tests = tuple(_worth(test, stated or summed) for test, _ in members)
        return Group(name=_name(name), children=tests, score_rule="min", max_score=str(stated or summed))
    share = 0 if summed else stated / len(members)
    tests = tuple(_worth(test, own + share) for test, own in members)
    return Group(name=_name(name), children=tests, stop_at_failure=False, max_score=str(summed or stated))


def _worth(test: Test, points: Fraction) -> Test:
    kind = test.checker_score
    return replace(test, accept_score=str(points), checker_score="bounded" if kind == "never" else kind)


def _dependencies(
    reader: Reader, element: Element | None, groups: dict[str, list[tuple[Test, Fraction]]]
) -> list[str]:
    found = [] if element is None else element.findall("dependencies/dependency")
    names = [dependency.get("group", "") for dependency in found]
    for name in names:
        if not name or name not in groups:
            raise reader.refusal(MANIFEST, f"a group depends on {name!r}, which has no tests")
    return names


def _ordered(reader: Reader, needs: dict[str, list[str]]) -> list[str]:
    """The order of the tests, except that a group comes after those that it depends on."""
    sorter = TopologicalSorter(needs)
    try:
        sorter.prepare()
    except CycleError:
        raise reader.refusal(MANIFEST, "its groups depend on each other in a circle") from None
    places = {name: place for place, name in enumerate(needs)}
    ready: list[tuple[int, str]] = []
    order = []
    while sorter.is_active():
        for name in sorter.get_ready():
            heapq.heappush(ready, (places[name], name))
        order.append(heapq.heappop(ready)[1])
        sorter.done(order[-1])
    return order
