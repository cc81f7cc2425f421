"""Results that are already known, so that their runs need not be made again.

They let a long job go on where it gave way, a rejudge run only what changed, and `judge check` skip what it
has seen. A result is reused only if all of these are the same: the built program and its toolchain, the built
checkers, the test's files and arguments, every limit but the time limit, the sandbox level, and the judge's
own code for building, running and ruling.

Under a time limit T, a known run
- that was TLE under a limit of T or more is TLE;
- that took more than the borderline above T is TLE;
- that was not TLE, and kept within both of T's clocks, keeps its verdict.
Any other is run again. An IE is never kept.
"""

import os
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

import msgspec
from msgspec.structs import replace

from judged.judging.candidate import Candidate
from judged.judging.results import RunResult
from judged.judging.verdicts import BORDERLINE, too_slow, wall_limit_ms
from judged.memo import key_of
from judged.packages import digest
from judged.packages.model import Problem, Test
from judged.sandbox import MIB, Cancel

_ENTRY = msgspec.json.Decoder(tuple[str, RunResult])
_MAX_BYTES = 256 * MIB
_MOST_OUTPUT_BYTES = 4096  # of a failed run, to be kept with its result
_LEAST_BYTES = 8192  # what a small shelf counts as, which bounds their number


class KnownResults:
    """Results by key, in memory. Thread-safe. `on_new` is told of each one that is added, on any thread."""

    def __init__(
        self,
        results: Mapping[str, RunResult] | None = None,
        on_new: Callable[[str, RunResult], None] = lambda key, result: None,
    ) -> None:
        self.used: set[str] = set()  # the keys of the results that were asked for, old or new
        self.new: set[str] = set()
        self._results = dict(results or {})
        self._on_new = on_new

    def find(self, candidate: Candidate, test: Test, time_ms: int) -> RunResult | None:
        """What running the test would give, if that is known."""
        shelf, key = _place(candidate, test)
        if key not in self.shelf(shelf):  # a sample's result serves its secret twin, but never the reverse
            shelf, key = _place(candidate, replace(test, sample=True))
        if (result := self.shelf(shelf).get(key)) is None:
            return None
        if result := under_limit(result, candidate.allowed_ms(time_ms)):
            self.used.add(key)
        return result

    def run(self, candidate: Candidate, test: Test, time_ms: int, cancel: Cancel | None = None) -> RunResult:
        """The known result, or else a new one."""
        known = self.find(candidate, test, time_ms)
        return known or self._keep(*_place(candidate, test), candidate.run(test, time_ms, cancel))

    def remembered(self, shelf: str, key: str, make: Callable[[], RunResult]) -> RunResult:
        """The same for other programs, such as validators. The two keys must cover all that matters."""
        return self.shelf(shelf).get(key) or self._keep(shelf, key, make())

    def shelf(self, name: str) -> dict[str, RunResult]:
        """The results among which those of one program are."""
        return self._results

    def _keep(self, shelf: str, key: str, result: RunResult) -> RunResult:
        if result.verdict != "IE":
            kept = replace(result, output=b"") if len(result.output) > _MOST_OUTPUT_BYTES else result
            self.shelf(shelf)[key] = kept
            self.used.add(key)
            self.new.add(key)
            self._store(shelf, key, kept)
        return result

    def _store(self, shelf: str, key: str, result: RunResult) -> None:
        self._on_new(key, result)


