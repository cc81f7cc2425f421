"""A scored problem as the flat list of subtasks that an export can state, and what each is worth."""

import posixpath
import random
import re
from collections.abc import Callable, Iterator
from fractions import Fraction
from itertools import groupby
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from judged.export.model import Export, names_in_order
from judged.judging.groups import walk
from judged.judging.results import Case, RunResult
from judged.judging.scores import case_of
from judged.packages.model import Group, Problem, Test

_GIVES_SCORE = re.compile(rb"score(_multiplier)?\.txt|\bquitp\w*\s*\(")
_RANDOM_PROBES = 20


class Subtask(Struct, frozen=True):
    """Tests that are all worth the same. Both formats score a flat list of these."""

    name: str
    tests: tuple[Test, ...]
    rule: Literal["min", "sum"]
    most: Fraction | None  # None: unbounded
    requires: tuple[str, ...] = ()


def checker_gives_scores(problem: Problem) -> bool:
    programs = filter(None, (*problem.checkers, problem.interactor))
    texts = (text for one in programs for name, text in one.files.items() if not name.endswith(".h"))
    return problem.scored and (
        any(test.checker_score == "required" for test in problem.root.tests())
        or any(map(_GIVES_SCORE.search, texts))
    )


def check_scores(export: Export, placed: dict[str, Test], exported: Problem) -> None:
    """Refuses an export that scores otherwise than the package, when one test or a few fail."""
    tests = list(export.problem.root.tests())
    chance = random.Random(0)
    leaves = [
        [one for one in group.children if isinstance(one, Test)] for group in export.problem.root.groups()
    ]
    probes = [[], *(part for leaf in leaves if leaf for part in (leaf[:1], leaf[-1:], leaf))]
    probes += [chance.choices(tests, k=2) for _ in range(_RANDOM_PROBES)]
    for probe in probes:
        inputs = {test.input for test in probe}
        before = _score(export.problem, lambda test: test.input in inputs)  # noqa: B023
        after = _score(exported, lambda test: placed[test.name].input in inputs)  # noqa: B023
        if before != after:
            case = f"fails {', '.join(test.name for test in probe[:2])}" if probe else "passes every test"
            raise export.refusal(f"this scoring: a solution that {case} gets {before}, but would get {after}")


def _score(problem: Problem, fails: Callable[[Test], bool]) -> Fraction | None:
    def case(test: Test) -> Case:
        if fails(test):
            return case_of(problem, test, RunResult(verdict="WA"))
        asks = test.accept_score is None or test.checker_score == "required"
        return case_of(problem, test, RunResult(verdict="AC", score="1" if asks else None))

    score = walk(problem, case, lambda group, lines: "").exact_score
    return None if score is None else Fraction(score)


def subtasks_of(export: Export, samples: set[str]) -> list[Subtask]:
    found = list(_flattened(export, export.problem.root, ()))
    of_samples = {one.name for one in found if one.most == 0 and all(t.name in samples for t in one.tests)}
    found = [subtask for subtask in found if subtask.name not in of_samples]
    if len(found) == 1 and not found[0].requires and not export.domjudge:
        return [replace(found[0], name="secret")]
    names = names_in_order([posixpath.basename(subtask.name) or "tests" for subtask in found])
    renamed = {one.name: f"secret/{name}" for one, name in zip(found, names, strict=True)}
    renamed |= dict.fromkeys(of_samples, "sample")
    return [
        replace(one, name=renamed[one.name], requires=tuple(renamed[n] for n in one.requires if n in renamed))
        for one in found
    ]


def _flattened(export: Export, group: Group, requires: tuple[str, ...]) -> Iterator[Subtask]:
    """The nearest flat list of subtasks. `check_scores` finds out whether it is near enough."""
    if group.grader:
        raise export.refusal(f"the custom grader {group.grader.name}")
    tests, requires = tuple(group.tests()), requires + group.requires
    stated = None if group.max_score is None else Fraction(group.max_score)
    is_leaf = all(isinstance(child, Test) for child in group.children)
    if not tests:
        return
    if not group.counts:
        yield Subtask(group.name, tests, "min", Fraction(0))
    elif group.accept_score is not None and not checker_gives_scores(export.problem):
        yield Subtask(group.name, tests, "min", Fraction(group.accept_score), requires)
    elif group.score_rule == "all_or_nothing":
        yield Subtask(group.name, tests, "min", stated, requires)
    elif group.score_rule == "min":
        worth = [_worth(test) for test in tests]
        least = stated if None in worth else min(filter(None, worth), default=Fraction(0))
        yield Subtask(group.name, tests, "min", least, requires)
    else:
        runs = groupby(group.children, lambda child: isinstance(child, Group) or (_worth(child),))
        for number, (key, run) in enumerate((key, list(run)) for key, run in runs):
            for child in run:
                if isinstance(child, Group):
                    yield from _flattened(export, child, requires)
                    requires += (child.name,) * (group.stop_at_failure and child.counts)
            if isinstance(key, tuple):
                own = tuple(child for child in run if isinstance(child, Test))
                share = 1 if group.score_rule == "sum" else Fraction(1, len(tests))
                most = None if key[0] is None else key[0] * len(own) * share
                name = group.name if is_leaf and own == tests else f"{group.name or 'tests'}-{number + 1}"
                yield from _summed(export, Subtask(name, own, "sum" if most != 0 else "min", most, requires))


