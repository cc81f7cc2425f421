"""A folder with copies of some of the host's files, or of an image's, each at its own path.

Every judge process of a user shares it, with no lock and no record that could go stale: a process compares a
copy with its source once, and again after either has changed, and replaces a wrong copy by a rename.
"""

import fnmatch
import os
import re
import shutil
import stat
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from judged.sandbox.command import MIB
from judged.sandbox.elf import Linkage, linkage
from judged.sandbox.launcher.linux import InodeStamp, stamp
from judged.sandbox.view import RootView

PACKAGE_FOLDERS = ("site-packages", "dist-packages")  # they can be huge, so they are never copied in passing
_UNUSED = (  # by a program that runs
    *("*.a", "*.h", "*.hpp", "*.opt-[12].pyc", "*/jmods", "*/lib/src.zip", "*/share/doc", "*/share/man"),
    *("*/lib/python3.*[0-9]/test", "*/lib/node_modules"),
)
_is_unused = re.compile("|".join(map(fnmatch.translate, _UNUSED))).match
_CONDA_OWN = {"conda-meta", "envs", "pkgs"}
_SMALL_TREE = 100


class Mirror:
    """Keeps single copies right. They lie below `root`, and are written in `staging`. Not thread-safe."""

    def __init__(self, root: str, staging: str) -> None:
        self.root, self.staging = root, staging
        self._compared: dict[str, tuple[InodeStamp, InodeStamp, Linkage]] = {}

    def update_file(self, path: str, source: str, status: os.stat_result) -> tuple[bool, Linkage]:
        """Make one copy right. Return whether it was wrong, and what the file is linked with."""
        copy, seen = self.root + path, (status.st_ino, status.st_ctime_ns)
        if (known := self._compared.get(path)) and known[:2] == (seen, stamp(copy)):
            return False, known[2]
        if wrong := not _is_copy(copy, source, status):
            fresh = self._staged()
            shutil.copyfile(source, fresh)
            os.chmod(fresh, _mode(status))
            os.utime(fresh, ns=(status.st_atime_ns, status.st_mtime_ns))  # .pyc and .jsa files go by it
            _replace(fresh, copy)
        linked = linkage(copy) if status.st_mode & 0o111 or ".so" in path else Linkage()
        self._compared[path] = seen, stamp(copy), linked
        return wrong, linked

    def update_link(self, path: str, target: str) -> bool:
        with suppress(OSError):
            if os.readlink(self.root + path) == target:
                return False
        os.symlink(target, fresh := self._staged())
        _replace(fresh, self.root + path)
        return True

    def update_folder(self, path: str, mode: int) -> bool:
        """Make a real folder, never a link, so that nothing that is written below it can reach the host."""
        copy = self.root + path
        with suppress(FileNotFoundError):
            if (found := os.lstat(copy).st_mode) == stat.S_IFDIR | mode:
                return False
            if not stat.S_ISDIR(found):
                os.unlink(copy)
        with suppress(FileExistsError):
            os.mkdir(copy)
        os.chmod(copy, mode)
        return True

    def _staged(self) -> str:
        return f"{self.staging}/{os.urandom(8).hex()}"


