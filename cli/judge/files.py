"""The files that commands read, upload and write."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import IO

from judged.errors import InputError
from judged.words import size

_END_BYTES = 4096


def read_input(path: Path, most_bytes: int = 512 << 20) -> bytes:
    """A file's content, or stdin's for `-`. No more than the limit is ever read."""
    try:
        with nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb") as file:
            content = file.read(most_bytes + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if len(content) > most_bytes:
        name = "stdin" if str(path) == "-" else path
        raise InputError(f"{name} is larger than the limit of {size(most_bytes >> 10)}")
    return content


@contextmanager
def zipped(package: Path) -> Iterator[IO[bytes]]:
    """A package's zip file, or its folder packed into one, with its tests generated.

    Links reach as far as `judge run` lets them.
    """
    import tempfile
    import zipfile

    from judged.folders import work_folder
    from judged.generate import changes_to_ship
    from judged.packages import repository_of

    if not package.is_dir():
        with package.open("rb") as given:
            yield given
        return
    bound = repository_of(package) or package.resolve()
    with tempfile.TemporaryFile() as file, work_folder() as work:
        files = {str(path.relative_to(package)): str(path) for path in _files(package, bound, ())}
        with zipfile.ZipFile(file, "w", strict_timestamps=False) as archive:
            for name, path in (files | changes_to_ship(package, work)).items():
                try:
                    if path:
                        archive.write(path, Path(package.resolve().name, name))
                except UnicodeEncodeError:
                    raise InputError(f"the name of {path!a} is not UTF-8; rename it") from None
        yield file


def _files(folder: Path, bound: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    real = folder.resolve()
    if real in above:
        raise InputError(f"{folder} is a link to a folder that holds it")
    for path in sorted(folder.iterdir()):
        if path.name == ".git" or not path.exists():
            continue
        if path.is_symlink() and not path.resolve().is_relative_to(bound):
            raise InputError(f"{path} is a link that leads outside {bound}")
        if path.is_dir():
            yield from _files(path, bound, (*above, real))
        elif path.is_file():
            yield path


def check_free(path: Path, replaces: bytes | None = None) -> None:
    """Refuses a path that cannot be written, or where a file would be lost.

    An empty file may go, and so may an earlier output: one with the pattern `replaces` near either end.
    """
    if not path.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {path.parent}")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"cannot write {path}: you may not write in its folder")
    if not os.path.lexists(path):
        return
    if not path.is_file():
        raise InputError(f"{path} exists and is not a regular file")
    with suppress(OSError), path.open("rb") as file:
        ends = file.read(_END_BYTES)
        file.seek(max(0, file.seek(0, os.SEEK_END) - _END_BYTES))
        if not ends or (replaces is not None and re.search(replaces, ends + file.read())):
            return
    other = "" if replaces is None else ", and this command did not write it"
    raise InputError(f"{path} exists already{other}; give another name, or remove it")


@contextmanager
def saving(path: Path, replaces: bytes | None = None, private: bool = True) -> Iterator[IO[bytes]]:
    """A file that appears at `path` only once it is whole. `check_free` says what it may replace."""
    check_free(path, replaces)
    draft = path.with_name(f".judge-{os.urandom(6).hex()}")
    try:
        descriptor = os.open(draft, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600 if private else 0o666)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    try:
        with open(descriptor, "w+b") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise
    try:
        check_free(path, replaces)
    except InputError:
        raise InputError(
            f"{path} was written by something else meanwhile; the output is in {draft}"
        ) from None
    os.replace(draft, path)
