"""Programs in a package or on the command line, each one file or one folder."""

import os
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path

from judged.errors import InputError
from judged.packages.reader import MAX_HELD, BrokenLink, Reader, join, repository_of
from judged.source import Source

# Those of the format's table, whether or not a toolchain is here: a missing one is then reported by name.
_EXTENSIONS = re.compile(
    r"\.(a68|adb|apl|c|c\+\+|cc|cl|cob|cpp|cr|cs|cxx|d|dart|erl|ex|f90|forth|fs|fth|go|hs|java|jl|js|kt|lisp"
    r"|lua|m|mjs|ml|mod|nim|odin|pas|php|pl|plg|pm|py|py2|py3|r|rb|rkt|rs|scala|sh|sim|sno|ss|st|swift|ts|vb|zig)$",
    re.IGNORECASE,
)
HEADERS = (".h", ".hh", ".hpp")
C_FAMILY = (".c", ".C", ".cc", ".cpp", ".cxx", ".c++")
SCRIPTS = ("build", "run")
VALID_NAME = re.compile(r"\w[\w.+-]*", re.ASCII)  # the format's own, and the + of .c++
_CONSTANT = re.compile(rb"\{\{([\w.]+)\}\}")


def is_code(name: str) -> bool:
    """Whether a file's extension is that of a programming language."""
    return _EXTENSIONS.search(name) is not None


def read_source(path: Path, language: str | None = None) -> Source:
    """A submission, from a file or from a folder that holds one program."""
    real = Path(os.path.realpath(path))
    try:
        if real.is_dir():
            reader = Reader(real, str(path), repository_of(real))
            files = {name: reader.read(name) for name in reader.walk("")}
        elif real.is_file():
            files = {path.name: Reader(real.parent, str(real.parent), None).read(real.name)}
        else:
            fault = "not a regular file" if os.path.exists(path) else "no such file or folder"
            raise InputError(f"{path}: {fault}")
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    if not any(data.strip() for data in files.values()):
        raise InputError(f"{path}: the source is empty")
    return Source(files, language, name=Path(os.path.abspath(path)).name)


class Programs:
    """Reads a package's programs, with its constants filled in.

    Files with names that the ICPC format says to ignore are left out with a finding, unless it is `plain`.
    """

    def __init__(self, reader: Reader, constants: dict[str, str], plain: bool = False) -> None:
        self._plain = plain
        self.reader = reader
        self._constants = {name.encode(): value.encode() for name, value in constants.items()}

    def names(self, folder: str) -> tuple[list[str], list[str]]:
        """As `Reader.names`, less those that are ignored."""
        files, folders = (
            [name for name in names if self._counts(folder, name)] for names in self.reader.names(folder)
        )
        return files, folders

    def walk(self, folder: str) -> list[str]:
        """As `Reader.walk`, less those that are ignored."""
        return [path for path in self.reader.walk(folder) if self._counts(folder, path)]

    def _counts(self, folder: str, path: str) -> bool:
        if self._plain or all(map(VALID_NAME.fullmatch, path.split("/"))):
            return True
        message = "is ignored: the format allows only letters, digits and _.- in a name, and no - first"
        self.reader.warn("ignored-file", join(folder, path), message)
        return False

    def read(self, path: str, pattern: re.Pattern[bytes] = _CONSTANT, limit: int = MAX_HELD) -> bytes:
        def fill(match: re.Match[bytes]) -> bytes:
            value = self._constants.get(match[1], match[0])
            self.reader.hold(path, len(value))
            return value

        data = self.reader.read(path, limit)
        return pattern.sub(fill, data) if self._constants else data

    def files(self, path: str) -> dict[str, bytes]:
        if not self.reader.is_folder(path):
            return {posixpath.basename(path): self.read(path)}
        return {name: self.read(f"{path}/{name}") for name in self.walk(path)}

    def is_program(self, path: str) -> bool:
        if not self.reader.is_folder(path):
            return is_code(path)
        return any(is_code(name) or name in SCRIPTS for name in self.walk(path))

    def helper(self, path: str) -> Source:
        """A validator or grader. One that is a lone C or C++ file is built with the headers beside it."""
        files = self.files(path)
        if path.endswith(C_FAMILY):
            folder = posixpath.dirname(path)
            headers = [name for name in self.names(folder)[0] if name.endswith(HEADERS)]
            files |= {name: self.read(join(folder, name)) for name in headers}
        for name in files.keys() & SCRIPTS:
            if files[name].startswith(b"#!"):  # a shell takes a CR for part of a word
                files[name] = files[name].replace(b"\r\n", b"\n")
        return Source(files, name=path)

    def helpers_in(self, folder: str) -> Iterator[str]:
        """The paths of the programs in a folder of programs."""
        files, folders = self.names(folder)
        if any(name in SCRIPTS for name in files):
            yield folder
        else:
            paths = (f"{folder}/{name}" for name in sorted(files + folders))
            yield from (path for path in paths if self.is_program(path))

    def optional(self, path: str, name: str | None = None) -> Source | None:
        """A program that judging can do without, so a broken link in it is a finding."""
        try:
            return Source(self.files(path), name=name) if name else self.helper(path)
        except BrokenLink as error:
            self.reader.error("broken-link", path, f"{error.path} is {error.reason}")
            return None