class MirrorUpdate:
    """Brings paths of a view up to date in its mirror, with the links and the libraries that they lead to."""

    def __init__(self, mirror: Mirror, view: RootView, paths: Iterable[str], linked: Linkage) -> None:
        """`linked` is what a program that lies outside the view needs."""
        self.changed = False
        self._mirror, self._view = mirror, view
        self._watched: list[str] = []
        self._seen: set[str] = set()  # whole: a file, or a folder with all in it
        self._passed: set[str] = set()
        self._searched: set[tuple[str, tuple[str, ...]]] = set()
        self._library_folders = view.library_folders()
        self._wanted = list(paths)
        self._add_libraries("/", linked)
        while self._wanted:
            if (real := view.resolve(self._wanted.pop(), self._pass)) and real not in self._seen:
                self._copy_tree(real)
        self._stamps = self._look()

    def outdated(self) -> bool:
        """Whether a source or a copy has changed since. In a large tree only the folders are looked at."""
        return self._look() != self._stamps

    def _look(self) -> list[InodeStamp]:
        return [stamp(top + path) for path in self._watched for top in (self._view.base, self._mirror.root)]

    def _pass(self, path: str, status: os.stat_result) -> None:
        """Copy a link or an empty folder on the way to something."""
        if path in self._passed:
            return
        self._passed.add(path)
        if stat.S_ISLNK(status.st_mode):
            self._watched.append(path)
            self.changed |= self._mirror.update_link(path, os.readlink(self._view.base + path))
        elif stat.S_ISDIR(status.st_mode):
            self.changed |= self._mirror.update_folder(
                path, _mode(status) if self._view.shows(path) else 0o755
            )

    def _copy_tree(self, top: str) -> None:
        files, left = [], [(top, os.stat(self._view.base + top))]
        while left:
            path, status = left.pop()
            if path in self._seen:
                continue
            self._seen.add(path)
            self._pass(path, status)
            if stat.S_ISLNK(status.st_mode):
                self._follow(path)
            elif not os.access(self._view.base + path, os.R_OK):
                continue  # nor could a run read it
            elif stat.S_ISDIR(status.st_mode):
                self._watched.append(path)
                left += self._children(path)
            elif stat.S_ISREG(status.st_mode):
                files.append(path)
                wrong, linked = self._mirror.update_file(path, self._view.base + path, status)
                self.changed |= wrong
                self._add_libraries(path, linked)
        self._watched += files if len(files) <= _SMALL_TREE else ()

    def _follow(self, link: str) -> None:
        """Want what a link in a tree points to, unless it is something far larger, such as `..`."""
        real = self._view.resolve(link)
        if real and not link.startswith(real + "/") and not _is_unused(real):
            self._wanted.append(link)

    def _children(self, folder: str) -> list[tuple[str, os.stat_result]]:
        """What is to be copied of a folder. Copies of what has gone from it are removed."""
        names = set(os.listdir(self._view.base + folder))
        for name in set(os.listdir(self._mirror.root + folder)) - names:
            _remove(f"{self._mirror.root}{folder}/{name}")
            self.changed = True
        names -= {*PACKAGE_FOLDERS, *(_CONDA_OWN if "conda-meta" in names else ())}
        children = []
        for path in (f"{folder}/{name}" for name in names):
            if path not in self._view.hidden and not _is_unused(path):
                with suppress(FileNotFoundError):
                    children.append((path, os.lstat(self._view.base + path)))
        return children

    def _add_libraries(self, path: str, linked: Linkage) -> None:
        """Want each file that the loader might take for a library, wherever it would look first."""
        origin = os.path.dirname(path)
        own = tuple(
            folder.replace("${ORIGIN}", origin).replace("$ORIGIN", origin) for folder in linked.folders
        )
        for name in linked.libraries:
            if (name, own) not in self._searched:
                self._searched.add((name, own))
                places = [f"{folder}/{name}" for folder in (*own, *self._library_folders)]
                for place in [name] if "/" in name else [*places, *self._loader_cache[name]]:
                    if (real := self._view.resolve(place)) and os.path.isfile(self._view.base + real):
                        self._wanted.append(place)

    @cached_property
    def _loader_cache(self) -> dict[str, list[str]]:
        """Where libraries are, by name: the paths among the strings of ld.so.cache."""
        found = defaultdict(list)
        if cache := self._view.resolve("/etc/ld.so.cache"):
            for path in re.findall(rb"/[^\0]+", Path(self._view.base + cache).read_bytes()):
                found[os.path.basename(os.fsdecode(path))].append(os.fsdecode(path))
        return found


def _mode(status: os.stat_result) -> int:
    """Others may do what they could with the source, and the judge can always replace the copy."""
    return status.st_mode & 0o755 | (0o700 if stat.S_ISDIR(status.st_mode) else 0o400)


def _is_copy(copy: str, source: str, status: os.stat_result) -> bool:
    with suppress(FileNotFoundError):
        found = os.lstat(copy)
        expected = stat.S_IFREG | _mode(status), status.st_size, status.st_mtime_ns, 1
        return (found.st_mode, found.st_size, found.st_mtime_ns, found.st_nlink) == expected and same_bytes(
            copy, source
        )
    return False


def same_bytes(path: str, other: str) -> bool:
    with open(path, "rb", buffering=0) as first, open(other, "rb", buffering=0) as second:
        while (chunk := first.read(MIB // 8)) == second.read(MIB // 8):
            if not chunk:
                return True
    return False


def _replace(fresh: str, copy: str) -> None:
    try:
        os.replace(fresh, copy)
    except IsADirectoryError:
        _remove(copy)
        os.replace(fresh, copy)


def _remove(path: str) -> None:
    with suppress(FileNotFoundError):  # another process was quicker
        try:
            os.unlink(path)
        except IsADirectoryError:
            shutil.rmtree(path)
