"""Checks packages, a few at a time: generates each one's tests, then gathers its findings."""

import os
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from judged.check.context import CheckContext, SharedByPackages
from judged.check.data import check_data
from judged.check.inputs import check_inputs
from judged.check.outputs import check_outputs
from judged.check.report import (
    JUDGE_FAILED,
    CheckSettings,
    OnCheckEvent,
    PackageBegan,
    PackageReport,
    SolutionReport,
    error,
)
from judged.check.solutions import check_solutions
from judged.errors import InputError, JudgeError
from judged.folders import cache_folder, work_folder
from judged.generate import read_plan
from judged.generate.plan import is_needed
from judged.judging.engine import Engine
from judged.judging.known import RunCache
from judged.judging.schedule import Pool, in_parallel
from judged.languages import profiles_for
from judged.memo import key_of
from judged.packages import PackageRefusal, repository_of
from judged.packages.loading import open_package, read_package
from judged.packages.model import Finding, Package
from judged.packages.reader import Reader
from judged.sandbox import Sandbox
from judged.words import counted

_MOST_OPEN = 8  # packages; each has a thread per solution


@contextmanager
def empty_cache() -> Iterator[Path]:
    """A cache with no builds and no results. It shares precompiled headers, which are no package's."""
    with work_folder() as folder:
        (cache_folder() / "support").mkdir(mode=0o700, exist_ok=True)
        (folder / "support").symlink_to(cache_folder().absolute() / "support")
        yield folder


def check_packages(
    sandbox: Sandbox,
    cache: Path,
    packages: dict[Path, Path],
    settings: CheckSettings,
    progress: OnCheckEvent = lambda event: None,
) -> Generator[PackageReport, None, None]:
    """The reports in order. `packages` is as `locate` gives it, and `progress` is called from any thread."""
    # The next packages are open already, so that their work fills the cores while one waits for its last run.
    profiles = {path: profiles_for(path, settings.image) for path in packages}
    openers = ThreadPoolExecutor(min(sandbox.jobs + 1, _MOST_OPEN))
    try:
        with Pool(sandbox.jobs) as pool:
            engine, runs = Engine(sandbox, cache), RunCache(cache)
            by_image = {
                key_of(each): SharedByPackages(engine.using(each), runs, pool) for each in profiles.values()
            }

            def check(order: int, path: Path) -> PackageReport:
                shared = by_image[key_of(profiles[path])]
                return _concluded(_check(path, packages[path], order, shared, settings, progress), settings)

            yield from openers.map(check, range(len(packages)), packages)
    finally:
        openers.shutdown(wait=False, cancel_futures=True)


def _check(
    path: Path,
    given: Path,
    order: int,
    shared: SharedByPackages,
    settings: CheckSettings,
    progress: OnCheckEvent,
) -> PackageReport:
    report = PackageReport(
        name=Path(os.path.abspath(path)).name if path.is_dir() else path.stem, path=str(path)
    )
    try:
        with work_folder() as work:
            package = _load(open_package(path, work, repository_of(path) or given), work, shared, settings)
            if isinstance(package, list):
                return replace(report, findings=tuple(package))
            solutions = package.solutions if "submissions" in settings.parts else ()
            report = replace(
                report,
                path=package.path,
                time_limit_ms=package.problem.limits.time_ms,
                tests=tuple(test.name for test in package.problem.root.tests()),
                submissions=tuple(SolutionReport(name=each.name, path=each.path) for each in solutions),
            )
            progress(PackageBegan(report))
            return _check_parts(CheckContext(package, order, shared), report, settings.parts, progress)
    except PackageRefusal as fault:
        return replace(report, findings=(error("bad-package", fault.path, fault.reason),))
    except InputError as fault:
        return replace(report, findings=(error("bad-package", "", str(fault)),))
    except (JudgeError, OSError) as fault:
        return replace(report, findings=(error(JUDGE_FAILED, "", str(fault)),))


def _load(
    reader: Reader, work: Path, shared: SharedByPackages, settings: CheckSettings
) -> Package | list[Finding]:
    """The package with its generated tests, or why they cannot all be made."""
    plan = read_plan(reader)
    thorough = "data" in settings.parts  # then even the tests that are there are made, to be compared
    if plan is None or not (thorough or is_needed(reader, plan)):
        return read_package(reader, work, checking=True)
    from judged.generate.generation import generate

    made = generate(shared.engine, reader, plan, work, thorough=thorough, known=shared.runs)
    if not made.whole:
        lack = error("bad-package", "", "not every test can be made, so nothing was checked")
        return [*made.findings, lack]
    package = made.package(work, checking=True)
    if made.outdated:
        others = f" and in {counted(len(made.outdated) - 1, 'other file')}" if made.outdated[1:] else ""
        message = f"what `judge generate` wrote here{others} is out of date; run it again"
        return replace(package, findings=(*package.findings, error("stale-test", made.outdated[0], message)))
    return package


def _check_parts(
    context: CheckContext, report: PackageReport, parts: Sequence[str], progress: OnCheckEvent
) -> PackageReport:
    findings = [finding for finding in context.package.findings if _part_of(finding) in parts]
    if "data" in parts:
        findings += check_data(context.package)
    if "statement" in parts:
        from judged.statements import booklet  # its parsers take a while to load

        findings += booklet.findings(context.package)
    if set(parts) == {"statement"}:
        return replace(report, findings=tuple(findings))
    calls: list[Callable[[], PackageReport | list[Finding]]] = [context.checker_faults]
    sources = []
    # The tests are what tries the validators, and the validators are what checks the tests.
    if "data" in parts or "validators" in parts:
        calls += [partial(check, context, "validators" in parts) for check in (check_inputs, check_outputs)]
        sources += [validator.source for validator in context.package.input_validators]
    if "submissions" in parts:
        calls.append(partial(check_solutions, context, report, progress))
        sources += [solution.source for solution in context.package.solutions]
    context.begin(sources)
    for result in in_parallel(calls, len(calls)):
        if isinstance(result, PackageReport):
            report = result
        else:
            told = {each.path for each in findings if each.code == "invalid-input"}  # with their commands
            findings += [each for each in result if each.code != "invalid-input" or each.path not in told]
    return replace(report, findings=(*findings, *report.findings))


def _part_of(finding: Finding) -> str:
    """The part of the check that one of the loader's findings belongs to."""
    folder = finding.path.partition("/")[0]
    if "statement" in finding.code or "statement" in folder:
        return "statement"
    if folder in ("submissions", "solutions"):
        return "submissions"
    return "validators" if "validator" in folder else "data"


def _concluded(report: PackageReport, settings: CheckSettings) -> PackageReport:
    ignored = set(settings.ignore) - {JUDGE_FAILED, "bad-package"}  # after these, nothing was checked
    findings = tuple(dict.fromkeys(finding for finding in report.findings if finding.code not in ignored))
    ok = not any(settings.strict or finding.level == "error" for finding in findings)
    return replace(report, ok=ok, findings=findings)
