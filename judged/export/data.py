"""The data/ folder of an export: where each test goes, with which arguments, and what it is worth."""

import posixpath
import random
import re
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from itertools import groupby
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from judged.export.model import Export, allowed_name
from judged.judging.groups import walk
from judged.judging.results import Case, RunResult
from judged.judging.scores import case_of
from judged.packages.model import Group, Problem, Sample, Test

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


def add_data(export: Export) -> dict[str, Test]:
    """Adds the tests and their settings. Returns the tests by their new names."""
    problem = export.problem
    shown = {sample.name: sample for sample in problem.samples}
    samples = [test for test in problem.root.tests() if _stays_sample(export, test, shown.get(test.name))]
    placed = _named(export, "sample", samples)
    groups: dict[str, dict[str, object]] = {"sample": {}, "secret": {}}
    if problem.scored:
        subtasks = _subtasks(export, {test.name for test in samples})
        gated = bool(samples) and not _score(problem, lambda test: test in samples)
        for subtask in subtasks:
            tests = _with_required(subtask, subtasks) if export.domjudge else subtask.tests
            placed |= _named(export, subtask.name, tests)
        groups |= (_legacy_groups if export.domjudge else _modern_groups)(export, subtasks, gated)
    else:
        if any(_can_forgive(group) for group in problem.root.groups()):
            raise export.refusal("a pass-fail problem that accepts a solution which fails some tests")
        names = {test.name for test in samples}
        secret = [test for test in problem.root.tests() if test.name not in names]
        if not secret:
            export.notes.append("there are no secret tests, so the samples stand in for them")
        placed |= _named(export, "secret", secret or samples)
    if not any(name.startswith("secret/") for name in placed):
        raise export.refusal("a scored problem with no secret tests")
    for name, test in placed.items():
        _add_test(export, name, test)
    if not samples:
        del groups["sample"]
    _add_samples(export, placed)
    for name, test in placed.items() if export.domjudge else ():
        notes = {"desc": test.description, "hint": test.hint}
        export.files |= {f"data/{name}.{end}": f"{note}\n".encode() for end, note in notes.items() if note}
    if export.domjudge:
        _add_flags(export, placed, groups)
    else:
        _add_arguments(export, placed | _add_self_tests(export), groups)
    for name, settings in groups.items():
        file = "testdata.yaml" if export.domjudge else "test_group.yaml"
        export.add_yaml(posixpath.join("data", name, file), settings)
    return placed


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


def _stays_sample(export: Export, test: Test, shown: Sample | None) -> bool:
    """False for a sample whose own input is kept from contestants, where the format would hand it out."""
    if not test.sample or shown is None:
        return False
    return not export.domjudge or shown.interaction is not None or shown.input == test.input


def _can_forgive(group: Group) -> bool:
    lenient = group.grader or group.verdict_rule == "always_accept"
    return bool(lenient or (group.accept_if_any and len(group.children) > 1))


def _named(export: Export, folder: str, tests: Sequence[Test]) -> dict[str, Test]:
    """Tests by their paths below data/. They keep their own where that keeps their order."""
    if export.from_icpc and all(test.name.startswith(f"{folder}/") for test in tests):
        flat = all(posixpath.dirname(test.name) == folder for test in tests)
        if flat or not export.problem.scored:
            return {test.name: test for test in tests}
    names = _in_order([posixpath.basename(test.name) for test in tests])
    return {f"{folder}/{name}": test for name, test in zip(names, tests, strict=True)}


def _in_order(names: list[str]) -> list[str]:
    """Allowed names that sort as they are given: these, or else these with numbers before them."""
    names = list(map(allowed_name, names))
    if names == sorted(set(names)):
        return names
    return [f"{number:0{len(str(len(names)))}}-{name}" for number, name in enumerate(names, 1)]


def _subtasks(export: Export, samples: set[str]) -> list[Subtask]:
    found = list(_flattened(export, export.problem.root, ()))
    of_samples = {one.name for one in found if one.most == 0 and all(t.name in samples for t in one.tests)}
    found = [subtask for subtask in found if subtask.name not in of_samples]
    if len(found) == 1 and not found[0].requires and not export.domjudge:
        return [replace(found[0], name="secret")]
    names = _in_order([posixpath.basename(subtask.name) or "tests" for subtask in found])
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


def _with_required(subtask: Subtask, subtasks: list[Subtask]) -> tuple[Test, ...]:
    """Its tests after those of every subtask that it needs, which is how the legacy format depends."""
    needed = set(subtask.requires)
    for other in reversed(subtasks):
        needed.update(other.requires if other.name in needed else ())
    return (*(test for other in subtasks if other.name in needed for test in other.tests), *subtask.tests)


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


