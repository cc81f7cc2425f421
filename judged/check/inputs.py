"""Input validators: all must pass every test, and some must reject each invalid input."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from judged.check.model import error, warning
from judged.check.outputs import NOISE
from judged.check.workshop import Stage, Workshop
from judged.judging.checkers import helper_limits, with_server
from judged.judging.excerpts import both_ends
from judged.judging.results import RunResult
from judged.judging.schedule import Task
from judged.judging.verdicts import ending, unstarved
from judged.languages import Program
from judged.packages import digest
from judged.packages.model import Finding, InputValidator, Test
from judged.sandbox import MIB, Cancel, Content

Built = tuple[InputValidator, Program]
_MOST_COPIED = 8 * MIB  # an input with junk after it is made in memory, at every check


def check_inputs(shop: Workshop, with_junk: bool) -> list[Finding]:
    package = shop.package
    if not package.input_validators:
        message = "nothing checks the inputs; add a program or a .ctd script to input_validators/"
        return [] if shop.problem.format == "plain" else [warning("no-input-validator", "", message)]
    builds = [(validator, _build(shop, validator)) for validator in package.input_validators]
    outcomes = [(validator, job.result() if isinstance(job, Task) else job) for validator, job in builds]
    findings = [outcome for _, outcome in outcomes if isinstance(outcome, Finding)]
    built = [(validator, program) for validator, program in outcomes if isinstance(program, Program)]
    valid = [*shop.problem.root.tests(), *(c.test for c in package.self_tests if c.kind != "invalid_input")]
    jobs = [
        Task(partial(_must_pass, shop, each, test)) for each in built for test in _distinct(each[0], valid)
    ]
    if not findings:  # else the validator that could not run may be the one to reject these
        invalid = [case.test for case in package.self_tests if case.kind == "invalid_input"]
        jobs += [Task(partial(_must_fail, shop, built, test)) for test in invalid]
        if with_junk:
            jobs.append(Task(partial(_must_fail_junk, shop, built, min(valid, key=lambda t: t.input.size))))
    for job in jobs:
        shop.submit(Stage.RUNS, job)
    return findings + [finding for job in jobs if (finding := job.result())]


def _build(shop: Workshop, validator: InputValidator) -> Task[Program | Finding] | Finding:
    source = validator.source
    if validator.kind == "viva":
        return warning("skipped-validator", validator.path, "was not run: VIVA scripts are not supported")
    if validator.kind == "ctd":
        from judged.check.ctd import translated

        source = translated(source)
    return shop.build_helper(source, validator.path)


def _distinct(validator: InputValidator, tests: list[Test]) -> Iterator[Test]:
    seen = set()
    for test in tests:
        key = test.input, validator.args.get(test.name), tuple(test.files.items())
        if key not in seen:
            seen.add(key)
            yield test


def _must_pass(shop: Workshop, built: Built, test: Test, cancel: Cancel) -> Finding | None:
    run = _validate(shop, built, test, cancel)
    if run.verdict == "AC":
        return None
    return error("invalid-input", shop.package.origins[test.name].input, f"{built[0].name} {run.message}")


def _must_fail(shop: Workshop, built: list[Built], test: Test, cancel: Cancel) -> Finding | None:
    if any(_validate(shop, each, test, cancel).verdict != "AC" for each in built):
        return None
    message = "is meant to be invalid, but no input validator rejects it"
    return error("invalid-input-accepted", shop.package.origins[test.name].input, message)


def _must_fail_junk(shop: Workshop, built: list[Built], test: Test, cancel: Cancel) -> Finding | None:
    kinds = {"random bytes": NOISE}
    if test.input.size <= _MOST_COPIED:
        kinds[f"random bytes after the end of {test.name}"] = Path(test.input.path).read_bytes() + NOISE
    for what, junk in kinds.items():
        if all(_validate(shop, each, test, cancel, junk).verdict == "AC" for each in built):
            return warning("lax-input-validator", built[0][0].path, f"no input validator rejects {what}")
    return None


def _validate(
    shop: Workshop, built: Built, test: Test, cancel: Cancel, junk: bytes | None = None
) -> RunResult:
    """With `junk` in place of the test's input, if it is given."""
    validator, program = built
    args, passes = validator.args.get(test.name, ()), 0 if validator.kind == "testlib" else 42

    def run() -> RunResult:
        files: dict[str, Content] = (
            {} if validator.kind != "program" else {**validator.source.files, **program.script_files()}
        )
        files |= {name: Path(file.path) for name, file in test.files.items()}
        command = program.command(helper_limits(shop.problem), args=args, files=files)
        command = with_server(command, validator.source, args, owner="jury")
        attempt = partial(shop.engine.sandbox.run, command, junk or Path(test.input.path), cancel)
        outcome = unstarved(attempt, lambda outcome: outcome.starved)
        if outcome.exit_code == passes and not outcome.stopped:
            return RunResult(verdict="AC")
        how = "rejects it" if outcome.exit_code == 43 else ending(outcome)
        hint = ", but only 42 means valid" if outcome.exit_code == 0 else ""
        said = both_ends(outcome.stderr or outcome.stdout).strip()
        return RunResult(verdict="WA", message=how + hint + (f":\n{said}" if said else ""))

    extras = {name: digest(file) for name, file in test.files.items()}
    return shop.remembered((program.key, passes), (junk or digest(test.input), args, extras), run)
