"""The input validators: all must pass every test, and some must reject each invalid input."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from judged.check.context import CheckContext, Urgency, not_built
from judged.check.outputs import NOISE
from judged.check.report import error, warning
from judged.errors import InputError
from judged.generate.validators import Validator, unreached_bounds
from judged.judging.schedule import Task
from judged.languages import CompileError
from judged.packages.model import Finding, InputValidator, Test
from judged.sandbox import MIB, Cancel

_MOST_COPIED = 8 * MIB  # an input with junk after it is made in memory, at every check


def check_inputs(context: CheckContext, with_junk: bool) -> list[Finding]:
    package = context.package
    if not package.input_validators:
        message = "nothing checks the inputs; add a program or a .ctd script to input_validators/"
        return [] if context.problem.format == "plain" else [warning("no-input-validator", "", message)]
    builds = [Task(partial(_build, context, declared)) for declared in package.input_validators]
    built = [task.result() for task in [context.submit(Urgency.HELPERS, task) for task in builds]]
    findings = [each for each in built if isinstance(each, Finding)]
    validators = [each for each in built if isinstance(each, Validator)]
    tests = list(context.problem.root.tests())
    valid = [*tests, *(case.test for case in package.self_tests if case.kind != "invalid_input")]
    tasks = [
        Task(partial(_must_pass, context, validator, test))
        for validator in validators
        for test in _distinct(validator.declared, valid)
    ]
    if not findings:  # else the validator that could not run may be the one to reject these
        invalid = [case.test for case in package.self_tests if case.kind == "invalid_input"]
        tasks += [Task(partial(_must_fail, context, validators, test)) for test in invalid]
        if with_junk:
            smallest = min(valid, key=lambda test: test.input.size)
            tasks.append(Task(partial(_must_fail_junk, context, validators, smallest)))
    for task in tasks:
        context.submit(Urgency.RUNS, task)
    findings += [finding for task in tasks if (finding := task.result())]
    return findings + [finding for each in validators for finding in _bounds(context, each, tests)]


def _build(context: CheckContext, declared: InputValidator, cancel: Cancel) -> Validator | Finding:
    if declared.kind == "viva":
        return warning("skipped-validator", declared.path, "was not run: VIVA scripts are not supported")
    try:
        return Validator(context.engine, context.problem, declared)
    except (CompileError, InputError) as fault:
        return not_built(declared.path, fault)


def _distinct(validator: InputValidator, tests: list[Test]) -> Iterator[Test]:
    seen = set()
    for test in tests:
        key = test.input, validator.args.get(test.name), tuple(test.files.items())
        if key not in seen:
            seen.add(key)
            yield test


def _must_pass(context: CheckContext, validator: Validator, test: Test, cancel: Cancel) -> Finding | None:
    result = validator.remembered(context.runs, test, cancel)
    if result.verdict == "AC":
        return None
    return validator.finding(result, context.package.origins[test.name].input)


def _bounds(context: CheckContext, validator: Validator, tests: list[Test]) -> Iterator[Finding]:
    """Warns of the bounds that no test reaches, from the runs that `_must_pass` made."""
    results = [validator.remembered(context.runs, test) for test in tests if validator.reports_bounds]
    if all(result.verdict == "AC" for result in results):
        for message in unreached_bounds(result.message for result in results):
            yield warning("unreached-bound", validator.declared.path, message)


def _must_fail(
    context: CheckContext, validators: list[Validator], test: Test, cancel: Cancel
) -> Finding | None:
    if any(each.remembered(context.runs, test, cancel).verdict != "AC" for each in validators):
        return None
    message = "is meant to be invalid, but no input validator rejects it"
    return error("invalid-input-accepted", context.package.origins[test.name].input, message)


def _must_fail_junk(
    context: CheckContext, validators: list[Validator], test: Test, cancel: Cancel
) -> Finding | None:
    kinds = {"random bytes": NOISE}
    if test.input.size <= _MOST_COPIED:
        kinds[f"random bytes after the end of {test.name}"] = Path(test.input.path).read_bytes() + NOISE
    for what, junk in kinds.items():
        if all(each.remembered(context.runs, test, cancel, junk).verdict == "AC" for each in validators):
            message = f"no input validator rejects {what}"
            return warning("lax-input-validator", validators[0].declared.path, message)
    return None
