"""Finding the packages below a folder."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from judged.errors import InputError
from judged.packages import plain
from judged.packages.reader import MAX_DEPTH

EXPORT_MARK = b"Made by judge export"  # the comment of such a zip, and so its last bytes
_ZIPS = (".zip", ".kpp")
_MARKS = (
    *plain.MANIFESTS,
    *plain.FOREIGN_MANIFESTS,
    "data/secret",
    "data/sample",
    "generators/generators.yaml",
)
# The last two hold the examples and templates of setters' tools, which only look like problems.
_NOT_SEARCHED = ("node_modules", "__MACOSX", "testdata_tools", "skel")
_TEST_FOLDER = re.compile(
    r"(tests?|test[_ -]?(cases?|data)|cases|data|secret|hidden|public|private|samples?|examples?)"
    r"|(tests?|case|subtask|sub|st|group|batch)[_ -]?\d+",
    re.IGNORECASE,
)


def find(path: Path) -> list[Path]:
    """The package at a path, or else every package below it, in the order of their names."""
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise InputError(f"{path}: no such folder or zip")
    return _search(path, MAX_DEPTH)


def locate(paths: Iterable[Path], exclude: Iterable[str] = ()) -> dict[Path, Path]:
    """The packages that a user's paths come to, each once, with the path that it was found from.

    Outside a repository, that path bounds the package's links. A package is left out if a pattern of
    `exclude` matches a folder on the way to it, by name or by path.
    """
    patterns = [os.path.normpath(pattern) for pattern in exclude]
    located: dict[str, tuple[Path, Path]] = {}
    for named in paths:
        given = holder_of(named) or named
        packages = find(given)
        if not packages:
            advice = "`judge new NAME` starts one"
            raise InputError(f"{given}: there is no problem package here or below; {advice}")
        for path in packages:
            inner = path.relative_to(given)
            names = {*inner.parts, *map(str, (path, *path.parents, inner, *inner.parents))}
            if not any(fnmatchcase(name, pattern) for name in names - {"."} for pattern in patterns):
                located.setdefault(os.path.realpath(path), (path, given))
    if not located:
        raise InputError("--exclude leaves no package")
    return dict(located.values())


def holder_of(path: Path) -> Path | None:
    """The package that a file or folder is a part of, unless it is a package or holds some."""
    parents = Path(os.path.abspath(path)).parents
    holder = next(
        (
            each
            for each in parents
            if _is_marked(each, ("data/secret", "problem.xml", "generators/generators.yaml"))
        ),
        None,
    )
    if holder is None or any(found.suffix.lower() in _ZIPS or _is_marked(found) for found in find(path)):
        return None
    return holder if path.is_absolute() else Path(os.path.relpath(holder))


def _search(folder: Path, depth: int) -> list[Path]:
    if _is_marked(folder):
        return [folder]
    files, folders = _names(folder)
    found = [folder / name for name in files if depth and _is_zipped_package(folder / name)]
    for name in folders if depth else ():
        # A link may name a package, but following it further could go round in circles.
        found += _search(folder / name, 0 if (folder / name).is_symlink() else depth - 1)
    found = [
        one for one in found if not (one.name in files and one.with_suffix("") in found and _is_export(one))
    ]
    if not all(
        _TEST_FOLDER.fullmatch(one.name) and one.parent == folder and not _is_marked(one) for one in found
    ):
        return sorted(found)
    for name in folders:
        if plain.is_role(name) or (not depth and _TEST_FOLDER.fullmatch(name)):
            files += [f"{name}/{file}" for file in _names(folder / name)[0]]
    return [folder] if found or plain.has_pairs(files) else []


def _is_marked(folder: Path, marks: tuple[str, ...] = _MARKS) -> bool:
    return any(os.path.exists(folder / mark) for mark in marks)


def _names(folder: Path) -> tuple[list[str], list[str]]:
    _, folders, files = next(os.walk(folder), ("", [], []))
    files, folders = ([name for name in names if not name.startswith(".")] for names in (files, folders))
    return files, [name for name in folders if name not in _NOT_SEARCHED]


def _is_export(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        file.seek(-len(EXPORT_MARK), os.SEEK_END)
        return file.read() == EXPORT_MARK
    return False


def _is_zipped_package(path: Path) -> bool:
    if path.suffix.lower() not in _ZIPS or not path.is_file():
        return False
    from judged.packages.archive import names_in

    try:
        names = names_in(path)
    except (InputError, OSError):
        return True  # loading it tells the user what is wrong
    return any(name.rpartition("/")[2] in plain.MANIFESTS for name in names) or plain.has_pairs(names)
