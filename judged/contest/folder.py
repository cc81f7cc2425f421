"""Reads a contest's folder: contest.yaml, problems.yaml and where the packages are."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from judged.contest.editing import sorted_out
from judged.contest.model import ContestProblem
from judged.contest.problems import weight
from judged.contest.records import label, number, plain_key, plain_keys, read_document, text
from judged.contest.times import parse_duration, parse_moment, parse_offset, spoken_duration
from judged.errors import InputError
from judged.yaml import Record

_LISTS = ("problems", "problemset")  # as a file's name, and as a key
_FREEZE_TIMES = ("scoreboard_freeze_time", "scoreboard_freeze")  # DOMjudge's and PC²'s
_PROBLEM_KEYS = (
    "id",
    "short_name",
    "label",
    "letter",
    "name",
    "ordinal",
    "rgb",
    "color",
    "colour",
    "weight",
    "time_limit",
)


class ListedPackage(Struct, frozen=True):
    problem: ContestProblem
    path: Path
    time_limit_ms: int | None = None  # for a package that states none


class ContestFolder(Struct, frozen=True):
    settings: dict[str, Any]
    problems: list[ListedPackage]
    unused: dict[str, list[str]]  # by file name, the keys that mean nothing here


def read_folder(folder: Path, packages: Sequence[Path], now_ms: int) -> ContestFolder:
    """Reads the settings and the list of problems. Without a list, all the folder's `packages` are used."""
    settings_file, document = next(_documents(folder, "contest"), (folder / "contest.yaml", None))
    if not isinstance(document, Record | None):
        raise InputError(f"{settings_file} must hold keys and values, such as `duration: 5:00:00`")
    document = document or Record()
    plain = plain_keys(document)
    try:
        settings, unknown = sorted_out(
            {key: value for key, value in document.items() if plain_key(key) not in _LISTS + _FREEZE_TIMES}
        )
        settings = _with_durations(settings, text(plain, *_FREEZE_TIMES), now_ms)
    except InputError as error:
        raise InputError(f"{settings_file}: {error}") from None
    unused = defaultdict(list, {settings_file.name: unknown})
    lists = [(file, *found) for file, held in _documents(folder, *_LISTS) for found in _lists(held)]
    lists += [(settings_file, key, plain[key]) for key in _LISTS if plain.get(key)]
    for file, key, _ in lists[1:]:
        unused[file.name].append(key)
    problems = _all(packages)
    for file, _, entries in lists[:1]:
        problems = _listed(entries, packages, file)
        keys = (key for entry in entries if isinstance(entry, Record) for key in entry)
        unused[file.name] += dict.fromkeys(key for key in keys if plain_key(key) not in _PROBLEM_KEYS)
    return ContestFolder(settings, problems, {name: keys for name, keys in unused.items() if keys})


def _documents(folder: Path, *stems: str) -> Iterator[tuple[Path, Any]]:
    paths = {path.name.lower(): path for path in sorted(folder.iterdir()) if path.is_file()}
    for name in (f"{stem}.{suffix}" for stem in stems for suffix in ("yml", "yaml", "json")):
        if name in paths:
            yield paths[name], read_document(paths[name])


def _lists(document: Any) -> list[tuple[str, Any]]:
    """The list of problems that a file holds, bare or under a key."""
    if isinstance(document, Record) and (keys := [key for key in _LISTS if key in plain_keys(document)]):
        return [(key, plain_keys(document)[key]) for key in keys]
    return [("problems", document)] if document else []


def _with_durations(settings: dict[str, Any], freeze_time: str | None, now_ms: int) -> dict[str, Any]:
    """With the end and the freeze as durations, where the file allows, so that they follow a moved start.

    In a file, a time with a sign counts from the start.
    """
    start, end = text(settings, "start_time"), text(settings, "end_time")

    def since_start(key: str, moment: str) -> int:
        if moment.startswith(("+", "-")):
            return parse_offset(moment)
        if start is None:
            raise InputError(f"{key} needs a start_time")
        return parse_moment(moment, now_ms) - parse_moment(start, now_ms)

    def settle(key: str, other: str, ms: int) -> None:
        if ms < 0:
            raise InputError(f"{other} lies outside the contest")
        if (stated := text(settings, key)) and parse_duration(stated) != ms:
            raise InputError(f"{key} is {stated}, but {other} makes it {spoken_duration(ms)}")
        settings.setdefault(key, spoken_duration(ms))

    if end and (end.startswith("+") or (start and "duration" in settings)):
        settle("duration", "end_time", since_start("end_time", end))
        del settings["end_time"]
    if freeze_time:
        if duration := text(settings, "duration"):
            length = parse_duration(duration)
        elif end:
            length = since_start("end_time", end)
        else:
            raise InputError("the time of the freeze needs a duration")
        # PC² writes the contest time with no sign.
        begins = since_start("the freeze", re.sub(r"^(?=\d+:[\d:.]+$)", "+", freeze_time))
        settle("scoreboard_freeze_duration", "the time of the freeze", length - begins)
    return settings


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
