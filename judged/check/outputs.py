"""The checker: it must accept the samples, rule on its self-tests as they say, and reject junk."""

import hashlib
import os
from fractions import Fraction
from functools import partial
from pathlib import Path

from judged.check.context import CheckContext, Urgency
from judged.check.report import error, warning
from judged.judging.checkers import Checker
from judged.judging.known import key_of_test
from judged.judging.results import RunResult
from judged.judging.schedule import Task, work_of
from judged.judging.scores import case_of
from judged.packages.model import File, Finding, Package, Test
from judged.sandbox import Cancel

NOISE = b"\xfe\x00" + hashlib.shake_128().digest(500)  # not 0xff first: testlib takes that for the end
_JUNK = {"an empty output": b"", "a line of junk": b"junk ?! 1x2 #\n", "random bytes": NOISE}
# These may even be right, so all that is asked is that the checker survives them.
_ODD = {"the output -1": b"-1\n", "a 30-digit number": b"9" * 30 + b"\n"}


def check_outputs(context: CheckContext, with_junk: bool) -> list[Finding]:
    problem, package, checker = context.problem, context.package, context.checker(context.problem)
    if checker is None or problem.interactor:
        return []
    tests = {test.name: test for test in problem.root.tests()}
    cases = [(tests[name], output, "sample") for name, output in package.sample_outputs.items()]
    cases += [(case.test, case.output, case.kind) for case in package.self_tests if case.output]
    jobs = [Task(partial(_try_output, context, checker, *case)) for case in cases]
    if with_junk and problem.checkers:
        distinct = {work_of(test): test for test in reversed(tests.values())}.values()
        smallest_first = sorted(distinct, key=lambda test: (test.input.size, test.name))
        jobs += [Task(partial(_try_junk, context, checker, smallest_first, what)) for what in _JUNK | _ODD]
    for job in jobs:
        context.submit(Urgency.RUNS, job)
    findings = [finding for job in jobs if (finding := job.result())]
    # One fault of the checker usually shows on every kind of junk.
    firsts: dict[tuple[str, str, str], Finding] = {}
    for finding in findings:
        firsts.setdefault((finding.code, finding.path, finding.level), finding)
    return list(firsts.values())


def _try_output(
    context: CheckContext, checker: Checker, test: Test, output: File, kind: str, cancel: Cancel
) -> Finding | None:
    if not context.problem.checkers and output == test.answer and kind != "invalid_output":
        return None
    run = _rule(context, checker, test, Path(output.path).read_bytes(), cancel)
    path, said = _output_path(context.package, test), f": {run.message}" if run.message else ""
    if run.verdict == "IE":
        return error("checker-failed", path, run.message)
    if kind == "invalid_output":
        message = "is meant to be wrong, but the checker accepts it"
        return error("invalid-output-accepted", path, message) if run.verdict == "AC" else None
    code = "sample-rejected" if kind == "sample" else "valid-output-rejected"
    return None if run.verdict == "AC" else error(code, path, f"the checker rejects it{said}")


def _output_path(package: Package, test: Test) -> str:
    """Where the output is that the checker is tried on: a file of its own, or else the answer."""
    origin = package.origins[test.name]
    own = f"{os.path.splitext(origin.input)[0]}.out"
    return own if os.path.exists(f"{package.folder}/{own}") else origin.answer


def _try_junk(
    context: CheckContext, checker: Checker, tests: list[Test], what: str, cancel: Cancel
) -> Finding | None:
    path = context.problem.checkers[0].name
    for test in tests:
        run = _rule(context, checker, test, (_JUNK | _ODD)[what], cancel)
        if run.verdict == "IE":
            finding = warning if what == "random bytes" else error  # few contestants print what is not text
            return finding("checker-failed", path, f"given {what} on {test.name}, {run.message}")
        if what in _ODD or run.verdict != "AC" or _earns_nothing(context, test, run):
            return None
    if context.problem.limits.passes > 1:  # the first pass may take anything
        return None
    # An empty output can be the right one, or the easy way to a few points.
    return (error if _JUNK[what] else warning)("junk-accepted", path, f"accepts {what} on every test")


def _earns_nothing(context: CheckContext, test: Test, run: RunResult) -> bool:
    scored = (run.score, run.multiplier) != (None, None)
    return scored and not test.sample and not Fraction(case_of(context.problem, test, run).exact_score or 0)


def _rule(context: CheckContext, checker: Checker, test: Test, output: bytes, cancel: Cancel) -> RunResult:
    def rule() -> RunResult:
        return checker.check(test, output, cancel=cancel).as_run(0, 0, 0, 0, None)

    return context.remembered(checker.keys, (key_of_test(test), output), rule)
