"""Images unpacked in the cache folder, for the sandbox to show as a root.

An image is checked against its digest as it is unpacked. From then on its files' sizes and change times vouch
for it: a process compares them all when it first uses the image, and every few minutes after that.
"""

import fcntl
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from judged.errors import InputError, JudgeError
from judged.folders import cache_folder
from judged.memo import hash_of, key_of

ENVIRONMENT = "judge-environment"  # in the top folder: a container's variables, one NAME=VALUE a line
_RECHECK_SECONDS = 300
_UNUSED_SECONDS = 14 * 24 * 3600
_LANDMARKS = ("", "etc", "usr", "usr/bin", "usr/include", "usr/lib", "usr/share")

_checked: dict[Path, tuple[float, object]] = {}


def root_of(digest: str, archive: str) -> str:
    """The folder of the image's files, unpacked now from `archive` if it is missing or has changed."""
    folder = cache_folder() / "images" / digest
    when, marks = _checked.get(folder, (0, None))
    if marks != landmarks(str(folder / "files")) or time.monotonic() > when + _RECHECK_SECONDS:
        try:
            with _locked(folder, fcntl.LOCK_EX):
                if not _is_whole(folder):
                    _unpack(digest, Path(archive), folder)
                os.utime(folder)
                _checked[folder] = time.monotonic(), landmarks(str(folder / "files"))
        except OSError as error:
            raise JudgeError(f"cannot unpack the image {digest[:12]} in {folder.parent}: {error}") from None
        _prune(folder.parent)
    return str(folder / "files")


def landmarks(root: str | None) -> object:
    """A quick sign of whether a root is being deleted or was replaced: the stamps of its main folders."""
    found = []
    for name in _LANDMARKS if root else ():
        with suppress(OSError):
            status = os.lstat(f"{root}/{name}")
            found.append((status.st_ino, status.st_ctime_ns))
    return found


def environment(root: str) -> dict[str, str]:
    """The variables that the container set, such as its PATH."""
    with suppress(OSError):
        lines = Path(root, ENVIRONMENT).read_text(errors="replace").splitlines()
        return dict(line.split("=", 1) for line in lines if "=" in line[1:] and line.isprintable())
    return {}


def remove_root(digest: str) -> None:
    """Frees an unpacked image's room. Whoever still has its archive can unpack it again."""
    folder = cache_folder() / "images" / digest
    with suppress(OSError), _locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB):
        shutil.rmtree(folder)


def _is_whole(folder: Path) -> bool:
    with suppress(OSError):
        return (folder / "listing").read_bytes() == _listing(folder / "files")
    return False


def _listing(root: Path) -> bytes:
    folders, found = [os.fsencode(root)], []
    for folder in folders:
        with os.scandir(folder) as entries:
            for entry in entries:
                status = entry.stat(follow_symlinks=False)
                found.append((entry.name, status.st_size, status.st_ctime_ns))
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
    return key_of(sorted(found)).encode()


def _unpack(digest: str, archive: Path, folder: Path) -> None:
    from judged.images.tree import FileTree

    (folder / "listing").unlink(missing_ok=True)
    shutil.rmtree(folder / "files", ignore_errors=True)
    try:
        if hash_of(archive) != digest:
            raise InputError("it does not match its digest; add the image again")
        with tempfile.TemporaryFile(dir=folder) as contents:
            tree = FileTree(contents)
            tree.add_archive(archive)
            tree.unpack(folder / "files")
    except BaseException as error:
        shutil.rmtree(folder, ignore_errors=True)
        if isinstance(error, InputError):
            raise JudgeError(f"the image {archive} is damaged: {error}") from None
        raise
    os.sync()  # after a power cut, a file could have its size and its times but not its content
    (folder / "listing").write_bytes(_listing(folder / "files"))


@contextmanager
def _locked(folder: Path, how: int) -> Iterator[None]:
    """The lock is a file beside the folder, and goes with it."""
    path = folder.with_name(f".{folder.name}")
    while True:
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open(path, "a") as lock:
            fcntl.flock(lock, how)
            if os.fstat(lock.fileno()).st_nlink:  # else it went while we waited
                try:
                    folder.mkdir(exist_ok=True)
                    yield
                    return
                finally:
                    if not folder.exists():
                        path.unlink(missing_ok=True)


def _prune(images: Path) -> None:
    with suppress(OSError):
        for folder in images.glob("[!.]*"):
            if time.time() - folder.stat().st_mtime > _UNUSED_SECONDS:
                remove_root(folder.name)
