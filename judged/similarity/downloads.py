"""Reads hand-ins from what a lecturer has: folders, zips, Moodle's and Canvas's downloads, contest exports.

A folder and a zip are both listed as a tree of files, which are read only when they are wanted.
"""

import io
import os
import re
import zipfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterator
from datetime import datetime
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from judged.errors import InputError
from judged.similarity.model import HandIn, Skipped
from judged.similarity.syntax import syntax_of
from judged.source import unmarked

_Opener = Callable[[], IO[bytes]]
_Node = _Opener | dict[str, "_Node"]
_Folder = dict[str, _Node]

_MOST_SOURCE = 1 << 20  # bytes in one hand-in
_MOST_PACKED = 256 << 20  # bytes of zips and notebooks in one hand-in
_MOST_IN_ALL = 4 << 30  # bytes of source in one run
_DEEPEST = 40  # folders and zips inside each other
_CLUTTER = {"__MACOSX", "__pycache__", "node_modules", "venv", "site-packages"}
_UNREADABLE = (OSError, zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError)
_NO_SOURCE = "no source in a known language"

_MOODLE = re.compile(r"(?P<name>.+?)_(?P<id>\d+)_assignsubmission_(?:file|onlinetext)_?(?P<file>.*)")
_CANVAS = re.compile(r"(?P<name>.+?)_(?:(?:LATE|late)_)?(?P<id>\d+)_(?P<upload>\d+)_(?P<file>.+)")
_RESENT = re.compile(r"-\d+(?=\.[^.]*$)")  # Canvas's `paths-1.py`
_FEED = "event-feed.ndjson"
_ATTEMPT = re.compile(r"(\d+)-(?:[A-Z]+|ignored|pending)")  # a submission's folder in an export


class _TooLarge(Exception):
    pass


class _Named(Struct):
    """What is wanted of a problem, a team or a submission in an export's feed."""

    id: str = ""
    label: str = ""
    name: str = ""
    time: datetime | None = None


class _FeedLine(Struct):
    type: str
    data: msgspec.Raw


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