def _add_test(export: Export, name: str, test: Test) -> None:
    export.files[f"data/{name}.in"] = Path(test.input.path)
    export.files[f"data/{name}.ans"] = Path(test.answer.path) if test.answer else b""
    export.files |= {f"data/{name}.files/{file}": Path(found.path) for file, found in test.files.items()}


def _add_samples(export: Export, placed: dict[str, Test]) -> None:
    """What is shown of each sample, where that is not what is judged."""
    names = {test.name: name for name, test in placed.items() if name.startswith("sample/")}
    for sample in export.problem.samples:
        if sample.name not in names and not sample.interaction:
            continue
        stem = names.get(sample.name, f"sample/{allowed_name(posixpath.basename(sample.name))}")
        if sample.interaction:
            export.files[f"data/{stem}.interaction"] = Path(sample.interaction.path)
        if export.domjudge or stem not in placed:
            continue
        test = placed[stem]
        for end, own, judged in ("in", sample.input, test.input), ("ans", sample.answer, test.answer):
            if own and own != judged:
                export.files[f"data/{stem}.{end}.statement"] = Path(own.path)
            if own != judged or sample.interaction:  # 2025-09 hands out even an interactor's files
                handed = own or (judged if export.problem.format == "2025-09" else None)
                export.files[f"data/{stem}.{end}.download"] = Path(handed.path) if handed else b""


def _add_self_tests(export: Export) -> dict[str, Test]:
    placed = {}
    for kind in "invalid_input", "invalid_output", "valid_output":
        cases = [case for case in export.package.self_tests if case.kind == kind]
        for stem, case in zip(
            _in_order([posixpath.basename(c.test.name) for c in cases]), cases, strict=True
        ):
            placed[f"{kind}/{stem}"] = case.test
            parts = {"in": case.test.input, "ans": case.output and case.test.answer, "out": case.output}
            export.files |= {f"data/{kind}/{stem}.{end}": Path(one.path) for end, one in parts.items() if one}
    return placed


def _validator_args(export: Export, test: Test) -> dict[str, list[str]]:
    """By validator, and without the submission's own arguments, which the format appends."""
    found = {}
    for name, validator in export.input_validators().items():
        args = list(validator.args.get(test.name, ()))
        if validator.kind == "program" or (validator.kind == "testlib" and export.problem.scored):
            found[name] = args[: len(args) - len(test.args)]
    return found


def _add_arguments(export: Export, placed: dict[str, Test], groups: dict[str, dict[str, object]]) -> None:
    """What all the tests of a group share goes in its settings, and the rest in each test's own."""

    def arguments(test: Test) -> dict[str, object]:
        by_validator = _validator_args(export, test)
        alike = len({tuple(args) for args in by_validator.values()}) == 1
        given = next(iter(by_validator.values())) if alike else by_validator
        keys = {"args": list(test.args), "output_validator_args": list(test.checker_args)}
        return {key: value for key, value in (keys | {"input_validator_args": given}).items() if value}

    def group_of(name: str) -> str:
        return posixpath.dirname(name) if posixpath.dirname(name) in groups else name.partition("/")[0]

    for group, names in groupby(placed, group_of):
        own = {name: arguments(placed[name]) for name in names}
        first = next(iter(own.values()))
        shared = {
            key: value for key, value in first.items() if all(o.get(key) == value for o in own.values())
        }
        groups[group] = groups.get(group, {}) | shared
        for name, settings in own.items():
            rest = {key: settings[key] for key in settings if key not in shared}
            notes = {"description": placed[name].description, "hint": placed[name].hint}
            export.add_yaml(f"data/{name}.yaml", rest | {key: note for key, note in notes.items() if note})


def _add_flags(export: Export, placed: dict[str, Test], groups: dict[str, dict[str, object]]) -> None:
    """The legacy format has one line of flags for each folder. Those of every test are in problem.yaml."""
    everywhere = len({test.checker_args for test in placed.values()}) == 1
    for folder in sorted(set(map(posixpath.dirname, placed))):
        tests = [test for name, test in placed.items() if posixpath.dirname(name) == folder]
        last = _validator_args(export, tests[-1])  # the first may be another group's
        lines = {
            "output_validator_flags": {test.checker_args for test in tests},
            "input_validator_flags": {tuple(args) for args in last.values()},
        }
        if not export.problem.scored and any(_validator_args(export, test) != last for test in tests):
            raise export.refusal(f"input validator arguments that differ within {folder}")
        for key, choices in lines.items():
            if len(choices) > 1 or any(word.split() != [word] for words in choices for word in words):
                raise export.refusal(f"the {key.replace('_', ' ')} of {folder} as one line")
            inherits = any(key in groups[above] for above in groups if folder.startswith(f"{above}/"))
            if (any(choices) or inherits) and not (everywhere and export.legacy and key.startswith("output")):
                groups[folder] = groups.get(folder, {}) | {key: " ".join(choices.pop())}
