"""A submission to an output-only problem: one file per test, named after it."""

from pathlib import PurePosixPath

from judged.judging import excerpts
from judged.judging.checkers import Checker, Ruling, content
from judged.judging.results import RunResult
from judged.memo import key_of
from judged.packages.model import Test
from judged.sandbox import MIB, Cancel
from judged.source import unmarked


def unix_text(data: bytes) -> bytes:
    """A file from Windows, made to read as test files do. One with a NUL is no text, and stays as it is."""
    text = unmarked(data)
    return data if b"\0" in text else text.replace(b"\r\n", b"\n")


class Outputs:
    language = "output"
    toolchain = ""
    time_multiplier = 1.0
    memory_mib = 0

    def __init__(self, checker: Checker, files: dict[str, bytes]) -> None:
        self.problem = checker.problem
        self.checker = checker
        tests = list(self.problem.root.tests())
        self.key = key_of(files, [test.name for test in tests])
        self._test_folders = {"sample"}.union(*(test.name.split("/")[:-1] for test in tests))
        self._lone = next(iter(files.values())) if len(files) == len(tests) == 1 else None
        self._by_name: dict[str, list[tuple[tuple[str, ...], bytes]]] = {}
        for name, data in sorted(files.items()):
            path = PurePosixPath(name)
            if path.suffix != ".in":
                for spelling in {path.name, path.stem}:
                    self._by_name.setdefault(spelling, []).append((path.parts[:-1], data))

    def allowed_ms(self, time_ms: int) -> int:
        return 0

    def run(self, test: Test, time_ms: int, cancel: Cancel | None = None) -> RunResult:
        output, most_mib = self._file_for(test), self.problem.limits.output_mib
        if output is None:
            ruling = Ruling(verdict="WA", message=f"there is no file {PurePosixPath(test.name).name}.out")
        elif len(output) > most_mib * MIB:
            ruling = Ruling(verdict="OLE", message=f"the file is over {most_mib} MiB")
        else:
            output = unix_text(output)
            ruling = self.checker.check(test, output, cancel=cancel)
        detail = excerpts.detail(
            content(test.input), content(test.answer), output or b"", b"", ruling.message
        )
        return ruling.as_run(0, 0, 0, 0, detail)

    def _file_for(self, test: Test) -> bytes | None:
        """Any extension will do. Only folders named like those of tests matter: the closest match wins."""
        *folders, name = test.name.split("/")
        matches = []
        for its_folders, data in self._by_name.get(name, ()):
            known = [folder for folder in its_folders if folder in self._test_folders]
            if set(known) <= set(folders):
                matches.append((len(known), data))
        return max(matches, key=lambda match: match[0])[1] if matches else self._lone
