"""A loader process: it finds and reads packages.

Tests that a package lacks are generated here and not on a worker, since no worker may make a test file.
Arguments: the folder of test files, and the name of the sandbox for generators.
"""

import hashlib
import os
import stat
import sys
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from judged.errors import InputError, JudgeError
from judged.folders import work_folder
from judged.generate import load_whole
from judged.judging.results import JudgingOptions
from judged.judging.selection import select_tests
from judged.packages import find, repository_of
from judged.packages.model import Package
from judged.sandbox import Sandbox, SandboxName
from judged.worker import files
from judged.worker.link import Link
from judged.worker.loading import Found, LoaderRequest, Mend, Scan, Snapshot, Taken
from judged.worker.messages import Failed

_CHANGES_VERDICTS = ("unpaired-file", "no-secret-tests")


def main(link: Link[LoaderRequest]) -> None:
    store = Path(sys.argv[1])
    while True:
        try:
            match link.receive():
                case Scan(root):
                    link.send(_scan(_path(root)))
                case Snapshot() as request:
                    link.send(_take(request, store))
                case Mend(path, hashes):
                    with work_folder() as work:  # links may lead anywhere, since only a match is copied
                        files.put(store, _load(_path(path), work, Path("/"), store).problem, hashes)
                    link.send(Found({}))
        except (InputError, JudgeError, OSError) as error:
            link.send(Failed(str(error).encode(errors="replace").decode()))


def stamp(package: Path, problems: Path) -> str:
    """Changes whenever anything in the package does, also behind a link. It reads no file."""
    hashed, seen, waiting = hashlib.sha256(), set(), [bytes(package)]
    while waiting:
        path = waiting.pop()
        hashed.update(path + b"\0")
        with suppress(OSError):  # a broken link is the package reader's to report
            status = os.stat(path)
            if not stat.S_ISDIR(status.st_mode):
                hashed.update(b"%d %d %d\0" % (status.st_size, status.st_mtime_ns, status.st_ctime_ns))
            elif (folder := (status.st_dev, status.st_ino)) not in seen and not _leaves(
                path, package, problems
            ):
                seen.add(folder)
                waiting += (b"%s/%s" % (path, name) for name in sorted(os.listdir(path)) if name != b".git")
    return hashed.hexdigest()


def _leaves(path: bytes, package: Path, problems: Path) -> bool:
    """Whether it is a link that leads further than the package's links may."""
    if not os.path.islink(path):
        return False
    return not _path(os.path.realpath(path)).is_relative_to(_reach(package, problems) or package.resolve())


def _scan(problems: Path) -> Found:
    return Found({bytes(path): stamp(path, problems) for path in find(problems)})


def _take(request: Snapshot, store: Path) -> Taken:
    path, root = _path(request.path), _path(request.root) if request.root else None
    with work_folder() as work:
        package = _load(path, work, root and _reach(path, root), store)
        problem = replace(package.problem, slug=request.slug or package.problem.slug)
        time_ms = problem.limits.time_ms or request.time_limit_ms
        lacks_limit = time_ms is None and not problem.output_only
        if lacks_limit and not request.infer:
            return Taken(problem, stamp(path, root or path))
        problem = replace(problem, limits=replace(problem.limits, time_ms=time_ms or 0))
        select_tests(problem, JudgingOptions())  # refuses a problem that no submission could be judged on
        problem = files.put(store, problem)
    untimed = None
    if lacks_limit:
        bare = replace(problem, limits=package.problem.limits)
        untimed = Package(
            path="", folder="", problem=bare, solutions=package.solutions, time_rule=package.time_rule
        )
    warnings = (
        f"{found.path} {found.message}" for found in package.findings if found.code in _CHANGES_VERDICTS
    )
    return Taken(problem, stamp(path, root or path), tuple(warnings), untimed)


def _load(path: Path, work: Path, reach: Path | None, store: Path) -> Package:
    """A package with all its tests. Only if some must be generated does it take a sandbox."""
    hidden = [store.parent, path] if path.is_dir() else [store.parent]
    backend = msgspec.convert(sys.argv[2], SandboxName)
    return load_whole(path, work, reach, sandbox=lambda: Sandbox(1, hidden, full=True, backend=backend))


def _reach(package: Path, problems: Path) -> Path | None:
    """How far its links may lead: over the problems folder, and as far as for `judge run`."""
    repository = repository_of(package)
    within = package.resolve().is_relative_to(problems)
    return problems if within and not (repository and problems.is_relative_to(repository)) else repository


def _path(encoded: bytes) -> Path:
    return Path(os.fsdecode(encoded))


if __name__ == "__main__":
    Link(msgspec.msgpack.Decoder(LoaderRequest).decode).run(main)
