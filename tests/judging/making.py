"""Small problems and programs, built straight in the model."""

import hashlib
from pathlib import Path

from judged.packages.model import File, Group, Problem, ProblemLimits, Test
from judged.source import Source

PROBLEMS = Path(__file__).parents[2] / "problems"
_HEADERS = "".join(f"#include <{name}.h>\n" for name in ("stdio", "stdlib", "string", "time", "unistd"))


def c(body, name="main.c"):
    return Source({name: f"{_HEADERS}int main(int argc, char **argv) {{ {body} }}\n".encode()}, name=name)


def python(text):
    return Source({"main.py": text.encode()}, name="main.py")


ECHO = c("for (int c; (c = getchar()) != EOF;) putchar(c);")
# Burns as many milliseconds of CPU time as its input says, then prints them.
BURN = c('int ms; scanf("%d", &ms); while (clock() < ms * 1000L) {} printf("%d\\n", ms);')


def group(name, *children, **fields):
    return Group(name=name, children=children, **fields)


class Maker:
    def __init__(self, folder):
        self.folder = folder

    def file(self, text):
        path = self.folder / hashlib.sha256(text.encode()).hexdigest()
        path.write_text(text)
        return File(path=str(path), size=len(text.encode()))

    def test(self, name, given, answer=None, **fields):
        answer = given if answer is None else answer
        return Test(name=name, input=self.file(given), answer=self.file(answer), **fields)

    def problem(self, *children, root=None, limits=None, **fields):
        return Problem(
            slug="made",
            title="Made",
            root=root or group("", *children),
            limits=ProblemLimits(**{"time_ms": 2000, "memory_mib": 64, "output_mib": 1, **(limits or {})}),
            **{"format": "2025-09", **fields},
        )
