"""A Polygon package's programs, and the cases that test its validator and checker."""

import posixpath
import re
from collections.abc import Iterator
from itertools import chain
from xml.etree.ElementTree import Element

from judged.packages.model import Expectation, InputValidator, SelfTest, Solution, Test, TestOrigin
from judged.packages.polygon.manifest import paths_of, safe_path
from judged.packages.programs import C_FAMILY, HEADERS
from judged.packages.reader import Reader
from judged.packages.testfiles import TestFiles
from judged.source import Source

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


def read_program(reader: Reader, manifest: Element, element: Element) -> Source:
    """The program that a `source` element names. The jury's own C++ gets the package's headers."""
    path, kind = safe_path(reader, element.get("path", "")), element.get("type", "")
    files = {posixpath.basename(path): reader.read(path)}
    if path.endswith(C_FAMILY) and not path.startswith("solutions/"):
        resources = [
            safe_path(reader, file.get("path", "")) for file in manifest.findall("files/resources/file")
        ]
        for header in dict.fromkeys([*resources, "files/testlib.h"]):
            if header.endswith(HEADERS) and reader.exists(header):
                files[posixpath.basename(header)] = reader.read(header)
    language = None
    if kind.startswith("python."):
        language = "python2" if re.match(r"python\.(pypy-?)?2", kind) else "pypy3" if "pypy" in kind else None
    elif kind.startswith("cpp.") and path.endswith(".c"):
        language = "cpp"
    return Source(files, language, name=path)


def read_solutions(reader: Reader, manifest: Element) -> Iterator[Solution]:
    """Each solution that is meant to be run, with what its tag asks of it."""
    for element in manifest.findall("assets/solutions/solution"):
        tag, at = element.get("tag", ""), element.find("source")
        if at is None or tag in ("do-not-run", "failed"):  # the latter is meant to break the checker
            continue
        source = read_program(reader, manifest, at)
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
        )


def read_validators(
    reader: Reader, manifest: Element, args: dict[str, tuple[str, ...]]
) -> Iterator[InputValidator]:
    """The input validators. `args` are their arguments, by test."""
    places = "assets/validators/validator/source", "assets/validator/source"
    for element in chain.from_iterable(map(manifest.findall, places)):
        source = read_program(reader, manifest, element)
        name = posixpath.basename(source.name)
        yield InputValidator(name=name, path=source.name, kind="testlib", source=source, args=args)


def read_self_tests(
    reader: Reader, files: TestFiles, manifest: Element
) -> Iterator[tuple[TestOrigin, SelfTest]]:
    """The cases that test the validator and the checker."""
    for testset in manifest.findall("assets/validators/validator/testset"):
        inputs = paths_of(reader, testset, "input")
        for path, element in zip(inputs, testset.findall("tests/test"), strict=False):
            # One that names a group or a testset is invalid only there.
            if element.attrib == {"verdict": "invalid"} and reader.exists(path):
                test = Test(name=path, input=files.get(path))
                yield TestOrigin(input=path, answer=f"{path}.a"), SelfTest(kind="invalid_input", test=test)
    for testset in manifest.findall("assets/checker/testset"):
        paths = zip(*(paths_of(reader, testset, kind) for kind in ("input", "output", "answer")), strict=True)
        for (given, output, answer), element in zip(paths, testset.findall("tests/test"), strict=False):
            verdict, complete = element.get("verdict"), all(map(reader.exists, (given, output, answer)))
            if complete and verdict in ("ok", "wrong-answer", "presentation-error"):
                case = SelfTest(
                    kind="valid_output" if verdict == "ok" else "invalid_output",
                    test=Test(name=given, input=files.get(given), answer=files.get(answer)),
                    output=files.get(output),
                )
                yield TestOrigin(input=given, answer=answer), case
