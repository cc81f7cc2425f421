"""Reads a contest's folder: contest.yaml, problems.yaml and where the packages are."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from judged.contest.documents import parse_yaml, read_text, text
from judged.contest.model import IDENTIFIER, IDENTIFIER_RULE, ContestProblem
from judged.contest.settings import known_settings, number
from judged.errors import InputError

MOST_PROBLEMS = 200


class Listed(Struct, frozen=True):
    problem: ContestProblem
    path: Path
    time_limit_ms: int | None = None  # for a package that states none


class ContestFolder(Struct, frozen=True):
    settings: dict[str, Any]
    problems: list[Listed]


def read_folder(folder: Path, packages: Sequence[Path]) -> ContestFolder:
    """`packages` are those found in the folder. Without a list of problems, all of them are used."""
    settings_file, document = _document(folder, "contest")
    if not isinstance(document, dict | None):
        raise InputError(f"{settings_file} must hold keys and values, such as `duration: 5:00:00`")
    document = document or {}
    try:
        settings = known_settings(document)
    except InputError as error:
        raise InputError(f"{settings_file}: {error}") from None
    list_file, entries = _document(folder, "problems")
    if isinstance(entries, dict):
        entries = entries.get("problems", entries)
    if not entries:
        list_file, entries = settings_file, document.get("problems") or document.get("problemset")
    problems = _listed(entries, packages, list_file) if entries else _all(packages)
    return ContestFolder(settings, problems)


def check_problems(problems: Sequence[ContestProblem]) -> None:
    """Ids and labels go into feeds and file names, and colours into pages."""
    if not 0 < len(problems) <= MOST_PROBLEMS:
        raise InputError(f"a contest takes 1 to {MOST_PROBLEMS} problems, not {len(problems)}")
    for problem in problems:
        if not IDENTIFIER.fullmatch(problem.id):
            raise InputError(f"{problem.id!r} cannot be a contest problem's name; {IDENTIFIER_RULE}")
        if not re.fullmatch(r"\w[\w-]{0,15}", problem.label):
            raise InputError(
                f"the label of {problem.id} must be up to 16 letters or digits, not {problem.label!r}"
            )
        if problem.rgb and not re.fullmatch("#([0-9a-fA-F]{3}){1,2}", problem.rgb):
            raise InputError(
                f"the rgb of {problem.id} must be a colour such as '#ff8800', not {problem.rgb!r}"
            )
        for value in problem.weight, problem.max_score or "0":
            number(f"the weight or score of {problem.id}", value, 0, 1e9)
    for what in ("id", "label"):
        ((name, count),) = Counter(getattr(problem, what).casefold() for problem in problems).most_common(1)
        if count > 1:
            raise InputError(f"two problems have the {what} {name}")


def _document(folder: Path, stem: str) -> tuple[Path, Any]:
    names = (f"{stem}.yaml", f"{stem}.yml", f"{stem}.json")
    for path in sorted(folder.iterdir(), reverse=True):
        if path.name.lower() in names:
            return path, parse_yaml(read_text(path), path)
    return folder / names[0], None


def package_name(package: Path) -> str:
    return package.name if package.is_dir() else package.stem


def _label(index: int) -> str:
    """A to Z, then AA."""
    return (_label(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)


def _all(packages: Sequence[Path]) -> list[Listed]:
    ordered = sorted(packages, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(9), path.name.lower()))
    return [
        Listed(ContestProblem(id=package_name(path), label=_label(i)), path) for i, path in enumerate(ordered)
    ]


def _listed(entries: Any, packages: Sequence[Path], file: Path) -> list[Listed]:
    if not isinstance(entries, list):
        raise InputError(f"{file}: the problems must be a list, each with an id and a label")
    paths = {package_name(path).casefold(): path for path in packages}
    numbered = []
    for index, entry in enumerate(entries):
        try:
            record = entry if isinstance(entry, dict) else {"id": entry}
            record = {key.lower().replace("-", "_"): value for key, value in record.items()}
            ordinal = number("ordinal", text(record, "ordinal") or index, 0, 1_000_000)
            numbered.append((ordinal, index, _entry(record, index, paths)))
        except InputError as error:
            where = f"line {entry.line}" if isinstance(entry, dict) and hasattr(entry, "line") else "the list"
            raise InputError(f"{file}, {where}: {error}") from None
    return [listed for *_, listed in sorted(numbered)]


def _entry(record: dict[str, Any], index: int, paths: dict[str, Path]) -> Listed:
    name = text(record, "id", "short_name")
    if name is None or name.casefold() not in paths:
        raise InputError(f"there is no package named {name}" if name else "a problem needs an id")
    rgb = text(record, "rgb")
    label = text(record, "label", "letter") or _label(index)
    seconds = text(record, "time_limit")
    path = paths[name.casefold()]
    problem = ContestProblem(
        id=package_name(path),
        label=label,
        name=text(record, "name") or "" if not isinstance(record.get("name"), dict) else "",
        rgb=rgb and "#" + rgb.removeprefix("#"),
        color=text(record, "color", "colour"),
        weight=str(number("weight", text(record, "weight") or "1", 0, 1_000_000)),
    )
    return Listed(problem, path, int(number("time_limit", seconds, 0.001, 3600) * 1000) if seconds else None)
