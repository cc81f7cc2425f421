"""Reads entries from plain folders: a folder is a problem, and each file or subfolder in it an author."""

import os
from collections.abc import Iterator
from pathlib import Path

from judged.errors import InputError
from judged.similarity.model import HandIn, Skipped
from judged.similarity.syntax import syntax_of
from judged.source import unmarked

_LARGEST = 1 << 20  # bytes of source in one entry
_CLUTTER = {"__MACOSX", "__pycache__", "node_modules"}


class _UnreadableError(Exception):
    pass


def read_entries(paths: list[Path]) -> tuple[list[HandIn], list[Skipped]]:
    """Files that are named directly form one more problem."""
    members: dict[str, list[Path]] = {}
    named: dict[str, Path] = {}
    for path in paths:
        named.setdefault(os.path.realpath(_existing(path)), path)
    for path in named.values():
        if path.is_dir():
            members[_text(path)] = _children(path)
        else:
            members.setdefault("", []).append(path)

    entries: list[HandIn] = []
    skipped: list[Skipped] = []
    for problem, children in members.items():
        for child in children:
            try:
                author = _text(child.name if problem else child)
                entries.append(HandIn(problem, author, _text(child), _read(child)))
            except _UnreadableError as error:
                skipped.append(Skipped(_text(child), str(error)))
    entries = list({entry.name: entry for entry in entries}.values())
    if len({entry.problem for entry in entries}) == len(entries):
        cause = f" (skipped {skipped[0].path}: {skipped[0].reason})" if skipped else ""
        raise InputError(
            f"nothing to compare{cause}; give a folder with one source file or subfolder for each author"
        )
    return entries, skipped


def read_base(paths: list[Path]) -> dict[str, bytes]:
    base: dict[str, bytes] = {}
    for path in paths:
        try:
            base |= {f"{_text(path)}/{name}": content for name, content in _read(_existing(path)).items()}
        except _UnreadableError as error:
            raise InputError(f"cannot use {_text(path)} as starter code: {error}") from None
    return base


def _existing(path: Path) -> Path:
    if not os.path.exists(path):
        raise InputError(f"{_text(path)}: no such file or folder")
    return path


def _children(folder: Path) -> list[Path]:
    try:
        names = sorted(os.listdir(folder))
    except OSError as error:
        raise InputError(f"{_text(folder)}: {error.strerror}") from None
    return [folder / name for name in names if _is_wanted(name)]


def _is_wanted(name: str) -> bool:
    return not name.startswith(".") and name not in _CLUTTER


def _read(path: Path) -> dict[str, bytes]:
    files = {}
    room = _LARGEST
    try:
        for name, file in _sources(path):
            with file.open("rb") as stream:
                content = files[name] = stream.read(room + 1)
            room -= len(content)
            if room < 0:
                raise _UnreadableError(f"more than {_LARGEST >> 20} MiB of source")
    except OSError as error:
        raise _UnreadableError(error.strerror) from None
    # A stray NUL in a comment still compiles, so it must not be a way to opt out.
    text = {
        name: content for name, content in files.items() if unmarked(content).count(0) * 4 <= len(content)
    }
    if not text:
        raise _UnreadableError("not text" if files else "no source in a known language")
    return text


def _sources(path: Path) -> Iterator[tuple[str, Path]]:
    """Links inside an author's folder are theirs, and could copy any file into the report."""
    if not path.is_dir():
        if path.is_file() and _is_source(path.name):
            yield _text(path.name), path
        return
    for folder, subfolders, names in os.walk(path):
        subfolders[:] = filter(_is_wanted, subfolders)
        for name in filter(_is_wanted, names):
            file = Path(folder, name)
            if _is_source(name) and file.is_file() and not file.is_symlink():
                yield _text(file.relative_to(path)), file


def _is_source(name: str) -> bool:
    if syntax_of(name):
        return True
    from judged.languages import languages

    return any(name.endswith(tuple(language.extensions)) for language in languages().values())


def _text(path: Path | str) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")
