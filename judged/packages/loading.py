"""From a path to a package, whatever its format."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from judged.errors import JudgeError
from judged.packages.model import Package
from judged.packages.reader import PackageRefusal, Reader, repository_of
from judged.packages.testfiles import TestFiles

_HOST_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.EIO)


def load(
    path: Path, work: Path, root: Path | None = None, *, unanswered: bool = False, checking: bool = False
) -> Package:
    """Load a folder or a zip, or raise a PackageRefusal.

    `work` takes unzipped and cleaned files, so it must outlive the package. Symlinks may reach as far as
    `root`, by default the repository that holds the package; a zip's stay inside it.

    An input with no answer refuses a package, and is left out of a plain folder with a finding.
    `checking` makes it a finding in a package too. `unanswered` keeps such tests, to have answers written.
    """
    return read_package(open_package(path, work, root), work, unanswered=unanswered, checking=checking)


def open_package(path: Path, work: Path, root: Path | None = None) -> Reader:
    """The first half of `load`: a reader of the folder, or of the zip unpacked in `work`."""
    with _refusing(path):
        if path.is_dir():
            return Reader(path, str(path), root or repository_of(path))
        if not path.is_file():
            raise PackageRefusal(
                path, "", "not a folder or a zip" if path.exists() else "no such folder or zip"
            )
        from judged.packages.archive import unpack

        return Reader(unpack(path, work), str(path), None)


def read_package(reader: Reader, work: Path, *, unanswered: bool = False, checking: bool = False) -> Package:
    """The second half of `load`. Generated tests come in between the two, by `Reader.overlaid`."""
    path = Path(reader.label)
    with _refusing(path):
        slug = Path(os.path.abspath(path)).name if path.is_dir() else path.stem
        return replace(_read(reader, work, slug, unanswered, checking), zipped=not path.is_dir())


@contextmanager
def _refusing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        where = f" ({error.filename!r})" if error.filename else ""
        reason = f"cannot be loaded: {error.strerror}{where}"
        if error.errno in _HOST_FAULTS:
            raise JudgeError(f"{path}: {reason}") from None
        raise PackageRefusal(path, "", reason) from None


def _read(reader: Reader, work: Path, slug: str, unanswered: bool, checking: bool) -> Package:
    files = TestFiles(reader, work)
    # A package converted from Polygon may keep its old manifest.
    if reader.exists("problem.xml") and not reader.exists("data/secret"):
        from judged.packages.polygon.package import load_polygon

        package = load_polygon(reader, files, slug, unanswered)
    else:
        from judged.packages.icpc.package import load_icpc

        package = load_icpc(reader, files, slug, unanswered)
    plain = package.problem.format == "plain"
    for name in package.unanswered:
        origin = package.origins[name]
        fault = f"has no answer; add {origin.answer}, or let `judge run --write-answers` write it"
        if not unanswered and not ((checking or plain) and any(package.problem.root.tests())):
            raise reader.refusal(origin.input, fault)
        (reader.warn if plain else reader.error)("unpaired-file", origin.input, fault)
    return replace(package, findings=tuple(reader.findings))
