"""Finds the hand-ins in a plain folder or zip, a download from Moodle or Canvas, or a contest's export."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterator
from contextlib import ExitStack, suppress
from datetime import datetime
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from judged.errors import InputError
from judged.similarity.model import HandIn, Skipped
from judged.similarity.sources import (
    DEEPEST,
    NO_SOURCE,
    UNREADABLE,
    Opener,
    Oversized,
    SourceReader,
    SourceTree,
    TreeNode,
    cause,
    is_zip,
    opener,
    printable,
    tree_of,
    unzipped,
)

_MOST_IN_ALL = 4 << 30  # bytes of source in one run

_MOODLE = re.compile(r"(?P<name>.+?)_(?P<id>\d+)_assignsubmission_(?:file|onlinetext)_?(?P<file>.*)")
_CANVAS = re.compile(r"(?P<name>.+?)_(?:(?:LATE|late)_)?(?P<id>\d+)_(?P<upload>\d+)_(?P<file>.+)")
_RESENT = re.compile(r"-\d+(?=\.[^.]*$)")  # Canvas's `paths-1.py`
_FEED = "event-feed.ndjson"
_ATTEMPT = re.compile(r"(\d+)-(?:[A-Z]+|ignored|pending)")  # a submission's folder in an export


class _FeedObject(Struct):
    """What is wanted of a problem, a team or a submission in an export's feed."""

    id: str = ""
    label: str = ""
    name: str = ""
    time: Annotated[datetime, Meta(tz=True)] | None = None


class _FeedLine(Struct):
    type: str
    data: msgspec.Raw


class Downloads:
    """Reads paths into hand-ins, and keeps a list of what it could not use."""

    def __init__(self) -> None:
        self._left_out: list[Skipped] = []  # whole hand-ins
        self._passed_over: list[Skipped] = []  # files in a hand-in that is compared
        self._total = 0

    @property
    def skipped(self) -> list[Skipped]:
        return self._left_out + self._passed_over

    def read(self, path: Path, problems: Container[str] = ()) -> list[HandIn]:
        """The hand-ins in a folder or zip. A file is one hand-in, for the problem with no name.

        The folder is one problem, unless it is a contest's export or holds folders named as `problems` are.
        """
        where, node = printable(path), tree_of(path)
        if not (isinstance(node, dict) or is_zip(where)):
            return list(self._hand_in("", where, printable(path.parent), {printable(path.name): node}))
        try:
            real = path.resolve()
            if isinstance(node, dict):  # perhaps a part of an export
                if real.name == "sources" and (feed := real.parent / _FEED).is_file():
                    return list(self._export(where, node, opener(feed)))
                if real.parent.name == "sources" and (feed := real.parent.parent / _FEED).is_file():
                    return list(self._export(printable(path.parent), {real.name: node}, opener(feed)))
            return list(self._collection(where, where, node, problems))
        except UNREADABLE as error:
            raise InputError(f"cannot read {where}: {cause(error)}") from None

    def starter(self, paths: list[Path]) -> dict[str, bytes]:
        """The sources in some files, folders or zips, by name."""
        found: dict[str, bytes] = {}
        for path in paths:
            read = next(
                self._hand_in("", "", printable(path.parent), {printable(path.name): tree_of(path)}), None
            )
            if not read:
                raise InputError(f"cannot use {printable(path)} as starter code: {self._left_out[-1].reason}")
            found |= {f"{read.name}/{name}": content for name, content in read.files.items()}
        return found

    def _collection(
        self, problem: str, where: str, node: TreeNode, problems: Container[str]
    ) -> Iterator[HandIn]:
        folder = node if isinstance(node, dict) else unzipped(node())
        inner = {name: child for name, child in folder.items() if isinstance(child, dict) or is_zip(name)}
        if callable(feed := folder.get(_FEED)) and isinstance(sources := folder.get("sources"), dict):
            yield from self._export(f"{where}/sources", sources, feed)
        elif bare_name(problem) not in problems and any(bare_name(name) in problems for name in inner):
            self._left_out += [
                Skipped(f"{where}/{name}", "in no problem") for name in folder if name not in inner
            ]
            for name, child in inner.items():
                yield from self._collection(f"{where}/{name}", f"{where}/{name}", child, ())
        elif len(folder) == len(inner) == 1 and _is_wrapper(where, *inner):
            ((name, child),) = inner.items()
            yield from self._collection(problem, f"{where}/{name}", child, problems)
        else:
            # Among authors' folders none counts as a download, or an author could pass for others.
            downloads = inner if all(_is_download(where, *item) for item in inner.items()) else {}
            for name in downloads:
                yield from self._collection(problem, f"{where}/{name}", folder[name], ())
            rest = {name: child for name, child in folder.items() if name not in downloads}
            for author, below, files in _by_author(rest):
                yield from self._hand_in(problem, author, where + below, files)

    def _export(self, where: str, sources: SourceTree, feed: Opener) -> Iterator[HandIn]:
        known: dict[tuple[str, str], _FeedObject] = defaultdict(_FeedObject)
        with feed() as lines:
            for line in map(partial(msgspec.json.decode, type=_FeedLine), lines):
                if line.type in ("problems", "teams", "submissions"):
                    named = msgspec.json.decode(line.data, type=_FeedObject)
                    known[line.type, named.label if line.type == "problems" else named.id] = named
        names = Counter(named.name for (kind, _), named in known.items() if kind == "teams")
        for label, teams in _within(sources):
            for team, attempts in _within(teams):
                author = name if names[name := known["teams", team].name] == 1 else f"{name} ({team})".strip()
                for attempt, files in attempts.items():
                    for one in self._hand_in(label, author, f"{where}/{label}/{team}", {attempt: files}):
                        time = known["submissions", attempt.partition("-")[0]].time
                        yield replace(one, submitted=time, problem_id=known["problems", label].id or None)

    def _hand_in(self, problem: str, author: str, parent: str, folder: SourceTree) -> Iterator[HandIn]:
        """The hand-in that some items of the folder `parent` make, if they hold anything to compare."""
        reader, first = SourceReader(), next(iter(folder))
        where = _joined(parent, first)
        try:
            reader.add("", folder)
        except Oversized as error:
            self._left_out.append(Skipped(where, str(error)))
            return
        if not reader.files:
            reasons = (reason for reason in reader.unused.values() if reason != NO_SOURCE)
            self._left_out.append(Skipped(where, next(reasons, NO_SOURCE)))
            return
        self._passed_over += [
            Skipped(_joined(parent, name), reason) for name, reason in reader.unused.items()
        ]
        self._total += sum(map(len, reader.files.values()))
        if self._total > _MOST_IN_ALL:
            raise InputError(
                f"more than {_MOST_IN_ALL >> 30} GiB of source; compare fewer problems at a time"
            )
        top = f"{first}/" * (len(folder) == 1)
        yield HandIn(
            problem, author, where, {name.removeprefix(top): it for name, it in reader.files.items()}
        )


