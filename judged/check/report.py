"""What a check is asked, and what it reports: events while it runs, then one report per package."""

from collections.abc import Callable

from msgspec import Struct

from judged.judging.results import Verdict
from judged.packages.model import Finding

PARTS = ("data", "validators", "submissions", "statement")
JUDGE_FAILED = "judge-failed"  # the one code that is not the package's fault, and cannot be ignored


class CheckSettings(Struct, frozen=True, kw_only=True):
    parts: tuple[str, ...] = PARTS
    ignore: tuple[str, ...] = ()  # codes
    strict: bool = False  # a warning fails the package
    image: str | None = None  # None: that of the contest.yaml above each package


class CaseReport(Struct, frozen=True):
    name: str
    verdict: Verdict
    runtime_ms: int


class SolutionReport(Struct, frozen=True, kw_only=True):
    name: str
    verdict: Verdict | None = None  # None: it could not be tried here
    score: float | None = None
    runtime_ms: int = 0
    ok: bool = True
    path: str  # relative to the package
    language: str | None = None
    cases: tuple[CaseReport, ...] = ()  # only those that the check needed


class Margin(Struct, frozen=True, kw_only=True):
    """The solution that comes closest to the time limit from one side."""

    solution: str
    runtime_ms: int  # from above, it may have been stopped there
    wanted: float  # the factor that the package asks for between this time and the limit
    ok: bool


class PackageReport(Struct, frozen=True, kw_only=True):
    name: str
    ok: bool = False
    time_limit_ms: int | None = None
    findings: tuple[Finding, ...] = ()
    submissions: tuple[SolutionReport, ...] = ()
    path: str
    time_limit_inferred: bool = False
    lower_margin: Margin | None = None
    upper_margin: Margin | None = None
    tests: tuple[str, ...] = ()


class PackageBegan(Struct, frozen=True):
    report: PackageReport  # with its tests and solutions, but no results yet


class CaseRan(Struct, frozen=True):
    path: str  # the package's
    solution: str
    case: CaseReport


OnCheckEvent = Callable[[PackageBegan | CaseRan], None]


def error(code: str, path: str, message: str) -> Finding:
    return Finding(level="error", code=code, path=path, message=message)


def warning(code: str, path: str, message: str) -> Finding:
    return Finding(level="warning", code=code, path=path, message=message)


def seconds(ms: float) -> str:
    return f"{round(ms) / 1000:g} s"