class RunCache(KnownResults):
    """This machine's results, kept below `cache` for a setter's tools. Process-safe.

    Each program's results are one file, its shelf. The shelves used longest ago go when there are too many.
    """

    def __init__(self, cache: Path) -> None:
        super().__init__()
        self._folder = cache / "runs"
        self._shelves: dict[str, dict[str, RunResult]] = {}
        self._lock = threading.Lock()
        self._pruned = False

    def shelf(self, name: str) -> dict[str, RunResult]:
        with self._lock:
            if name not in self._shelves:
                self._shelves[name] = _read_shelf(self._path(name))
            return self._shelves[name]

    def _store(self, shelf: str, key: str, result: RunResult) -> None:
        if not self._pruned:
            self._pruned = True
            _prune(self._folder)
        # One appending write per entry, so that other processes' entries never interleave with it.
        with open(self._path(shelf), "ab", buffering=0) as file:
            file.write(b"\n" + msgspec.json.encode((key, result)))

    def _path(self, shelf: str) -> Path:
        return self._folder / f"{shelf}.{machine_key()}"


def under_limit(run: RunResult, allowed_ms: int) -> RunResult | None:
    """What `run` would have been under another time limit, or None if only running it can tell."""
    if run.verdict == "TLE":
        return run if allowed_ms <= run.limit_ms else None
    if run.cpu_ms > allowed_ms * BORDERLINE:
        return replace(run, verdict="TLE", message=too_slow(allowed_ms), score=None, multiplier=None)
    if run.cpu_ms <= allowed_ms and (run.limit_ms <= allowed_ms or run.wall_ms <= wall_limit_ms(allowed_ms)):
        return run
    return None


def key_of_test(test: Test) -> str:
    """A hash of a test's files and arguments, which its name and worth are no part of."""
    checking = test.checker, test.checker_args, test.checker_score
    files = {name: digest(file) for name, file in test.files.items()}
    return key_of(digest(test.input), test.answer and digest(test.answer), test.args, files, checking)


def conditions(problem: Problem) -> tuple[object, ...]:
    """All that shapes a run, other than the programs, the test and the time limit."""
    kind = (
        problem.format,
        problem.scored,
        problem.protocol,
        problem.input_name,
        problem.output_name,
        bool(problem.interactor),
    )
    return _own_code(), kind, replace(problem.limits, time_ms=None)


def _place(candidate: Candidate, test: Test) -> tuple[str, str]:
    """The shelf of a result, and its key, which covers the shelf too."""
    shelf = _shelf_name(candidate)
    kind = test.sample, candidate.checker.is_secret(test)
    return shelf, key_of(shelf, key_of_test(test), kind, candidate.problem.output_only and test.name)


@lru_cache(maxsize=16)
def _shelf_name(candidate: Candidate) -> str:
    programs = candidate.key, candidate.checker.keys
    return key_of(
        programs, candidate.memory_mib, candidate.checker.sandbox.level, conditions(candidate.problem)
    )


def _read_shelf(path: Path) -> dict[str, RunResult]:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    shelf = {}
    with suppress(FileNotFoundError):
        os.utime(path)
        for line in path.read_bytes().splitlines():
            with suppress(msgspec.DecodeError, UnicodeDecodeError):  # cut short by a crash or a full disk
                key, run = _ENTRY.decode(line)
                shelf[key] = run
    return shelf


def _prune(folder: Path) -> None:
    shelves = []
    for entry in os.scandir(folder):
        with suppress(FileNotFoundError):
            shelves.append((entry.stat().st_mtime, entry.stat().st_size, entry.path))
    total = 0
    for _, size, path in sorted(shelves, reverse=True):
        total += max(size, _LEAST_BYTES)
        if total > _MAX_BYTES:
            Path(path).unlink(missing_ok=True)


@cache
def machine_key() -> str:
    """A hash of what decides how fast this machine is."""
    with open("/proc/cpuinfo", "rb") as file:
        cpu = [line for line in file.read(4096).splitlines() if line.startswith((b"model name", b"CPU part"))]
    return key_of(cpu[:1], os.uname().machine, os.uname().release)[:16]


@cache
def _own_code() -> str:
    top = Path(__file__).parents[1]
    patterns = "judging/*.py", "languages/**/*.py", "sandbox/**/*.py", "profiles/seccomp/*.toml"
    return key_of([path.read_bytes() for pattern in patterns for path in sorted(top.glob(pattern))])
