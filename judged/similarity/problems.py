"""Decides which hand-ins, from several folders, contests or years, answer the same problem."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import product, takewhile
from math import inf
from operator import eq
from pathlib import PurePosixPath

from msgspec.structs import replace

from judged.errors import InputError
from judged.similarity.downloads import bare_name
from judged.similarity.model import HandIn, Skipped

Origins = dict[str, list[HandIn]]  # by the path or the contest that they came from


def merged(origins: Origins, same_people: bool) -> list[HandIn]:
    """The hand-ins of all origins, with one name for each problem.

    Contests and exports know their problems' ids. Two folders are one problem if they have the same name and
    mostly other authors, as `2025/sum` and `2026/sum` do and `week1/submissions` and `week2/submissions` do
    not. Unless the origins have the `same_people`, an author's name that two of them use is told apart.
    """
    problems: dict[str, dict[str, str]] = defaultdict(dict)  # for each, the origin of each author
    found: dict[str, HandIn] = {}
    for origin, problem, hand_ins in _by_problem(origins):
        authors = {one.author for one in hand_ins}
        if hand_ins[0].problem_id:
            problem = hand_ins[0].problem_id if len(origins) > 1 else problem
        elif problem:
            namesakes = (
                name
                for name, known in problems.items()
                if bare_name(name) == bare_name(problem)
                and 2 * len(authors & known.keys()) < min(len(authors), len(known))
            )
            problem = next(namesakes, problem)
        for one in hand_ins:
            clashes = problems[problem].setdefault(one.author, origin) != origin and not same_people
            author = f"{one.author} ({origin})" if clashes else one.author
            found[one.name] = replace(one, problem=problem, author=author)
    return list(found.values())


def names(hand_ins: list[HandIn]) -> set[str]:
    """What a folder of earlier work for these hand-ins' problems may be called."""
    return {bare_name(name) for one in hand_ins for name in (one.problem, one.problem_id) if name}


def matched(current: list[HandIn], earlier: Origins) -> tuple[list[HandIn], list[Skipped]]:
    """Earlier work, filed under the current problems, and the problems of it that match none."""
    targets = {one.problem: one.problem_id for one in current}
    taken = {one.name for one in current}
    found: list[HandIn] = []
    skipped: list[Skipped] = []
    for origin, all_of_it in earlier.items():
        groups, before = list(_by_problem({origin: all_of_it})), len(found)
        for _, problem, hand_ins in groups:
            target = _closest(problem, hand_ins[0].problem_id, targets)
            if target is None and len(targets) == len(groups) == 1:
                (target,) = targets
            if target is None:
                where = problem if problem.startswith(origin) else f"{origin}: {problem}"
                skipped.append(Skipped(where, "matches none of the problems"))
                continue
            for one in hand_ins:
                if one.name not in taken:
                    taken.add(one.name)
                    author = f"{one.author} ({origin})" if problem else one.author
                    found.append(replace(one, problem=target, author=author, earlier=True))
        if len(found) == before:
            wanted = ", ".join(sorted({id or bare_name(name) for name, id in targets.items()}))
            raise InputError(f"--against {origin} has no other work for these problems: {wanted}")
    return found, skipped


def _by_problem(origins: Origins) -> Iterator[tuple[str, str, list[HandIn]]]:
    for origin, hand_ins in origins.items():
        groups: dict[str, list[HandIn]] = defaultdict(list)
        for one in hand_ins:
            groups[one.problem].append(one)
        yield from ((origin, problem, group) for problem, group in groups.items())


def _closest(problem: str, id: str | None, targets: dict[str, str | None]) -> str | None:
    """The one target that has the same id, or else whose path ends most alike."""

    def likeness(target: str) -> float:
        if id and targets[target]:  # labels say nothing: another contest's A is another problem
            return inf if id == targets[target] else 0
        ours, theirs = (filter(None, both) for both in ((problem, id), (target, targets[target])))
        return max((_common_ending(a, b) for a, b in product(ours, theirs)), default=0)

    best = max(map(likeness, targets), default=0)
    closest = [target for target in targets if likeness(target) == best]
    return closest[0] if best and len(closest) == 1 else None


def _common_ending(a: str, b: str) -> int:
    """How many last parts two paths share."""
    ours, theirs = (map(bare_name, reversed(PurePosixPath(path).parts)) for path in (a, b))
    return len(list(takewhile(bool, map(eq, ours, theirs))))
