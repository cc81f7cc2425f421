"""What contestants are shown of a Polygon package."""

import posixpath
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from judged.packages.model import Sample, Statement, Test
from judged.packages.polygon.manifest import safe_path
from judged.packages.reader import Reader
from judged.packages.statement import with_images
from judged.packages.testfiles import TestFiles

_SECTIONS = {"legend": "", "input": "Input", "output": "Output", "interaction": "Interaction"}
_SECTIONS |= {"scoring": "Scoring", "notes": "Notes"}


def read_statement(reader: Reader, files: TestFiles, manifest: Element, language: str) -> Statement | None:
    folder = f"statement-sections/{language}"
    if reader.exists(f"{folder}/legend.tex"):
        # Joined up, the sections are a statement like an ICPC package's, with no Polygon macros round it.
        text = "\n\n".join(
            (f"\\section*{{{title}}}\n" if title else "") + reader.text(f"{folder}/{name}.tex").strip()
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


def read_samples(
    reader: Reader, files: TestFiles, tests: list[Test], language: str, hidden: bool
) -> Iterator[Sample]:
    for number, test in enumerate(tests, 1):
        example = f"statements/{language}/example.{number:02}"
        if reader.exists(example) and reader.exists(f"{example}.a"):
            yield Sample(name=test.name, input=files.get(example), answer=files.get(f"{example}.a"))
        elif not hidden:
            yield Sample(name=test.name, input=test.input, answer=test.answer)
