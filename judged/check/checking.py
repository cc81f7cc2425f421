"""From paths to reports."""

import os
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from judged.check.data import check_data
from judged.check.inputs import check_inputs
from judged.check.model import JUDGE_FAILED, Began, PackageReport, Progress, Settings, SolutionReport, error
from judged.check.outputs import check_outputs
from judged.check.solutions import check_solutions
from judged.check.workshop import Shared, Workshop
from judged.errors import InputError, JudgeError
from judged.folders import cache_folder, work_folder
from judged.judging.engine import Engine
from judged.judging.known import RunCache
from judged.judging.schedule import Pool, in_parallel
from judged.languages import profiles_for
from judged.memo import key_of
from judged.packages import Refusal, load, repository_of
from judged.packages.model import Finding, Package
from judged.sandbox import Sandbox

_MOST_OPEN = 8  # packages; each has a thread per solution


@contextmanager
def empty_cache() -> Iterator[Path]:
    """One with no builds and no results. It shares precompiled headers, which hold no package's code."""
    with work_folder() as folder:
        (cache_folder() / "support").mkdir(mode=0o700, exist_ok=True)
        (folder / "support").symlink_to(cache_folder().absolute() / "support")
        yield folder


def check_packages(
    sandbox: Sandbox,
    cache: Path,
    packages: dict[Path, Path],
    settings: Settings,
    progress: Progress = lambda event: None,
) -> Generator[PackageReport, None, None]:
    """The reports in order. `packages` is as `locate` gives it, and `progress` is called from any thread."""
    # The next packages are open already, so that their work fills the cores while one waits for its last run.
    profiles = {path: profiles_for(path, settings.image) for path in packages}
    openers = ThreadPoolExecutor(min(sandbox.jobs + 1, _MOST_OPEN))
    try:
        with Pool(sandbox.jobs) as pool:
            engine, runs = Engine(sandbox, cache), RunCache(cache)
            by_image = {key_of(each): Shared(engine.using(each), runs, pool) for each in profiles.values()}

            def check(order: int, path: Path) -> PackageReport:
                open_shop = partial(Workshop, order=order, shared=by_image[key_of(profiles[path])])
                return _concluded(_check(path, packages[path], open_shop, settings, progress), settings)

            yield from openers.map(check, range(len(packages)), packages)
    finally:
        openers.shutdown(wait=False, cancel_futures=True)


def _check(
    path: Path, given: Path, open_shop: Callable[[Package], Workshop], settings: Settings, progress: Progress
) -> PackageReport:
    report = PackageReport(
        name=Path(os.path.abspath(path)).name if path.is_dir() else path.stem, path=str(path)
    )
    try:
        with work_folder() as work:
            package = load(path, work, repository_of(path) or given, checking=True)
            solutions = package.solutions if "submissions" in settings.parts else ()
            report = replace(
                report,
                path=package.path,
                time_limit_ms=package.problem.limits.time_ms,
                tests=tuple(test.name for test in package.problem.root.tests()),
                submissions=tuple(SolutionReport(name=each.name, path=each.path) for each in solutions),
            )
            progress(Began(report))
            return _check_parts(open_shop(package), report, settings.parts, progress)
    except Refusal as fault:
        return replace(report, findings=(error("bad-package", fault.path, fault.reason),))
    except InputError as fault:
        return replace(report, findings=(error("bad-package", "", str(fault)),))
    except (JudgeError, OSError) as fault:
        return replace(report, findings=(error(JUDGE_FAILED, "", str(fault)),))


def _check_parts(
    shop: Workshop, report: PackageReport, parts: Sequence[str], progress: Progress
) -> PackageReport:
    findings = [finding for finding in shop.package.findings if _part_of(finding) in parts]
    if "data" in parts:
        findings += check_data(shop.package)
    if "statement" in parts:
        from judged.statements import booklet  # its parsers take a while to load

        findings += booklet.findings(shop.package)
    if set(parts) == {"statement"}:
        return replace(report, findings=tuple(findings))
    calls: list[Callable[[], PackageReport | list[Finding]]] = [shop.checker_faults]
    sources = []
    # The tests are what tries the validators, and the validators are what checks the tests.
    if "data" in parts or "validators" in parts:
        calls += [partial(check, shop, "validators" in parts) for check in (check_inputs, check_outputs)]
        sources += [validator.source for validator in shop.package.input_validators]
    if "submissions" in parts:
        calls.append(partial(check_solutions, shop, report, progress))
        sources += [solution.source for solution in shop.package.solutions]
    shop.begin(sources)
    for result in in_parallel(calls, len(calls)):
        if isinstance(result, PackageReport):
            report = result
        else:
            findings += result
    return replace(report, findings=(*findings, *report.findings))


def _part_of(finding: Finding) -> str:
    """Of the loader's findings."""
    folder = finding.path.partition("/")[0]
    if "statement" in finding.code or "statement" in folder:
        return "statement"
    if folder in ("submissions", "solutions"):
        return "submissions"
    return "validators" if "validator" in folder else "data"


def _concluded(report: PackageReport, settings: Settings) -> PackageReport:
    ignored = set(settings.ignore) - {JUDGE_FAILED, "bad-package"}  # after these, nothing was checked
    findings = tuple(dict.fromkeys(finding for finding in report.findings if finding.code not in ignored))
    ok = not any(settings.strict or finding.level == "error" for finding in findings)
    return replace(report, ok=ok, findings=findings)
