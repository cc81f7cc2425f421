"""The data/ folder of an export: where each test goes, and with which arguments."""

import posixpath
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from judged.export.model import Export, allowed_name, names_in_order
from judged.export.subtasks import group_settings, subtasks_of, with_required
from judged.packages.model import Group, Sample, Test


def add_data(export: Export) -> dict[str, Test]:
    """Adds the tests and their settings. Returns the tests by their new names."""
    problem = export.problem
    shown = {sample.name: sample for sample in problem.samples}
    samples = [test for test in problem.root.tests() if _stays_sample(export, test, shown.get(test.name))]
    placed = _named(export, "sample", samples)
    groups: dict[str, dict[str, object]] = {"sample": {}, "secret": {}}
    if problem.scored:
        subtasks = subtasks_of(export, {test.name for test in samples})
        for subtask in subtasks:
            tests = with_required(subtask, subtasks) if export.domjudge else subtask.tests
            placed |= _named(export, subtask.name, tests)
        groups |= group_settings(export, subtasks, samples)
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
    names = names_in_order([posixpath.basename(test.name) for test in tests])
    return {f"{folder}/{name}": test for name, test in zip(names, tests, strict=True)}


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
            names_in_order([posixpath.basename(c.test.name) for c in cases]), cases, strict=True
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
