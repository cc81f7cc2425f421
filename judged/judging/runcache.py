"""Runs remembered by content, for `judge check`, time-limit inference and `--watch`. Never for submissions.

A run is reused only if all of these are the same: the built program and its toolchain, the built checkers,
the test's files and arguments, every limit but the time limit, the machine, the sandbox level, and the
code of this layer and of the sandbox.

Under a time limit T, a remembered run
- that was TLE under a limit of T or more is TLE;
- that took more than the borderline above T is TLE;
- that was not TLE, and kept within both of T's clocks, keeps its verdict.
Any other is run again. An IE is never remembered.

Each program's runs are one file, its shelf. The shelves used longest ago go when there are too many.
"""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

import msgspec
from msgspec.structs import replace

from judged.judging.results import Run
from judged.judging.submission import Executable, Submission
from judged.judging.verdicts import BORDERLINE, too_slow, wall_limit_ms
from judged.memo import key_of
from judged.packages import digest
from judged.packages.model import Problem, Test
from judged.sandbox import MIB, Cancel

_ENTRY = msgspec.json.Decoder(tuple[str, Run])
_MAX_BYTES = 256 * MIB
_LEAST_BYTES = 8192  # what a small shelf counts as, which bounds their number


class RunCache:
    """Thread- and process-safe. It keeps its files below `cache`; with None it lasts as long as it does."""

    def __init__(self, cache: Path | None) -> None:
        self._folder = cache and cache / "runs"
        self._shelves: dict[str, dict[str, Run]] = {}
        self._lock = threading.Lock()
        self._pruned = False

    def run(self, submission: Submission, test: Test, time_ms: int, cancel: Cancel | None = None) -> Run:
        """As `submission.run`, but from memory where the rule above allows."""
        if not isinstance(submission, Executable):
            return submission.run(test, time_ms, cancel)
        if known := self.known(submission, test, time_ms):
            return known
        return self._keep(_shelf_name(submission), key_of_test(test), submission.run(test, time_ms, cancel))

    def known(self, submission: Submission, test: Test, time_ms: int) -> Run | None:
        """What `run` would return, if it would not have to run anything."""
        if not isinstance(submission, Executable):
            return None
        run = self.shelf(_shelf_name(submission)).get(key_of_test(test))
        return run and under_limit(run, submission.allowed_ms(time_ms))

    def remembered(self, shelf: str, key: str, make: Callable[[], Run]) -> Run:
        """For the runs of other programs, such as validators. The two keys must cover all that matters."""
        return self.shelf(shelf).get(key) or self._keep(shelf, key, make())

    def _keep(self, shelf: str, key: str, run: Run) -> Run:
        if run.verdict != "IE":
            self.shelf(shelf)[key] = run
            if self._folder:
                if not self._pruned:
                    self._pruned = True
                    _prune(self._folder)
                # One appending write per entry, so that other processes' entries never interleave with it.
                with open(self._folder / shelf, "ab", buffering=0) as file:
                    file.write(b"\n" + msgspec.json.encode((key, run)))
        return run

    def shelf(self, name: str) -> dict[str, Run]:
        """All that is remembered under one name, by key."""
        with self._lock:
            if name not in self._shelves:
                self._shelves[name] = _read_shelf(self._folder / name) if self._folder else {}
            return self._shelves[name]


def under_limit(run: Run, allowed_ms: int) -> Run | None:
    """What `run` would have been under another time limit, or None if only running it can tell."""
    if run.verdict == "TLE":
        return run if allowed_ms <= run.limit_ms else None
    if run.cpu_ms > allowed_ms * BORDERLINE:
        return replace(run, verdict="TLE", message=too_slow(allowed_ms), score=None, multiplier=None)
    if run.cpu_ms <= allowed_ms and (run.limit_ms <= allowed_ms or run.wall_ms <= wall_limit_ms(allowed_ms)):
        return run
    return None


def key_of_test(test: Test) -> str:
    files = {name: digest(file) for name, file in test.files.items()}
    return key_of(
        digest(test.input), test.answer and digest(test.answer), test.args, test.checker_args, files
    )


def conditions(problem: Problem) -> tuple[object, ...]:
    """All that shapes a run, other than the programs, the test and the time limit."""
    kind = problem.protocol, problem.input_name, problem.output_name, bool(problem.interactor)
    return host(), kind, replace(problem.limits, time_ms=None)


@lru_cache(maxsize=256)
def _shelf_name(submission: Executable) -> str:
    programs = submission.key, submission.checker.keys
    return key_of(programs, submission.memory_mib, submission.sandbox.level, conditions(submission.problem))


def _read_shelf(path: Path) -> dict[str, Run]:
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
def host() -> str:
    with open("/proc/cpuinfo", "rb") as file:
        cpu = [line for line in file.read(4096).splitlines() if line.startswith((b"model name", b"CPU part"))]
    top = Path(__file__).parents[1]
    patterns = "judging/*.py", "sandbox/**/*.py", "profiles/seccomp/*.toml"
    code = [path.read_bytes() for pattern in patterns for path in sorted(top.glob(pattern))]
    return key_of(cpu[:1], os.uname().machine, os.uname().release, code)
