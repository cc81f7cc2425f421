"""The only way into a package's files: it keeps symlinks in bounds and hostile trees small."""

import errno
import os
import stat
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from judged.errors import InputError
from judged.packages.model import File, Finding
from judged.source import unmarked

MIB = 1 << 20
MAX_ENTRIES = 200_000
MAX_DEPTH = 32
MAX_HELD = 256 * MIB  # programs and settings, which stay in memory
_MAX_LINKS = 40  # in a row, as in the kernel
_CHECKOUT_MARKS = (".git", ".hg", ".svn")
_CONTEST_MARKS = ("contest.yaml", "problems.yaml")


class PackageRefusal(InputError):
    """Why a package cannot be loaded, and the file in it that is to blame; "" is the package as a whole."""

    def __init__(self, package: object, path: str, reason: str) -> None:
        super().__init__(f"{package}/{path}".rstrip("/") + f": {reason}")
        self.path = path
        self.reason = reason


class BrokenLink(PackageRefusal):
    """A symlink whose target is missing."""


def repository_of(path: Path) -> Path | None:
    """The repository or problems folder that holds a package, which is how far its symlinks may reach."""
    # These hold far more than problems, even when they are under version control.
    too_wide = {"/", os.path.realpath(Path.home()), os.path.realpath(tempfile.gettempdir())}
    real = folder = os.path.realpath(path)
    found = None
    while folder not in too_wide:
        if any(os.path.lexists(f"{folder}/{mark}") for mark in _CHECKOUT_MARKS):
            return Path(folder)
        named = folder == os.path.dirname(real) and folder.endswith("/problems")
        if named or any(os.path.lexists(f"{folder}/{mark}") for mark in _CONTEST_MARKS):
            found = Path(folder)
        folder = os.path.dirname(folder)
    return found


def join(folder: str, name: str) -> str:
    """The path of a name in a folder of a package, where "" is the top."""
    return f"{folder}/{name}" if folder else name


def leaves(normal_path: str) -> bool:
    """Whether a path that has been through `normpath` ends outside the folder that it starts from."""
    return f"{normal_path}/".startswith(("/", "../"))


class _Added:
    """Stands in a listing for a generated file, or with no `path` for a folder that has only such files."""

    def __init__(self, path: str = "") -> None:
        self.path = path

    def is_dir(self) -> bool:
        return not self.path

    def is_file(self, follow_symlinks: bool = True) -> bool:
        return bool(self.path)

    def is_symlink(self) -> bool:
        return False


_Listed = os.DirEntry[str] | _Added