def bare_name(path: str) -> str:
    """What a problem is matched by: the last part of its path, without `.zip` or capitals."""
    return PurePosixPath(path).name.casefold().removesuffix(".zip")


def _is_wrapper(where: str, only: str) -> bool:
    """True if a folder's only item is a download, or if a zip's is the folder that was zipped."""
    is_student = _MOODLE.fullmatch(only) or _CANVAS.fullmatch(only)
    return not is_student and (is_zip(only) or is_zip(where)) and where.count("/") < DEEPEST


def _is_download(where: str, name: str, node: TreeNode) -> bool:
    """True for a folder or zip that holds several students' work by Moodle's or Canvas's names."""
    if _MOODLE.fullmatch(name) or _CANVAS.fullmatch(name) or where.count("/") >= DEEPEST:
        return False
    with suppress(*UNREADABLE), ExitStack() as stack:
        items = node if isinstance(node, dict) else unzipped(stack.enter_context(node()))
        moodle = {match["id"] for match in map(_MOODLE.fullmatch, items) if match}
        # One author's `lab_1_2_a.py` fits Canvas's pattern too, but its ids are longer.
        canvas = {
            match["id"] for match in map(_CANVAS.fullmatch, items) if match and len(match["upload"]) > 4
        }
        return len(moodle) > 1 or len(canvas) > 1
    return False


def _joined(parent: str, name: str) -> str:
    return str(PurePosixPath(parent, name))


def _by_author(folder: SourceTree) -> Iterator[tuple[str, str, SourceTree]]:
    """The hand-ins in a problem's folder: the author, the subfolder that holds it, and its items."""
    matches = {name: match for name in folder if (match := _MOODLE.fullmatch(name))}
    if not matches:
        matches = {name: match for name in folder if (match := _CANVAS.fullmatch(name))}
        # `hw_2026_1_ann.py` fits the pattern too.
        if any(len({match[key] for match in matches.values()}) < 2 for key in ("name", "upload")):
            matches = {}
    students: dict[tuple[str, str], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for name, node in folder.items():
        if match := matches.get(name):
            file = _RESENT.sub("", match["file"]) if match.re is _CANVAS else name
            students[match["name"], match["id"]][file].append(name)
        elif isinstance(node, dict) and node and all(map(_ATTEMPT.fullmatch, node)):
            yield from ((name, f"/{name}", {attempt: files}) for attempt, files in node.items())
        else:
            unpacked = is_zip(name) and name[:-4] in folder  # beside it, and so by the same author
            yield name[:-4] if unpacked else name, "", {name: node}

    namesakes = Counter(name for name, _ in students)
    for (name, id), files in students.items():
        # Each version of a file that was sent again is compared on its own, with the rest of the hand-in.
        versions = sorted((sorted(sent) for sent in files.values()), key=len, reverse=True)
        for version in range(len(versions[0])):
            chosen = [sent[min(version, len(sent) - 1)] for sent in versions]
            yield name if namesakes[name] == 1 else f"{name} ({id})", "", {it: folder[it] for it in chosen}


def _within(folder: SourceTree) -> Iterator[tuple[str, SourceTree]]:
    return ((name, node) for name, node in folder.items() if isinstance(node, dict))
