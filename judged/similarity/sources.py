"""Gets sources out of folders, zips and notebooks.

A folder and a zip are both listed as a tree of files, which are read only when they are wanted.
"""

import io
import json
import os
import re
import zipfile
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO, NoReturn

import msgspec
from msgspec import Struct

from judged.errors import InputError
from judged.similarity.syntax import syntax_of
from judged.source import unmarked

Opener = Callable[[], IO[bytes]]
TreeNode = Opener | dict[str, "TreeNode"]
SourceTree = dict[str, TreeNode]

_MOST_SOURCE = 1 << 20  # bytes in one hand-in
_MOST_PACKED = 256 << 20  # bytes of zips and notebooks in one hand-in
DEEPEST = 40  # folders and zips inside each other
_CLUTTER = {"__MACOSX", "__pycache__", "node_modules", "venv", "site-packages"}
UNREADABLE = (
    OSError,
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    NotImplementedError,
    ValueError,
    RecursionError,
    msgspec.DecodeError,
)
NO_SOURCE = "no source in a known language"


class Oversized(Exception):
    """A hand-in is past a limit, so none of it is compared."""


class _Cell(Struct):
    cell_type: str
    source: str | list[str] = ""


class _Kernel(Struct):
    file_extension: str = ".py"


class _NotebookMetadata(Struct):
    language_info: _Kernel = msgspec.field(default_factory=_Kernel)


class _Notebook(Struct):
    cells: list[_Cell]
    metadata: _NotebookMetadata = msgspec.field(default_factory=_NotebookMetadata)


class SourceReader:
    """Gathers the sources of one hand-in, opening its zips and notebooks."""

    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}
        self.unused: dict[str, str] = {}  # the reason, by name
        self._source = self._packed = 0

    def add(self, name: str, node: TreeNode, depth: int = 0) -> None:
        try:
            if depth > DEEPEST:
                raise Oversized(f"more than {DEEPEST} folders or zips deep")
            if isinstance(node, dict):
                for inner, child in node.items():
                    self.add(f"{name}/{inner}" if name else inner, child, depth + 1)
            elif is_zip(name):
                self.add(name, unzipped(io.BytesIO(self._unpacked(node))), depth + 1)
            elif name.lower().endswith(".ipynb"):
                extension, code = _notebook_code(self._unpacked(node))
                self._keep(name + extension, code)
            elif _is_source(name):
                with node() as stream:
                    self._keep(name, stream.read(_MOST_SOURCE + 1))
            else:
                self.unused[name] = NO_SOURCE
        except UNREADABLE as error:
            self.unused[name] = cause(error)

    def _unpacked(self, file: Opener) -> bytes:
        with file() as stream:
            content = stream.read(_MOST_PACKED - self._packed + 1)
        self._packed += len(content)
        if self._packed > _MOST_PACKED:
            raise Oversized(f"more than {_MOST_PACKED >> 20} MiB of zips and notebooks")
        return content

    def _keep(self, name: str, content: bytes) -> None:
        self._source += len(content)
        if self._source > _MOST_SOURCE:
            raise Oversized(f"more than {_MOST_SOURCE >> 20} MiB of source")
        # A stray NUL in a comment still compiles, so it must not be a way to opt out.
        if unmarked(content).count(0) * 4 > len(content):
            self.unused[name] = "not text"
        else:
            self.files[name] = content


def tree_of(path: Path) -> TreeNode:
    """The file or folder that the user named."""
    if not os.path.exists(path):
        raise InputError(f"{printable(path)}: no such file or folder")
    return _listing(path) if path.is_dir() else opener(path)


def _listing(folder: Path, depth: int = 0) -> TreeNode:
    """A folder's tree. A link in an author's folder is not followed: it could put any file in the report."""
    try:
        entries = sorted(
            (one for one in os.scandir(folder) if _is_wanted(one.name)), key=lambda one: one.name
        )
    except OSError as error:
        if not depth:
            raise InputError(f"{printable(folder)}: {error.strerror}") from None
        return {"": partial(_refuse, error.strerror)}
    found: SourceTree = {}
    for entry in entries:
        if depth and entry.is_symlink():
            found[printable(entry.name)] = partial(_refuse, "a symbolic link")
        elif os.path.isdir(entry) and depth <= DEEPEST:
            found[printable(entry.name)] = _listing(Path(entry), depth + 1)
        else:
            found[printable(entry.name)] = opener(entry.path)
    return found


def opener(file: Path | str) -> Opener:
    return lambda: open(file, "rb") if os.path.isfile(file) else _refuse("not a regular file")


def unzipped(stream: IO[bytes]) -> SourceTree:
    """A zip's tree. Nothing is written to disk, so its names and links can lead nowhere."""
    archive = zipfile.ZipFile(stream)
    root: SourceTree = {}
    for entry in sorted(archive.infolist(), key=lambda entry: entry.filename):
        parts = [part for part in re.split(r"[/\\]", entry.filename) if part not in (".", "..")]
        if not parts or not parts[-1] or not all(map(_is_wanted, parts)):
            continue
        folder = root
        for part in filter(None, parts[:-1]):
            while not isinstance(inner := folder.setdefault(part, {}), dict):
                part += "~"
            folder = inner
        name = parts[-1] if parts[-1] not in folder else f"{entry.header_offset}~{parts[-1]}"
        if entry.flag_bits & 1:
            folder[name] = partial(_refuse, "encrypted")
        elif entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            folder[name] = partial(archive.open, entry)
        else:  # `zipfile` bounds the memory that inflating takes, but not that of the other methods
            folder[name] = partial(_refuse, "not compressed with deflate")
    return root


def _notebook_code(content: bytes) -> tuple[str, bytes]:
    """The extension of a notebook's language, and its code cells."""
    try:
        notebook = msgspec.convert(json.loads(content), _Notebook)  # outputs may hold NaN, which `json` takes
    except (ValueError, msgspec.ValidationError, RecursionError):
        _refuse("not a Jupyter notebook of version 4")
    code = "\n\n".join("".join(cell.source) for cell in notebook.cells if cell.cell_type == "code")
    if not code.strip():
        _refuse("a notebook with no code")
    extension = notebook.metadata.language_info.file_extension
    return extension if re.fullmatch(r"\.[\w+]{1,10}", extension) else ".py", code.encode(errors="replace")


def _refuse(reason: str | None) -> NoReturn:
    raise OSError(0, reason)


def cause(error: Exception) -> str:
    """Why a file could not be read, in a few words."""
    return getattr(error, "strerror", None) or f"damaged ({error})"


def _is_wanted(name: str) -> bool:
    return not name.startswith(".") and name not in _CLUTTER


def is_zip(name: str) -> bool:
    return name.lower().endswith(".zip")


def _is_source(name: str) -> bool:
    if syntax_of(name):
        return True
    from judged.languages import languages

    return any(name.endswith(tuple(language.extensions)) for language in languages().values())


def printable(path: Path | str) -> str:
    """A path as text, with bytes that are not UTF-8 escaped."""
    return os.fsencode(path).decode(errors="backslashreplace")
