"""What can be told from a package's files and settings, with nothing run."""

import os
from collections.abc import Hashable, Iterator

from judged.check.report import error, warning
from judged.judging.tokens import parse_flags
from judged.packages.model import Finding, Package, Test
from judged.sandbox import MIB

_LEAST_MEMORY_MIB = 64  # every language starts in this much


def check_data(package: Package) -> list[Finding]:
    tests = list(package.problem.root.tests())
    return [*_memory(package), *_duplicates(package, tests), *_default_checker(package, tests)]


def _memory(package: Package) -> Iterator[Finding]:
    limit = package.problem.limits.memory_mib
    present = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // MIB
    if limit < _LEAST_MEMORY_MIB and not package.problem.output_only:
        message = f"the memory limit is {limit} MiB; some languages need {_LEAST_MEMORY_MIB} MiB to start"
        yield warning("memory-limit", "", message)
    elif limit > present:
        yield warning("memory-limit", "", f"the memory limit is {limit} MiB; this machine has {present} MiB")


def _duplicates(package: Package, tests: list[Test]) -> Iterator[Finding]:
    """Warns of equal tests. A link shares a test on purpose, and a copy in another subtask counts there."""
    seen: dict[Hashable, Test] = {}
    for test in tests:
        path = package.origins[test.name].input
        group = test.name.rpartition("/")[0] if package.problem.scored else ""
        # An interactor may keep its secret in the answer file.
        secret = test.answer if package.problem.interactor or package.problem.limits.passes > 1 else None
        key = group, test.input, secret, test.args, test.checker_args, tuple(test.files.items())
        first = seen.setdefault(key, test)
        if first is not test and not _linked(package, first, test):
            yield warning("duplicate-test", path, f"same input as {first.name}")


def _linked(package: Package, *tests: Test) -> bool:
    paths = (package.origins[test.name].input for test in tests)
    return len({os.path.realpath(f"{package.folder}/{package.repeats.get(at, at)}") for at in paths}) == 1


def _default_checker(package: Package, tests: list[Test]) -> Iterator[Finding]:
    problem = package.problem
    if problem.checkers or problem.interactor:
        return
    for flags, test in {test.checker_args: test for test in reversed(tests)}.items():
        if fault := _flag_fault(flags, problem.format == "2025-09"):
            yield error("bad-checker-flags", package.origins[test.name].input, fault)
    for test in tests:
        if test.answer and test.answer.size > problem.limits.output_mib * MIB:
            message = f"is larger than the output limit of {problem.limits.output_mib} MiB"
            yield error("answer-too-large", package.origins[test.name].answer, message)


def _flag_fault(flags: tuple[str, ...], modern: bool) -> str | None:
    try:
        parse_flags(flags)
    except ValueError as fault:
        return str(fault)
    tolerances = [flag for flag in flags if flag.endswith("_tolerance")]
    overlap = "float_tolerance" in tolerances or len(set(tolerances)) < len(tolerances)
    if modern and len(tolerances) > 1 and overlap:
        return f"a tolerance may be set only once, but the checker's flags are: {' '.join(flags)}"
    return None
