"""Full Codeforces Polygon packages, as problem.xml describes them."""

import math
import posixpath
import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from judged.packages import public
from judged.packages.metadata import MAX_MIB, MAX_SECONDS
from judged.packages.model import (
    Expectation,
    InputValidator,
    Limits,
    Origin,
    Package,
    Problem,
    Sample,
    SelfTest,
    Solution,
    Statement,
    Test,
    TimeRule,
)
from judged.packages.polygon_groups import build_groups
from judged.packages.programs import C_FAMILY, HEADERS
from judged.packages.reader import MIB, Reader
from judged.packages.settings import Settings
from judged.packages.testfiles import TestFiles
from judged.source import Source

MANIFEST = "problem.xml"
_FAILURES = ("WA", "TLE", "MLE", "OLE", "RE")
_TAGS = {  # what every test may get, and what some test must
    "main": (("AC",), ()),
    "accepted": (("AC",), ()),
    "rejected": ((), _FAILURES),
    "wrong-answer": (("AC", "WA"), ("WA",)),
    "presentation-error": (("AC", "WA"), ("WA",)),
    "time-limit-exceeded": (("AC", "TLE"), ("TLE",)),
    "memory-limit-exceeded": (("AC", "MLE"), ("MLE",)),
    "time-limit-exceeded-or-accepted": (("AC", "TLE"), ()),
    "time-limit-exceeded-or-memory-limit-exceeded": (("AC", "TLE", "MLE"), ("TLE", "MLE")),
}
_SECTIONS = {"legend": "", "input": "Input", "output": "Output", "interaction": "Interaction"}
_SECTIONS |= {"scoring": "Scoring", "notes": "Notes"}