class Downloads:
    """Reads paths into hand-ins, and keeps a list of what it could not use."""

    def __init__(self) -> None:
        self._left_out: list[Skipped] = []  # whole hand-ins
        self._passed_over: list[Skipped] = []  # files in a hand-in that is compared
        self._total = 0

    @property
    def skipped(self) -> list[Skipped]:
        return self._left_out + self._passed_over

    def read(self, path: Path, problems: Container[str] = ()) -> list[HandIn]:
        """The hand-ins in a folder or zip. A file is one hand-in, for the problem with no name.

        The folder is one problem, unless it is a contest's export or holds folders named as `problems` are.
        """
        where, node = printable(path), _existing(path)
        if not (isinstance(node, dict) or _is_zip(where)):
            return list(self._hand_in("", where, printable(path.parent), {printable(path.name): node}))
        try:
            real = path.resolve()
            if isinstance(node, dict):  # perhaps a part of an export
                if real.name == "sources" and (feed := real.parent / _FEED).is_file():
                    return list(self._export(where, node, _listed(feed)))
                if real.parent.name == "sources" and (feed := real.parent.parent / _FEED).is_file():
                    return list(self._export(printable(path.parent), {real.name: node}, _listed(feed)))
            return list(self._collection(where, where, node, problems))
        except _UNREADABLE as error:
            raise InputError(f"cannot read {where}: {_cause(error)}") from None

    def starter(self, paths: list[Path]) -> dict[str, bytes]:
        """The sources in some files, folders or zips, by name."""
        found: dict[str, bytes] = {}
        for path in paths:
            read = next(
                self._hand_in("", "", printable(path.parent), {printable(path.name): _existing(path)}), None
            )
            if not read:
                raise InputError(f"cannot use {printable(path)} as starter code: {self._left_out[-1].reason}")
            found |= {f"{read.name}/{name}": content for name, content in read.files.items()}
        return found

    def _collection(
        self, problem: str, where: str, node: _Node, problems: Container[str]
    ) -> Iterator[HandIn]:
        folder = node if isinstance(node, dict) else _unzipped(node())
        inner = {name: child for name, child in folder.items() if isinstance(child, dict) or _is_zip(name)}
        if callable(feed := folder.get(_FEED)) and isinstance(sources := folder.get("sources"), dict):
            yield from self._export(f"{where}/sources", sources, feed)
        elif bare_name(problem) not in problems and any(bare_name(name) in problems for name in inner):
            self._left_out += [
                Skipped(f"{where}/{name}", "in no problem") for name in folder if name not in inner
            ]
            for name, child in inner.items():
                yield from self._collection(f"{where}/{name}", f"{where}/{name}", child, ())
        elif len(folder) == len(inner) == 1 and _is_wrapper(where, *inner):
            ((name, child),) = inner.items()
            yield from self._collection(problem, f"{where}/{name}", child, problems)
        else:
            for author, below, files in _by_author(folder):
                yield from self._hand_in(problem, author, where + below, files)

    def _export(self, where: str, sources: _Folder, feed: _Opener) -> Iterator[HandIn]:
        known: dict[tuple[str, str], _Named] = defaultdict(_Named)
        with feed() as lines:
            for line in map(partial(msgspec.json.decode, type=_FeedLine), lines):
                if line.type in ("problems", "teams", "submissions"):
                    named = msgspec.json.decode(line.data, type=_Named)
                    known[line.type, named.label if line.type == "problems" else named.id] = named
        names = Counter(named.name for (kind, _), named in known.items() if kind == "teams")
        for label, teams in _within(sources):
            for team, attempts in _within(teams):
                author = name if names[name := known["teams", team].name] == 1 else f"{name} ({team})".strip()
                for attempt, files in attempts.items():
                    for one in self._hand_in(label, author, f"{where}/{label}/{team}", {attempt: files}):
                        time = known["submissions", attempt.partition("-")[0]].time
                        yield replace(one, submitted=time, problem_id=known["problems", label].id or None)

    def _hand_in(self, problem: str, author: str, parent: str, folder: _Folder) -> Iterator[HandIn]:
        """The hand-in that some items of the folder `parent` make, if they hold anything to compare."""
        reader, first = _Reader(), next(iter(folder))
        where = _joined(parent, first)
        try:
            reader.add("", folder)
        except _TooLarge as error:
            self._left_out.append(Skipped(where, str(error)))
            return
        if not reader.files:
            reasons = (reason for reason in reader.unused.values() if reason != _NO_SOURCE)
            self._left_out.append(Skipped(where, next(reasons, _NO_SOURCE)))
            return
        self._passed_over += [
            Skipped(_joined(parent, name), reason) for name, reason in reader.unused.items()
        ]
        self._total += sum(map(len, reader.files.values()))
        if self._total > _MOST_IN_ALL:
            raise InputError(
                f"more than {_MOST_IN_ALL >> 30} GiB of source; compare fewer problems at a time"
            )
        top = f"{first}/" * (len(folder) == 1)
        yield HandIn(
            problem, author, where, {name.removeprefix(top): it for name, it in reader.files.items()}
        )


class _Reader:
    """Gathers the sources of one hand-in, opening its zips and notebooks."""

    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}
        self.unused: dict[str, str] = {}  # the reason, by name
        self._source = self._packed = 0

    def add(self, name: str, node: _Node, depth: int = 0) -> None:
        try:
            if depth > _DEEPEST:
                raise _TooLarge(f"more than {_DEEPEST} folders or zips deep")
            if isinstance(node, dict):
                for inner, child in node.items():
                    self.add(f"{name}/{inner}" if name else inner, child, depth + 1)
            elif _is_zip(name):
                self.add(name, _unzipped(io.BytesIO(self._unpacked(node))), depth + 1)
            elif name.lower().endswith(".ipynb"):
                notebook = msgspec.json.decode(unmarked(self._unpacked(node)), type=_Notebook)
                cells = ["".join(cell.source) for cell in notebook.cells if cell.cell_type == "code"]
                self._keep(name + notebook.metadata.language_info.file_extension, "\n\n".join(cells).encode())
            elif _is_source(name):
                with node() as stream:
                    self._keep(name, stream.read(_MOST_SOURCE + 1))
            else:
                self.unused[name] = _NO_SOURCE
        except (msgspec.DecodeError, RecursionError):
            self.unused[name] = "not a Jupyter notebook of version 4"
        except _UNREADABLE as error:
            self.unused[name] = _cause(error)

    def _unpacked(self, file: _Opener) -> bytes:
        with file() as stream:
            content = stream.read(_MOST_PACKED - self._packed + 1)
        self._packed += len(content)
        if self._packed > _MOST_PACKED:
            raise _TooLarge(f"more than {_MOST_PACKED >> 20} MiB of zips and notebooks")
        return content

    def _keep(self, name: str, content: bytes) -> None:
        self._source += len(content)
        if self._source > _MOST_SOURCE:
            raise _TooLarge(f"more than {_MOST_SOURCE >> 20} MiB of source")
        # A stray NUL in a comment still compiles, so it must not be a way to opt out.
        if unmarked(content).count(0) * 4 > len(content):
            self.unused[name] = "not text"
        else:
            self.files[name] = content