class Reader:
    """Reads one package by paths relative to it, with "" for the top, and collects its findings."""

    def __init__(self, folder: Path, label: str, bound: Path | None) -> None:
        self.folder = os.path.realpath(folder)
        self.label = label
        self.findings: dict[Finding, None] = {}  # an ordered set
        self.bound = os.path.realpath(bound) if bound else self.folder
        self._listings: dict[str, dict[str, _Listed]] = {}
        self._added: dict[str, dict[str, _Added | None]] = {}  # by folder and name
        self._real_folders: dict[str, str] = {}
        self._reached: set[str] = set()  # known not to be links
        self._entries = 0
        self._held = 0

    def overlaid(self, files: Mapping[str, str | None]) -> "Reader":
        """A new reader that sees these host files at these paths of the package. None hides a file."""
        reader = Reader(Path(self.folder), self.label, Path(self.bound))
        for path, real in files.items():
            folder, _, name = path.rpartition("/")
            reader._added.setdefault(folder, {})[name] = _Added(real) if real else None
            while real and folder:
                folder, _, name = folder.rpartition("/")
                reader._added.setdefault(folder, {})[name] = _Added()
        return reader

    def refusal(self, path: str, message: str) -> PackageRefusal:
        return PackageRefusal(self.label, path, message)

    def error(self, code: str, path: str, message: str) -> None:
        self.findings[Finding(level="error", code=code, path=path, message=message)] = None

    def warn(self, code: str, path: str, message: str) -> None:
        self.findings[Finding(level="warning", code=code, path=path, message=message)] = None

    def exists(self, path: str) -> bool:
        return self._entry(path) is not None

    def is_folder(self, path: str) -> bool:
        entry = self._entry(path)
        return entry is not None and _is_folder(entry)

    def names(self, folder: str) -> tuple[list[str], list[str]]:
        """The sorted names of the files and of the folders in a folder, less hidden ones."""
        files: list[str] = []
        folders: list[str] = []
        for name, entry in self._listing(folder).items():
            if not name.startswith(".") and name not in ("__pycache__", "__MACOSX"):
                (folders if _is_folder(entry) else files).append(name)
        return sorted(files), sorted(folders)

    def walk(self, folder: str) -> Iterator[str]:
        """The files at any depth in a folder, relative to it."""
        files, folders = self.names(folder)
        yield from files
        for name in folders:
            for path in self.walk(join(folder, name)):
                yield f"{name}/{path}"

    def locate(self, path: str) -> str:
        """Where a regular file really is. Opening anything else, such as a FIFO, could hang."""
        entry = self._entry(path)
        if entry is None:
            raise self.refusal(path, "no such file")
        if entry.is_file(follow_symlinks=False):
            return entry.path
        real = self._follow(path, entry)
        if not entry.is_file():
            raise self.refusal(path, "not a regular file")
        return real

    def file(self, path: str) -> File:
        real = self.locate(path)
        return File(path=real, size=os.stat(real).st_size)

    def read(self, path: str, limit: int = MAX_HELD) -> bytes:
        file = self.file(path)
        if file.size > limit:
            raise self.refusal(path, f"larger than the limit of {limit // MIB} MiB")
        self.hold(path, file.size)
        with open(file.path, "rb") as stream:
            return stream.read(file.size)

    def text(self, path: str) -> str:
        return unmarked(self.read(path, 16 * MIB)).decode(errors="replace")

    def hold(self, path: str, size: int) -> None:
        self._held += size
        if self._held > MAX_HELD:
            raise self.refusal(path, f"programs and settings come to more than {MAX_HELD // MIB} MiB")

    def _entry(self, path: str) -> _Listed | None:
        # Looking each name up in a listing means that ".." and absolute paths are never found.
        folder, _, name = path.rpartition("/")
        return self._listing(folder).get(name)

    def _listing(self, folder: str) -> dict[str, _Listed]:
        if folder not in self._listings:
            listing = self._scan(folder)
            for name, added in self._added.get(folder, {}).items():
                if added is None:
                    listing.pop(name, None)
                elif added.path or name not in listing:
                    listing[name] = added
            self._listings[folder] = listing
        return self._listings[folder]

    def _scan(self, folder: str) -> dict[str, _Listed]:
        if folder.count("/") >= MAX_DEPTH:
            raise self.refusal(folder[:80], f"folders are nested more than {MAX_DEPTH} deep")
        real = self.folder
        if folder:
            entry = self._entry(folder)
            if entry is None or isinstance(entry, _Added) or not _is_folder(entry):
                return {}
            real = self._follow(folder, entry)
            if entry.path.startswith(real + "/") or any(real == self._real(up) for up in _parents(folder)):
                raise self.refusal(folder, "a symlink loop: it leads to a folder that holds it")
        listing: dict[str, _Listed] = {}
        with os.scandir(real) as entries:
            for entry in entries:
                self._entries += 1
                if self._entries > MAX_ENTRIES:
                    raise self.refusal("", f"more than {MAX_ENTRIES:,} files")
                if entry.name.isprintable():
                    listing[entry.name] = entry
                else:
                    self.warn("ignored-file", folder, f"{entry.name!a} is ignored: its name is not printable")
        return listing

    def _real(self, folder: str) -> str:
        # Strictly, or a loop or a missing folder on the way would leave the links after it unresolved.
        if folder not in self._real_folders:
            self._real_folders[folder] = os.path.realpath(os.path.join(self.folder, folder), strict=True)
        return self._real_folders[folder]

    def _follow(self, path: str, entry: _Listed) -> str:
        """`os.path.realpath`, but quick for thousands of links into a few folders, and kept in bounds."""
        real, target = entry.path, ""
        if not entry.is_symlink():
            return real
        try:
            for _ in range(_MAX_LINKS):
                target = os.readlink(real)
                whole = target if target.startswith("/") else f"{real.rpartition('/')[0]}/{target}"
                folder, _slash, name = whole.rpartition("/")
                real = os.path.normpath(f"{self._real(folder + '/').rstrip('/')}/{name}")
                if real in self._reached or not stat.S_ISLNK(os.lstat(real).st_mode):
                    self._contain(path, real)
                    self._reached.add(real)
                    return real
        except (FileNotFoundError, NotADirectoryError):
            raise BrokenLink(self.label, path, f"a symlink to {target!r}, which is missing") from None
        except OSError as error:
            if error.errno != errno.ELOOP:
                raise
        raise self.refusal(path, "a symlink loop")

    def _contain(self, path: str, real: str) -> None:
        if f"{real}/".startswith(self.folder + "/"):
            private = "/.git/" in f"{real[len(self.folder) :]}/"
        elif f"{real}/".startswith(self.bound + "/"):
            private = "/." in real[len(self.bound) :]
        else:
            limit = "the package" if self.bound == self.folder else self.bound
            raise self.refusal(path, f"a symlink that leaves {limit}; put a copy of the file in its place")
        if private:  # where checkouts keep their credentials
            raise self.refusal(path, "a symlink to a hidden file; put a copy of the file in its place")


def _is_folder(entry: _Listed) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # a bad link is refused only if it is used
        return False


def _parents(path: str) -> Iterator[str]:
    while path:
        path = path.rpartition("/")[0]
        yield path