def _summed(export: Export, subtask: Subtask) -> Iterator[Subtask]:
    """DOMjudge gives a group's `accept_score` once, and not for each test, so each is a group there."""
    if not export.domjudge or not subtask.most:
        yield subtask
        return
    for test in subtask.tests:
        name = f"{subtask.name}-{posixpath.basename(test.name)}"
        yield Subtask(name, (test,), "min", subtask.most / len(subtask.tests), subtask.requires)


def _worth(test: Test) -> Fraction | None:
    unbounded = test.accept_score is None or test.checker_score == "required"
    return None if unbounded else Fraction(test.accept_score or 0)


def with_required(subtask: Subtask, subtasks: list[Subtask]) -> tuple[Test, ...]:
    """Its tests after those of every subtask that it needs, which is how the legacy format depends."""
    needed = set(subtask.requires)
    for other in reversed(subtasks):
        needed.update(other.requires if other.name in needed else ())
    return (*(test for other in subtasks if other.name in needed for test in other.tests), *subtask.tests)


def group_settings(
    export: Export, subtasks: list[Subtask], samples: list[Test]
) -> dict[str, dict[str, object]]:
    """The settings that give these subtasks their points, by folder below data/."""
    gated = bool(samples) and not _score(export.problem, lambda test: test in samples)
    return (_legacy_groups if export.domjudge else _modern_groups)(export, subtasks, gated)


def _modern_groups(export: Export, subtasks: list[Subtask], gated: bool) -> dict[str, dict[str, object]]:
    bounds = [subtask.most for subtask in subtasks]
    total = None if None in bounds else sum(filter(None, bounds), Fraction(0))
    groups: dict[str, dict[str, object]] = {"secret": {"max_score": _whole(export, total)}}
    for subtask in subtasks:
        partial = subtask.most is None or subtask.rule == "sum" or checker_gives_scores(export.problem)
        groups[subtask.name] = {
            "max_score": _whole(export, subtask.most),
            "score_aggregation": subtask.rule if partial else "pass-fail",
        } | ({"require_pass": list(dict.fromkeys(subtask.requires))} if subtask.requires else {})
    groups["secret"] |= {"require_pass": "sample"} if gated else {}
    return groups


def _whole(export: Export, points: Fraction | None) -> int | str:
    if points is not None and points.denominator != 1:
        raise export.refusal(f"a group worth {float(points):g} points, which is not a whole number")
    return "unbounded" if points is None else int(points)


def _legacy_groups(export: Export, subtasks: list[Subtask], gated: bool) -> dict[str, dict[str, object]]:
    """Only rules that DOMjudge and the legacy format read alike."""

    def within(most: Fraction | None) -> dict[str, object]:
        return {} if most is None else {"range": f"0 {float(most):.12g}"}

    bounds = [subtask.most for subtask in subtasks]
    total = None if None in bounds else sum(filter(None, bounds), Fraction(0))
    root = {"on_reject": "break"} if gated else {"on_reject": "continue", "grader_flags": "ignore_sample"}
    groups: dict[str, dict[str, object]] = {
        "": root | within(total),
        "sample": {"on_reject": "continue", "grader_flags": "sum", "accept_score": 0, "range": "0 0"},
        "secret": {"on_reject": "continue", "grader_flags": "sum accept_if_any_accepted"} | within(total),
    }
    for subtask in subtasks:
        rule = {"on_reject": "break", "grader_flags": "min"}
        rule = rule if subtask.rule == "min" else {"on_reject": "continue", "grader_flags": "sum"}
        worth = {} if subtask.most is None else {"accept_score": float(subtask.most)}
        groups[subtask.name] = {**rule, **worth, **within(subtask.most)}
    return groups