def load_polygon(reader: Reader, files: TestFiles, slug: str, keep_unanswered: bool) -> Package:
    manifest = _parse(reader)
    judging, testset = _judging(reader, manifest)
    helpers = {role: manifest.find(f"assets/{role}/source") for role in ("checker", "interactor")}
    checker, interactor = (None if at is None else _source(reader, manifest, at) for at in helpers.values())
    elements = testset.findall("tests/test")
    origins = _origins(reader, testset)
    if len(elements) != len(origins):
        elements = (elements + [Element("test")] * len(origins))[: len(origins)]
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
    numbers = Settings(reader, MANIFEST, {child.tag: child.text or "" for child in testset})
    time_ms = numbers.amount("time-limit", "milliseconds", MAX_SECONDS * 1000)
    memory = numbers.amount("memory-limit", "bytes", MAX_MIB * MIB) or 256 * MIB
    name = _in_english(manifest.findall("names/name"))
    language = "english" if name is None else name.get("language", "")
    samples = [test for test in tests if test.sample]
    self_tests = dict(_self_tests(reader, files, manifest))
    problem = Problem(
        slug=re.sub(r"-\d+\$(linux|windows)$", "", slug),  # how Polygon names its zips
        title=slug if name is None else " ".join(name.get("value", slug).split()),
        format="polygon",
        root=root,
        limits=Limits(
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
        statement=_statement(reader, files, manifest, language),
        samples=tuple(_samples(reader, files, samples, language, hidden=interactor is not None)),
    )
    if problem.statement is None:
        reader.error("missing-statement", MANIFEST, "there is no statement")
    groups = {test.name: element.get("group") for test, element in zip(tests, elements, strict=True)}
    return Package(
        path=reader.label,
        folder=reader.folder,
        problem=problem,
        solutions=tuple(_solutions(reader, manifest)),
        time_rule=TimeRule(lower_multiplier=2.0),
        input_validators=tuple(_validators(reader, manifest, testset.get("name", "tests"), groups)),
        self_tests=tuple(self_tests.values()),
        sample_outputs={test.name: test.answer for test in samples if test.answer and not interactor},
        origins=origins | {case.test.name: origin for origin, case in self_tests.items()},
        unanswered=tuple(test.name for test in tests if test.answer is None and not interactor),
    )


def _parse(reader: Reader) -> Element:
    def refuse_doctype(*_: object) -> None:
        raise reader.refusal(MANIFEST, "a DOCTYPE is refused, as it can define XML entities; remove it")

    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.StartDoctypeDeclHandler = refuse_doctype
    parser.StartElementHandler = builder.start
    parser.EndElementHandler = builder.end
    parser.CharacterDataHandler = builder.data
    try:
        parser.Parse(reader.read(MANIFEST, 8 * MIB), True)
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise reader.refusal(MANIFEST, f"broken XML: {error}") from None
    return builder.close()


def _judging(reader: Reader, manifest: Element) -> tuple[Element, Element]:
    judging, testsets = manifest.find("judging"), manifest.findall("judging/testset")
    if judging is None or not testsets:
        raise reader.refusal(MANIFEST, "has no judging/testset, so it is not a Polygon package")
    if judging.get("run-count", "1") != "1":
        raise reader.refusal(MANIFEST, "run-count above 1 (run-twice problems) is not supported")
    if manifest.find("files/resources/file/assets/asset[@name='solution']") is not None:
        raise reader.refusal(MANIFEST, "resources compiled with solutions (graders) are not supported")
    if manifest.find("assets/scorer") is not None:
        raise reader.refusal(MANIFEST, "a scorer program is not supported")
    checker = manifest.find("assets/checker")
    if checker is not None and (
        checker.get("type", "testlib") != "testlib" or checker.find("source") is None
    ):
        raise reader.refusal(MANIFEST, "only testlib checkers that come with their source are supported")
    main = next((testset for testset in testsets if testset.get("name") == "tests"), testsets[0])
    for other in testsets:
        if other is not main:
            reader.warn("ignored-file", MANIFEST, f"the testset {other.get('name')!r} is not judged")
    return judging, main


def _paths(reader: Reader, testset: Element, kind: str) -> list[str]:
    count = (testset.findtext("test-count") or str(len(testset.findall("tests/test")))).strip()
    pattern = (testset.findtext(f"{kind}-path-pattern") or "").strip()
    if not re.fullmatch(r"[0-9]{1,5}", count):
        raise reader.refusal(MANIFEST, f"test-count must be a number below 100000, not {count[:40]!r}")
    if int(count) and not re.fullmatch(r"[^%]{0,200}%0?\d?d[^%]{0,50}", pattern):
        raise reader.refusal(MANIFEST, f"{kind}-path-pattern must be like tests/%02d, not {pattern[:40]!r}")
    return [_path(reader, pattern % number) for number in range(1, int(count) + 1)]


def _path(reader: Reader, path: str) -> str:
    path = posixpath.normpath(path.replace("\\", "/"))
    if f"{path}/".startswith(("/", "../")) or not path.isprintable():
        raise reader.refusal(MANIFEST, f"the path {path[:80]!r} leaves the package")
    return path


def _origins(reader: Reader, testset: Element) -> dict[str, Origin]:
    pairs = zip(_paths(reader, testset, "input"), _paths(reader, testset, "answer"), strict=True)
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


def _source(reader: Reader, manifest: Element, element: Element) -> Source:
    path, kind = _path(reader, element.get("path", "")), element.get("type", "")
    files = {posixpath.basename(path): reader.read(path)}
    if path.endswith(C_FAMILY) and not path.startswith("solutions/"):
        resources = [_path(reader, file.get("path", "")) for file in manifest.findall("files/resources/file")]
        for header in dict.fromkeys([*resources, "files/testlib.h"]):
            if header.endswith(HEADERS) and reader.exists(header):
                files[posixpath.basename(header)] = reader.read(header)
    language = None
    if kind.startswith("python."):
        language = "python2" if re.match(r"python\.(pypy-?)?2", kind) else "pypy3" if "pypy" in kind else None
    elif kind.startswith("cpp.") and path.endswith(".c"):
        language = "cpp"
    return Source(files, language, name=path)


def _solutions(reader: Reader, manifest: Element) -> Iterator[Solution]:
    for element in manifest.findall("assets/solutions/solution"):
        tag, at = element.get("tag", ""), element.find("source")
        if at is None or tag in ("do-not-run", "failed"):  # the latter is meant to break the checker
            continue
        source = _source(reader, manifest, at)
        permitted, required = _TAGS.get(tag, ((), ()))
        correct = permitted == ("AC",)
        expectation = Expectation(
            origin=f"the tag {tag}",
            permitted=permitted,
            required=required,
            bounds="lower" if correct else "upper" if required == ("TLE",) else None,
        )
        yield Solution(
            name=source.name,
            path=source.name,
            source=source,
            expectations=(expectation,) if tag in _TAGS else (),
            accepted=correct,
            model=tag == "main",
        )


def _validators(
    reader: Reader, manifest: Element, testset: str, groups: dict[str, str | None]
) -> Iterator[InputValidator]:
    args = {
        name: ("--testset", testset, *(("--group", group) if group else ())) for name, group in groups.items()
    }
    for element in manifest.findall("assets/validators/validator/source") + manifest.findall(
        "assets/validator/source"
    ):
        source = _source(reader, manifest, element)
        name = posixpath.basename(source.name)
        yield InputValidator(name=name, path=source.name, kind="testlib", source=source, args=args)


def _self_tests(reader: Reader, files: TestFiles, manifest: Element) -> Iterator[tuple[Origin, SelfTest]]:
    for testset in manifest.findall("assets/validators/validator/testset"):
        for path, element in zip(
            _paths(reader, testset, "input"), testset.findall("tests/test"), strict=False
        ):
            # One that names a group or a testset is invalid only there.
            if element.attrib == {"verdict": "invalid"} and reader.exists(path):
                test = Test(name=path, input=files.get(path))
                yield Origin(input=path, answer=f"{path}.a"), SelfTest(kind="invalid_input", test=test)
    for testset in manifest.findall("assets/checker/testset"):
        paths = zip(*(_paths(reader, testset, kind) for kind in ("input", "output", "answer")), strict=True)
        for (given, output, answer), element in zip(paths, testset.findall("tests/test"), strict=False):
            verdict = element.get("verdict")
            if verdict in ("ok", "wrong-answer", "presentation-error") and all(
                map(reader.exists, (given, output, answer))
            ):
                case = SelfTest(
                    kind="valid_output" if verdict == "ok" else "invalid_output",
                    test=Test(name=given, input=files.get(given), answer=files.get(answer)),
                    output=files.get(output),
                )
                yield Origin(input=given, answer=answer), case


def _in_english(elements: list[Element]) -> Element | None:
    return min(elements, key=lambda element: element.get("language") != "english", default=None)


def _statement(reader: Reader, files: TestFiles, manifest: Element, language: str) -> Statement | None:
    folder = f"statement-sections/{language}"
    if reader.exists(f"{folder}/legend.tex"):
        # Joined up, the sections are a statement like an ICPC package's, with no Polygon macros round it.
        text = "\n\n".join(
            (f"\\section*{{{title}}}\n" if title else "") + reader.text(f"{folder}/{name}.tex").strip()
            for name, title in _SECTIONS.items()
            if reader.exists(f"{folder}/{name}.tex")
        ).replace("\r\n", "\n")
        return public.statement(reader, folder, "problem.tex", files.copy(f"{text}\n".encode()), text)
    listed = sorted(manifest.findall("statements/statement"), key=lambda at: at.get("language") != language)
    paths = [_path(reader, element.get("path", "")) for element in listed]
    for path in (path for end in (".pdf", ".html", ".tex") for path in paths if path.endswith(end)):
        if reader.exists(path):
            text = "" if path.endswith(".pdf") else reader.text(path)
            return public.statement(reader, *posixpath.split(path), reader.file(path), text)
    return None


def _samples(
    reader: Reader, files: TestFiles, tests: list[Test], language: str, hidden: bool
) -> Iterator[Sample]:
    for number, test in enumerate(tests, 1):
        example = f"statements/{language}/example.{number:02}"
        if reader.exists(example) and reader.exists(f"{example}.a"):
            yield Sample(name=test.name, input=files.get(example), answer=files.get(f"{example}.a"))
        elif not hidden:
            yield Sample(name=test.name, input=test.input, answer=test.answer)
