"""Give runs on secret tests files that no build and no shown run can reach.

Page cache, dentries and futex keys all hang on an inode, and outlast a run. A run could leave a test in them
for a later one, whose output the contestant sees. A bind mount, an overlay or a hard link shares the inode,
so only a copy will do:

    the program and its support files    a copy per judge process, while they are in use
    the system and the toolchain         what the command needs (runtime.py), in a mirror (mirror.py)
"""

import os
import shutil
import threading
import time
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from msgspec import Struct

from judged.errors import JudgeError
from judged.folders import locked_folder
from judged.memo import key_of
from judged.sandbox.command import Command, Outcome
from judged.sandbox.launcher.linux import InodeStamp, stamp
from judged.sandbox.launcher.wire import PROGRAM
from judged.sandbox.mirror import Mirror, MirrorUpdate, same_bytes
from judged.sandbox.runtime import Runtime, runtime_of
from judged.sandbox.view import Mounts, RootView

_KEPT = 64  # copies of programs; far more than are ever in use at once
_RECHECK_SHARE = 20  # failing runs spend at most one part in this many of the time on looking for damage


class _Copy(Struct):
    """A copy of a program's folder, and what the program needs under each command that has started it."""

    source: str
    folder: str
    made: InodeStamp
    runtimes: dict[tuple[RootView, str], Runtime] = {}


class _Mirrored(Struct):
    """A runtime as it was last brought up to date, in the mirror that then had the stamp `root`."""

    update: MirrorUpdate
    root: InodeStamp
    recheck_after: float = 0


class Loan(Struct, frozen=True):
    """The copies that one run is given."""

    mounts: Mounts
    start: tuple[RootView, str]  # the view that they were copied from, and argv[0]
    runtime: Runtime
    copies: dict[str, _Copy]
    mirrored: _Mirrored


class SecretFiles:
    """Makes the copies, in `folder`, and keeps them right. Thread-safe."""

    def __init__(self, folder: Path, resources: ExitStack) -> None:
        self._folder, self._resources = folder, resources
        self._own = ""
        self._lock = threading.Lock()
        self._copies: OrderedDict[tuple[str, InodeStamp], _Copy] = OrderedDict()
        self._mirrors: dict[str, Mirror] = {}
        self._mirrored: dict[tuple[RootView, Runtime], _Mirrored] = {}

    def lend(self, command: Command, shared: Mounts) -> Loan:
        """The same files as `shared`, as far as the command needs them, but all of them copies."""
        with self._copying():
            copies = {point: self._copy(folder) for point, folder in shared.folders.items()}
            view, program = shared.view, copies.get(PROGRAM)
            runtimes, start = program.runtimes if program else {}, (view, command.argv[0])
            if new := start not in runtimes:
                runtimes[start] = runtime_of(command, view, program.folder if program else None)
            mirrored = self._mirrored.get((view, runtimes[start]))
            # An upgrade is looked for once per program, not per test.
            if not mirrored or not self._in_place(view, mirrored) or (new and mirrored.update.outdated()):
                mirrored = self._update(view, runtimes[start])
            root = RootView(self._mirrors[view.base].root, view.shown, view.hidden)
            mounts = Mounts(root, {point: copy.folder for point, copy in copies.items()})
            return Loan(mounts, start, runtimes[start], copies, mirrored)

    def mended(self, loan: Loan, outcome: Outcome | None) -> bool:
        """Whether a run lacked files or had wrong ones, and is to be repeated. None is a failed start."""
        view = loan.start[0]
        if not self._in_place(view, loan.mirrored) or not all(map(_in_place, loan.copies.values())):
            return True
        if outcome and (outcome.stopped or not (outcome.signal or (outcome.exit_code and outcome.stderr))):
            return False  # a runtime that misses a file crashes or complains
        with self._copying():
            wider = loan.runtime.with_packages_of(view, outcome.stderr if outcome else b"")
            if wider != loan.runtime and PROGRAM in loan.copies:
                loan.copies[PROGRAM].runtimes[loan.start] = wider
                return True
            if (began := time.monotonic()) < loan.mirrored.recheck_after:
                return False
            damaged = [copy for copy in loan.copies.values() if not _same_tree(copy.source, copy.folder)]
            for copy in damaged:
                shutil.rmtree(copy.folder, ignore_errors=True)
            outdated = loan.mirrored.update.outdated()
            mirrored = self._update(view, loan.runtime)
            if damaged or outdated or mirrored.update.changed:
                return True
            mirrored.recheck_after = began + (time.monotonic() - began) * _RECHECK_SHARE
            return False

    def _copy(self, source: str) -> _Copy:
        key = source, stamp(source)
        if (copy := self._copies.get(key)) and _in_place(copy):
            self._copies.move_to_end(key)
            return copy
        folder = f"{self._own_folder()}/{os.urandom(8).hex()}"
        try:
            shutil.copytree(source, folder, symlinks=True)
        except OSError:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        self._copies[key] = copy = _Copy(source, folder, stamp(folder))
        if len(self._copies) > _KEPT:
            shutil.rmtree(self._copies.popitem(last=False)[1].folder, ignore_errors=True)
        return copy

    def _update(self, view: RootView, runtime: Runtime) -> _Mirrored:
        home, staging = self._folder / key_of(view.base)[:16], self._own_folder()
        mirror = self._mirrors.get(view.base)
        if not mirror or mirror.staging != staging:
            mirror = self._mirrors[view.base] = Mirror(str(home / "root"), staging)
        (home / "root").mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):
            (home / "source").symlink_to(view.base or "/")
        update = MirrorUpdate(mirror, view, runtime.paths, runtime.linked)
        self._mirrored.pop((view, runtime), None)
        self._mirrored[view, runtime] = mirrored = _Mirrored(update, stamp(mirror.root))
        if len(self._mirrored) > _KEPT:
            del self._mirrored[next(iter(self._mirrored))]
        return mirrored

    def _in_place(self, view: RootView, mirrored: _Mirrored) -> bool:
        return stamp(self._mirrors[view.base].root) == mirrored.root

    def _own_folder(self) -> str:
        """This process's part of the folder. It is made anew if the cache has been deleted."""
        if not os.path.isdir(self._own):
            self._folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._folder.mkdir(mode=0o700, exist_ok=True)
            self._own = str(self._resources.enter_context(locked_folder(self._folder, shutil.rmtree)))
            for link in self._folder.glob("*/source"):
                if not link.exists():  # the mirror of an image that has been removed
                    shutil.rmtree(link.parent, ignore_errors=True)
        return self._own

    @contextmanager
    def _copying(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except OSError as error:
            raise JudgeError(f"cannot copy the files for a secret test to {self._folder}: {error}") from None


def _in_place(copy: _Copy) -> bool:
    return stamp(copy.folder) == copy.made


def _same_tree(source: str, copy: str) -> bool:
    with suppress(OSError):
        files = (str(path) for path in Path(source).rglob("*") if path.is_file())
        return all(same_bytes(path, copy + path.removeprefix(source)) for path in files)
    return False
