"""A standard Polygon package, whose problem.xml has a command for each test that is left out."""

import posixpath
import shlex
from xml.etree.ElementTree import Element

from msgspec.structs import replace

from judged.generate.plan import TestPlan, TestRule
from judged.packages.polygon.manifest import MANIFEST, judging_of, parse, paths_of, safe_path
from judged.packages.polygon.programs import read_program
from judged.packages.reader import Reader
from judged.source import Source


def read_commands(reader: Reader) -> TestPlan:
    manifest = parse(reader)
    testset = judging_of(reader, manifest)[1]
    main = manifest.find("assets/solutions/solution[@tag='main']/source")
    solution = "" if main is None else safe_path(reader, main.get("path", ""))
    inputs, answers = (paths_of(reader, testset, kind) for kind in ("input", "answer"))
    elements = testset.findall("tests/test") + [Element("test")] * len(inputs)
    rules = []
    for given, answer, element in zip(inputs, answers, elements, strict=False):
        try:
            generator, *args = shlex.split(element.get("cmd", "")) or [""]
        except ValueError as error:
            raise reader.refusal(MANIFEST, f"the command of {given} cannot be read: {error}") from None
        written = {".in": name} if (name := element.get("from-file")) else {}
        rule = TestRule(input=given, answer=answer, solution=solution, written=written)
        rules.append(replace(rule, generator=generator, args=tuple(args)))
    return TestPlan(
        origin=MANIFEST, rules=tuple(rules), program=lambda name: _program(reader, manifest, name)
    )


def _program(reader: Reader, manifest: Element, name: str) -> Source:
    """A generator, with the resource files that it names."""
    for element in manifest.findall("files/executables/executable/source"):
        file = posixpath.basename(element.get("path", ""))
        if name in (file, file.rpartition(".")[0]):
            source = read_program(reader, manifest, element)
            files = dict(source.files)
            for resource in manifest.findall("files/resources/file"):
                path = safe_path(reader, resource.get("path", ""))
                own = posixpath.basename(path)
                if own.removesuffix(".py").encode() in files[file] and reader.exists(path):
                    files.setdefault(own, reader.read(path))
            return replace(source, files=files, entry=file if file.endswith(".py") else None)
    raise reader.refusal(MANIFEST, f"{name!r} is not among its executables")
