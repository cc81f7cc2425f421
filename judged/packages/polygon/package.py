"""Full Codeforces Polygon packages, as problem.xml describes them."""

import math
import re
from xml.etree.ElementTree import Element

from judged.packages.model import Origin, Package, Problem, ProblemLimits, Test, TimeRule
from judged.packages.polygon.groups import build_groups
from judged.packages.polygon.manifest import MANIFEST, judging_of, parse, paths_of
from judged.packages.polygon.programs import read_program, read_self_tests, read_solutions, read_validators
from judged.packages.polygon.public import read_samples, read_statement
from judged.packages.reader import MIB, Reader
from judged.packages.settings import MAX_MIB, MAX_SECONDS, SettingsFile
from judged.packages.testfiles import TestFiles
from judged.source import Source


def load_polygon(reader: Reader, files: TestFiles, slug: str, keep_unanswered: bool) -> Package:
    manifest = parse(reader)
    judging, testset = judging_of(reader, manifest)
    checker, interactor = (_helper(reader, manifest, role) for role in ("checker", "interactor"))
    origins = _origins(reader, testset)
    elements = (testset.findall("tests/test") + [Element("test")] * len(origins))[: len(origins)]
    _require_tests(reader, origins, answers=interactor is None and not keep_unanswered)
    tests = [
        Test(
            name=name,
            input=files.get(origin.input),
            answer=files.get(origin.answer) if reader.exists(origin.answer) else None,
            sample=element.get("sample") == "true",
            checker_args=() if checker or interactor else ("case_sensitive",),
        )
        for (name, origin), element in zip(origins.items(), elements, strict=True)
    ]
    root, scored = build_groups(reader, testset, list(zip(tests, elements, strict=True)))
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
            output_mib=_output_mib(tests),
        ),
        scored=scored,
        protocol="testlib",
        checkers=(checker,) if checker else (),
        interactor=interactor,
        input_name=_file_name(reader, judging, "input-file", "stdin"),
        output_name=_file_name(reader, judging, "output-file", "stdout"),
        statement=read_statement(reader, files, manifest, language),
        samples=tuple(read_samples(reader, files, samples, language, hidden=interactor is not None)),
    )
    if problem.statement is None:
        reader.error("missing-statement", MANIFEST, "there is no statement")
    groups = {test.name: element.get("group") for test, element in zip(tests, elements, strict=True)}
    return Package(
        path=reader.label,
        folder=reader.folder,
        problem=problem,
        solutions=tuple(read_solutions(reader, manifest)),
        time_rule=TimeRule(lower_multiplier=2.0),
        input_validators=tuple(read_validators(reader, manifest, testset.get("name", "tests"), groups)),
        self_tests=tuple(self_tests.values()),
        sample_outputs={test.name: test.answer for test in samples if test.answer and not interactor},
        origins=origins | {case.test.name: origin for origin, case in self_tests.items()},
        unanswered=tuple(test.name for test in tests if test.answer is None and not interactor),
    )


def _helper(reader: Reader, manifest: Element, role: str) -> Source | None:
    element = manifest.find(f"assets/{role}/source")
    return None if element is None else read_program(reader, manifest, element)


def _origins(reader: Reader, testset: Element) -> dict[str, Origin]:
    pairs = zip(paths_of(reader, testset, "input"), paths_of(reader, testset, "answer"), strict=True)
    return {given: Origin(input=given, answer=answer) for given, answer in pairs}


def _require_tests(reader: Reader, origins: dict[str, Origin], answers: bool) -> None:
    if not origins:
        raise reader.refusal("", "has no tests")
    needed = [origin.input for origin in origins.values()]
    needed += [origin.answer for origin in origins.values() if answers]
    if missing := [path for path in needed if not reader.exists(path)]:
        lack = f"lacks its generated tests ({len(missing)} files, such as {missing[0]})"
        raise reader.refusal("", f"{lack}; download the full package from Polygon, or run its doall.sh")


def _output_mib(tests: list[Test]) -> int:
    """Polygon states no limit, so it is set well clear of the jury's answers."""
    return max(64, math.ceil(2 * max(test.answer.size if test.answer else 0 for test in tests) / MIB))


def _file_name(reader: Reader, judging: Element, key: str, stream: str) -> str | None:
    name = judging.get(key, "")
    if name and not re.fullmatch(r"\w[\w.-]{0,100}", name):
        raise reader.refusal(MANIFEST, f"{key} must be a plain file name, not {name[:40]!r}")
    return None if name in ("", stream) else name


def _in_english(elements: list[Element]) -> Element | None:
    return min(elements, key=lambda element: element.get("language") != "english", default=None)
