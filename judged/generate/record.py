"""The package's record of the files that `judge generate` wrote. No other file is ever changed."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from judged.errors import InputError
from judged.generate.plan import RECORD
from judged.packages import digest
from judged.packages.model import File
from judged.packages.reader import Reader

_HEADING = "# The files that `judge generate` wrote. It replaces or removes one only while it is unchanged.\n"


def own_files(reader: Reader) -> dict[str, str]:
    """The recorded files that are still as they were written, each with its mark."""
    lines = reader.text(RECORD).splitlines() if reader.exists(RECORD) else []
    recorded = (line.partition("\t")[::2] for line in lines)
    return {
        path: mark
        for path, mark in recorded
        if mark and reader.exists(path) and not reader.is_folder(path) and _mark_at(reader, path) == mark
    }


def content_of(file: str) -> str:
    return digest(File(path=file, size=0))


def _mark_at(reader: Reader, path: str) -> str:
    """A file's hash, or where a link leads."""
    with suppress(OSError):
        return "-> " + os.readlink(f"{reader.folder}/{path}")
    return content_of(reader.locate(path))


def write_files(reader: Reader, files: dict[str, str], links: dict[str, str]) -> tuple[list[str], list[str]]:
    """Make the package's generated files these, by path. Returns the paths written and those removed."""
    own = own_files(reader)
    marks = {
        path: "-> " + os.path.relpath(links[path], os.path.dirname(path))
        if path in links
        else content_of(file)
        for path, file in files.items()
    }
    written = [path for path in marks if own.get(path) != marks[path]]
    removed = [path for path in own if path not in marks]
    try:
        if written:  # recorded first, so that a file of a run that is cut short is still known as ours
            _save(reader, [*own.items(), *((path, marks[path]) for path in written)])
        for path in removed:
            _inside(reader, path).unlink()
            with suppress(OSError):
                os.removedirs(Path(reader.folder, path).parent)
        for path in written:
            target = _inside(reader, path)
            target.parent.mkdir(parents=True, exist_ok=True)
            draft = target.with_name(".draft")
            draft.unlink(missing_ok=True)
            if path in links:
                draft.symlink_to(marks[path].removeprefix("-> "))
            else:
                shutil.copyfile(files[path], draft)
            draft.replace(target)
        if written or removed:
            _save(reader, list(marks.items()))
    except OSError as error:
        raise InputError(f"cannot write {error.filename or reader.label}: {error.strerror}") from None
    return written, removed


def _inside(reader: Reader, path: str) -> Path:
    target = Path(reader.folder, path)
    if not Path(os.path.realpath(target.parent)).is_relative_to(reader.folder):
        raise reader.refusal(path, "its folder is a link that leaves the package, so it is not written")
    return target


def _save(reader: Reader, marks: list[tuple[str, str]]) -> None:
    draft = Path(reader.folder, f"{RECORD}.draft")
    draft.unlink(missing_ok=True)
    draft.write_text(
        _HEADING + "".join(f"{path}\t{mark}\n" for path, mark in sorted(marks)), encoding="utf-8"
    )
    draft.replace(draft.with_name(RECORD))