def bare_name(path: str) -> str:
    """What a problem is matched by: the last part of its path, without `.zip` or capitals."""
    return PurePosixPath(path).name.casefold().removesuffix(".zip")


def _is_wrapper(where: str, only: str) -> bool:
    """True if a folder's only item is a download, or if a zip's is the folder that was zipped."""
    is_student = _MOODLE.fullmatch(only) or _CANVAS.fullmatch(only)
    return not is_student and _is_zip(only) != _is_zip(where) and where.count("/") < _DEEPEST


def _joined(parent: str, name: str) -> str:
    return str(PurePosixPath(parent, name))


def _by_author(folder: _Folder) -> Iterator[tuple[str, str, _Folder]]:
    """The hand-ins in a problem's folder: the author, the subfolder that holds it, and its items."""
    matches = {name: match for name in folder if (match := _MOODLE.fullmatch(name))}
    if not matches:
        matches = {name: match for name in folder if (match := _CANVAS.fullmatch(name))}
        # `hw_2026_1_ann.py` fits the pattern too.
        if any(len({match[key] for match in matches.values()}) < 2 for key in ("name", "upload")):
            matches = {}
    students: dict[tuple[str, str], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for name, node in folder.items():
        if match := matches.get(name):
            file = _RESENT.sub("", match["file"]) if match.re is _CANVAS else name
            students[match["name"], match["id"]][file].append(name)
        elif isinstance(node, dict) and node and all(map(_ATTEMPT.fullmatch, node)):
            yield from ((name, f"/{name}", {attempt: files}) for attempt, files in node.items())
        else:
            yield name, "", {name: node}

    namesakes = Counter(name for name, _ in students)
    for (name, id), files in students.items():
        # Each version of a file that was sent again is compared on its own, with the rest of the hand-in.
        versions = sorted((sorted(sent) for sent in files.values()), key=len, reverse=True)
        for version in range(len(versions[0])):
            chosen = [sent[min(version, len(sent) - 1)] for sent in versions]
            yield name if namesakes[name] == 1 else f"{name} ({id})", "", {it: folder[it] for it in chosen}


def _within(folder: _Folder) -> Iterator[tuple[str, _Folder]]:
    return ((name, node) for name, node in folder.items() if isinstance(node, dict))


def _existing(path: Path) -> _Node:
    if not os.path.exists(path):
        raise InputError(f"{printable(path)}: no such file or folder")
    return _listing(path) if path.is_dir() else _listed(path)


def _listing(folder: Path, depth: int = 0) -> _Node:
    """A folder's tree. A link in an author's folder is not followed: it could put any file in the report."""
    try:
        entries = sorted(
            (one for one in os.scandir(folder) if _is_wanted(one.name)), key=lambda one: one.name
        )
    except OSError as error:
        if not depth:
            raise InputError(f"{printable(folder)}: {error.strerror}") from None
        return {"": partial(_refuse, error.strerror)}
    found: _Folder = {}
    for entry in entries:
        if depth and entry.is_symlink():
            found[printable(entry.name)] = partial(_refuse, "a symbolic link")
        elif os.path.isdir(entry) and depth <= _DEEPEST:
            found[printable(entry.name)] = _listing(Path(entry), depth + 1)
        else:
            found[printable(entry.name)] = _listed(entry.path)
    return found


def _listed(file: Path | str) -> _Opener:
    return lambda: open(file, "rb") if os.path.isfile(file) else _refuse("not a regular file")


def _unzipped(stream: IO[bytes]) -> _Folder:
    """A zip's tree. Nothing is written to disk, so its names and links can lead nowhere."""
    archive = zipfile.ZipFile(stream)
    root: _Folder = {}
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


def _refuse(reason: str | None) -> IO[bytes]:
    raise OSError(0, reason)


def _cause(error: Exception) -> str:
    return getattr(error, "strerror", None) or f"damaged ({error})"


def _is_wanted(name: str) -> bool:
    return not name.startswith(".") and name not in _CLUTTER


def _is_zip(name: str) -> bool:
    return name.lower().endswith(".zip")


def _is_source(name: str) -> bool:
    if syntax_of(name):
        return True
    from judged.languages import languages

    return any(name.endswith(tuple(language.extensions)) for language in languages().values())


def printable(path: Path | str) -> str:
    """A path as text, with bytes that are not UTF-8 escaped."""
    return os.fsencode(path).decode(errors="backslashreplace")
