"""Reads a contest's folder: contest.yaml, problems.yaml and where the packages are."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from judged.contest.documents import parse_yaml
from judged.contest.model import ContestProblem
from judged.contest.problems import weight
from judged.contest.records import Record, label, number, plain_keys, read_text, text
from judged.contest.settings import known_settings
from judged.errors import InputError


class ListedPackage(Struct, frozen=True):
    problem: ContestProblem
    path: Path
    time_limit_ms: int | None = None  # for a package that states none


class ContestFolder(Struct, frozen=True):
    settings: dict[str, Any]
    problems: list[ListedPackage]


def read_folder(folder: Path, packages: Sequence[Path]) -> ContestFolder:
    """`packages` are those found in the folder. Without a list of problems, all of them are used."""
    settings_file, document = _document(folder, "contest")
    if not isinstance(document, Record | None):
        raise InputError(f"{settings_file} must hold keys and values, such as `duration: 5:00:00`")
    document = document or Record()
    try:
        settings = known_settings(document)
    except InputError as error:
        raise InputError(f"{settings_file}: {error}") from None
    list_file, entries = _document(folder, "problems")
    if isinstance(entries, Record):
        entries = plain_keys(entries).get("problems", entries)
    if not entries:
        document = plain_keys(document)
        list_file, entries = settings_file, document.get("problems") or document.get("problemset")
    problems = _listed(entries, packages, list_file) if entries else _all(packages)
    return ContestFolder(settings, problems)


def _document(folder: Path, stem: str) -> tuple[Path, Any]:
    names = (f"{stem}.yaml", f"{stem}.yml", f"{stem}.json")
    for path in sorted(folder.iterdir(), reverse=True):
        if path.name.lower() in names:
            return path, parse_yaml(read_text(path), path)
    return folder / names[0], None


def package_name(package: Path) -> str:
    return package.name if package.is_dir() else package.stem


def _all(packages: Sequence[Path]) -> list[ListedPackage]:
    ordered = sorted(packages, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(9), path.name.lower()))
    return [
        ListedPackage(ContestProblem(id=package_name(path), label=label(i)), path)
        for i, path in enumerate(ordered)
    ]


def _listed(entries: Any, packages: Sequence[Path], file: Path) -> list[ListedPackage]:
    if not isinstance(entries, list):
        raise InputError(f"{file}: the problems must be a list, each with an id and a label")
    paths = {package_name(path).casefold(): path for path in packages}
    numbered = []
    for index, entry in enumerate(entries):
        record = plain_keys(entry) if isinstance(entry, Record) else Record([("id", entry)])
        try:
            ordinal = number("ordinal", text(record, "ordinal") or index, 0, 1_000_000)
            numbered.append((ordinal, index, _entry(record, index, paths)))
        except InputError as error:
            where = f"line {record.line}" if record.line else "the list"
            raise InputError(f"{file}, {where}: {error}") from None
    return [listed for *_, listed in sorted(numbered)]


def _entry(record: Record, index: int, paths: dict[str, Path]) -> ListedPackage:
    name = text(record, "id", "short_name")
    if name is None or name.casefold() not in paths:
        raise InputError(f"there is no package named {name}" if name else "a problem needs an id")
    rgb = text(record, "rgb")
    seconds = text(record, "time_limit")
    path = paths[name.casefold()]
    problem = ContestProblem(
        id=package_name(path),
        label=text(record, "label", "letter") or label(index),
        name=text(record, "name") or "" if not isinstance(record.get("name"), dict) else "",
        rgb=rgb and "#" + rgb.removeprefix("#"),
        color=text(record, "color", "colour"),
        weight=weight(text(record, "weight") or "1", name),
    )
    return ListedPackage(
        problem, path, int(number("time_limit", seconds, 0.001, 3600) * 1000) if seconds else None
    )
