"""Files on their way to and from the daemon, which never opens a path that a client names."""

import os
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from judged.errors import InputError
from judged.packages import repository_of


@contextmanager
def zipped(package: Path) -> Iterator[IO[bytes]]:
    """A package's zip file, or its folder packed into one. Links reach as far as `judge run` lets them."""
    if not package.is_dir():
        with package.open("rb") as given:
            yield given
        return
    bound = repository_of(package) or package.resolve()
    with tempfile.TemporaryFile() as file:
        with zipfile.ZipFile(file, "w", strict_timestamps=False) as archive:
            for path in _files(package, bound, ()):
                try:
                    archive.write(path, Path(package.resolve().name, path.relative_to(package)))
                except UnicodeEncodeError:
                    raise InputError(f"the name of {str(path)!a} is not UTF-8; rename it") from None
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


@contextmanager
def saving(path: Path) -> Iterator[IO[bytes]]:
    """A file that its owner alone can read, and that takes `path`'s place only when it is whole."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path} exists and is not a regular file")
    try:
        descriptor, draft = tempfile.mkstemp(prefix=f".{path.name}.", dir=path.parent)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    try:
        with open(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)
