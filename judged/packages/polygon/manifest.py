"""Reading problem.xml, and the paths that it names."""

import posixpath
import re
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from judged.packages.reader import MIB, Reader, leaves

MANIFEST = "problem.xml"


def parse(reader: Reader) -> Element:
    """The root element of problem.xml."""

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


def judging_of(reader: Reader, manifest: Element) -> tuple[Element, Element]:
    """The `judging` element and the testset to judge. Refuses a package that needs what is not supported."""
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


def paths_of(reader: Reader, testset: Element, kind: str) -> list[str]:
    """The paths of a testset's files of one kind: "input", "answer" or "output"."""
    count = (testset.findtext("test-count") or str(len(testset.findall("tests/test")))).strip()
    pattern = (testset.findtext(f"{kind}-path-pattern") or "").strip()
    if not re.fullmatch(r"[0-9]{1,5}", count):
        raise reader.refusal(MANIFEST, f"test-count must be a number below 100000, not {count[:40]!r}")
    if int(count) and not re.fullmatch(r"[^%]{0,200}%0?\d?d[^%]{0,50}", pattern):
        raise reader.refusal(MANIFEST, f"{kind}-path-pattern must be like tests/%02d, not {pattern[:40]!r}")
    return [safe_path(reader, pattern % number) for number in range(1, int(count) + 1)]


def place_args(testset: Element, test: Element) -> tuple[str, ...]:
    """The arguments that tell a testlib program where a test belongs."""
    group = test.get("group")
    return "--testset", testset.get("name", "tests"), *(("--group", group) if group else ())


def safe_path(reader: Reader, path: str) -> str:
    """A path of the manifest in its plain form. Refuses one that leaves the package."""
    path = posixpath.normpath(path.replace("\\", "/"))
    if leaves(path) or not path.isprintable():
        raise reader.refusal(MANIFEST, f"the path {path[:80]!r} leaves the package")
    return path
